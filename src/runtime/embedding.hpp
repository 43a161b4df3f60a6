#pragma once

// What a language binding needs beyond the public API. None of it is a promise to users.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cukiln/array.hpp"
#include "cukiln/error.hpp"
#include "cukiln/kernel.hpp"
#include "cukiln/stream.hpp"
#include "support/interruption.hpp"

namespace cukiln::detail {

/// Gives queued kernels a moment to finish and print, then stops releasing resources.
CUKILN_API void prepare_for_exit();

/// What a call throws when its wait has been interrupted.
class CUKILN_API Interrupted : public Error {
 public:
  using Error::Error;
};

/// Has long waits call `check` now and then, on the waiting thread, and end if it gives true.
CUKILN_API void interrupt_waits_when(InterruptionCheck check);

/// Waits for other threads' compiles and stops them from starting more.
CUKILN_API void stop_other_threads_compiling();

/// The two halves of `Use`. The key is the address of the device's or stream's state.
CUKILN_API const void* enter(Device device);
CUKILN_API const void* enter(const Stream& stream);
CUKILN_API void leave(const void* key);

/// "cpu", "cpu:N" or "gpu:N".
CUKILN_API std::string place_name(Place place);
CUKILN_API Place place_of(Device device);

/// The device for memory in that place, which for the host's is a CPU device: the current
/// device if it is one, and otherwise the first.
CUKILN_API Device device_at(Place place);

/// The device that an address belongs to, if a driver knows it.
CUKILN_API std::optional<Place> find_place_of(std::uint64_t address);

/// Bytes in an array of this shape. Throws ArgumentError if it is negative or too large.
CUKILN_API std::uint64_t byte_count(const Shape& shape, DType dtype);

/// Orders another library's use of an array after our work on it. With no stream, that is done by
/// waiting.
CUKILN_API void lend_array(const Array& array, std::optional<std::uintptr_t> stream);

/// Where host code may read and write an array whose device shares the host's memory.
CUKILN_API void* host_address(const Array& array);

/// Notes that another library may use the array on a stream that it has not named.
CUKILN_API void lose_track_of(const Array& array);

/// Whether dropping the array could wait for the device.
CUKILN_API bool release_may_wait(const Array& array);

/// Whether `Kernel::over` can answer without loading or compiling.
CUKILN_API bool is_loaded(const Kernel& kernel, const std::optional<Stream>& stream);

/// What a Launcher does, without the count of references that making one costs. False if the launch
/// would have to wait, and may not.
CUKILN_API bool launch(const Kernel& kernel, const LaunchConfig& config,
                       std::span<const Argument> arguments, Wait may_wait);

/// Why a launch refuses an argument, for a caller that has its own name for it.
struct Refusal {
  std::size_t position;
  std::string complaint;
  bool is_for_read_only;  ///< The complaint's advice is then about C++ source.
};

/// None if no one argument is at fault.
CUKILN_API std::optional<Refusal> find_refusal(const Kernel& kernel,
                                               const std::optional<Stream>& stream,
                                               std::span<const Argument> arguments);

}  // namespace cukiln::detail
