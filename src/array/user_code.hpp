#pragma once

#include "array/routine.hpp"
#include "cukiln/generator.hpp"
#include "runtime/packing.hpp"

namespace cukiln::detail {

/// A user's text as a Routine. The compiler works out the parameters' types, so typedefs and
/// structs from the preamble need no parsing here, and arguments are checked as a launch's are.
class UserCode {
 public:
  /// With a fold, whose size is worked out here, `body` is an expression. Throws CompileError.
  UserCode(std::string_view parameters, std::string_view body, const Fold& fold,
           GeneratorOptions options);

  Routine routine;

  /// The parameters that the user declared, which come first in the routine.
  std::size_t declared() const { return signature_.parameters->size(); }

  /// The dtype for a new array of a parameter's elements, or of the fold's.
  DType dtype_of_parameter(std::size_t index) const;
  DType dtype_of_fold() const { return fold_dtype_; }

  /// The shape of the elements that a call runs over.
  Shape shape_for(std::span<const Given> arguments, std::optional<std::int64_t> size) const;

  /// Checks the arguments, and gives the routine's terms, whose values are then in `block`.
  Terms terms_for(std::span<const Given> arguments, const Shape& shape,
                  ParameterBlock& block) const;

 private:
  /// How arguments are checked, once it is known which of them are arrays.
  struct Checks {
    std::unique_ptr<const compiler::Signature> signature;
    PackingPlan plan;
  };

  bool is_walked(std::span<const Given> arguments, std::size_t index) const;
  Checks make_checks(std::span<const Given> arguments, Place place) const;

  compiler::Signature signature_;
  DType fold_dtype_;
  Memo<Checks> checks_;
};

}  // namespace cukiln::detail
