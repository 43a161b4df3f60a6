#include "cpu/executor/kernel.hpp"

#include <algorithm>
#include <mutex>

#include "cpu/executor/grid.hpp"
#include "cpu/executor/optimizer/optimizer.hpp"
#include "cpu/executor/reports/faults.hpp"

namespace cukiln::cpu {
namespace {

/// What `%envreg1` and `%envreg2` point to in a cooperative launch: its size, and a barrier's word.
class Workspace {
 public:
  explicit Workspace(GlobalMemory& memory)
      : memory_(memory), region_(memory.allocate(sizeof(Words), MemoryKind::workspace)) {
    *reinterpret_cast<Words*>(region_.address) = {sizeof(Words), 0};
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { memory_.release(region_.address); }

  U64 address() const { return region_.address; }

 private:
  using Words = std::array<U32, 2>;

  GlobalMemory& memory_;
  Region region_;
};

class InterpretedKernel final : public Kernel {
 public:
  InterpretedKernel(Program program, Surroundings surroundings)
      : program_(std::move(program)), surroundings_(surroundings) {}

  std::span<const ParameterSlot> parameters() const override { return program_.parameters; }
  U32 static_shared_bytes() const override { return program_.static_shared_bytes; }
  U32 local_bytes() const override { return program_.routines.at(program_.kernel).frame_bytes; }

  U32 max_threads_per_block() const override {
    const auto bound = program_.module->functions[program_.kernel].max_threads;
    return std::min<U64>(bound.value_or(max_block_threads), max_block_threads);
  }

  std::optional<Fault> run(const LaunchShape& shape, std::span<const std::byte> parameters,
                           const Parallel& parallel) const override {
    if (!fits(shape)) {
      return Fault{driver::Status::invalid_value, "the block or its shared memory is too large"};
    }
    try {
      return run_grid(shape, parameters, parallel);
    } catch (const std::bad_alloc&) {
      return Fault{driver::Status::launch_out_of_resources, {}};
    }
  }

 private:
  std::optional<Fault> run_grid(LaunchShape shape, std::span<const std::byte> parameters,
                                const Parallel& parallel) const {
    std::optional<Workspace> workspace;
    if (shape.is_cooperative) shape.workspace = workspace.emplace(surroundings_.memory).address();
    Launch launch{surroundings_, optimized_for(rows_of(shape)), shape, parameters};
    Grid grid(launch);
    if (grid.block_count() != 0) {
      const std::stop_callback stopper(shape.stop, [&] { grid.stop(describe_stop(launch)); });
      parallel(std::min<U64>(grid.block_count() - 1, INT32_MAX), [&grid] { grid.work(); });
    }
    return grid.take_fault();
  }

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
  Surroundings surroundings_;
  mutable std::mutex mutex_;
  mutable std::array<std::optional<Program>, 2> optimized_;
};

}  // namespace

std::unique_ptr<const Kernel> make_kernel(Program program, Surroundings surroundings) {
  return std::make_unique<InterpretedKernel>(std::move(program), surroundings);
}

}  // namespace cukiln::cpu
