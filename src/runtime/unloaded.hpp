#pragma once

// Compiling with no module for a result, as PyCUDA's `compile` does. None of it is a promise to
// users.

#include <string>
#include <string_view>

#include "cukiln/compile_options.hpp"
#include "cukiln/export.hpp"

namespace cukiln::detail {

enum class ImageFormat { cubin, ptx, fatbin };

struct UnloadedImage {
  std::string code;
  std::string log;
};

/// An image for the current device. One that takes only PTX gets that, whatever the format.
CUKILN_API UnloadedImage compile_image(std::string_view source, CompileOptions options,
                                       ImageFormat format);

/// The source as one text, with the user's headers and macros in it. Needs no device.
CUKILN_API std::string whole_text(std::string_view source, CompileOptions options);

/// "Cuda compilation tools, release 13.0, V13.0.88", as NVRTC calls itself. Needs no device.
CUKILN_API std::string compiler_release();

}  // namespace cukiln::detail
