#include "compiler/binaries.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::compiler {
namespace {

class Binary {
 public:
  Binary(std::string_view bytes, std::string_view name) : bytes_(bytes), name_(name) {}

  std::string_view slice(std::uint64_t offset, std::uint64_t size) const {
    if (offset <= bytes_.size() && size <= bytes_.size() - offset)
      return bytes_.substr(offset, size);
    fail<CompileError>("{} is truncated or damaged: it refers past its end, at {} bytes", name_,
                       bytes_.size());
  }

  template <class T>
  std::uint64_t read(std::uint64_t offset) const {
    T value;
    slice(offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  std::string_view bytes_;
  std::string_view name_;
};

// Types of section. Others may hold no bytes.
constexpr std::uint64_t program_bits = 1;
constexpr std::uint64_t symbol_table = 2;
constexpr std::uint64_t string_table = 3;

Definition::Binding binding_of(std::uint64_t info) {
  constexpr std::uint64_t global = 1;
  if (info >> 4 == 0) return Definition::Binding::local;
  return info >> 4 == global ? Definition::Binding::strong : Definition::Binding::weak;
}

}  // namespace

// The offsets in this file are those of the ELF-64 file header, section header and symbol.
Elf::Elf(std::string_view bytes, std::string_view name) : bytes_(bytes), name_(name) {
  const Binary elf(bytes_, name_);
  elf.slice(elf.read<std::uint64_t>(0x20),
            elf.read<std::uint16_t>(0x36) * elf.read<std::uint16_t>(0x38));
  const std::uint64_t count = elf.read<std::uint16_t>(0x3c);
  elf.slice(section_header(0), elf.read<std::uint16_t>(0x3a) * count);
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::uint64_t type = elf.read<std::uint32_t>(section_header(index) + 0x04);
    if (type >= program_bits && type <= string_table) section(index);
  }
}

bool Elf::is_cubin() const {
  constexpr std::uint64_t cuda_machine = 190;
  return Binary(bytes_, name_).read<std::uint16_t>(0x12) == cuda_machine;
}

bool Elf::is_relocatable() const { return Binary(bytes_, name_).read<std::uint16_t>(0x10) == 1; }

std::uint64_t Elf::section_header(std::uint64_t index) const {
  const Binary elf(bytes_, name_);
  return elf.read<std::uint64_t>(0x28) + index * elf.read<std::uint16_t>(0x3a);
}

std::string_view Elf::section(std::uint64_t index) const {
  const Binary elf(bytes_, name_);
  const std::uint64_t header = section_header(index);
  return elf.slice(elf.read<std::uint64_t>(header + 0x18), elf.read<std::uint64_t>(header + 0x20));
}

bool Elf::is_constant_bank(std::uint64_t index) const {
  const Binary elf(bytes_, name_);
  const std::uint64_t count = elf.read<std::uint16_t>(0x3c);
  const std::uint64_t table = elf.read<std::uint16_t>(0x3e);
  if (index >= count || table >= count) return false;
  if (elf.read<std::uint32_t>(section_header(table) + 0x04) != string_table) return false;
  const std::string_view names = section(table);
  const std::uint64_t start = elf.read<std::uint32_t>(section_header(index));
  return start < names.size() && names.substr(start).starts_with(".nv.constant");
}

std::vector<Definition> Elf::definitions() const {
  constexpr std::uint64_t symbol_size = 24;
  constexpr std::uint64_t object = 1, function = 2, cuda_object = 13;
  constexpr std::uint64_t undefined = 0, common = 0xfff2;
  constexpr std::uint64_t cuda_entry = 0x10;
  const Binary elf(bytes_, name_);
  std::vector<Definition> found;
  // Names may share their ends, but not so that they dwarf the file.
  std::uint64_t room_for_names = std::uint64_t{16} * bytes_.size();
  for (std::uint64_t index = 0; index < elf.read<std::uint16_t>(0x3c); ++index) {
    if (elf.read<std::uint32_t>(section_header(index) + 0x04) != symbol_table) continue;
    const std::string_view names = section(elf.read<std::uint32_t>(section_header(index) + 0x28));
    for (auto rest = section(index); rest.size() >= symbol_size; rest.remove_prefix(symbol_size)) {
      const Binary symbol(rest, name_);
      const std::uint64_t info = symbol.read<std::uint8_t>(4);
      const std::uint64_t type = info & 0xf;
      const std::uint64_t home = symbol.read<std::uint16_t>(6);
      if (home == undefined || (type != object && type != function && type != cuda_object))
        continue;
      const std::string_view name =
          names.substr(std::min(symbol.read<std::uint32_t>(0), names.size()));
      found.push_back({std::string(name.substr(0, name.find('\0'))),
                       home == common ? Definition::Binding::weak : binding_of(info),
                       type == function && (symbol.read<std::uint8_t>(5) & cuda_entry) != 0,
                       is_constant_bank(home)});
      if (found.back().symbol.size() > room_for_names)
        fail<CompileError>("{} is damaged: the names of its symbols run into each other", name_);
      room_for_names -= found.back().symbol.size();
    }
    break;  // A file has one such table.
  }
  return found;
}

void require_whole_fatbin(std::string_view bytes, std::string_view name) {
  const Binary fatbin(bytes, name);
  fatbin.slice(fatbin.read<std::uint16_t>(6), fatbin.read<std::uint64_t>(8));
}

}  // namespace cukiln::compiler
