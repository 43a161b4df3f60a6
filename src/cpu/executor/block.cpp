#include "cpu/executor/block.hpp"

#include <algorithm>

namespace cukiln::cpu {
namespace {

Mask lowest_bits(unsigned count) { return count >= warp_size ? all_lanes : lane_bit[count] - 1; }

}  // namespace

const Region* RegionCache::find(U64 address) {
  for (const Region& region : regions_) {
    if (address - region.address < region.size) return &region;
  }
  std::optional<Region> region = memory_.find(address);
  if (!region) return nullptr;
  return &regions_.emplace_back(std::move(*region));
}

Block::Block(const Launch& launch)
    : launch_(launch),
      parameters_(launch.parameters.begin(), launch.parameters.end()),
      regions_(launch.memory) {
  const Program& program = launch.program;
  const U32 dynamic_bytes = launch.shape.dynamic_shared_bytes;
  shared_memory_.resize(dynamic_bytes == 0 ? program.static_shared_bytes
                                           : program.dynamic_shared_offset + dynamic_bytes);
  parameters_.resize(program.parameter_bytes);

  const auto [x, y, z] = launch.shape.block;
  const U32 threads = x * y * z;
  warps_.reserve(align_up(threads, warp_size) / warp_size);
  for (U32 first = 0; first < threads; first += warp_size) {
    fill_presets(
        warps_.emplace_back(program, *this, first / warp_size, lowest_bits(threads - first)));
  }
}

void Block::fill_presets(Warp& warp) {
  const Presets& presets = launch_.program.presets;
  RegisterFile& registers = warp.registers();
  for (const auto& [value, bits] : presets.constants) {
    registers.fill(value.slot, value.width, all_lanes, bits);
  }
  for (const auto& [value, offset] : presets.parameters) {
    const std::byte* bytes = &parameters_[offset];
    const U64 bits = value.width == Width::bits64 ? load_from<U64>(bytes) : load_from<U32>(bytes);
    registers.fill(value.slot, value.width, all_lanes, bits);
  }
  for (const auto& [slot, source, axis] : presets.specials) {
    if (source->names_block) continue;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const ThreadPlace place{launch_.shape, {}, warp.index() * warp_size + lane};
      registers.set(slot, lane, source->value(place, axis));
    }
  }
}

void Block::run(const std::array<U32, 3>& index) {
  std::ranges::fill(shared_memory_, garbage);
  reserved_shared_memory_ = {};
  barriers_ = {};
  live_warps_ = lowest_bits(warps_.size());
  for (const auto& [slot, source, axis] : launch_.program.presets.specials) {
    if (!source->names_block) continue;
    const U32 value = source->value({launch_.shape, index, 0}, axis);
    for (Warp& warp : warps_) warp.registers().fill(slot, Width::bits32, all_lanes, value);
  }
  for (Warp& warp : warps_) warp.start();

  while (live_warps_ != 0 && !launch_.stopped.load(std::memory_order_relaxed)) {
    bool progressed = false;
    for (Warp& warp : warps_) {
      if (!warp.can_run()) continue;
      progressed = true;
      regions_.trim();
      warp.run();
      if (!warp.has_exited()) continue;
      live_warps_ &= ~lane_bit[warp.index()];
      for (Barrier& barrier : barriers_) release_if_complete(barrier);
    }
    if (!progressed) warps_[first_lane(live_warps_)].trap_deadlock();
  }
}

void Block::arrive(const Warp& warp, unsigned barrier, U32 threads, bool waits, Votes votes) {
  Barrier& state = barriers_[barrier];
  state.warps_needed = threads == 0 ? warps_.size() : align_up(threads, warp_size) / warp_size;
  ++state.arrivals;
  state.arrived |= lane_bit[warp.index()];
  if (waits) state.waiting |= lane_bit[warp.index()];
  state.votes.cast += votes.cast;
  state.votes.in_favour += votes.in_favour;
  release_if_complete(state);
}

void Block::release_if_complete(Barrier& barrier) {
  if (barrier.arrivals == 0) return;
  // A barrier for the whole block does not wait for threads that have exited (ISA, `exit`).
  const bool complete = barrier.warps_needed == warps_.size()
                            ? (live_warps_ & ~barrier.arrived) == 0
                            : barrier.arrivals >= barrier.warps_needed;
  if (!complete) return;
  for (const unsigned warp : LanesOf{barrier.waiting}) warps_[warp].leave_barrier(barrier.votes);
  barrier = {};
}

}  // namespace cukiln::cpu
