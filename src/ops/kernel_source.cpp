#include "ops/kernel_source.hpp"

#include <algorithm>

#include "compiler/tokens.hpp"
#include "cukiln/error.hpp"
#include "ops/dtypes.hpp"
#include "ops/elementwise.hpp"
#include "runtime/lookup.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::operators {
namespace {

using Kind = Schema::Meaning::Kind;

/// Older GPUs have no instruction that rounds to it, and no engine gives them such tensors.
constexpr int first_with_bfloat16 = 80;

CompileOptions options_for(const OpDefinition& definition, const Schema& schema) {
  CompileOptions options = definition.options;
  if (options.name.empty()) options.name = schema.name + ".cu";
  const auto include = [&](DType dtype, const char* option) {
    if (!schema.broadcasts && std::ranges::count(schema.dtypes, dtype) != 0)
      options.options.emplace(options.options.begin(), option);
  };
  include(float16, "--pre-include=cuda_fp16.h");
  include(bfloat16, "--pre-include=cuda_bf16.h");
  return options;
}

/// "scale<float, 4>" for "scale<T, 4>".
std::string with_type(std::string_view kernel, std::string_view type) {
  compiler::Rewriter rewriter(kernel);
  for (const compiler::Token& token : compiler::tokenize(kernel)) {
    if (token == "T") rewriter.replace(token, type);
  }
  return rewriter.result();
}

bool can_point_to(const compiler::Type& type, DType dtype) {
  if (type.scalar == dtype || type.takes_any_dtype) return true;
  return type.scalar.kind == DType::Kind::record && type.scalar.size % dtype.size == 0;
}

}  // namespace

KernelSource::KernelSource(const OpDefinition& definition, const Schema& schema)
    : schema_(schema),
      kernel_(definition.kernel),
      capability_(definition.capability),
      program_(compiler::Program::from_text(definition.source, options_for(definition, schema))) {
  if (capability_ < 50 || capability_ > 999) {
    fail<ArgumentError>("{}: capability is {}. Write 75 for compute capability 7.5.", schema.name,
                        capability_);
  }
}

std::string KernelSource::choose_kernel(const compiler::Image& whole) const {
  if (!kernel_.empty()) return kernel_;
  std::vector<std::string> names = whole.templates;
  for (const compiler::CompiledKernel& kernel : whole.kernels)
    names.push_back(kernel.signature.name);
  if (names.size() == 1) return names.front();
  if (std::ranges::count(names, schema_.name) != 0) return schema_.name;
  if (names.empty())
    fail<ArgumentError>("{}: the source has no __global__ function.", schema_.name);
  fail<ArgumentError>("{}: the source has the kernels {}. Say which with `kernel`.", schema_.name,
                      join(names, ", "));
}

std::pair<std::string, compiler::Signature> KernelSource::build(
    DType variable, const compiler::Target& target) const {
  std::string kernel = kernel_;
  if (!contains(kernel, "<")) {
    compiler::Image whole = program_->compile(target);
    kernel = choose_kernel(whole);
    if (std::ranges::count(whole.templates, kernel) == 0) {
      const auto index = detail::find_kernel(kernel, whole, program_->name());
      if (!index) detail::refuse_missing_kernel(kernel, whole, program_->name());
      return {std::move(whole.code), std::move(whole.kernels[*index].signature)};
    }
    kernel += "<T>";
  }
  const std::string type =
      schema_.broadcasts ? stored_type(variable) : std::string(cuda_type(variable));
  compiler::Image instance = program_->instantiate(target, with_type(kernel, type));
  return {std::move(instance.code), std::move(instance.kernels.at(0).signature)};
}

Parameter KernelSource::describe(const compiler::Parameter& parameter, DType variable) const {
  const auto& [name, type] = parameter;
  const auto refuse = [&](std::string_view reason) {
    fail<ArgumentError>("{}: the kernel's parameter `{}` {}.", schema_.name,
                        trim(parameter.type.spelling + " " + parameter.name), reason);
  };
  if (schema_.broadcasts && name == walk_parameter) return {Parameter::Kind::walk, ""};
  if (name.empty()) refuse("needs a name, written out in the source, to be filled by");
  if (!type.is_pointer) {
    if (type.lanes != 1 || !find_dtype(type.scalar.name()))
      refuse("is neither a pointer nor a plain number");
    return {.kind = Parameter::Kind::number, .name = name, .dtype = type.scalar};
  }

  const auto found = schema_.meanings.find(name);
  const Kind kind = found != schema_.meanings.end() ? found->second.kind : Kind::integer;
  if (kind == Kind::input && !type.is_const)
    refuse("must point to const, since an engine shares an input with other nodes");
  if (kind == Kind::output && type.is_const) refuse("points to const, but it is an output");
  if (kind == Kind::input || kind == Kind::output) {
    const DType dtype = pointee(schema_, found->second, variable);
    if (!can_point_to(type, dtype)) {
      refuse(format("does not suit {}, which is {}. Declare it with {}, or with a template's T",
                    name, dtype.name(), cuda_type(dtype)));
    }
  }
  return {.kind = Parameter::Kind::pointer, .name = name, .alignment = type.alignment};
}

Code KernelSource::compile(DType variable, const compiler::Target& target) const {
  auto [image, signature] = build(variable, target);
  if (!signature.parameters) {
    fail<ArgumentError>("{}: the parameters of {} cannot be made out.", schema_.name,
                        signature.name);
  }
  Code code{.variable = variable,
            .capability = target.capability,
            .symbol = signature.symbol,
            .parameters = {},
            .threads = schema_.broadcasts ? elementwise_threads : 0,
            .image = std::move(image)};
  for (const compiler::Parameter& parameter : *signature.parameters)
    code.parameters.push_back(describe(parameter, variable));
  require_fit(schema_, code);
  return code;
}

Code KernelSource::compile_portably(DType variable) const {
  const int capability = std::max(capability_, variable == bfloat16 ? first_with_bfloat16 : 0);
  try {
    return compile(variable, {.capability = capability, .ptx_only = true});
  } catch (const CompileError& error) {
    fail<CompileError>(
        "{}\n\nThat was {} as PTX for compute capability {}.{}. If it needs a newer GPU, raise "
        "its `capability`.",
        error.what(), schema_.name, capability / 10, capability % 10);
  }
}

}  // namespace cukiln::operators
