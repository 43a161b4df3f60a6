#include "runtime/unloaded.hpp"

#include "compiler/compiler.hpp"
#include "compiler/fatbin_writer.hpp"
#include "cukiln/device.hpp"
#include "cukiln/error.hpp"
#include "runtime/device_state.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::detail {

using compiler::Program;

UnloadedImage compile_image(std::string_view source, CompileOptions options, ImageFormat format) {
  compiler::Target target = device().state().target;
  target.ptx_only |= format == ImageFormat::ptx;
  compiler::Image image = Program::from_text(source, std::move(options))->compile_for_later(target);
  if (format == ImageFormat::fatbin && image.code.starts_with("\177ELF")) {
    image.code = compiler::fatbin_around(image.code, target.capability);
  }
  return {std::move(image.code), std::move(image.log)};
}

std::string whole_text(std::string_view source, CompileOptions options) {
  return Program::from_text(source, std::move(options))->whole_text();
}

std::string compiler_release() {
  // PTX opens with it, and unlike NVRTC's own answer that has the patch level and is cached.
  const compiler::Image empty = Program::from_text("", {})->compile({80, true});
  for (const std::string_view line : split(empty.code, '\n')) {
    if (line.starts_with("//") && contains(line, ", release ")) {
      return std::string(trim(line.substr(2)));
    }
  }
  fail<SetupError>("NVRTC does not say which release it is.");
}

}  // namespace cukiln::detail
