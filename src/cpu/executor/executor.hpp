#pragma once

// What the CPU driver asks of the executor, and what it gives it.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "cpu/executor/global_memory.hpp"
#include "driver/api.hpp"

namespace cukiln::cpu {

struct ParameterSlot {
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct LaunchShape {
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> block;
  std::uint32_t dynamic_shared_bytes = 0;
  bool checks = false;  ///< Whether to look for races and for reads of what was never written.
  bool is_cooperative = false;
  std::uint64_t workspace = 0;  ///< For a cooperative launch, the executor fills it in.
  std::uint32_t multiprocessors = 1;
  std::uint32_t number = 0;   ///< Counts the launches on the device.
  std::stop_token stop = {};  ///< Ends the launch early, with `stopped_status`.

  /// Counts blocks through the grid, x fastest.
  std::uint64_t number_of(const std::array<std::uint32_t, 3>& index) const {
    return (std::uint64_t{index[2]} * grid[1] + index[1]) * grid[0] + index[0];
  }
};

inline constexpr driver::Status stopped_status = driver::Status::launch_timeout;

struct Fault {
  driver::Status status;
  std::string detail;
};

/// Calls `work` on this thread and on at most `helpers` others at once, and waits for them all.
using Parallel = std::function<void(unsigned helpers, const std::function<void()>& work)>;

/// A decoded kernel. Any number of launches may run it at once.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual std::span<const ParameterSlot> parameters() const = 0;
  virtual std::uint32_t static_shared_bytes() const = 0;
  virtual std::uint32_t local_bytes() const = 0;
  virtual std::uint32_t max_threads_per_block() const = 0;

  /// Runs the whole grid, or up to its first fault. Never throws.
  virtual std::optional<Fault> run(const LaunchShape& shape, std::span<const std::byte> parameters,
                                   const Parallel& parallel) const = 0;
};

/// Parsed PTX with its variables in memory. Safe to share by threads.
class Module {
 public:
  /// Throws CompileError, with the line, for malformed PTX.
  static std::shared_ptr<Module> load(std::string_view ptx, GlobalMemory& memory);
  virtual ~Module() = default;

  virtual std::vector<std::string> kernel_names() const = 0;

  /// Decodes a kernel, which must not outlive the module; null if there is none of that name.
  /// Throws CompileError, naming the instruction, if it uses one that is not supported.
  virtual std::unique_ptr<const Kernel> decode(std::string_view name) const = 0;

  virtual std::optional<Region> variable(std::string_view name) const = 0;
  virtual std::uint64_t constant_bytes() const = 0;

  /// The compute capability that the PTX was written for, such as 80.
  virtual unsigned target() const = 0;
};

}  // namespace cukiln::cpu
