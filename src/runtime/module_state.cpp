#include "runtime/module_state.hpp"

#include <algorithm>

#include "compiler/ptx_symbols.hpp"
#include "cukiln/error.hpp"
#include "ptx/fatbin.hpp"
#include "runtime/embedding.hpp"
#include "runtime/lookup.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

const LoadedKernel& KernelState::on(DeviceState& device) {
  const LoadedKernel* loaded = find(device);
  return loaded != nullptr ? *loaded : module.load(*this, device);
}

const compiler::Program* KernelState::program() const {
  return variant.program ? variant.program.get() : module.program();
}

const LoadedKernel& KernelState::add(std::unique_ptr<LoadedKernel> loaded) {
  loaded->older = std::move(all_);
  all_ = std::move(loaded);
  newest_.store(all_.get(), std::memory_order_release);
  return *all_;
}

ModuleState::ModuleState(std::shared_ptr<const compiler::Program> program)
    : name(program->name()), program_(std::move(program)) {}

ModuleState::ModuleState(std::string image, std::string name)
    : name(std::move(name)), ready_made_(validate_image(std::move(image), this->name)) {}

ModuleState::ModuleState(std::shared_ptr<const compiler::Program> program, DeviceState& device)
    : ModuleState(std::move(program)) {
  start_on(device);
}

ModuleState::ModuleState(std::string image, std::string name, DeviceState& device,
                         std::vector<compiler::Signature> kernels)
    : ModuleState(std::move(image), std::move(name)) {
  described_ = std::move(kernels);
  start_on(device);
}

void ModuleState::start_on(DeviceState& device) {
  if (first_ != nullptr) return;
  const ContextScope scope(device);
  const std::lock_guard lock(mutex_);
  if (first_ != nullptr) return;
  const Build& build = build_for(device);
  defined_.clear();  // An earlier attempt may have run out of memory.
  for (const compiler::CompiledKernel& kernel : build.image.kernels) {
    defined_.emplace_back(*this, kernel.signature, "");
  }
  first_ = &build;
}

const compiler::Image& ModuleState::first_image() {
  if (first_ == nullptr) start_on(device().state());
  return first_.load()->image;
}

