#include "cpu/executor/warp.hpp"

#include "support/format.hpp"

namespace cukiln::cpu {

Warp::Warp(const Program& program, Block& block, unsigned index, Mask threads)
    : registers_(program.register_bytes),
      program_(program),
      block_(block),
      index_(index),
      threads_(threads),
      live_(threads) {}

void Warp::prepare(const LaunchShape& shape, std::span<const std::byte> parameters) {
  const Presets& presets = program_.presets;
  for (const auto& [value, bits] : presets.constants) {
    registers_.fill(value.slot, value.width, all_lanes, bits);
  }
  for (const auto& [value, offset] : presets.parameters) {
    const std::byte* bytes = &parameters[offset];
    const U64 bits = value.width == Width::bits64 ? load_from<U64>(bytes) : load_from<U32>(bytes);
    registers_.fill(value.slot, value.width, all_lanes, bits);
  }
  for (const Presets::Special& special : presets.specials) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const ThreadPlace place{shape, {}, index_ * warp_size + lane};
      registers_.set(special.slot, lane, special.source->value(place, special.axis));
    }
  }
  for (const Op& op : presets.prologue) op.handler(*this, op, all_lanes);
  for (const auto [slot, width] : presets.tracked) registers_.find_affine(slot, width, threads_);
}

void Warp::start(std::span<const U32> block_values) {
  for (std::size_t i = 0; i < block_values.size(); ++i) {
    const Presets::Special& special = program_.presets.block_specials[i];
    registers_.set_affine(special.slot, Width::bits32, {block_values[i], 0});
    if (special.spreads) registers_.spread(special.slot);
  }
  const Routine& kernel = program_.routines.at(program_.kernel);
  live_ = threads_;
  ready_.add({&program_.ops[kernel.entry], threads_});
  threads_are_stale_ = program_.has_thread_state;
  if (!program_.call_sites.empty()) registers_.fill(program_.frame, Width::bits32, all_lanes, 0);
}

[[gnu::noinline]] void Warp::reset_threads() {
  const Routine& kernel = program_.routines.at(program_.kernel);
  for (const unsigned lane : LanesOf{threads_}) {
    stacks_[lane].reset(kernel);
    async_copies_[lane].pending.clear();
  }
  threads_are_stale_ = false;
}

[[gnu::flatten]] void Warp::run() {
  budget_ = turn_budget;
  turn_is_over_ = gives_way_ = false;
  polling_ = Polling::none;
  while (can_run() && !turn_is_over_) {
    if (ready_.empty()) {
      while (!deferred_.empty()) ready_.add(deferred_.take_earliest());
    }
    const Group group = ready_.take_earliest();
    run_group(group.op, group.lanes);
  }
}

// Runs until the group splits, waits, or reaches or passes other lanes.
void Warp::run_group(const Op* op, Mask group) {
  const Op* const ops = program_.ops.data();
  const Op* const others = ready_.empty() ? ops + program_.ops.size() : ready_.earliest().op;
  while (op < others) {
    if (op->run_length != 0) {
      for (const Op* const end = op + op->run_length; op != end; ++op) {
        op->handler(*this, *op, group);
      }
      continue;
    }
    const Mask lanes = op->guard == Slot::none
                           ? group
                           : group & (registers_.predicate(op->guard) ^ op->guard_flip);
    if (lanes == 0) {
      ++op;
    } else if (op->flow == Flow::branch && lanes == group) {
      const Op* const target = ops + op->immediate;
      if (target <= op) spend_budget(op - target + 1);
      op = target;
      if (turn_is_over_) break;
    } else if (op->flow == Flow::next) {
      op->handler(*this, *op, lanes);
      ++op;
    } else if (op->flow == Flow::collective && lanes == live_ && op->names_every_lane) {
      participants_.clear();
      participants_.add({op, lanes});
      op->handler(*this, *op, lanes);
      ++op;
      if (barrier_ != nullptr) break;
    } else {
      if (lanes != group) ready_.add({op + 1, group & ~lanes});
      return divert(*op, lanes);
    }
  }
  go_to(op, group);
}

// Lanes that loop for long may be waiting for others, which the lowest counter alone would starve.
void Warp::spend_budget(S64 ops) {
  budget_ -= ops;
  if (budget_ > 0) return;
  turn_is_over_ = true;
  gives_way_ = polling_ != Polling::none || ++turns_used_up_ % patient_turns == 0;
}

void Warp::divert(const Op& op, Mask lanes) {
  if (op.flow == Flow::branch) {
    const Op* const target = &program_.ops[op.immediate];
    if (target <= &op) spend_budget(&op - target + 1);
    go_to(target, lanes);
  } else if (op.flow == Flow::jump) {
    spend_budget(jump_cost);
    op.handler(*this, op, lanes);
  } else {
    op.flow == Flow::exit ? void(live_ &= ~lanes) : waiting_.add({&op, lanes});
    if (!waiting_.empty()) complete_collectives();
  }
}

[[gnu::noinline]] void Warp::complete_collectives() {
  for (Mask settled = 0; !waiting_.empty();) {
    const auto is_open = [&](Group group) { return (group.lanes & ~settled) != 0; };
    const Group* open = std::ranges::find_if(waiting_, is_open);
    if (open == waiting_.end()) return;
    settled |= complete_collective(*open->op, first_lane(open->lanes & ~settled));
  }
}

// A collective needs every live lane of its mask at one of the same kind with the same mask. Gives
// those that have come, whether they are all or not.
Mask Warp::complete_collective(const Op& op, unsigned leader) {
  const Mask live = live_;
  const Mask members = registers_.get<Mask>(op.in[0], leader) & live;
  if ((members & lane_bit[leader]) == 0) {
    trap(op, leader, driver::Status::illegal_instruction,
         format("lane {} is not in the mask that it gave to a warp-wide operation", leader));
  }
  Mask arrived = 0;
  participants_.clear();
  for (const Group group : waiting_) {
    if (group.op->handler != op.handler) continue;
    const Mask lanes = group.lanes & members & lanes_where([&](unsigned lane) {
                         return (registers_.get<Mask>(group.op->in[0], lane) & live) == members;
                       });
    if (lanes != 0) participants_.add({group.op, lanes});
    arrived |= lanes;
  }
  if (arrived != members) return arrived;

  op.handler(*this, op, members);
  waiting_.remove(members);
  for (const Group group : participants_) ready_.add({group.op + 1, group.lanes});
  return members;
}

void Warp::trap(const Op& op, unsigned lane, driver::Status status, const std::string& problem,
                Trap::Site site) const {
  throw Trap(status, problem, op, index_ * warp_size + lane, std::move(site));
}

}  // namespace cukiln::cpu
