#include "cpu/image.hpp"

#include <algorithm>

#include "cpu/refusal.hpp"
#include "ptx/fatbin.hpp"

namespace cukiln::cpu {
namespace {

constexpr std::string_view cubin_magic = "\177ELF";

// Reads no further than the first difference, since PTX may be shorter than the magic.
bool starts_with(const char* image, std::string_view magic) {
  return std::mismatch(magic.begin(), magic.end(), image).first == magic.end();
}

std::string_view ptx_in_fatbin(const char* image, unsigned capability) {
  using Outcome = ptx::FatbinChoice::Outcome;
  const auto choice = ptx::choose_from_fatbin({image, ptx::fatbin_size(image)}, capability);
  if (choice.outcome == Outcome::found) return choice.ptx;
  throw Refusal(
      choice.outcome == Outcome::damaged ? Status::invalid_image : Status::no_binary_for_gpu,
      choice.why_not);
}

}  // namespace

std::string_view find_ptx(const void* image, unsigned capability) {
  const auto* bytes = static_cast<const char*>(image);
  if (starts_with(bytes, ptx::fatbin_magic)) return ptx_in_fatbin(bytes, capability);
  if (starts_with(bytes, cubin_magic)) {
    throw Refusal(Status::no_binary_for_gpu,
                  "a cubin is machine code for a GPU, which the CPU device cannot run. Give it the "
                  "source, or PTX (`nvcc -ptx`).");
  }
  return bytes;
}

}  // namespace cukiln::cpu
