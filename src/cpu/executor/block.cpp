#include "cpu/executor/block.hpp"

#include <algorithm>
#include <utility>

#include "cpu/executor/reports/deadlocks.hpp"

namespace cukiln::cpu {
namespace {

Mask lowest_bits(unsigned count) { return count >= warp_size ? all_lanes : lane_bit[count] - 1; }

// A loop that waits for another block nearly always polls, but it may be made of plain loads. So
// every round of turns uses up some patience.
constexpr int full_patience = 4096;

int suspicion_of_turn(const Warp& warp) {
  if (warp.polling() == Polling::grid) return full_patience / 8;
  return warp.can_run() && warp.polling() == Polling::none ? full_patience / 256 : 1;
}

}  // namespace

const Region* RegionCache::find(U64 address) {
  for (const Region& region : regions_) {
    if (address - region.address < region.size) return &region;
  }
  std::optional<Region> region = memory_.find(address);
  if (!region) return nullptr;
  if (region->kind == MemoryKind::heap) return &(heap_block_ = std::move(*region));
  return &regions_.emplace_back(std::move(*region));
}

Block::Block(const Launch& launch)
    : launch_(launch),
      shared_memory_(launch.program, launch.shape),
      parameters_(launch.parameters.begin(), launch.parameters.end()),
      regions_(launch.memory),
      extents_(launch.program.access_count) {
  parameters_.resize(launch.program.parameter_bytes);
  const auto [x, y, z] = launch.shape.block;
  const U32 threads = x * y * z;
  warps_.reserve(align_up(threads, warp_size) / warp_size);
  for (U32 first = 0; first < threads; first += warp_size) {
    warps_.emplace_back(launch.program, *this, first / warp_size, lowest_bits(threads - first))
        .prepare(launch.shape, parameters_);
  }
}

void Block::start(const std::array<U32, 3>& index) {
  index_ = index;
  shared_memory_.reset();
  for (const unsigned number : LanesOf{std::exchange(barriers_in_use_, 0)}) barriers_[number] = {};
  live_warps_ = lowest_bits(warps_.size());
  block_values_.clear();
  for (const Presets::Special& special : launch_.program.presets.block_specials) {
    block_values_.push_back(special.source->value({launch_.shape, index, 0}, special.axis));
  }
  for (Warp& warp : warps_) warp.start(block_values_);
}

bool Block::resume() {
  try {
    return take_turns();
  } catch (const Trap& trap) {
    if (checker() && checker()->take_flaw() == SharedChecker::Flaw::uninitialised) {
      look_for_late_write(lane_bit[trap.thread / warp_size]);
    }
    throw;
  }
}

// A read that lacks its barrier often comes before the write, only because its warp ran first. The
// other warps are let run on, since the race, with both its lines, is the better report.
void Block::look_for_late_write(Mask halted_warps) {
  constexpr int rounds = 16;
  for (int round = 0; round < rounds; ++round) {
    for (const unsigned index : LanesOf{live_warps_ & ~halted_warps}) {
      if (launch_.stopped) return;
      try {
        warps_[index].run();
      } catch (const Trap&) {
        if (checker()->take_flaw() == SharedChecker::Flaw::racing) throw;
        halted_warps |= lane_bit[index];
      }
    }
  }
}

bool Block::take_turns() {
  for (int patience = full_patience; live_warps_ != 0;) {
    if (patience <= 0) return false;
    int suspicion = 0;
    for (Warp& warp : warps_) {
      if (!warp.can_run()) continue;
      if (launch_.stopped.load(std::memory_order_relaxed)) return true;
      if (regions_.is_full()) forget_regions();
      warp.run();
      suspicion = std::max(suspicion, suspicion_of_turn(warp));
      if (!warp.has_exited()) continue;
      live_warps_ &= ~lane_bit[warp.index()];
      for (const unsigned number : LanesOf{barriers_in_use_}) release_if_complete(number);
    }
    if (suspicion == 0) trap_deadlock(warps_);
    patience -= suspicion;
  }
  return true;
}

void Block::forget_regions() {
  regions_.clear();
  std::ranges::fill(extents_, Extent{});
}

void Block::arrive(Warp& warp, unsigned barrier, U32 threads, bool waits, Votes votes) {
  if (checker()) checker()->release(warp, warp.live(), Channel::barrier(barrier));
  barriers_in_use_ |= lane_bit[barrier];
  Barrier& state = barriers_[barrier];
  state.warps_needed = threads == 0 ? warps_.size() : align_up(threads, warp_size) / warp_size;
  ++state.arrivals;
  state.arrived |= lane_bit[warp.index()];
  if (waits) state.waiting |= lane_bit[warp.index()];
  state.votes.cast += votes.cast;
  state.votes.in_favour += votes.in_favour;
  release_if_complete(barrier);
}

void Block::release_if_complete(unsigned number) {
  Barrier& barrier = barriers_[number];
  // A barrier for the whole block does not wait for threads that have exited (ISA, `exit`).
  const bool complete = barrier.warps_needed == warps_.size()
                            ? (live_warps_ & ~barrier.arrived) == 0
                            : barrier.arrivals >= barrier.warps_needed;
  if (!complete) return;
  const bool holds_everyone = barrier.waiting == live_warps_;
  if (checker() && holds_everyone) checker()->order_everything();
  for (const unsigned index : LanesOf{barrier.waiting}) {
    Warp& warp = warps_[index];
    warp.leave_barrier(barrier.votes);
    if (checker()) checker()->acquire(warp, warp.live(), Channel::barrier(number));
  }
  barrier = {};
  barriers_in_use_ &= ~lane_bit[number];
}

}  // namespace cukiln::cpu
