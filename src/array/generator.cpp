#include "cukiln/generator.hpp"

#include <algorithm>

#include "array/user_code.hpp"
#include "cukiln/error.hpp"
#include "runtime/array.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln {

using namespace detail;

namespace {

GeneratorOptions named(GeneratorOptions options, const char* usual) {
  if (options.name.empty()) options.name = usual;
  return options;
}

std::string required(const char* what, std::string_view text) {
  if (trim(text).empty()) fail<ArgumentError>("the {} is empty", what);
  return std::string(text);
}

Fold to_fold(std::string_view type, std::string_view combine, std::string_view neutral) {
  return {.type = required("type", type),
          .combine = required("expression that combines", combine),
          .neutral = std::string(trim(neutral))};
}

/// An array of a struct or a vector keeps the dtype that it was given.
DType dtype_for(DType natural, const std::optional<Array>& array) {
  const bool stands_for_it =
      array && natural.kind == DType::Kind::record && array->dtype().size == natural.size;
  return stands_for_it ? array->dtype() : natural;
}

Array scan(const UserCode& code, Totals totals, const Array& a, std::optional<std::int64_t> axis,
           const std::optional<Array>& out) {
  ParameterBlock block;
  code.terms_for(std::array{to_given(a)}, a.shape(), block);
  return run_scan(code.routine, totals, a, axis, out, a.dtype());
}

}  // namespace

Elementwise::Elementwise(std::string_view parameters, std::string_view body,
                         GeneratorOptions options)
    : code_(std::make_shared<UserCode>(parameters, body, Fold{},
                                       named(std::move(options), "elementwise"))) {}

std::vector<Array> Elementwise::run(std::span<const Given> arguments) const {
  const Shape shape = code_->shape_for(arguments, size_);
  SmallVector<Given, 8> all(arguments.begin(), arguments.end());
  std::vector<Array> made;
  made.reserve(code_->declared() - arguments.size());
  const auto first = std::ranges::find_if(arguments, &Given::array);
  while (all.size() < code_->declared()) {
    const Device on = first != arguments.end() ? first->array->device() : device();
    made.push_back(allocate_array(on.state(), shape, code_->dtype_of_parameter(all.size())));
    all.push_back(to_given(made.back()));
  }
  ParameterBlock block;
  run_elementwise(code_->routine, code_->terms_for(all, shape, block), shape);
  return made;
}

Reduction::Reduction(std::string_view parameters, std::string_view map, std::string_view type,
                     std::string_view combine, std::string_view neutral, GeneratorOptions options)
    : code_(std::make_shared<UserCode>(parameters, required("map", map),
                                       to_fold(type, combine, required("neutral value", neutral)),
                                       named(std::move(options), "reduction"))) {
  if (std::ranges::any_of(code_->routine.parameters, &Parameter::is_written)) {
    fail<ArgumentError>("{}: a reduction's parameters cannot be references", code_->routine.name);
  }
}

Array Reduction::run(std::span<const Given> arguments) const {
  const Shape shape = code_->shape_for(arguments, size_);
  const DType dtype = dtype_for(code_->dtype_of_fold(), along_.out);
  if (along_.dtype.value_or(dtype) != dtype) {
    fail<ArgumentError>("{} gives {}, and not {}", code_->routine.name, dtype.name(),
                        along_.dtype->name());
  }
  ParameterBlock block;
  return run_reduction(code_->routine, code_->terms_for(arguments, shape, block), shape, along_,
                       dtype);
}

Scan::Scan(std::string_view type, std::string_view combine, std::string_view neutral,
           GeneratorOptions options) {
  auto code =
      std::make_shared<UserCode>("CukilnFold::Type array", "array", to_fold(type, combine, neutral),
                                 named(std::move(options), "scan"));
  Routine& routine = code->routine;
  routine.parameters = {routine.parameters[0], routine.result};
  code_ = std::move(code);
}

Array Scan::inclusive(const Array& a, std::optional<std::int64_t> axis,
                      const std::optional<Array>& out) const {
  return scan(*code_, Totals::inclusive, a, axis, out);
}

Array Scan::exclusive(const Array& a, std::optional<std::int64_t> axis,
                      const std::optional<Array>& out) const {
  if (code_->routine.fold.neutral.empty()) {
    fail<ArgumentError>("{}: an exclusive scan needs a neutral value", code_->routine.name);
  }
  return scan(*code_, Totals::exclusive, a, axis, out);
}

}  // namespace cukiln
