#include "runtime/module_state.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "runtime/embedding.hpp"
#include "runtime/lookup.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

const LoadedKernel& KernelState::on(DeviceState& device) {
  const LoadedKernel* loaded = find(device);
  return loaded != nullptr ? *loaded : module.load(*this, device);
}

const LoadedKernel& KernelState::add(std::unique_ptr<LoadedKernel> loaded) {
  loaded->older = std::move(all_);
  all_ = std::move(loaded);
  newest_.store(all_.get(), std::memory_order_release);
  return *all_;
}

ModuleState::ModuleState(std::shared_ptr<const compiler::Program> program, DeviceState& device)
    : name(program->name()), program_(std::move(program)) {
  start_on(device);
}

ModuleState::ModuleState(std::string image, std::string name, DeviceState& device,
                         std::vector<compiler::Signature> kernels)
    : name(std::move(name)),
      ready_made_(validate_image(std::move(image), this->name)),
      described_(std::move(kernels)) {
  start_on(device);
}

void ModuleState::start_on(DeviceState& device) {
  const ContextScope scope(device);
  first_ = &build_for(device);
  for (const compiler::CompiledKernel& kernel : first_->image.kernels) {
    defined_.emplace_back(*this, kernel.signature, "");
  }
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
  return builds_.emplace(&device, std::move(build)).first->second;
}

KernelState& ModuleState::kernel(std::string_view wanted, DeviceState& device) {
  const ContextScope scope(device);
  if (const auto index = find_kernel(wanted, first_->image, name)) return defined_[*index];
  if (program_ && program_->has_source() && wanted.find('<') != std::string_view::npos)
    return instantiate(wanted, device);
  refuse_missing_kernel(wanted, first_->image, name);
}

KernelState& ModuleState::instantiate(std::string_view expression, DeviceState& device) {
  const std::lock_guard lock(mutex_);
  if (const auto known = instances_.find(expression); known != instances_.end()) {
    return known->second;
  }
  const compiler::Image image = program_->instantiate(device.target, expression);
  auto loaded = load_instance(image, device);
  const std::string key(expression);
  KernelState& kernel = instances_.try_emplace(key, *this, loaded->signature, key).first->second;
  kernel.add(std::move(loaded));
  return kernel;
}

std::unique_ptr<LoadedKernel> ModuleState::load_instance(const compiler::Image& image,
                                                         DeviceState& device) {
  const compiler::CompiledKernel& compiled = image.kernels.at(0);
  const auto own = std::make_shared<const LoadedImage>(device, image.code, name);
  Build& build = build_for(device);
  auto kernel = std::make_unique<LoadedKernel>(own, compiled.signature, *build.turns);
  if (!compiled.variables_written.empty() && !build.turns->are_required()) {
    build.turns->require();
    Device(device).synchronize();  // Earlier launches took no turns.
  }
  for (const std::string& symbol : compiled.variables_read) {
    const auto copy = own->variable(symbol);
    if (!copy) continue;  // The assembler found no use for it.
    if (const auto original = build.variable(symbol)) {
      const bool is_written = std::ranges::count(compiled.variables_written, symbol) != 0;
      kernel->mirrored.push_back({original->address, copy->address, copy->bytes, is_written});
    } else {
      build.adopted.emplace(symbol, *copy);
    }
  }
  return kernel;
}

const LoadedKernel& ModuleState::load(KernelState& kernel, DeviceState& device) {
  const ContextScope scope(device);
  const std::lock_guard lock(mutex_);
  if (const LoadedKernel* loaded = kernel.find(device)) return *loaded;
  if (!kernel.expression.empty()) {
    return kernel.add(
        load_instance(program_->instantiate(device.target, kernel.expression), device));
  }
  const Build& build = build_for(device);
  const auto index = find_counterpart(kernel.signature, build.image);
  if (!index) {
    fail<CompileError>("{} has no kernel {} when it is built for {}", name, kernel.signature.text(),
                       device.id);
  }
  return kernel.add(std::make_unique<LoadedKernel>(
      build.loaded, build.image.kernels[*index].signature, *build.turns));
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
