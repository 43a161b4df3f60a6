// Barriers (ISA 9.7.13). A warp gathers all of its live lanes, and then arrives as one.

#include "cpu/executor/block.hpp"
#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/simd.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

/// Reads the barrier's number, its thread count and a vote from `in[1]` to `in[3]`.
template <bool waits>
void arrive(Warp& warp, const Op& op, Mask lanes) {
  RegisterFile& registers = warp.registers();
  const auto [first_op, first_lanes] = warp.participants().earliest();
  const unsigned leader = first_lane(first_lanes);
  const U32 barrier = registers.get<U32>(first_op->in[1], leader);
  if (barrier >= Block::barrier_count) {
    warp.trap(*first_op, leader, driver::Status::illegal_instruction,
              format("there is no barrier {}", barrier));
  }
  Votes votes{static_cast<U32>(std::popcount(lanes))};
  for (const Group group : warp.participants()) {
    const auto named = [&](unsigned lane) { return registers.get<U32>(group.op->in[1], lane); };
    const auto strays = [&](unsigned lane) { return named(lane) != barrier; };
    if (const Mask astray = group.lanes & lanes_where(strays)) {
      warp.trap(*group.op, first_lane(astray), driver::Status::launch_failed,
                format("threads of one warp wait at both barrier {} and {}", barrier,
                       named(first_lane(astray))));
    }
    votes.in_favour += std::popcount(group.lanes & registers.predicate(group.op->in[3]));
  }
  if (waits) warp.wait_at_barrier(op);
  warp.block().arrive(warp, barrier, registers.get<U32>(first_op->in[2], leader), waits, votes);
}

void count_votes(Warp& warp, const Op& op, Mask lanes) {
  warp.registers().fill(op.out[0], Width::bits32, lanes, warp.barrier_votes().in_favour);
}

template <bool needs_all>
void judge_votes(Warp& warp, const Op& op, Mask lanes) {
  const Votes votes = warp.barrier_votes();
  const bool carried = needs_all ? votes.in_favour == votes.cast : votes.in_favour != 0;
  warp.registers().fill(op.out[0], Width::predicate, lanes, carried);
}

void meet(Warp& warp, const Op& /*op*/, Mask lanes) {
  if (SharedChecker* checker = warp.block().checker()) checker->meet(warp, lanes);
}

void emit_arrival(Decoder& d, Handler handler, std::size_t first, bool has_count, Value vote) {
  d.emit(handler,
         {d.constant(ptx::b32, all_lanes), d.read(first, ptx::u32),
          has_count ? d.read(first + 1, ptx::u32) : d.constant(ptx::u32, 0), vote},
         Flow::collective);
}

void decode_reduction(Decoder& d) {
  constexpr Handler tallies[] = {count_votes, judge_votes<true>, judge_votes<false>};
  const Handler tally = tallies[d.take_one({"popc", "and", "or"})];
  const Type type = d.type();
  if (type != (tally == count_votes ? ptx::u32 : ptx::pred)) d.refuse();
  const bool has_count = d.operand_count() > 3;
  emit_arrival(d, vectorized<arrive<true>>(), 1, has_count, d.read(has_count ? 3 : 2, ptx::pred));
  d.emit(tally);
  d.write(type, d.result(slot_width(type)));
}

void decode_barrier(Decoder& d) {
  if (d.take("warp")) {
    d.take_one({"sync"});
    d.emit(meet, {d.read(0, ptx::b32)}, Flow::collective);
    return;
  }
  if (d.take("cluster")) d.refuse();
  d.take("cta");
  d.take("aligned");
  if (d.take("red")) return decode_reduction(d);
  const Handler handler = d.take_one({"sync", "arrive"}) == 0 ? vectorized<arrive<true>>()
                                                              : vectorized<arrive<false>>();
  emit_arrival(d, handler, 0, d.operand_count() > 1, d.constant(ptx::pred, 0));
}

constexpr Opcode opcodes[] = {{"bar", decode_barrier}, {"barrier", decode_barrier}};

}  // namespace

Opcodes barrier_opcodes() { return opcodes; }

}  // namespace cukiln::cpu
