#pragma once

#include <cstring>

#include "array/routine.hpp"
#include "runtime/launch.hpp"

namespace cukiln::detail {

/// A generated kernel's arguments, written in order.
class Call {
 public:
  explicit Call(const LoadedKernel& kernel) : kernel_(kernel), slot_(kernel.plan.slots().data()) {}

  /// Where the next argument goes.
  std::byte* next() { return block_.bytes.data() + (slot_++)->offset; }

  void add_bytes(const void* bytes) {
    const std::size_t size = slot_->size;
    std::memcpy(next(), bytes, size);
  }

  template <class... Values>
  void add(const Values&... values) {
    (std::memcpy(next(), &values, sizeof values), ...);
  }

 private:
  friend class Queue;

  const LoadedKernel& kernel_;
  const Slot* slot_;
  ParameterBlock block_;
};

/// Where an operation's work goes: the current stream of a device, ordered with the arrays in
/// `terms` as a launch would be. The device's context is current for as long as this lasts.
class Queue {
 public:
  Queue(DeviceState& device, std::span<const Term> terms);

  void launch(Call& call, Dim3 grid, int threads);

  // These take contiguous arrays that are not empty.
  void copy(const Array& to, const Array& from);
  void clear(const Array& array);

 private:
  ContextScope scope_;
  StreamState& stream_;
};

}  // namespace cukiln::detail
