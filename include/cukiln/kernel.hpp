#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "cukiln/argument.hpp"
#include "cukiln/array.hpp"
#include "cukiln/stream.hpp"

namespace cukiln {

namespace detail {

class KernelState;

template <class Value>
Argument to_argument(Value&& value) {
  using Plain = std::remove_cvref_t<Value>;
  if constexpr (std::is_same_v<Plain, Array>) {
    return value.view();
  } else if constexpr (std::is_same_v<Plain, ArrayView> || std::is_same_v<Plain, Pointer>) {
    return value;
  } else if constexpr (std::is_null_pointer_v<Plain>) {
    return std::monostate{};
  } else if constexpr (HostRange<Value>) {
    return view_of(value);
  } else if constexpr (std::is_enum_v<Plain>) {
    return to_integer(static_cast<std::underlying_type_t<Plain>>(value));
  } else if constexpr (std::is_integral_v<Plain> && sizeof(Plain) <= sizeof(std::uint64_t)) {
    return to_integer(value);
  } else if constexpr (std::is_floating_point_v<Plain>) {
    return Inexact{dtype_of<Plain>(), static_cast<double>(value), 0};
  } else if constexpr (dtype_of<Plain>().kind == DType::Kind::complex) {
    return Inexact{dtype_of<Plain>(), value.real(), value.imag()};
  } else {
    static_assert(!std::is_pointer_v<Plain>,
                  "pass host memory as a std::span, and a device address as a cukiln::Pointer");
    return Record{std::addressof(value), sizeof value};
  }
}

}  // namespace detail

class Kernel;
class TunedLauncher;
struct TuneOptions;

/// One to three extents.
struct Dim3 {
  template <std::integral X = int, std::integral Y = int, std::integral Z = int>
  constexpr Dim3(X x = 1, Y y = 1, Z z = 1)
      : x(static_cast<std::int64_t>(x)),
        y(static_cast<std::int64_t>(y)),
        z(static_cast<std::int64_t>(z)) {}

  std::int64_t x, y, z;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::optional<Stream> stream = {};  ///< The current stream if none is given.
  std::int64_t shared_bytes = 0;      ///< Dynamic shared memory for each block.
  bool cooperative = false;           ///< See `Kernel::cooperative`.
};

/// A kernel with its launch settings. Any number of threads may call it at once.
class CUKILN_API Launcher {
 public:
  Launcher(std::shared_ptr<detail::KernelState> kernel, LaunchConfig config)
      : kernel_(std::move(kernel)), config_(std::move(config)) {}

  /// Checks the arguments against the kernel's signature and queues it. If any is a host range, it
  /// also waits for the result. Throws ArgumentError or LaunchError before anything runs.
  template <class... Values>
  void operator()(Values&&... values) const {
    launch(std::array<detail::Argument, sizeof...(Values)>{detail::to_argument(values)...});
  }

  Kernel kernel() const;
  const LaunchConfig& config() const { return config_; }
  LaunchConfig& config() { return config_; }

  void launch(std::span<const detail::Argument> arguments) const;

  /// Launches, unless that would mean waiting for a copy, a compile or another thread.
  bool launch_without_waiting(std::span<const detail::Argument> arguments) const;

 private:
  std::shared_ptr<detail::KernelState> kernel_;
  LaunchConfig config_;
};

/// A `__global__` function. It keeps its module alive.
class CUKILN_API Kernel {
 public:
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  /// As in the source: "ns::fill<float>".
  const std::string& name() const;
  /// The name with the parameters: "saxpy(float a, const float* x, float* y, int n)".
  std::string signature() const;

  /// `kernel[{grid, block}]`, or `kernel[{grid, block, stream, shared_bytes}]`.
  Launcher operator[](LaunchConfig config) const { return {state_, std::move(config)}; }

  /// As `[]`, but all blocks are resident at once, so the kernel may call `this_grid().sync()`.
  Launcher cooperative(LaunchConfig config) const {
    config.cooperative = true;
    return {state_, std::move(config)};
  }

  /// The largest cooperative grid of such blocks on the current device.
  std::int64_t max_cooperative_blocks(Dim3 block, std::int64_t shared_bytes = 0) const;

  /// Chooses a grid and block with at least `threads` in each dimension. Whole blocks are launched,
  /// so the kernel must check its index.
  Launcher over(Dim3 threads, std::optional<Stream> stream = {},
                std::int64_t shared_bytes = 0) const;

  /// Times each candidate on these arguments, which end as they began, and gives the quickest.
  /// Throws Error if two give different results. It is defined in "cukiln/tuning.hpp".
  template <class... Values>
  TunedLauncher tune(const TuneOptions& options, Values&&... values) const;

  const detail::KernelState& state() const { return *state_; }
  const std::shared_ptr<detail::KernelState>& shared_state() const { return state_; }

 private:
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace cukiln
