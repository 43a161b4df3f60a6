#pragma once

// Reads the headers of cubins, object files and fatbins. What lies past the end of one is a
// CompileError: NVIDIA's libraries would read on.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::compiler {

constexpr std::string_view elf_magic = "\177ELF";

/// A kernel, function or variable that some code defines.
struct Definition {
  enum class Binding : std::uint8_t { local, weak, strong };

  std::string symbol;
  Binding binding;
  bool is_kernel;
  bool is_constant = false;  ///< A `__constant__` variable.
};

/// A whole ELF-64 file. The bytes and the name must outlive this.
class Elf {
 public:
  Elf(std::string_view bytes, std::string_view name);

  bool is_cubin() const;
  bool is_relocatable() const;
  std::vector<Definition> definitions() const;

 private:
  std::string_view section(std::uint64_t index) const;
  std::uint64_t section_header(std::uint64_t index) const;
  bool is_constant_bank(std::uint64_t index) const;

  std::string_view bytes_;
  std::string_view name_;
};

void require_whole_fatbin(std::string_view bytes, std::string_view name);

}  // namespace cukiln::compiler
