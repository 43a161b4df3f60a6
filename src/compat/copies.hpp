#pragma once

// Copies and fills of raw device memory. One that runs past the end of an allocation is refused.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compat/routine.hpp"
#include "cukiln/array.hpp"
#include "cukiln/stream.hpp"
#include "runtime/staging.hpp"

namespace cukiln::compat {

/// A device address, with the bytes that follow it if an allocation object has told us.
struct Extent {
  Address address = 0;
  std::size_t bytes = SIZE_MAX;
};

/// Where a copy is queued, whether it is waited for, and its name in errors.
struct Transfer {
  const char* routine;
  Stream stream;
  Wait wait;
};

CUKILN_API void upload(const Transfer& how, Extent to, std::span<const std::byte> from);
CUKILN_API void download(const Transfer& how, std::span<std::byte> to, Extent from);
CUKILN_API void copy(const Transfer& how, Extent to, Extent from, std::size_t bytes);
CUKILN_API void copy(const Transfer& how, const driver::BoxCopy& box);

/// Starts a launch's small host arrays on their way, and brings them back.
CUKILN_API std::unique_ptr<detail::Staging> stage(const Stream& stream,
                                                  std::vector<detail::Staging::HostArray> arrays);
CUKILN_API void finish(Device device, detail::Staging& staging);

/// Whether the host can read this memory directly.
CUKILN_API bool is_host_visible(Device device, Address address);

/// Rows of `width` elements of 1, 2 or 4 bytes. A single row needs no pitch.
struct Fill {
  unsigned value;
  unsigned element_bytes;
  std::size_t width;
  std::optional<std::size_t> pitch;
  std::size_t rows;
};

CUKILN_API void fill(const Transfer& how, Extent to, const Fill& with);

}  // namespace cukiln::compat
