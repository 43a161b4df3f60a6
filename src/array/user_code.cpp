#include "array/user_code.hpp"

#include <algorithm>

#include "array/geometry.hpp"
#include "array/long_wait.hpp"
#include "array/source.hpp"
#include "compiler/compiler.hpp"
#include "cukiln/error.hpp"
#include "runtime/refusals.hpp"
#include "support/characters.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::detail {
namespace {

/// The members let the body use `i` and `n`, whether or not it has parameters of those names.
constexpr char probe_pattern[] = R"(#include "preamble"
{}
struct CukilnCheck {{
  long long i, n;
  __device__ {} operator()({}) const {{
{}
  }}
}};

__global__ void cukiln_parameters({}) {{}}
)";

constexpr char fold_probe[] = R"(
static_assert(__is_constructible(CukilnFold::Type) && __is_assignable(CukilnFold::Type&, CukilnFold::Type),
              "the type needs a default constructor, and cannot be const");
__global__ void cukiln_fold(CukilnFold::Type) {}
)";

void require_identifier(const std::string& name) {
  if (!std::ranges::all_of(name, is_in_name) || is_digit(name[0])) {
    fail<ArgumentError>("the name {:?} is not a C identifier", name);
  }
}

/// Each piece of the user's text is a file of its own, so errors and faults give its own lines.
std::string include_as(Routine& routine, std::string_view part, std::string_view text) {
  routine.has_user_code = true;
  const std::string file = format("{}.{}", routine.name, part);
  routine.options.headers[file] = format("{}\n", text);
  return format("\n#include \"{}\"\n", file);
}

/// Nothing is run, so there is no need for machine code.
std::vector<compiler::CompiledKernel> probe(const std::string& source,
                                            const CompileOptions& options) {
  const compiler::Target target{.capability = device().state().target.capability, .ptx_only = true};
  std::vector<compiler::CompiledKernel> kernels;
  wait_long(
      [&] { kernels = compiler::Program::from_text(source, options)->compile(target).kernels; });
  return kernels;
}

std::vector<compiler::Parameter> parameters_of(std::span<const compiler::CompiledKernel> kernels,
                                               std::string_view name) {
  for (const compiler::CompiledKernel& kernel : kernels) {
    const compiler::Signature& signature = kernel.signature;
    if (signature.name == name && signature.parameters) return *signature.parameters;
  }
  throw CompileError("the parameters' types could not be worked out");
}

std::uint32_t size_of(const compiler::Type& type) {
  if (type.scalar.size == 0) {
    fail<ArgumentError>("the size of {} is unknown. Define it outside any unnamed namespace.",
                        type.spelling);
  }
  return type.scalar.size * type.lanes;
}

DType dtype_of_type(const compiler::Type& type) {
  return type.lanes == 1 ? type.scalar : DType{DType::Kind::record, size_of(type)};
}

Parameter to_parameter(const compiler::Type& type) {
  std::string_view spelling = type.spelling;
  const bool is_reference = spelling.ends_with('&');
  if (type.is_pointer && !is_reference) {
    return {Role::pointer,
            contains(spelling, "(") ? format("cukiln::Same<{}>", spelling) : type.spelling};
  }
  if (is_reference) spelling.remove_suffix(1);
  if (spelling.starts_with("const ")) spelling.remove_prefix(std::size("const"));
  return {is_reference && !type.is_const ? Role::update : Role::input, std::string(spelling),
          size_of(type), type.alignment};
}

}  // namespace

UserCode::UserCode(std::string_view parameters, std::string_view body, const Fold& fold,
                   GeneratorOptions options)
    : routine{.name = std::move(options.name),
              .preamble = "#include \"preamble\"\n",
              .options = {.options = std::move(options.options),
                          .headers = {{"preamble", std::move(options.preamble)}}},
              .declaration = format("{}\n", parameters)} {
  require_identifier(routine.name);
  routine.options.name = routine.name + ".cu";
  const bool folds = !fold.type.empty();
  // The braces let the statements have an `i` or an `n` of their own.
  routine.body = folds ? format("return {};", include_as(routine, "map", body))
                       : format("{{{};}}", include_as(routine, "body", body));
  if (folds) {
    routine.fold.type = fold.type + "\n";
    routine.fold.combine = include_as(routine, "combine", fold.combine);
    if (!fold.neutral.empty()) routine.fold.neutral = include_as(routine, "neutral", fold.neutral);
  }
  std::string source = format(probe_pattern, folds ? fold_definition(routine.fold) : "",
                              folds ? "CukilnFold::Type" : "void", routine.declaration,
                              routine.body, routine.declaration);
  if (folds) source += fold_probe;
  const auto kernels = probe(source, routine.options);

  signature_ = {routine.name, "", parameters_of(kernels, "cukiln_parameters")};
  if (declared() == 0) fail<ArgumentError>("{} has no parameters", routine.name);
  for (const compiler::Parameter& parameter : *signature_.parameters) {
    routine.parameters.push_back(to_parameter(parameter.type));
  }
  for (const auto& [role, name] : {std::pair(Role::counter, "i"), std::pair(Role::input, "n")}) {
    if (std::ranges::count(*signature_.parameters, name, &compiler::Parameter::name) == 0) {
      routine.add({role, "long long"}, name);
    }
  }
  if (!folds) return;
  const compiler::Type type = parameters_of(kernels, "cukiln_fold")[0].type;
  if (type.is_pointer) fail<ArgumentError>("{} cannot combine pointers", routine.name);
  routine.result = {Role::output, "CukilnFold::Type", size_of(type), type.alignment};
  routine.fold.size = size_of(type);
  fold_dtype_ = dtype_of_type(type);
}

