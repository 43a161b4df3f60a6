#include "compiler/fatbin_writer.hpp"

#include <cstdint>
#include <cstring>

namespace cukiln::compiler {
namespace {

// NVIDIA does not document the format. This is what its fatbinary tool writes.
struct Entry {
  std::uint16_t kind = 2;  // ELF
  std::uint16_t version = 0x101;
  std::uint32_t header_size = 64;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  std::uint32_t code_version = 0x10008;
  std::uint32_t capability = 0;
  std::uint64_t name = 0;
  std::uint64_t flags = 0x11;  // 64 bits, Linux
  std::uint64_t unused[2] = {};
};

struct Heading {
  std::uint32_t magic = 0xba55ed50;
  std::uint16_t version = 1;
  std::uint16_t header_size = 16;
  std::uint64_t size = 0;
  Entry entry;
};

static_assert(sizeof(Heading) == 16 + 64);

}  // namespace

std::string fatbin_around(std::string_view cubin, int capability) {
  Heading heading;
  heading.entry.size = (cubin.size() + 7) / 8 * 8;
  heading.entry.capability = capability;
  heading.size = sizeof heading.entry + heading.entry.size;
  std::string fatbin(sizeof heading + heading.entry.size, '\0');
  std::memcpy(fatbin.data(), &heading, sizeof heading);
  cubin.copy(fatbin.data() + sizeof heading, cubin.size());
  return fatbin;
}

}  // namespace cukiln::compiler
