#include "compiler/linking.hpp"

#include <algorithm>
#include <set>

#include "compiler/binaries.hpp"
#include "compiler/cached.hpp"
#include "compiler/jit_link_pass.hpp"
#include "compiler/line_table.hpp"
#include "compiler/link_checks.hpp"
#include "compiler/link_options.hpp"
#include "compiler/nvrtc_pass.hpp"
#include "compiler/nvvm_pass.hpp"
#include "compiler/ptx_symbols.hpp"
#include "cukiln/error.hpp"
#include "ptx/fatbin.hpp"
#include "ptx/whole_program.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/profiler_range.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

std::vector<ptx::LinkInput> as_ptx_inputs(std::span<const Object> objects) {
  std::vector<ptx::LinkInput> inputs;
  for (const Object& object : objects) {
    if (!object.ptx().empty()) inputs.push_back({object.name, object.ptx()});
  }
  return inputs;
}

std::vector<Definition> definitions_in_input(const Object& object) {
  try {
    return definitions_in_ptx(object.ptx());
  } catch (const CompileError& error) {
    fail<CompileError>("{}: {}", object.name, error.what());
  }
}

/// Links for a target that runs PTX.
struct PtxLinker {
  static std::vector<Definition> definitions(const Object& object) {
    return definitions_in_input(object);
  }
  static std::vector<Definition> definitions_in_result(const std::string& code) {
    return definitions_in_ptx(code);
  }

  static std::vector<ptx::Mismatch> mismatches(std::span<const Object> objects) {
    return ptx::find_mismatches(as_ptx_inputs(objects));
  }

  static LinkOutput link(std::span<const Object> objects) {
    ptx::Linked linked = ptx::link(as_ptx_inputs(objects));
    // A kernel that calls the device runtime is refused when it is used, so that the others run.
    std::erase_if(linked.undefined, [](const ptx::Undefined& needed) {
      return ptx::is_system_call(needed.symbol) || ptx::is_device_runtime(needed.symbol);
    });
    return {std::move(linked.text), "", std::move(linked.undefined)};
  }
};

bool all_have_ptx(std::span<const Object> objects) {
  return std::ranges::none_of(objects, [](const Object& object) { return object.ptx().empty(); });
}

/// The device runtime comes only as machine code.
bool links_as_ptx(std::span<const Object> objects) {
  return all_have_ptx(objects) &&
         std::ranges::none_of(ptx::link(as_ptx_inputs(objects)).undefined, ptx::is_device_runtime,
                              &ptx::Undefined::symbol);
}

toolkit::Version least_linker_version(std::span<const Object> objects) {
  const auto is_from_nvrtc = [](const Object& object) { return !object.made_from.empty(); };
  return std::ranges::any_of(objects, is_from_nvrtc) ? nvrtc_version() : toolkit::oldest_version;
}

/// Links for a GPU.
class MachineCodeLinker {
 public:
  MachineCodeLinker(toolkit::JitLink api, std::span<const Object> objects, const Options& options,
                    const Target& target)
      : api_(std::move(api)),
        options_(jit_link_options(options, target, api_.version)),
        optimizes_(options.optimizes_at_link ||
                   std::ranges::count(objects, Format::lto_ir, &Object::format) != 0),
        capability_(target.capability) {}

  std::vector<Definition> definitions(const Object& object) const {
    if (!object.ptx().empty()) return definitions_in_input(object);
    if (object.format == Format::cubin) {
      const Elf cubin(object.bytes, object.name);
      if (!cubin.is_relocatable()) refuse_without_code(object);
      return cubin.definitions();
    }
    // The other formats are closed, but a partial link of one alone shows what it holds.
    const LinkOutput alone = link_partly({&object, 1});
    if (alone.code.empty()) return {};
    std::vector<Definition> found = definitions_in_result(alone.code);
    if (found.empty() && !optimizes_) refuse_without_code(object);
    return found;
  }

  static std::vector<Definition> definitions_in_result(const std::string& code) {
    return Elf(code, "the linker's result").definitions();
  }

