#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace cukiln::compiler {

enum class Format : std::uint8_t {
  source,
  nvvm_ir,
  ptx,
  cubin,
  fatbin,
  lto_ir,
  host_object,
  archive
};

/// One input of a link.
struct Object {
  std::string name;  ///< What messages call it.
  Format format = Format::source;
  std::string bytes;
  std::string made_from = {};  ///< The PTX of a cubin or LTO-IR that NVRTC has just given.

  /// Its code as PTX, or nothing.
  std::string_view ptx() const { return format == Format::ptx ? bytes : made_from; }
};

/// "a cubin", "NVVM IR".
std::string_view in_words(Format format);

/// Tells what `bytes` are from how they start, and decodes PTX and IR that are text. Throws
/// CompileError if they are nothing that links, are truncated, or belie the suffix of their `file`.
Object identify(std::string name, std::string bytes, const std::filesystem::path& file = {});

}  // namespace cukiln::compiler
