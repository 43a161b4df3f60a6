#include "cukiln/module.hpp"

#include <algorithm>

#include "compiler/limits.hpp"
#include "compiler/ptx_symbols.hpp"
#include "cukiln/error.hpp"
#include "ptx/fatbin.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/module_state.hpp"
#include "runtime/variables.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"

namespace cukiln {

using detail::ModuleState;

namespace {

/// Every buffer whose origin is a variable is one of these.
class VariableBuffer : public detail::Buffer {
 public:
  VariableBuffer(detail::DeviceState& device, driver::Address address,
                 const std::shared_ptr<ModuleState>& module, std::string symbol)
      : Buffer(*device.default_stream(), Origin::variable, address, module),
        module_(*module),
        symbol_(std::move(symbol)) {}

  bool is_constant() const {
    if (space_ == Space::unknown) space_ = read_space();
    return space_ == Space::constant;
  }

 private:
  enum class Space : std::uint8_t { unknown, global, constant };

  /// The driver does not tell, so the module's code is read. A fatbin tells only through its PTX.
  Space read_space() const {
    const compiler::Program* program = module_.program();
    const std::string built = program != nullptr ? program->compile(device().target).code : "";
    std::string_view code = program != nullptr ? built : module_.ready_made();
    if (code.starts_with(ptx::fatbin_magic)) {
      code = ptx::choose_from_fatbin(code, device().target.capability).ptx;
    }
    if (code.empty()) return Space::global;
    const auto definitions = code.starts_with(compiler::elf_magic)
                                 ? compiler::Elf(code, module_.name).definitions()
                                 : compiler::definitions_in_ptx(code);
    const auto found = std::ranges::find(definitions, symbol_, &compiler::Definition::symbol);
    return found != definitions.end() && found->is_constant ? Space::constant : Space::global;
  }

  const ModuleState& module_;
  std::string symbol_;
  mutable std::atomic<Space> space_ = Space::unknown;
};

}  // namespace

bool detail::is_in_constant_memory(const Array& array) {
  const Buffer* buffer = array.buffer();
  return buffer->is_variable() && static_cast<const VariableBuffer*>(buffer)->is_constant();
}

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
  auto buffer = std::make_shared<VariableBuffer>(on, location.address, state_, variable.symbol);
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
