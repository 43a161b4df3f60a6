#include "compiler/discovery.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "compiler/declarations.hpp"
#include "compiler/log.hpp"
#include "compiler/probe.hpp"
#include "compiler/ptx_symbols.hpp"
#include "compiler/spelling.hpp"
#include "cukiln/error.hpp"
#include "ptx/linker.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

/// What the scan found in a source and its headers.
class Declarations {
 public:
  explicit Declarations(const Sources& sources) {
    const auto scan = [&](const SourceFile& file) {
      std::ranges::move(scan_kernels(file.text), std::back_inserter(all_));
    };
    std::ranges::for_each(sources.headers, scan);
    scan(sources.main);
    for (const KernelDeclaration& declaration : all_)
      by_name_[declaration.name].push_back(&declaration);
  }
  Declarations(const Declarations&) = delete;

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

  std::span<const KernelDeclaration* const> named(std::string_view name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return {};
    return found->second;
  }

 private:
  std::vector<KernelDeclaration> all_;
  std::map<std::string_view, std::vector<const KernelDeclaration*>> by_name_;
};

std::string overload_address(const KernelDeclaration& kernel) {
  return format("static_cast<void (*)({})>(&{})", kernel.parameters, kernel.name);
}

/// The address of one overload, or of the only kernel with that name.
std::string address_of(const KernelDeclaration& kernel, const Declarations& all) {
  const bool is_overloaded = std::ranges::any_of(all.named(kernel.name), [&](const auto* other) {
    return other->parameters != kernel.parameters;
  });
  return is_overloaded ? overload_address(kernel) : "&" + kernel.name;
}

/// An expression with the type of the address of a kernel that the first pass did not reach.
std::string address_like(const std::string& symbol, const Declarations& all) {
  if (const auto function = spell_function(symbol)) {
    return format("static_cast<void (*)({})>(0)", join(function->parameters, ", "));
  }
  // If it was declared plainly, it shares its name with a device function.
  const auto declarations = all.named(symbol);
  return declarations.empty() ? "&" + symbol : overload_address(*declarations.front());
}

/// Keeps the first of equal items.
std::vector<std::string> without_repeats(const std::vector<std::string>& items) {
  std::vector<std::string> kept;
  std::set<std::string_view> seen;
  for (const std::string& item : items) {
    if (seen.insert(item).second) kept.push_back(item);
  }
  return kept;
}

/// Takes a kernel's types from the answer to `probe`, if there is one.
void adopt_types(Signature& kernel, const PassOutput& output, const std::string& probe) {
  const auto answer = output.symbols.find(probe);
  if (answer == output.symbols.end()) return;
  if (auto parameters = read_kernel_probe(answer->second))
    kernel.parameters = std::move(parameters);
}

void adopt_names(Signature& kernel, const KernelDeclaration& declaration) {
  if (!kernel.parameters || kernel.parameters->size() != declaration.parameter_names.size()) return;
  for (std::size_t i = 0; i < kernel.parameters->size(); ++i) {
    (*kernel.parameters)[i].name = declaration.parameter_names[i];
  }
}

/// Names the parameters if the declarations that may be the kernel's agree on them.
void guess_names(Signature& kernel, const Declarations& declarations) {
  if (!kernel.parameters) return;
  const std::size_t bracket = kernel.name.find('<');
  const KernelDeclaration* match = nullptr;
  for (const KernelDeclaration* declaration : declarations.named(kernel.name.substr(0, bracket))) {
    if (declaration->is_template != (bracket != std::string::npos) ||
        declaration->parameter_names.size() != kernel.parameters->size()) {
      continue;
    }
    if (match != nullptr && match->parameter_names != declaration->parameter_names) return;
    match = declaration;
  }
  if (match != nullptr) adopt_names(kernel, *match);
}

bool is_fully_typed(const Signature& kernel) {
  return kernel.parameters && std::ranges::all_of(*kernel.parameters, [](const Parameter& p) {
           return p.type.scalar.size != 0 || p.type.takes_any_dtype;
         });
}

Image image_from(PassOutput& output, const Build& build) {
  Image image{std::move(output.binary), users_part(output.log), {}, {}};
  image.is_relocatable = build.is_relocatable();
  if (image.code.empty()) {
    image.code = std::move(output.ptx);
  } else if (image.is_relocatable) {
    image.made_from = std::move(output.ptx);
  }
  return image;
}

std::vector<std::string> expressions_for(const Declarations& declarations) {
  std::vector<std::string> expressions;
  for (const KernelDeclaration& declaration : declarations) {
    if (declaration.is_template) continue;
    const std::string address = address_of(declaration, declarations);
    expressions.push_back(address);  // This also keeps a static kernel in the image.
    expressions.push_back(kernel_probe(address));
  }
  return without_repeats(expressions);
}

