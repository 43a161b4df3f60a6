#include <string_view>

#include "cpu/calls/calls.hpp"
#include "cpu/image.hpp"
#include "cpu/limits.hpp"
#include "cukiln/error.hpp"

namespace cukiln::cpu {
namespace {

using driver::FunctionAttribute;
using driver::JitOption;

/// The buffer for error messages that a caller may offer among the options of a load.
class ErrorLog {
 public:
  ErrorLog(unsigned count, const JitOption* options, void** values) {
    require(count == 0 || (options != nullptr && values != nullptr));
    for (unsigned i = 0; i < count; ++i) {
      if (options[i] == JitOption::error_log) text_ = static_cast<char*>(values[i]);
      if (options[i] == JitOption::error_log_size) size_ = &values[i];
    }
  }

  // The size is a number in a pointer's place: the capacity going in, the length coming out.
  void write(std::string_view message) const {
    if (text_ == nullptr || size_ == nullptr) return;
    const auto capacity = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(*size_));
    if (capacity == 0) return;
    const std::size_t length = message.copy(text_, capacity - 1);
    text_[length] = '\0';
    *size_ = reinterpret_cast<void*>(length);
  }

 private:
  char* text_ = nullptr;
  void** size_ = nullptr;
};

std::shared_ptr<const LoadedModule> module_at(driver::Module module) {
  return caller::device().modules.at(module);
}

std::shared_ptr<Function> function_at(driver::Function function) {
  return caller::device().functions.at(function);
}

void module_load(driver::Module* module, const void* image, unsigned count, JitOption* options,
                 void** values) {
  Device& device = caller::device();
  require(module != nullptr && image != nullptr);
  const ErrorLog log(count, options, values);
  const auto loaded = std::make_shared<LoadedModule>();
  try {
    loaded->code = Module::load(find_ptx(image, limits::capability), device.reach);
  } catch (const CompileError& error) {
    log.write(error.what());
    throw Refusal(Status::invalid_ptx, error.what());
  }
  log.write("");
  for (const std::string& name : loaded->code->kernel_names()) {
    loaded->functions[name] = device.functions.add(std::make_shared<Function>(loaded->code, name));
  }
  *module = device.modules.add(loaded);
}

void module_unload(driver::Module module) {
  Device& device = caller::device();
  const auto loaded = device.modules.remove(module);
  for (const auto& [name, function] : loaded->functions) device.functions.remove(function);
  // Another module's queued kernel may hold the address of one of these variables.
  device.scheduler.wait(device.scheduler.frontier());
}

void module_function(driver::Function* function, driver::Module in, const char* name) {
  const auto loaded = module_at(in);
  require(function != nullptr && name != nullptr);
  const auto found = loaded->functions.find(name);
  require(found != loaded->functions.end(), Status::not_found);
  function_at(found->second)->kernel();  // One that cannot run is refused now, not at its launch.
  *function = found->second;
}

void module_function_count(unsigned* count, driver::Module module) {
  pointee(count) = module_at(module)->functions.size();
}

void module_functions(driver::Function* all, unsigned count, driver::Module in) {
  const auto loaded = module_at(in);
  require(all != nullptr || count == 0);
  for (const auto& [name, function] : loaded->functions) {
    if (count-- == 0) break;
    *all++ = function;
  }
}

void module_variable(driver::Address* address, std::size_t* bytes, driver::Module module,
                     const char* name) {
  const auto loaded = module_at(module);
  require(name != nullptr && (address != nullptr || bytes != nullptr));
  const std::optional<Region> variable = loaded->code->variable(name);
  require(variable.has_value(), Status::not_found);
  if (address != nullptr) *address = variable->address;
  if (bytes != nullptr) *bytes = variable->size;
}

void function_name(const char** name, driver::Function function) {
  pointee(name) = function_at(function)->name().c_str();
}

void function_parameter(driver::Function function, std::size_t index, std::size_t* offset,
                        std::size_t* size) {
  const auto of = function_at(function);
  const std::span<const ParameterSlot> slots = of->kernel().parameters();
  require(index < slots.size());
  pointee(offset) = slots[index].offset;
  if (size != nullptr) *size = slots[index].size;
}

void function_attribute(int* value, FunctionAttribute which, driver::Function of) {
  pointee(value) = function_at(of)->attribute(which);
}

void function_set(driver::Function function, FunctionAttribute which, int value) {
  function_at(function)->set(which, value);
}

void function_set_cache_config(driver::Function function, int config) {
  function_at(function);
  require(is_cache_config(config));
}

void function_occupancy(int* blocks, driver::Function function, int threads,
                        std::size_t shared_bytes) {
  require(threads > 0);
  pointee(blocks) =
      function_at(function)->occupancy(threads, shared_bytes, caller::device().processors);
}

}  // namespace

void add_module_calls(driver::Table& table) {
  table.module_load = entry<module_load>;
  table.module_unload = entry<module_unload>;
  table.module_function = entry<module_function>;
  table.module_function_count = entry<module_function_count>;
  table.module_functions = entry<module_functions>;
  table.module_variable = entry<module_variable>;
  table.function_name = entry<function_name>;
  table.function_parameter = entry<function_parameter>;
  table.function_attribute = entry<function_attribute>;
  table.function_set = entry<function_set>;
  table.function_set_cache_config = entry<function_set_cache_config>;
  table.function_occupancy = entry<function_occupancy>;
}

}  // namespace cukiln::cpu