  static std::vector<ptx::Mismatch> mismatches(std::span<const Object> objects) {
    try {
      return ptx::find_mismatches(as_ptx_inputs(objects));
    } catch (const CompileError&) {
      return {};  // A GPU takes more than our parser does, so the assembler is the judge.
    }
  }

  LinkOutput link(std::span<const Object> objects) const {
    // An old linker names undefined symbols only on standard error.
    if (api_.version < toolkit::Version{12, 9} && all_have_ptx(objects)) {
      std::vector<ptx::Undefined> undefined = ptx::link(as_ptx_inputs(objects)).undefined;
      std::erase_if(undefined, [](const auto& one) { return ptx::is_system_call(one.symbol); });
      if (!undefined.empty()) return {"", "", std::move(undefined)};
    }
    LinkOutput output = run_jit_link(api_, objects, options_, optimizes_);
    if (output.undefined.empty() || !optimizes_) return output;
    // The optimiser drops functions that only code outside it calls, except in a partial link.
    const Object partial{"the optimised code", Format::cubin, link_partly(objects).code};
    if (partial.bytes.empty()) return output;
    LinkOutput second = run_jit_link(api_, {&partial, 1}, options_, false);
    for (ptx::Undefined& needed : second.undefined) {
      const auto named =
          std::ranges::find(output.undefined, needed.symbol, &ptx::Undefined::symbol);
      if (named != output.undefined.end()) needed = *named;
    }
    return second;
  }

 private:
  /// Gives no code where the linker cannot do that, as CUDA 12's cannot.
  LinkOutput link_partly(std::span<const Object> objects) const {
    if (api_.version.major < 13) return {};
    std::vector<std::string> options = options_;
    options.emplace_back("-r");
    return run_jit_link(api_, objects, std::move(options), optimizes_);
  }

  /// nvJitLink would pass over it in silence.
  [[noreturn]] void refuse_without_code(const Object& object) const {
    fail<CompileError>(
        "{} is {} with no relocatable device code for this GPU. Build it with `nvcc -rdc=true "
        "-arch=sm_{}`.",
        object.name, in_words(object.format), capability_);
  }

  toolkit::JitLink api_;
  std::vector<std::string> options_;
  bool optimizes_;
  int capability_;
};

/// Links for a GPU that is newer than the toolkit, whose driver finishes the PTX.
struct NewerGpuLinker : PtxLinker {
  static std::vector<ptx::Mismatch> mismatches(std::span<const Object> objects) {
    return MachineCodeLinker::mismatches(objects);
  }

  static LinkOutput link(std::span<const Object> objects) {
    LinkOutput output = PtxLinker::link(objects);
    output.code = ptx::as_whole_program(output.code);
    return output;
  }
};

/// NVIDIA's libraries, which are added only once something has turned out to need them.
class Libraries {
 public:
  Libraries(const Options& options, const Target& target)
      : nvvm_options_(nvvm_options(options, target)) {}

  /// Whether it added anything that may define some of the symbols.
  bool supply(std::span<const ptx::Undefined> symbols, std::vector<Object>& objects) {
    const std::size_t count = objects.size();
    std::vector<std::string> math;
    for (const auto& [symbol, input] : symbols) {
      if (is_libdevice(symbol) && asked_of_libdevice_.insert(symbol).second) math.push_back(symbol);
      if (ptx::is_device_runtime(symbol) && !std::exchange(has_device_runtime_, true)) {
        objects.push_back(device_runtime());
      }
    }
    if (!math.empty()) objects.push_back(compile_libdevice(math, nvvm_options_));
    return objects.size() != count;
  }

 private:
  static bool is_libdevice(std::string_view symbol) {
    const auto is_plain = [](char c) {
      return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z');
    };
    return symbol.starts_with("__nv_") && std::ranges::all_of(symbol, is_plain);
  }

  static Object device_runtime() {
    const auto file = toolkit::current().required_file(toolkit::Part::device_runtime);
    std::error_code why_not;
    auto bytes = read_file(file, why_not);
    if (!bytes) fail<SetupError>("Cannot read {:?}: {}.", text_of(file), why_not.message());
    return {text_of(file), Format::archive, std::move(*bytes)};
  }