std::deque<KernelState>& ModuleState::defined_kernels() {
  first_image();
  return defined_;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved, through try_emplace.
KernelState& ModuleState::expect_kernel(compiler::Signature signature,
                                        const std::string& expression) {
  const std::lock_guard lock(mutex_);
  if (!expression.empty()) {
    return instances_.try_emplace(expression, *this, std::move(signature), expression)
        .first->second;
  }
  const std::string symbol = signature.symbol;
  return expected_.try_emplace(symbol, *this, std::move(signature), "").first->second;
}

std::optional<VariableLocation> ModuleState::Build::variable(const std::string& symbol) const {
  const auto found = adopted.find(symbol);
  return found != adopted.end() ? found->second : loaded->variable(symbol);
}

ModuleState::Build& ModuleState::build_for(DeviceState& device) {
  if (const auto known = builds_.find(&device); known != builds_.end()) return known->second;
  Build build;
  if (program_) {
    build.image = program_->compile(device.target);
    build.loaded = std::make_shared<LoadedImage>(device, std::exchange(build.image.code, {}), name);
  } else {
    build.loaded = std::make_shared<LoadedImage>(device, ready_made_, name);
    std::vector<compiler::Signature> kernels = described_;
    if (kernels.empty()) {
      for (const std::string& symbol : build.loaded->kernel_symbols())
        kernels.push_back(compiler::signature_from_symbol(symbol));
    }
    for (auto& kernel : kernels) build.image.kernels.emplace_back().signature = std::move(kernel);
  }
  build.index = KernelIndex(build.image);
  return builds_.emplace(&device, std::move(build)).first->second;
}

KernelState& ModuleState::kernel(std::string_view wanted, DeviceState& device) {
  const ContextScope scope(device);
  start_on(device);
  if (const auto index = first_.load()->index.find(wanted)) return defined_[*index];
  if (const auto index = find_kernel(wanted, first_image(), name)) return defined_[*index];
  if (program_ && program_->has_source() && wanted.find('<') != std::string_view::npos)
    return instantiate(wanted, device);
  refuse_missing_kernel(wanted, first_image(), name);
}

KernelState& ModuleState::instantiate(std::string_view expression, DeviceState& device,
                                      const KernelState::Variant& variant) {
  const std::lock_guard lock(mutex_);
  const std::string text(expression);
  const std::string key = text + variant.macros;
  if (const auto known = instances_.find(key); known != instances_.end()) return known->second;
  const compiler::Program& program = variant.program ? *variant.program : *program_;
  auto loaded = load_instance(program.instantiate(device.target, expression), device);
  KernelState& kernel = instances_.try_emplace(key, *this, loaded->signature, text).first->second;
  kernel.variant = variant;
  kernel.add(std::move(loaded));
  return kernel;
}

std::unique_ptr<LoadedKernel> ModuleState::load_instance(const compiler::Image& image,
                                                         DeviceState& device) {
  const compiler::CompiledKernel& compiled = image.kernels.at(0);
  const auto own = std::make_shared<const LoadedImage>(device, image.code, name);
  Build& build = build_for(device);
  auto kernel = std::make_unique<LoadedKernel>(own, compiled.signature, *build.turns);
  if (!compiled.variables_written.empty() && !build.all_take_turns) {
    build.turns->require();
    Device(device).synchronize();  // Earlier launches took no turns.
    build.all_take_turns = true;
  }
  // Nothing of the build's may lead to this image until it is sure to stay loaded.
  std::map<std::string, VariableLocation> adopted;
  for (const std::string& symbol : compiled.variables_read) {
    const auto copy = own->variable(symbol);
    if (!copy) continue;  // The assembler found no use for it.
    if (const auto original = build.variable(symbol)) {
      if (original->bytes != copy->bytes) {
        fail<CompileError>("it would share the variable {}, but needs {} bytes for it, not {}",
                           symbol, copy->bytes, original->bytes);
      }
      const bool is_written = std::ranges::count(compiled.variables_written, symbol) != 0;
      kernel->mirrored.push_back({original->address, copy->address, copy->bytes, is_written});
    } else {
      adopted.emplace(symbol, *copy);
    }
  }
  build.adopted.merge(adopted);
  return kernel;
}

const LoadedKernel& ModuleState::load(KernelState& kernel, DeviceState& device) {
  const ContextScope scope(device);
  const std::lock_guard lock(mutex_);
  if (const LoadedKernel* loaded = kernel.find(device)) return *loaded;
  if (!kernel.expression.empty()) {
    return kernel.add(
        load_instance(kernel.program()->instantiate(device.target, kernel.expression), device));
  }
  const Build& build = build_for(device);
  auto index = build.index.find(kernel.signature.symbol);
  if (!index) index = find_counterpart(kernel.signature, build.image);
  if (!index) {
    fail<CompileError>("{} has no kernel {} when it is built for {}", name, kernel.signature.text(),
                       device.id);
  }
  return kernel.add(std::make_unique<LoadedKernel>(
      build.loaded, build.image.kernels[*index].signature, *build.turns));
}

std::map<std::string, VariableLocation> ModuleState::all_variables(DeviceState& device) {
  const ContextScope scope(device);
  const std::lock_guard lock(mutex_);
  const Build& build = build_for(device);
  const std::string whole = program_ ? program_->compile(device.target).code : ready_made_;
  std::string_view code = whole;
  if (code.starts_with(ptx::fatbin_magic)) {
    code = ptx::choose_from_fatbin(code, device.target.capability).ptx;
    if (code.empty()) {
      fail<ArgumentError>(
          "{} is a fatbin with no PTX to read, so its variables cannot be listed and restored. "
          "Load its cubin or its PTX instead.",
          name);
    }
  }
  std::map<std::string, VariableLocation> all = build.adopted;
  const auto definitions = code.starts_with(compiler::elf_magic)
                               ? compiler::Elf(code, name).definitions()
                               : compiler::definitions_in_ptx(code);
  for (const auto& [symbol, binding, is_kernel, is_constant] : definitions) {
    const auto location = is_kernel ? std::nullopt : build.variable(symbol);
    if (location) all.emplace(symbol, *location);
  }
  return all;
}

std::optional<VariableLocation> ModuleState::find_symbol(const std::string& symbol,
                                                         DeviceState& device) {
  const ContextScope scope(device);
  const std::lock_guard lock(mutex_);
  return build_for(device).variable(symbol);
}

std::pair<compiler::Variable, VariableLocation> ModuleState::variable(std::string_view wanted,
                                                                      DeviceState& device) {
  const ContextScope scope(device);
  const std::lock_guard lock(mutex_);
  compiler::Variable variable;
  if (program_) {
    variable = program_->describe_variable(device.target, wanted);
  } else {
    variable.symbol = compiler::variable_symbol(wanted);
  }
  const Build& build = build_for(device);
  if (std::ranges::count(build.image.ambiguous, variable.symbol) != 0)
    refuse_ambiguous(wanted, name);
  const auto location = build.variable(variable.symbol);
  if (!location) {
    fail<ArgumentError>(
        "{} has no device variable {:?}. A static one that no kernel uses is dropped.", name,
        wanted);
  }
  // One input of a link may declare a variable with other extents than another defines it.
  if (variable.dtype.size == 0 || byte_count(variable.shape, variable.dtype) > location->bytes) {
    variable.dtype = dtype_of<std::uint8_t>();
    variable.shape = {static_cast<std::int64_t>(location->bytes)};
  }
  return {std::move(variable), *location};
}

}  // namespace cukiln::detail
