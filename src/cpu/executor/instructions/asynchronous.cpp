// `cp.async` and `mbarrier` (ISA 9.7.9.25, 9.7.13.15).

#include <algorithm>

#include "cpu/executor/block.hpp"
#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::Status;

/// Reads the source now. The inputs are the two addresses and how many bytes to read.
void start_copy(Warp& warp, const Op& op, Mask lanes) {
  RegisterFile& registers = warp.registers();
  const U32 size = op.immediate;
  for (const unsigned lane : LanesOf{lanes}) {
    AsyncCopies& copies = warp.async_copies(lane);
    std::byte* const destination = warp.block().shared_memory().locate(
        warp, op, lane, registers.get<U32>(op.in[0], lane), size, Access::asynchronous_write);
    AsyncCopies::Copy copy{copies.open_group, destination, size, {}};
    const U64 source = registers.get<U64>(op.in[1], lane);
    const U32 wanted = registers.get<U32>(op.in[2], lane);
    if (wanted > size) {
      warp.trap(op, lane, Status::illegal_instruction,
                format("a copy of {} bytes is told to read {}", size, wanted));
    }
    for (U32 done = 0, piece = 0; done != wanted; done += piece) {
      piece = std::bit_floor(wanted - done);
      std::memcpy(&copy.bytes[done], locate_generic(warp, op, lane, source + done, piece), piece);
    }
    // Only a thread that never waits gets this far, and it must not use up the host's memory.
    constexpr std::size_t most_pending = 1 << 14;
    if (copies.pending.size() == most_pending) {
      warp.trap(
          op, lane, Status::launch_failed,
          format("{} asynchronous copies have been started and not waited for", most_pending));
    }
    copies.pending.push_back(copy);
  }
}

void land_copies(Warp& warp, unsigned lane, U64 before_group) {
  auto& pending = warp.async_copies(lane).pending;
  auto copy = pending.begin();
  for (; copy != pending.end() && copy->group < before_group; ++copy) {
    warp.block().shared_memory().land(copy->destination, std::span(copy->bytes).first(copy->size));
  }
  pending.erase(pending.begin(), copy);
}

void commit_group(Warp& warp, const Op& /*op*/, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) ++warp.async_copies(lane).open_group;
}

void wait_for_groups(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    const U64 open_group = warp.async_copies(lane).open_group;
    land_copies(warp, lane, open_group - std::min(op.immediate, open_group));
  }
}

void land_all_copies(Warp& warp, const Op& /*op*/, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) land_copies(warp, lane, UINT64_MAX);
}

/// The 64 bits of a barrier in memory, which the manual leaves to us. An arrival's token is a copy.
struct MemoryBarrier {
  static constexpr U32 most_arrivals = (1 << 20) - 1;
  static constexpr U32 valid_mark = 0x2B5AD7;

  U64 pending : 20;
  U64 expected : 20;
  U64 phase : 1;
  U64 mark : 23;
};

/// One lane's barrier, at the shared address `in[0]`.
class BarrierAccess {
 public:
  BarrierAccess(Warp& warp, const Op& op, unsigned lane, Access access)
      : warp_(warp),
        op_(op),
        lane_(lane),
        address_(warp.registers().get<U32>(op.in[0], lane)),
        bytes_(warp.block().shared_memory().locate(warp, op, lane, address_, 8, access)) {}

  MemoryBarrier load() const {
    const auto barrier = load_from<MemoryBarrier>(bytes_);
    require(barrier.mark == MemoryBarrier::valid_mark, "has not been initialised");
    return barrier;
  }

  void store(MemoryBarrier barrier) const { store_to(bytes_, barrier); }

  Channel channel(unsigned phase) const { return Channel::memory_barrier(address_, phase); }

  void require(bool condition, std::string_view otherwise) const {
    if (condition) return;
    warp_.trap(op_, lane_, Status::illegal_instruction, format("an mbarrier {}", otherwise));
  }

 private:
  Warp& warp_;
  const Op& op_;
  unsigned lane_;
  U32 address_;
  std::byte* bytes_;
};

void initialize(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    const BarrierAccess access(warp, op, lane, Access::write);
    const U32 count = warp.registers().get<U32>(op.in[1], lane);
    access.require(count - 1 < MemoryBarrier::most_arrivals, "needs a count from 1 to 2^20 - 1");
    access.store({count, count, 0, MemoryBarrier::valid_mark});
  }
}

void invalidate(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) BarrierAccess(warp, op, lane, Access::write).store({});
}

template <bool drops>
void arrive(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf{lanes}) {
    const BarrierAccess access(warp, op, lane, Access::update);
    const U32 count = warp.registers().get<U32>(op.in[1], lane);
    MemoryBarrier barrier = access.load();
    access.require(count <= barrier.pending, "gets more arrivals than it expects");
    warp.registers().set(op.out[0], lane, barrier);
    if (SharedChecker* checker = warp.block().checker()) {
      checker->release(warp, lane_bit[lane], access.channel(barrier.phase));
    }
    if (drops) barrier.expected -= count;
    barrier.pending -= count;
    if (barrier.pending == 0) {
      barrier.pending = barrier.expected;
      barrier.phase ^= 1;
    }
    access.store(barrier);
  }
}

