#pragma once

// An operator's serialised form, which docs/operator-format.md describes. Stored models hold it, so
// every version that was ever written must stay readable.

#include "cukiln/op.hpp"

namespace cukiln::operators {

inline constexpr std::string_view form_magic = "cukiln-operator ";
inline constexpr int form_version = 1;
inline constexpr std::string_view digest_field = "sha256 ";

std::string write_form(const Op& op, std::optional<DType> dtype, bool with_backward);
Op read_form(std::string_view text);

/// The lines of the form that are not code, for it and its backward operators. Compiles nothing.
CUKILN_API std::string write_rules(const Op& op);

/// "gate(x: T[n, 2 * c], *, gain: float = 1.0) -> (y: T[n, c])".
CUKILN_API std::string write_signature(const Op& op);

}  // namespace cukiln::operators
