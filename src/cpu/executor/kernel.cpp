#include "cpu/executor/kernel.hpp"

#include <algorithm>
#include <cfenv>
#include <mutex>

#include "cpu/executor/block.hpp"
#include "cpu/executor/optimizer/optimizer.hpp"
#include "cpu/executor/origins.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

/// Shields kernels from the thread's rounding and flush-to-zero modes, and the thread from theirs.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

Fault describe_trap(const Launch& launch, const std::array<U32, 3>& block, const Trap& trap) {
  const Program& program = launch.program;
  const ptx::Instruction* instruction = trap.op->origin;
  return {
      trap.status,
      format("kernel {}{}, block ({}, {}, {}), thread {}: {}",
             program.module->functions[program.kernel].name,
             instruction ? " at " + describe_origin(*program.module, *instruction) : "", block[0],
             block[1], block[2], describe_thread(launch.shape, trap.thread), trap.what())};
}

/// Hands out the blocks of a launch in order, so that one may wait for any before it.
class Grid {
 public:
  explicit Grid(Launch& launch) : launch_(launch) {
    const auto [x, y, z] = launch.shape.grid;
    block_count_ = U64{x} * y * z;
  }

  U64 block_count() const { return block_count_; }
  std::optional<Fault> take_fault() { return std::move(fault_); }

  /// Runs blocks until none is left. Any number of threads may call it.
  void work() {
    try {
      run_blocks();
    } catch (const std::bad_alloc&) {
      stop({driver::Status::launch_out_of_resources, {}});
    }
  }

 private:
  void run_blocks() {
    const DefaultFloatingPoint floating_point;
    const auto [x, y, z] = launch_.shape.grid;
    std::optional<Block> block;
    for (U64 next = next_++; next < block_count_ && !launch_.stopped; next = next_++) {
      const std::array index{static_cast<U32>(next % x), static_cast<U32>(next / x % y),
                             static_cast<U32>(next / x / y)};
      if (!block) block.emplace(launch_);
      try {
        block->run(index);
      } catch (const Trap& trap) {
        return stop(describe_trap(launch_, index, trap));
      }
    }
  }

  void stop(Fault fault) {
    if (!launch_.stopped.exchange(true)) fault_ = std::move(fault);
  }

  Launch& launch_;
  U64 block_count_;
  std::atomic<U64> next_ = 0;
  std::optional<Fault> fault_;
};

class InterpretedKernel final : public Kernel {
 public:
  InterpretedKernel(Program program, const GlobalMemory& memory)
      : program_(std::move(program)), memory_(memory) {}

  std::span<const ParameterSlot> parameters() const override { return program_.parameters; }
  U32 static_shared_bytes() const override { return program_.static_shared_bytes; }
  U32 local_bytes() const override { return program_.routines[program_.kernel]->frame_bytes; }

  U32 max_threads_per_block() const override {
    const auto bound = program_.module->functions[program_.kernel].max_threads;
    return std::min<U64>(bound.value_or(max_block_threads), max_block_threads);
  }

  std::optional<Fault> run(const LaunchShape& shape, std::span<const std::byte> parameters,
                           const Parallel& parallel) const override {
    if (!fits(shape)) {
      return Fault{driver::Status::invalid_value, "the block or its shared memory is too large"};
    }
    Launch launch{optimized_for(rows_of(shape)), memory_, shape, parameters};
    Grid grid(launch);
    if (grid.block_count() == 0) return std::nullopt;
    parallel(std::min<U64>(grid.block_count() - 1, INT32_MAX), [&grid] { grid.work(); });
    return grid.take_fault();
  }

 private:
  bool fits(const LaunchShape& shape) const {
    const auto [x, y, z] = shape.block;
    return std::max({x, y, z}) <= max_block_threads && x * y * z <= max_threads_per_block() &&
           U64{static_shared_bytes()} + shape.dynamic_shared_bytes <= max_shared_bytes;
  }

  const Program& optimized_for(Rows rows) const {
    const std::lock_guard lock(mutex_);
    std::optional<Program>& optimized = optimized_[static_cast<bool>(rows)];
    if (!optimized) optimized = optimize(program_, rows);
    return *optimized;
  }

  Program program_;
  const GlobalMemory& memory_;
  mutable std::mutex mutex_;
  mutable std::array<std::optional<Program>, 2> optimized_;
};

}  // namespace

std::unique_ptr<const Kernel> make_kernel(Program program, const GlobalMemory& memory) {
  return std::make_unique<InterpretedKernel>(std::move(program), memory);
}

}  // namespace cukiln::cpu
