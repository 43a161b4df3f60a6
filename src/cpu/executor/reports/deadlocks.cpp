#include "cpu/executor/reports/deadlocks.hpp"

#include <algorithm>

#include "cpu/executor/reports/backtrace.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::Status;

bool is_at_block_barrier(Group group) {
  const ptx::Instruction& instruction = *group.op->origin;
  return instruction.opcode.starts_with("bar") &&
         std::ranges::count(instruction.modifiers, "warp") == 0;
}

[[noreturn]] void trap_split_warp(Warp& warp, Group stuck) {
  const unsigned lane = first_lane(stuck.lanes);
  const Mask mask = warp.registers().get<Mask>(stuck.op->in[0], lane);
  const Mask missing = mask & warp.live() & ~stuck.lanes;
  const Group* other = std::ranges::find_if(
      warp.waiting(), [&](Group group) { return (group.lanes & missing) != 0; });
  std::string cause = "the lanes that it names give different masks";
  if (other != warp.waiting().end()) {
    const unsigned absent = first_lane(other->lanes & missing);
    cause = format("its mask {:#x} names lane {}, which waits at {}", mask, absent,
                   describe_origin(warp, *users_instruction(warp, *other->op, absent)));
  }
  warp.trap(*stuck.op, lane, Status::launch_failed,
            "a warp-wide operation can never complete: " + cause);
}

}  // namespace

// A warp that is at odds with itself is the cause, and those at a barrier only wait for it.
void trap_deadlock(std::span<Warp> warps) {
  for (Warp& warp : warps) {
    const Group* stuck = std::ranges::find_if_not(warp.waiting(), is_at_block_barrier);
    if (stuck != warp.waiting().end()) trap_split_warp(warp, *stuck);
  }
  Warp& warp = *std::ranges::find_if_not(warps, &Warp::has_exited);
  const Group stuck =
      warp.barrier() ? Group{warp.barrier(), warp.live()} : warp.waiting().earliest();
  warp.trap(
      *stuck.op, first_lane(stuck.lanes), Status::launch_failed,
      "a barrier can never complete: the threads that it needs have exited or wait elsewhere");
}

}  // namespace cukiln::cpu
