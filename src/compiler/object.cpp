#include "compiler/object.hpp"

#include <array>
#include <optional>

#include "compiler/binaries.hpp"
#include "compiler/limits.hpp"
#include "cukiln/error.hpp"
#include "ptx/fatbin.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

struct Names {
  std::string_view words;
  std::string_view suffixes;
};

constexpr std::array names_by_format = {
    Names{"CUDA C++", ""},
    Names{"NVVM IR", ".ll .bc .nvvm"},
    Names{"PTX", ".ptx"},
    Names{"a cubin", ".cubin"},
    Names{"a fatbin", ".fatbin"},
    Names{"LTO-IR", ".ltoir"},
    Names{"an object file", ".o .obj"},
    Names{"an archive", ".a .lib"},
};

std::optional<Format> binary_format(std::string_view bytes, std::string_view name) {
  if (bytes.starts_with(elf_magic)) {
    const Elf elf(bytes, name);
    if (elf.is_cubin()) return Format::cubin;
    if (elf.is_relocatable()) return Format::host_object;
    fail<CompileError>(
        "{} is a program or shared library for the host. Only object files and archives can lend "
        "their device code.",
        name);
  }
  if (bytes.starts_with(ptx::fatbin_magic)) {
    require_whole_fatbin(bytes, name);
    return Format::fatbin;
  }
  if (bytes.starts_with("!<arch>\n")) return Format::archive;
  if (bytes.starts_with("\xED\x43\x4E\x7F")) return Format::lto_ir;
  // LLVM's bitcode, bare or in its wrapper.
  if (bytes.starts_with("BC\xC0\xDE") || bytes.starts_with("\xDE\xC0\x17\x0B"))
    return Format::nvvm_ir;
  return std::nullopt;
}

/// Whether the first line that is no comment starts as only a statement of LLVM's can.
bool is_llvm_text(std::string_view text) {
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (line.empty() || line.starts_with(';')) continue;
    return line.find_first_of("@%!") == 0 ||
           is_one_of(line.substr(0, line.find(' ')),
                     "source_filename target define declare attributes");
  }
  return false;
}

/// PTX has the comments of C++, and starts with a directive.
bool is_ptx(std::string_view text) {
  for (text = trim(text); text.starts_with("//") || text.starts_with("/*"); text = trim(text)) {
    const std::string_view closer = text[1] == '/' ? "\n" : "*/";
    const std::size_t end = text.find(closer, 2);
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + closer.size());
  }
  return text.starts_with('.');
}

/// Source is what is left when all else is ruled out, so only a suffix can speak against it.
void require_suffix_of_source(std::string_view name, const std::filesystem::path& file) {
  for (const auto& [words, suffixes] : names_by_format) {
    if (is_one_of(text_of(file.extension()), suffixes)) {
      fail<CompileError>("{} is named like {}, but does not start like it.", name, words);
    }
  }
}

}  // namespace

std::string_view in_words(Format format) { return names_by_format[static_cast<int>(format)].words; }

Object identify(std::string name, std::string bytes, const std::filesystem::path& file) {
  most::image.require(bytes.size(), name);
  if (const auto format = binary_format(bytes, name)) {
    return {std::move(name), *format, std::move(bytes)};
  }
  std::string text = decode_text(bytes);
  // NVIDIA's compilers count the terminator in the size of their PTX.
  text.erase(text.find_last_not_of('\0') + 1);
  if (text.find('\0') != std::string::npos) {
    fail<CompileError>(
        "{} is neither text nor a cubin, a fatbin, LTO-IR, bitcode, an object file or an archive.",
        name);
  }
  if (is_ptx(text)) {
    most::ptx.require(text.size(), name);
    return {std::move(name), Format::ptx, std::move(text)};
  }
  if (is_llvm_text(text)) return {std::move(name), Format::nvvm_ir, std::move(text)};
  require_suffix_of_source(name, file);
  return {std::move(name), Format::source, std::move(text)};
}

}  // namespace cukiln::compiler
