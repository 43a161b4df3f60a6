// Telling PTX, cubins and fatbins apart, and whole ones from truncated ones.

#include "compiler/binaries.hpp"
#include "compiler/limits.hpp"
#include "cukiln/error.hpp"
#include "ptx/fatbin.hpp"
#include "runtime/image.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

std::string validate_image(std::string bytes, std::string_view name) {
  compiler::most::image.require(bytes.size(), name);
  if (bytes.starts_with(compiler::elf_magic)) {
    if (compiler::Elf(bytes, name).is_cubin()) return bytes;
    fail<CompileError>(
        "{} is a program or object file for the host. Build it with nvcc -cubin, or give it to "
        "link.",
        name);
  }
  if (bytes.starts_with(ptx::fatbin_magic)) {
    compiler::require_whole_fatbin(bytes, name);
    return bytes;
  }
  compiler::most::ptx.require(bytes.size(), name);
  std::string text = decode_text(bytes);
  // NVRTC counts the terminator in the size of its PTX, so files often end with one.
  text.erase(text.find_last_not_of('\0') + 1);
  if (text.find(".version") == std::string::npos || text.find('\0') != std::string::npos) {
    fail<CompileError>("{} is not PTX, a cubin or a fatbin. CUDA C++ goes to compile_file.", name);
  }
  return text;
}

}  // namespace cukiln::detail
