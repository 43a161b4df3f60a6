#include "cukiln/module.hpp"

#include "compiler/limits.hpp"
#include "cukiln/error.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/module_state.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"

namespace cukiln {

using detail::ModuleState;

const std::string& Kernel::name() const { return state_->signature.name; }
std::string Kernel::signature() const { return state_->signature.text(); }

Kernel Module::operator[](std::string_view name) const {
  return Kernel({state_, &state_->kernel(name, device().state())});
}

std::vector<Kernel> Module::kernels() const {
  std::vector<Kernel> kernels;
  for (detail::KernelState& kernel : state_->defined_kernels()) {
    kernels.emplace_back(std::shared_ptr<detail::KernelState>(state_, &kernel));
  }
  return kernels;
}

const std::vector<std::string>& Module::templates() const { return state_->templates(); }
const std::string& Module::log() const { return state_->log(); }

Array Module::variable(std::string_view name, std::optional<DType> dtype) const {
  detail::DeviceState& on = device().state();
  auto [variable, location] = state_->variable(name, on);
  if (dtype && *dtype != variable.dtype) {
    if (location.bytes % detail::byte_count({}, *dtype) != 0) {
      fail<ArgumentError>("{} has {} bytes, which is not a whole number of {}", name,
                          location.bytes, dtype->name());
    }
    variable.dtype = *dtype;
    variable.shape = {static_cast<std::int64_t>(location.bytes / dtype->size)};
  }
  auto buffer = std::make_shared<detail::Buffer>(
      *on.default_stream(), detail::Buffer::Origin::variable, location.address, state_);
  return {std::move(buffer), variable.shape, variable.dtype};
}

Module compile(std::string_view source, CompileOptions options) {
  auto program = compiler::Program::from_text(source, std::move(options));
  return Module(std::make_shared<ModuleState>(std::move(program), device().state()));
}

Module compile_file(const std::filesystem::path& file, CompileOptions options) {
  auto program = compiler::Program::from_file(file, std::move(options));
  return Module(std::make_shared<ModuleState>(std::move(program), device().state()));
}

Module link(std::vector<LinkInput> inputs, const CompileOptions& options) {
  auto program = compiler::Program::from_inputs(std::move(inputs), options);
  return Module(std::make_shared<ModuleState>(std::move(program), device().state()));
}

Module load(const std::filesystem::path& file) {
  std::error_code why_not;
  auto image = read_file(file, why_not, compiler::most::image.bytes);
  if (why_not == std::errc::file_too_large) compiler::most::image.refuse(text_of(file));
  if (!image) fail<CompileError>("cannot read {}: {}", text_of(file), why_not.message());
  return Module(std::make_shared<ModuleState>(std::move(*image), text_of(file), device().state()));
}

Module load(std::span<const std::byte> image) {
  std::string bytes(reinterpret_cast<const char*>(image.data()), image.size());
  return Module(std::make_shared<ModuleState>(std::move(bytes), "the image", device().state()));
}

}  // namespace cukiln
