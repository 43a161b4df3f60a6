#pragma once

// What one operator may hold. docs/operator-format.md lists these.

#include <cstddef>

namespace cukiln::operators::most {

inline constexpr std::size_t items = 32;  ///< Of inputs, and of outputs, attributes and scalars.
inline constexpr std::size_t axes = 32;   ///< In a rule for a shape.
inline constexpr std::size_t name_bytes = 256;
inline constexpr std::size_t rule_bytes = 4096;
inline constexpr int rule_nesting = 64;
inline constexpr int backward_chain = 8;
inline constexpr std::size_t form_bytes = 64 << 20;

}  // namespace cukiln::operators::most