DType UserCode::dtype_of_parameter(std::size_t index) const {
  return dtype_of_type((*signature_.parameters)[index].type);
}

bool UserCode::is_walked(std::span<const Given> arguments, std::size_t index) const {
  return arguments[index].array != nullptr && routine.parameters[index].role != Role::pointer;
}

Shape UserCode::shape_for(std::span<const Given> arguments,
                          std::optional<std::int64_t> size) const {
  if (arguments.size() > declared()) refuse_count(signature_, declared(), arguments.size());
  for (std::size_t index = arguments.size(); index < declared(); ++index) {
    if (routine.parameters[index].role == Role::update) continue;
    refuse_count(signature_, declared(), arguments.size());
  }
  if (size && *size < 0) fail<ArgumentError>("{}: the size is negative, {}", routine.name, *size);

  std::optional<Shape> shape;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (!is_walked(arguments, index)) continue;
    const Shape& own = arguments[index].array->shape();
    shape ? broadcast(routine.name, *shape, own) : void(shape = own);
  }
  if (size && (!shape || volume(*shape) != *size)) {
    if (shape) require_broadcast(routine.name, *shape, {*size});
    return {*size};
  }
  if (shape) return *shape;
  for (const Given& argument : arguments) {
    if (argument.array != nullptr) return argument.array->shape();
  }
  fail<ArgumentError>(
      "{}: no argument is an Array, so the size must be given. Host values become one with "
      "asarray.",
      routine.name);
}

UserCode::Checks UserCode::make_checks(std::span<const Given> arguments, Place place) const {
  auto signature = std::make_unique<compiler::Signature>(signature_);
  std::vector<ParameterPlace> places;
  std::size_t offset = sizeof(std::int64_t);  // After `n`.
  for (compiler::Parameter& parameter : *signature->parameters) {
    const Role role = routine.parameters[places.size()].role;
    compiler::Type& type = parameter.type;
    if (role != Role::pointer) {
      type.is_pointer = role == Role::update || is_walked(arguments, places.size());
      type.is_const = role == Role::input;
      type.takes_any_dtype = false;
    }
    places.push_back({offset, type.is_pointer ? sizeof(Pointer) : size_of(type)});
    offset += places.back().size;
  }
  PackingPlan plan(*signature, places, place);
  return {std::move(signature), std::move(plan)};
}

Terms UserCode::terms_for(std::span<const Given> arguments, const Shape& shape,
                          ParameterBlock& block) const {
  Terms terms;
  for (const Given& argument : arguments) terms.push_back({argument.array});
  const Place place = device_of(routine.name, terms).place;

  Key key{static_cast<std::uint32_t>(place)};
  SmallVector<Argument, 8> checked;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = routine.parameters[index];
    checked.push_back(arguments[index].argument);
    key.push_back(is_walked(arguments, index));
    if (key.back() != 0) std::get<ArrayView>(checked.back()).layout = Layout::contiguous;
    const bool needs_array =
        parameter.role == Role::update ||
        (parameter.role == Role::pointer && std::holds_alternative<ArrayView>(checked.back()));
    if (needs_array && arguments[index].array == nullptr) {
      fail<ArgumentError>(
          "{}, argument {}: expected an Array. Host values become one with asarray.", routine.name,
          index + 1);
    }
  }
  const PackingPlan& plan = checks_.get(key, [&] { return make_checks(arguments, place); }).plan;
  plan.pack(checked, block);

  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = routine.parameters[index];
    terms[index].value = &block.bytes[plan.slots()[index].offset];
    if (!is_walked(arguments, index)) continue;
    const Array& array = *arguments[index].array;
    if (array.dtype().size != parameter.size) {
      fail<ArgumentError>("{}, argument {}: a {} has {} bytes, but the array's elements have {}",
                          routine.name, index + 1, parameter.type, parameter.size,
                          array.dtype().size);
    }
    if (parameter.is_written()) {
      require_writable(routine.name, array);
      require_shape_of_out(routine.name, array, shape);
    }
  }
  const std::int64_t count = volume(shape);
  std::memcpy(block.bytes.data(), &count, sizeof count);
  while (terms.size() < routine.parameters.size()) terms.push_back({.value = block.bytes.data()});
  return terms;
}

}  // namespace cukiln::detail
