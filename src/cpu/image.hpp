#pragma once

#include <string_view>

namespace cukiln::cpu {

/// The PTX in an image: the image itself, or the fatbin entry that best suits `capability`, such as
/// 80. Refuses an image that has none.
std::string_view find_ptx(const void* image, unsigned capability);

}  // namespace cukiln::cpu
