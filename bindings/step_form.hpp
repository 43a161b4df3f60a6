#pragma once

// A formula's step as plain data, which is what the pickle of a fused function stores.

#include <bit>
#include <string>
#include <tuple>
#include <vector>

#include "array/catalogue.hpp"
#include "array/formula.hpp"
#include "python.hpp"

namespace cukiln::python {

/// A name, a dtype such as "f4" or "", some numbers, `is_operator` and `is_in_place`. The numbers
/// are an operation's operands, the sign and halves of an "integer", or the bits of an "inexact".
using StepForm = std::tuple<std::string, std::string, std::vector<std::uint64_t>, bool, bool>;

/// In the order of `DType::Kind`.
inline constexpr std::string_view kind_letters = "biufgcr";

inline std::string form_of(DType dtype) {
  return format("{}{}", kind_letters[static_cast<std::size_t>(dtype.kind)], dtype.size);
}

inline DType dtype_from(const std::string& form) {
  for (std::size_t kind = 0; kind < kind_letters.size(); ++kind) {
    for (const std::uint32_t size : {0, 1, 2, 4, 8, 16}) {
      const DType dtype{static_cast<DType::Kind>(kind), size};
      if (form_of(dtype) == form) return dtype;
    }
  }
  fail<ArgumentError>("the pickle of this fused function has the unknown dtype {:?}", form);
}

inline StepForm form_of(const detail::Formula::Step& step) {
  using Numbers = std::vector<std::uint64_t>;
  if (step.op) {
    const auto operands = std::span(step.operands).first(detail::arity_of(*step.op));
    return {detail::name_of(*step.op), step.dtype ? form_of(*step.dtype) : "",
            Numbers(operands.begin(), operands.end()), step.is_operator, step.is_in_place};
  }
  if (const auto* whole = std::get_if<detail::Integer>(&step.constant)) {
    return {"integer", form_of(whole->dtype),
            Numbers{whole->negative ? 1U : 0U, whole->low, whole->high}, false, false};
  }
  const auto& [dtype, real, imag] = std::get<detail::Inexact>(step.constant);
  return {"inexact", form_of(dtype),
          Numbers{std::bit_cast<std::uint64_t>(real), std::bit_cast<std::uint64_t>(imag)}, false,
          false};
}

/// `nodes` says what has become of the operands and of the earlier steps.
inline detail::Formula::Step step_from(const StepForm& form,
                                       const std::vector<detail::Formula::Node>& nodes) {
  const auto& [name, dtype, numbers, is_operator, is_in_place] = form;
  if (name == "integer") {
    return {.constant = detail::Integer{dtype_from(dtype), numbers.at(0) != 0, numbers.at(1),
                                        numbers.at(2)}};
  }
  if (name == "inexact") {
    return {.constant = detail::Inexact{dtype_from(dtype), std::bit_cast<double>(numbers.at(0)),
                                        std::bit_cast<double>(numbers.at(1))}};
  }
  for (std::size_t index = 0; index < detail::op_count; ++index) {
    const auto op = static_cast<detail::Op>(index);
    if (name != detail::name_of(op)) continue;
    detail::Formula::Step step{.op = op, .is_operator = is_operator, .is_in_place = is_in_place};
    if (!dtype.empty()) step.dtype = dtype_from(dtype);
    for (int k = 0; k < detail::arity_of(op); ++k) step.operands[k] = nodes.at(numbers.at(k));
    return step;
  }
  fail<ArgumentError>("this fused function uses {}, which needs a later cukiln", name);
}

}  // namespace cukiln::python
