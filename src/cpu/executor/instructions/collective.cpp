// Exchanges within a warp (ISA 9.7.9, 9.7.13). The lanes may have come to different instructions,
// so each reads and writes the operands of its own op, and all read before any writes.

#include <algorithm>

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {
namespace {

/// Each lane's `in[1]`. The manual leaves those of other lanes undefined, and they are zero here.
template <class T>
Lanes<T> gather(Warp& warp, Mask lanes) {
  Lanes<T> values{};
  for (const unsigned lane : LanesOf{lanes}) {
    values[lane] = warp.registers().get<T>(warp.op_of(lane).in[1], lane);
  }
  return values;
}

void give(Warp& warp, unsigned lane, U32 value) {
  warp.registers().set(warp.op_of(lane).out[0], lane, value);
}

void give_predicate(Warp& warp, unsigned lane, std::size_t position, bool value) {
  const Slot slot = warp.op_of(lane).out[position];
  warp.registers().set_predicate(slot, lane_bit[lane], value ? all_lanes : 0);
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

enum class Shuffle : U8 { up, down, butterfly, index };

template <Shuffle mode>
void shuffle(Warp& warp, const Op& /*op*/, Mask lanes) {
  const Lanes<U32> values = gather<U32>(warp, lanes);
  for (const unsigned lane : LanesOf{lanes}) {
    const Op& own = warp.op_of(lane);
    const int self = static_cast<int>(lane);
    const int offset = warp.registers().get<S32>(own.in[2], lane) & 31;
    const int control = warp.registers().get<S32>(own.in[3], lane);
    const int segment_bits = control >> 8 & 31;
    const int segment = self & segment_bits;
    const int limit = segment | (control & 31 & ~segment_bits);

    const int source = mode == Shuffle::up          ? self - offset
                       : mode == Shuffle::down      ? self + offset
                       : mode == Shuffle::butterfly ? self ^ offset
                                                    : segment | (offset & ~segment_bits);
    const bool in_range = mode == Shuffle::up ? source >= limit : source <= limit;
    give(warp, lane, values[in_range ? source : self]);
    give_predicate(warp, lane, 1, in_range);
  }
}

void decode_shfl(Decoder& d) {
  constexpr Handler handlers[] = {shuffle<Shuffle::up>, shuffle<Shuffle::down>,
                                  shuffle<Shuffle::butterfly>, shuffle<Shuffle::index>};
  d.take_one({"sync"});
  const Type type = d.type();
  if (type.bits != 32) d.refuse();
  d.emit(handlers[d.take_one({"up", "down", "bfly", "idx"})],
         {d.read(4, ptx::b32), d.read(1, type), d.read(2, ptx::b32), d.read(3, ptx::b32)},
         Flow::collective);
  write_results(d);
}

enum class Vote : U8 { all, any, uniform, ballot };

template <Vote mode>
void vote(Warp& warp, const Op& /*op*/, Mask lanes) {
  Mask ballot = 0;
  for (const unsigned lane : LanesOf{lanes}) {
    ballot |= warp.registers().predicate(warp.op_of(lane).in[1]) & lane_bit[lane];
  }
  const bool carried =
      mode == Vote::any ? ballot != 0 : ballot == lanes || (mode == Vote::uniform && ballot == 0);
  for (const unsigned lane : LanesOf{lanes}) {
    mode == Vote::ballot ? give(warp, lane, ballot) : give_predicate(warp, lane, 0, carried);
  }
}

void decode_vote(Decoder& d) {
  constexpr Handler handlers[] = {vote<Vote::all>, vote<Vote::any>, vote<Vote::uniform>,
                                  vote<Vote::ballot>};
  d.take_one({"sync"});
  const std::size_t mode = d.take_one({"all", "any", "uni", "ballot"});
  const Type type = d.type();
  if (type != (static_cast<Vote>(mode) == Vote::ballot ? ptx::b32 : ptx::pred)) d.refuse();
  d.emit(handlers[mode], {d.read(2, ptx::b32), d.read(1, ptx::pred)}, Flow::collective);
  d.write(type, d.result(slot_width(type)));
}

template <class T, bool needs_all>
void match(Warp& warp, const Op& /*op*/, Mask lanes) {
  const Lanes<T> values = gather<T>(warp, lanes);
  for (const unsigned lane : LanesOf{lanes}) {
    Mask same = 0;
    for (const unsigned other : LanesOf{lanes}) {
      if (values[other] == values[lane]) same |= lane_bit[other];
    }
    give(warp, lane, needs_all && same != lanes ? 0 : same);
    give_predicate(warp, lane, 1, same == lanes);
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
    const Lanes<T> values = gather<T>(warp, lanes);
    T total = values[first_lane(lanes)];
    for (const unsigned lane : LanesOf{lanes & (lanes - 1)})
      total = Function{}(total, values[lane]);
    for (const unsigned lane : LanesOf{lanes}) give(warp, lane, total);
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

void active_mask(Warp& warp, const Op& op, Mask lanes) {
  warp.registers().fill(op.out[0], Width::bits32, lanes, lanes);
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
