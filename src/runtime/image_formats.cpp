// Telling PTX, cubins and fatbins apart, and whole ones from truncated ones.

#include <cstring>

#include "cukiln/error.hpp"
#include "runtime/image.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using namespace std::string_view_literals;

class Binary {
 public:
  Binary(std::string_view bytes, std::string_view name) : bytes_(bytes), name_(name) {}

  void require(std::uint64_t offset, std::uint64_t size) const {
    if (offset <= bytes_.size() && size <= bytes_.size() - offset) return;
    fail<CompileError>("{} is truncated or damaged: it refers past its end, at {} bytes", name_,
                       bytes_.size());
  }

  template <class T>
  std::uint64_t read(std::uint64_t offset) const {
    require(offset, sizeof(T));
    T value;
    std::memcpy(&value, bytes_.data() + offset, sizeof value);
    return value;
  }

 private:
  std::string_view bytes_;
  std::string_view name_;
};

// The offsets are those of the ELF-64 file and section headers.
void validate_cubin(const Binary& elf, std::string_view name) {
  constexpr std::uint64_t cuda_machine = 190;
  constexpr std::uint64_t program_bits = 1;
  constexpr std::uint64_t string_table = 3;
  if (elf.read<std::uint16_t>(0x12) != cuda_machine) {
    fail<CompileError>("{} is a program or object file for the host. Build it with nvcc -cubin.",
                       name);
  }
  elf.require(elf.read<std::uint64_t>(0x20),
              elf.read<std::uint16_t>(0x36) * elf.read<std::uint16_t>(0x38));
  const std::uint64_t sections = elf.read<std::uint64_t>(0x28);
  const std::uint64_t stride = elf.read<std::uint16_t>(0x3a);
  const std::uint64_t count = elf.read<std::uint16_t>(0x3c);
  elf.require(sections, stride * count);
  for (std::uint64_t header = sections; header < sections + stride * count; header += stride) {
    const std::uint64_t type = elf.read<std::uint32_t>(header + 0x04);
    if (type < program_bits || type > string_table) continue;  // Others may hold no bytes.
    elf.require(elf.read<std::uint64_t>(header + 0x18), elf.read<std::uint64_t>(header + 0x20));
  }
}

void validate_fatbin(const Binary& fatbin) {
  const std::uint64_t header_size = fatbin.read<std::uint16_t>(6);
  fatbin.require(header_size, fatbin.read<std::uint64_t>(8));
}

}  // namespace

std::string validate_image(std::string bytes, std::string_view name) {
  if (bytes.starts_with("\177ELF"sv)) {
    validate_cubin({bytes, name}, name);
    return bytes;
  }
  if (bytes.starts_with("\x50\xed\x55\xba"sv)) {
    validate_fatbin({bytes, name});
    return bytes;
  }
  std::string text = decode_text(bytes);
  // NVRTC counts the terminator in the size of its PTX, so files often end with one.
  text.erase(text.find_last_not_of('\0') + 1);
  if (text.find(".version") == std::string::npos || text.find('\0') != std::string::npos) {
    fail<CompileError>("{} is not PTX, a cubin or a fatbin. CUDA C++ goes to compile_file.", name);
  }
  return text;
}

}  // namespace cukiln::detail
