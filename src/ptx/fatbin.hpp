#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cukiln::ptx {

constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";

/// The size that a fatbin says it has.
std::size_t fatbin_size(const char* fatbin);

struct FatbinChoice {
  enum class Outcome { found, missing, damaged };

  Outcome outcome;
  std::string_view ptx = {};
  std::string why_not = {};  ///< In words for someone who wants it on the CPU device.
};

/// The uncompressed PTX in a fatbin that best suits `capability`, such as 80.
FatbinChoice choose_from_fatbin(std::string_view fatbin, unsigned capability);

}  // namespace cukiln::ptx