/// The declarations that turned out to be kernels, and whose probes were answered. Their
/// symbols are taken out of `unclaimed`.
std::vector<Signature> confirmed_kernels(const Declarations& declarations, const PassOutput& output,
                                         std::set<std::string>& unclaimed) {
  std::vector<Signature> kernels;
  for (const KernelDeclaration& declaration : declarations) {
    const std::string address = address_of(declaration, declarations);
    const auto found = output.symbols.find(address);
    if (declaration.is_template || found == output.symbols.end()) continue;
    if (!output.symbols.contains(kernel_probe(address))) continue;
    const std::string& symbol = found->second;
    if (unclaimed.erase(symbol) == 0) continue;
    Signature kernel = signature_from_symbol(symbol);
    // An extern "C" symbol leaves out the namespace, and the demangler refuses a very long one.
    if (declaration.name.ends_with("::" + symbol) || kernel.name.starts_with("_Z")) {
      kernel.name = declaration.name;
    }
    adopt_types(kernel, output, kernel_probe(address));
    adopt_names(kernel, declaration);
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

/// Finds the types that the first pass did not, as for kernels made by macros.
void complete_types(Build& build, const Declarations& declarations,
                    std::vector<Signature>& kernels) {
  const auto probe_for = [&](const Signature& kernel) {
    return kernel_probe(address_like(kernel.symbol, declarations));
  };
  std::vector<std::string> probes;
  for (const Signature& kernel : kernels) {
    if (!is_fully_typed(kernel)) probes.push_back(probe_for(kernel));
  }
  if (probes.empty()) return;
  const PassOutput output = build.run(without_repeats(probes));
  for (Signature& kernel : kernels) adopt_types(kernel, output, probe_for(kernel));
}

}  // namespace

Image compile_kernels(Build& build, const Sources& sources) {
  const Declarations declarations(sources);
  PassOutput output = build.run(expressions_for(declarations));
  const std::vector<std::string> entries = entry_symbols(output.ptx);
  std::set<std::string> unclaimed(entries.begin(), entries.end());
  std::vector<Signature> kernels = confirmed_kernels(declarations, output, unclaimed);

  std::vector<Signature> hidden;
  for (const std::string& symbol : entries) {
    if (unclaimed.contains(symbol)) hidden.push_back(signature_from_symbol(symbol));
  }
  complete_types(build, declarations, hidden);
  for (Signature& kernel : hidden) {
    guess_names(kernel, declarations);
    kernels.push_back(std::move(kernel));
  }

  Image image = image_from(output, build);
  for (Signature& kernel : kernels) image.kernels.push_back({std::move(kernel), {}, {}});
  for (const KernelDeclaration& declaration : declarations) {
    if (declaration.is_template) image.templates.push_back(declaration.name);
  }
  image.templates = without_repeats(image.templates);
  return image;
}

Image compile_instance(Build& build, const Sources& sources, std::string_view expression) {
  const bool picks_overload = expression.starts_with("static_cast<");
  const std::string address = format("{}{}", picks_overload ? "" : "&", expression);
  PassOutput output = build.run_requiring(address, kernel_probe(address));
  const auto refuse = [&](std::string_view reason) {
    fail<CompileError>("{} cannot be instantiated from {}:\n{}", expression, sources.main.name,
                       reason);
  };
  if (!output.succeeded) {
    refuse(blames_source(output.log) ? users_part(output.log) : expression_errors(output.log));
  }
  CompiledKernel kernel{signature_from_symbol(output.symbols.at(address)), {}, {}};
  if (std::ranges::count(entry_symbols(output.ptx), kernel.signature.symbol) == 0) {
    refuse("it is not a __global__ function with a definition");
  }
  if (kernel.signature.name == kernel.signature.symbol) kernel.signature.name = expression;
  adopt_types(kernel.signature, output, kernel_probe(address));
  guess_names(kernel.signature, Declarations(sources));
  list_variables(kernel, output.ptx);
  Image image = image_from(output, build);
  image.kernels.push_back(std::move(kernel));
  return image;
}

std::optional<Variable> find_variable(Build& build, std::string_view name) {
  const std::string address = format("&{}", name);
  const std::string probe = variable_probe(name);
  const PassOutput output = build.run_requiring(address, probe);
  std::optional<Variable> variable;
  if (output.symbols.contains(probe)) variable = read_variable_probe(output.symbols.at(probe));
  if (variable) variable->symbol = output.symbols.at(address);
  return variable;
}

void list_variables(CompiledKernel& kernel, std::string_view ptx) {
  kernel.variables_read.clear();
  kernel.variables_written.clear();
  for (const UsedVariable& variable : variables_used(ptx, kernel.signature.symbol)) {
    const std::string_view name = ptx::original_name(variable.symbol);
    if (variable.points_to_variable || name != variable.symbol) {
      refuse_instance(kernel.signature,
                      format("it would get its own copy of {}, which {}", name,
                             variable.points_to_variable ? "points to another variable"
                                                         : "several inputs define"));
    }
    kernel.variables_read.push_back(variable.symbol);
    if (!variable.is_constant) kernel.variables_written.push_back(variable.symbol);
  }
}

void refuse_instance(const Signature& kernel, std::string_view reason) {
  fail<CompileError>(
      "{} cannot be instantiated on request: {}. Instantiate it in the source: template __global__ "
      "void {};",
      kernel.name, reason, kernel.text());
}

}  // namespace cukiln::compiler
