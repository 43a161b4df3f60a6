#include <charconv>

#include "cpu/executor/decode.hpp"
#include "cpu/executor/executor.hpp"
#include "cpu/executor/globals.hpp"
#include "cpu/executor/kernel.hpp"
#include "ptx/parser.hpp"

namespace cukiln::cpu {
namespace {

class LoadedModule final : public Module {
 public:
  LoadedModule(std::string_view ptx, GlobalMemory& memory)
      : memory_(memory),
        syntax_(ptx::parse(ptx)),
        notes_(ptx::read_notes(ptx)),
        globals_(syntax_, memory) {
    for (U32 index = 0; index < syntax_.functions.size(); ++index) {
      const ptx::Function& function = syntax_.functions[index];
      if (function.is_kernel && function.is_defined) kernels_.emplace(function.name, index);
    }
  }

  std::vector<std::string> kernel_names() const override {
    std::vector<std::string> names;
    for (const ptx::Function& function : syntax_.functions) {
      if (function.is_kernel && function.is_defined) names.push_back(function.name);
    }
    return names;
  }

  std::unique_ptr<const Kernel> decode(std::string_view name) const override {
    const auto found = kernels_.find(name);
    if (found == kernels_.end()) return nullptr;
    return make_kernel(decode_kernel(syntax_, globals_, found->second),
                       {memory_, globals_, notes_});
  }

  std::optional<Region> variable(std::string_view name) const override {
    for (U32 index = 0; index < syntax_.variables.size(); ++index) {
      if (syntax_.variables[index].name == name && globals_.region(index)) {
        return globals_.region(index);
      }
    }
    return std::nullopt;
  }

  U64 constant_bytes() const override {
    U64 bytes = 0;
    for (const ptx::Variable& variable : syntax_.variables) {
      if (variable.space == Space::constant) bytes += variable.size;
    }
    return bytes;
  }

  unsigned target() const override {
    const std::string& name = syntax_.target;  // As in "sm_80".
    unsigned capability = 0;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), capability);
    return capability;
  }

 private:
  GlobalMemory& memory_;
  ptx::Module syntax_;
  ptx::Notes notes_;
  Globals globals_;
  std::map<std::string_view, U32> kernels_;
};

}  // namespace

std::shared_ptr<Module> Module::load(std::string_view ptx, GlobalMemory& memory) {
  return std::make_shared<LoadedModule>(ptx, memory);
}

}  // namespace cukiln::cpu
