#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "compiler/compiler.hpp"
#include "runtime/image.hpp"
#include "runtime/loaded_kernel.hpp"
#include "runtime/lookup.hpp"

namespace cukiln::detail {

class ModuleState;

/// A kernel on whichever devices it has been used on. Its module owns it.
class KernelState {
 public:
  KernelState(ModuleState& module, compiler::Signature signature, std::string expression)
      : module(module), signature(std::move(signature)), expression(std::move(expression)) {}

  ModuleState& module;
  const compiler::Signature signature;
  const std::string expression;  ///< What instantiates it, or empty if the source defines it.

  /// The module's source with other macros, for a kernel that tuning made.
  struct Variant {
    std::shared_ptr<const compiler::Program> program;
    std::string macros;  ///< Tells it from the others.
  };
  Variant variant;

  /// What it is compiled from. Null for a ready-made image.
  const compiler::Program* program() const;

  /// Null if it has yet to be loaded there. Takes no lock.
  const LoadedKernel* find(const DeviceState& device) const {
    const LoadedKernel* loaded = newest_.load(std::memory_order_acquire);
    while (loaded != nullptr && &loaded->device != &device) loaded = loaded->older.get();
    return loaded;
  }

  const LoadedKernel& on(DeviceState& device);

 private:
  friend class ModuleState;
  const LoadedKernel& add(std::unique_ptr<LoadedKernel> loaded);

  std::unique_ptr<const LoadedKernel> all_;
  std::atomic<const LoadedKernel*> newest_ = nullptr;
};

/// A program or a ready-made image, with what each device has loaded of it.
class ModuleState {
 public:
  ModuleState(std::shared_ptr<const compiler::Program> program, DeviceState& device);
  /// Without `kernels`, their signatures are what the image's symbols reveal.
  ModuleState(std::string image, std::string name, DeviceState& device,
              std::vector<compiler::Signature> kernels = {});
  /// These two build nothing until the module is used.
  explicit ModuleState(std::shared_ptr<const compiler::Program> program);
  ModuleState(std::string image, std::string name);

  const std::string name;

  const compiler::Program* program() const { return program_.get(); }
  const std::string& ready_made() const { return ready_made_; }

  // These build it for the current device, if it has yet to be built for any.
  const std::string& log() { return first_image().log; }
  const std::vector<std::string>& templates() { return first_image().templates; }
  std::deque<KernelState>& defined_kernels();

  /// A kernel that another process found in this module. It is looked for where it is first used.
  /// Of its parameters, `signature` need have only the names and spellings.
  KernelState& expect_kernel(compiler::Signature signature, const std::string& expression);

  /// Throws ArgumentError, listing what there is, if the name picks out no one kernel.
  KernelState& kernel(std::string_view wanted, DeviceState& device);

  /// Compiles a kernel into an image of its own, which shares the variables. Needs the context.
  KernelState& instantiate(std::string_view expression, DeviceState& device,
                           const KernelState::Variant& variant = {});

  const LoadedKernel& load(KernelState& kernel, DeviceState& device);

  /// By symbol. Throws ArgumentError for an image whose variables cannot be listed.
  std::map<std::string, VariableLocation> all_variables(DeviceState& device);

  std::pair<compiler::Variable, VariableLocation> variable(std::string_view wanted,
                                                           DeviceState& device);

  /// A variable by its symbol, which takes no compile.
  std::optional<VariableLocation> find_symbol(const std::string& symbol, DeviceState& device);

 private:
  struct Build {
    compiler::Image image;
    KernelIndex index;
    std::shared_ptr<const LoadedImage> loaded;
    std::unique_ptr<VariableTurns> turns = std::make_unique<VariableTurns>();
    bool all_take_turns = false;  ///< No launch from before turns were required is still queued.
    /// Variables that only instances have, each in the first that did.
    std::map<std::string, VariableLocation> adopted;

    std::optional<VariableLocation> variable(const std::string& symbol) const;
  };

  void start_on(DeviceState& device);
  const compiler::Image& first_image();
  Build& build_for(DeviceState& device);
  std::unique_ptr<LoadedKernel> load_instance(const compiler::Image& image, DeviceState& device);

  std::shared_ptr<const compiler::Program> program_;  ///< Null for a ready-made image.
  std::string ready_made_;
  std::vector<compiler::Signature> described_;
  std::atomic<const Build*> first_ = nullptr;  ///< Set once `defined_` is whole.
  std::deque<KernelState> defined_;

  std::mutex mutex_;
  std::map<const DeviceState*, Build> builds_;
  std::map<std::string, KernelState, std::less<>> instances_;
  std::map<std::string, KernelState> expected_;  ///< By symbol.
};

}  // namespace cukiln::detail
