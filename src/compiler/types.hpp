#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/dtype.hpp"

namespace cukiln::compiler {

/// The type of a parameter or variable, reduced to what a launch checks.
struct Type {
  std::string spelling;  ///< As people write it, with typedefs resolved: "const float*".

  bool is_pointer = false;  ///< Or a reference. The members below then describe the pointee.
  bool is_const = false;
  bool takes_any_dtype = false;  ///< Void, a byte or an incomplete type, behind a pointer.

  /// The scalar under arrays, vectors and enums: float32 for `float4`, uint64 for a pointer that is
  /// itself pointed to. A struct is a record of its size, or of size 0 if that is unknown.
  DType scalar;
  std::uint32_t lanes = 1;      ///< Scalars in a vector: 4 for `float4`, 2 for `__half2`.
  std::uint32_t alignment = 1;  ///< Of the whole value, or 1 if unknown.
};

struct Parameter {
  std::string name;  ///< Empty if the source does not show one.
  Type type;
};

struct Signature {
  std::string name;    ///< As in the source, without anonymous namespaces: "ns::fill<float>".
  std::string symbol;  ///< As in the image.
  std::optional<std::vector<Parameter>> parameters;  ///< None if only the image's sizes are known.

  /// "saxpy(float a, const float* x)", or "saxpy(...)" with no types.
  std::string text() const;
};

struct Variable {
  std::string symbol;
  DType dtype;
  std::vector<std::int64_t> shape;  ///< The extents, then a vector's lanes. Empty for a scalar.
};

/// What a symbol alone reveals. A mangled one spells its parameter types, though not the size of a
/// struct, nor whether a name is a struct or an enum.
Signature signature_from_symbol(std::string_view symbol);

/// The symbol of a variable with external linkage, from its qualified name.
std::string variable_symbol(std::string_view name);

}  // namespace cukiln::compiler