template <bool by_parity>
void test(Warp& warp, const Op& op, Mask lanes) {
  RegisterFile& registers = warp.registers();
  for (const unsigned lane : LanesOf{lanes}) {
    const BarrierAccess access(warp, op, lane, Access::read);
    const unsigned phase = by_parity ? registers.get<U32>(op.in[1], lane) & 1
                                     : registers.get<MemoryBarrier>(op.in[1], lane).phase;
    const bool is_over = access.load().phase != phase;
    registers.fill(op.out[0], Width::predicate, lane_bit[lane], is_over);
    SharedChecker* checker = warp.block().checker();
    if (checker && is_over) checker->acquire(warp, lane_bit[lane], access.channel(phase));
  }
  warp.note_polling(op);
}

/// An operand's address in shared memory, whether it is given as such or as a generic one.
Value shared_address_in(Decoder& d, std::size_t position, Space space) {
  const auto [found_space, base, offset] = d.address(d.operand(position), space);
  if (found_space != Space::shared && found_space != Space::generic) d.refuse();
  // A window's base is a multiple of 2^32.
  return add(d, found_space == Space::generic ? low_word(d, base) : base,
             d.constant(ptx::u32, static_cast<U32>(offset)));
}

void emit_barrier_op(Decoder& d, Handler handler, std::size_t position, Value operand) {
  if (d.type() != ptx::b64) d.refuse();
  const Value address = shared_address_in(d, position, d.take_space());
  Op& op = d.emit(handler, {address, operand});
  op.space = Space::shared;
  op.strength = Strength::atomic;
}

void decode_mbarrier(Decoder& d) {
  take_ordering(d);
  const Value one = d.constant(ptx::u32, 1);
  if (d.take("init")) return emit_barrier_op(d, initialize, 0, d.read(1, ptx::u32));
  if (d.take("inval")) return emit_barrier_op(d, invalidate, 0, one);
  if (d.take("pending_count")) return d.write(ptx::u32, unpack(d, d.read(1, d.type()), 20, 0));
  if (d.take("test_wait")) {
    const bool by_parity = d.take("parity");
    emit_barrier_op(d, by_parity ? test<true> : test<false>, 1,
                    d.read(2, by_parity ? ptx::u32 : ptx::b64));
    return d.write(ptx::pred, d.result(Width::predicate));
  }
  const Handler handler = d.take_one({"arrive", "arrive_drop"}) == 0 ? arrive<false> : arrive<true>;
  emit_barrier_op(d, handler, 1, d.take("noComplete") ? d.read(2, ptx::u32) : one);
  d.write(ptx::b64, d.result(Width::bits64));
}

void decode_copy(Decoder& d) {
  if (d.take_space() != Space::shared || d.take_space() != Space::global) d.refuse();
  const U64 size = d.literal(2);
  if (size != 4 && size != 8 && size != 16) d.reject("copies only 4, 8 or 16 bytes");
  const bool has_policy = take_cache_hints(d, d.operand_count() - 1);
  Value wanted = d.constant(ptx::u32, size);
  if (d.operand_count() > (has_policy ? 4 : 3)) {
    const Operand& limit = d.operand(3);
    const bool ignores = limit.kind == Operand::Kind::reg && d.register_type(limit).is_predicate();
    wanted = ignores ? select(d, d.read(limit, ptx::pred), d.constant(ptx::u32, 0), wanted)
                     : d.read(limit, ptx::u32);
  }
  const Address source = d.address(d.operand(1), Space::global);
  d.program().has_thread_state = true;
  d.emit(start_copy, {shared_address_in(d, 0, Space::shared),
                      add(d, source.base, d.constant(ptx::b64, source.offset)), wanted})
      .immediate = size;
}

void decode_cp(Decoder& d) {
  if (!d.take("async") || d.take("bulk")) d.refuse();
  if (d.take("commit_group")) {
    d.emit(commit_group);
  } else if (d.take("wait_group")) {
    d.emit(wait_for_groups).immediate = d.literal(0);
  } else if (d.take("wait_all")) {
    d.emit(land_all_copies);
  } else if (d.take("mbarrier") && d.take("arrive")) {
    // Without `.noinc` the barrier expects one arrival more, which the copies then make.
    d.emit(land_all_copies);
    emit_barrier_op(d, arrive<false>, 0, d.constant(ptx::u32, d.take("noinc") ? 1 : 0));
    d.result(Width::bits64);
  } else {
    decode_copy(d);
  }
}

constexpr Opcode opcodes[] = {{"cp", decode_cp}, {"mbarrier", decode_mbarrier}};

}  // namespace

Opcodes asynchronous_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
