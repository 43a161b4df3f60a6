#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <type_traits>

#include "cukiln/export.hpp"

namespace cukiln {

/// The type of an array's elements, or of a number.
struct CUKILN_API DType {
  /// A record is a struct, or any other type that is known only by its size.
  enum class Kind : std::uint8_t {
    boolean,
    integer,
    unsigned_integer,
    real,
    bfloat,
    complex,
    record
  };

  Kind kind = Kind::record;
  std::uint32_t size = 0;  ///< Bytes in one element.

  /// NumPy's spelling, such as "float32"; for a record, "12-byte record".
  std::string name() const;

  bool operator==(const DType&) const = default;
};

inline constexpr DType float16{DType::Kind::real, 2};
inline constexpr DType bfloat16{DType::Kind::bfloat, 2};

/// The dtype of a C++ type. An enum has that of its underlying type.
template <class T>
constexpr DType dtype_of() {
  using enum DType::Kind;
  using Plain = std::remove_cv_t<T>;
  static_assert(std::is_trivially_copyable_v<Plain>, "only plain data can go to a device");
  if constexpr (std::is_enum_v<Plain>) {
    return dtype_of<std::underlying_type_t<Plain>>();
  } else if constexpr (std::is_same_v<Plain, bool>) {
    return {boolean, 1};
  } else if constexpr (std::is_integral_v<Plain>) {
    return {std::is_signed_v<Plain> ? integer : unsigned_integer, sizeof(T)};
  } else if constexpr (std::is_floating_point_v<Plain>) {
    return {real, sizeof(T)};
  } else if constexpr (std::is_same_v<Plain, std::complex<float>> ||
                       std::is_same_v<Plain, std::complex<double>>) {
    return {complex, sizeof(T)};
  } else {
    return {record, sizeof(T)};
  }
}

}  // namespace cukiln