  std::vector<std::string> nvvm_options_;
  std::set<std::string> asked_of_libdevice_;
  bool has_device_runtime_ = false;
};

void list_kernels(std::vector<Definition> definitions, Image& image) {
  std::ranges::sort(definitions, {}, &Definition::symbol);
  for (const auto& [symbol, binding, is_kernel, is_constant] : definitions) {
    const bool is_device_runtimes = contains(symbol, "_cuda_device_runtime_cu_");
    if (is_kernel && !is_device_runtimes &&
        std::ranges::count(image.ambiguous, ptx::original_name(symbol)) == 0) {
      image.kernels.emplace_back().signature = signature_from_symbol(symbol);
    }
  }
}

template <class Linker>
Image link_with(const Linker& linker, std::vector<Object> objects, Libraries libraries) {
  std::vector<InputDefinitions> inputs;
  inputs.reserve(objects.size());
  for (const Object& object : objects) inputs.push_back({object.name, linker.definitions(object)});
  Image image;
  image.ambiguous = check_definitions(inputs);
  LinkOutput output;
  do {
    for (const ptx::Mismatch& mismatch : linker.mismatches(objects)) refuse_mismatch(mismatch);
    output = linker.link(objects);
  } while (libraries.supply(output.undefined, objects));
  if (!output.undefined.empty()) refuse_undefined(output.undefined);
  list_kernels(linker.definitions_in_result(output.code), image);
  image.code = std::move(output.code);
  image.log = std::move(output.log);
  return image;
}

}  // namespace

Object prepare(const Object& object, const Options& options, const Target& target) {
  if (object.format == Format::nvvm_ir) {
    if (!target.ptx_only) toolkit::require_fit_for(target.capability);
    return cached(options,
                  cache_key("nvvm", object, target, options.for_nvrtc, options.architectures),
                  [&] { return run_nvvm(object, nvvm_options(options, target)); });
  }
  if (!target.ptx_only || object.format == Format::ptx) return object;
  if (object.format != Format::fatbin) {
    fail<CompileError>(
        "{} is {}, and machine code links only for a GPU. For the CPU device, give its source, or "
        "PTX (`nvcc -ptx -rdc=true`).",
        object.name, in_words(object.format));
  }
  const ptx::FatbinChoice choice = ptx::choose_from_fatbin(object.bytes, target.capability);
  if (choice.ptx.empty())
    fail<CompileError>("{} cannot be linked: {}", object.name, choice.why_not);
  return {object.name, Format::ptx, std::string(choice.ptx)};
}

Image link(std::vector<Object> objects, const Options& options, const Target& asked) {
  const Target target = as_tools_need(asked);
  const Object& first = objects.front();
  std::size_t bytes = 0;
  for (const Object& object : objects) bytes += object.bytes.size();
  const ProfilerRange range("link {}: {} inputs, {} bytes", first.name, objects.size(), bytes);
  if (objects.size() == 1 && first.format == Format::cubin) {
    if (const Elf cubin(first.bytes, first.name); !cubin.is_relocatable()) {
      Image complete;
      complete.code = first.bytes;
      list_kernels(cubin.definitions(), complete);
      return complete;
    }
  }
  if (!target.ptx_only) toolkit::require_fit_for(target.capability);
  const std::string key = cache_key("link", target, objects, options.for_nvrtc,
                                    options.architectures, options.optimizes_at_link);
  return cached(options, key, [&] {
    const Libraries libraries(options, target);
    if (target.ptx_only) return link_with(PtxLinker(), std::move(objects), libraries);
    toolkit::JitLink api =
        toolkit::load_jit_link(toolkit::current(), least_linker_version(objects));
    if (!knows_capability(api, target.capability) && links_as_ptx(objects)) {
      return link_with(NewerGpuLinker(), std::move(objects), libraries);
    }
    const MachineCodeLinker linker(std::move(api), objects, options, target);
    return link_with(linker, std::move(objects), libraries);
  });
}

std::string merge_ptx(std::span<const Object> objects) {
  return ptx::link(as_ptx_inputs(objects)).text;
}

}  // namespace cukiln::compiler
