// Exchanges within a warp (ISA 9.7.9, 9.7.13). The lanes may have come to different instructions,
// so each reads and writes the operands of its own op, and all read before any writes.

#include <algorithm>

#include "cpu/executor/block.hpp"
#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/simd.hpp"

namespace cukiln::cpu {
namespace {

/// Each lane's `in[1]`. The manual leaves those of other lanes undefined. They are zero here, since
/// sums such as NVIDIA's own `reduction` sample count on that.
template <class T>
Lanes<T> gather(Warp& warp) {
  Lanes<T> values{};
  for (const auto [op, lanes] : warp.participants()) {
    const std::byte* words = warp.registers().at(op->in[1]);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const T chosen = (lanes & lane_bit[lane]) != 0 ? ~T{0} : 0;
      values[lane] |= load_from<T>(words + lane * sizeof(T)) & chosen;
    }
  }
  return values;
}

void give_to_all(Warp& warp, U32 value) {
  for (const auto [op, lanes] : warp.participants()) {
    warp.registers().fill(op->out[0], Width::bits32, lanes, value);
  }
}

/// Writes a 32-bit result and a predicate to a destination of the form `d` or `d|p`.
void write_results(Decoder& d) {
  const Value value = d.result(Width::bits32, 0);
  const Value predicate = d.result(Width::predicate, 1);
  const Operand& destination = d.operand(0);
  if (destination.kind != Operand::Kind::pair) return d.write(ptx::b32, value);
  d.write(destination.elements[0], ptx::b32, value);
  d.write(destination.elements[1], ptx::pred, predicate);
}

void active_mask(Warp& warp, const Op& op, Mask lanes) {
  warp.registers().fill(op.out[0], Width::bits32, lanes, lanes);
}

/// Old PTX has no `.sync` and no mask, and means the lanes that happen to run together.
Value take_members(Decoder& d, std::size_t position) {
  if (d.take("sync")) return d.read(position, ptx::b32);
  d.emit(active_mask);
  return d.result(Width::bits32);
}

enum class Shuffle : U8 { up, down, butterfly, index };

template <Shuffle mode>
void shuffle(Warp& warp, const Op& /*op*/, Mask lanes) {
  if (SharedChecker* checker = warp.block().checker()) checker->note_shuffle(warp, lanes);
  RegisterFile& registers = warp.registers();
  const Lanes<U32> values = gather<U32>(warp);
  for (const Group group : warp.participants()) {
    const std::byte* const offsets = registers.at(group.op->in[2]);
    const std::byte* const controls = registers.at(group.op->in[3]);
    Lanes<int> sources;
    Lanes<int> in_range;
    for (int self = 0; self < static_cast<int>(warp_size); ++self) {
      const int offset = load_from<int>(offsets + self * sizeof(int)) & 31;
      const int control = load_from<int>(controls + self * sizeof(int));
      const int segment_bits = control >> 8 & 31;
      const int segment = self & segment_bits;
      const int limit = segment | (control & 31 & ~segment_bits);

      const int source = mode == Shuffle::up          ? self - offset
                         : mode == Shuffle::down      ? self + offset
                         : mode == Shuffle::butterfly ? self ^ offset
                                                      : segment | (offset & ~segment_bits);
      in_range[self] = (mode == Shuffle::up ? source >= limit : source <= limit) ? 1 : 0;
      sources[self] = in_range[self] != 0 ? source : self;
    }
    Lanes<U32> results;
    for (unsigned lane = 0; lane < warp_size; ++lane) results[lane] = values[sources[lane]];
    registers.set(group.op->out[0], group.lanes, results);
    registers.set_predicate(group.op->out[1], group.lanes,
                            lanes_where([&](unsigned lane) { return in_range[lane] != 0; }));
  }
}

void decode_shfl(Decoder& d) {
  const Handler handlers[] = {
      vectorized<shuffle<Shuffle::up>>(), vectorized<shuffle<Shuffle::down>>(),
      vectorized<shuffle<Shuffle::butterfly>>(), vectorized<shuffle<Shuffle::index>>()};
  const Type type = d.type();
  if (type.bits != 32) d.refuse();
  d.emit(handlers[d.take_one({"up", "down", "bfly", "idx"})],
         {take_members(d, 4), d.read(1, type), d.read(2, ptx::b32), d.read(3, ptx::b32)},
         Flow::collective);
  write_results(d);
}

enum class Vote : U8 { all, any, uniform, ballot };

template <Vote mode>
void vote(Warp& warp, const Op& /*op*/, Mask lanes) {
  Mask ballot = 0;
  for (const auto [op, voters] : warp.participants()) {
    ballot |= warp.registers().predicate(op->in[1]) & voters;
  }
  if (mode == Vote::ballot) return give_to_all(warp, ballot);
  const bool carried =
      mode == Vote::any ? ballot != 0 : ballot == lanes || (mode == Vote::uniform && ballot == 0);
  for (const auto [op, voters] : warp.participants()) {
    warp.registers().fill(op->out[0], Width::predicate, voters, carried);
  }
}

void decode_vote(Decoder& d) {
  constexpr Handler handlers[] = {vote<Vote::all>, vote<Vote::any>, vote<Vote::uniform>,
                                  vote<Vote::ballot>};
  const std::size_t mode = d.take_one({"all", "any", "uni", "ballot"});
  const Type type = d.type();
  if (type != (static_cast<Vote>(mode) == Vote::ballot ? ptx::b32 : ptx::pred)) d.refuse();
  d.emit(handlers[mode], {take_members(d, 2), d.read(1, ptx::pred)}, Flow::collective);
  d.write(type, d.result(slot_width(type)));
}

template <class T, bool needs_all>
void match(Warp& warp, const Op& /*op*/, Mask lanes) {
  const Lanes<T> values = gather<T>(warp);
  for (const auto [op, own_lanes] : warp.participants()) {
    for (const unsigned lane : LanesOf{own_lanes}) {
      const Mask same =
          lanes & lanes_where([&](unsigned other) { return values[other] == values[lane]; });
      warp.registers().set(op->out[0], lane, needs_all && same != lanes ? 0 : same);
      warp.registers().fill(op->out[1], Width::predicate, lane_bit[lane], same == lanes);
    }
  }
}

void decode_match(Decoder& d) {
  constexpr Handler handlers[2][2] = {{match<U32, false>, match<U64, false>},
                                      {match<U32, true>, match<U64, true>}};
  d.take_one({"sync"});
  const Type type = d.integer_type();
  d.emit(handlers[d.take_one({"any", "all"})][type.bits == 64],
         {d.read(2, ptx::b32), d.read(1, type)}, Flow::collective);
  write_results(d);
}

template <class T, class Function>
Handler reduction(Function /*function*/) {
  return [](Warp& warp, const Op& /*op*/, Mask lanes) {
    const Lanes<T> values = gather<T>(warp);
    T total = values[first_lane(lanes)];
    for (const unsigned lane : LanesOf{lanes & (lanes - 1)})
      total = Function{}(total, values[lane]);
    give_to_all(warp, total);
  };
}

Handler take_reduction(Decoder& d, Type type) {
  const auto ordered = [type](auto function) {
    return type.is_signed() ? reduction<S32>(function) : reduction<U32>(function);
  };
  if (d.take("min")) return ordered([](auto a, auto b) { return std::min(a, b); });
  if (d.take("max")) return ordered([](auto a, auto b) { return std::max(a, b); });
  if (d.take("add")) return reduction<U32>(std::plus{});
  if (d.take("and")) return reduction<U32>(std::bit_and{});
  if (d.take("or")) return reduction<U32>(std::bit_or{});
  if (d.take("xor")) return reduction<U32>(std::bit_xor{});
  d.refuse();
}

void decode_redux(Decoder& d) {
  d.take_one({"sync"});
  const Type type = d.integer_type();
  if (type.bits != 32) d.refuse();
  d.emit(take_reduction(d, type), {d.read(2, ptx::b32), d.read(1, type)}, Flow::collective);
  d.write(type, d.result(Width::bits32));
}

void decode_activemask(Decoder& d) {
  d.emit(active_mask);
  d.write(d.integer_type(), d.result(Width::bits32));
}

constexpr Opcode opcodes[] = {
    {"shfl", decode_shfl},
    {"vote", decode_vote},
    {"match", decode_match},
    {"redux", decode_redux},
    {"activemask", decode_activemask},
};

}  // namespace

Opcodes collective_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
