#pragma once

// NumPy 2's rules for dtypes. A dtype of size 0 is weak: it is that of a number that has only a
// kind, as Python's do.

#include <array>
#include <cstddef>
#include <string_view>

#include "cukiln/array.hpp"

namespace cukiln::detail {

inline bool is_weak(DType dtype) { return dtype.size == 0; }
inline bool is_complex(DType dtype) { return dtype.kind == DType::Kind::complex; }
inline bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

inline bool is_integer(DType dtype) {
  return dtype.kind == DType::Kind::integer || dtype.kind == DType::Kind::unsigned_integer;
}

/// Booleans, then integers, then floats, then complex numbers.
int category(DType dtype);

/// The dtype that holds both. It is weak only if they are.
DType promote(DType a, DType b);

/// What a weak dtype becomes when nothing else decides.
DType strengthen(DType dtype);

/// The smallest float that holds an integer. Other dtypes stay as they are.
DType to_inexact(DType dtype);

/// What arithmetic on `dtype` is done in.
inline DType working_type(DType dtype) { return is_half(dtype) ? dtype_of<float>() : dtype; }

std::uint32_t natural_alignment(DType dtype);
DType dtype_of_operand(const Operand& operand);

// These throw ArgumentError, whose message opens with `name`.

/// Refuses records, and numbers that no device has.
void require_number(std::string_view name, DType dtype);

/// NumPy's "same_kind" rule, which says what may be written to an `out`.
void require_same_kind(std::string_view name, DType result, DType out);

/// A number as the bytes of any numeric dtype.
struct alignas(16) Scalar {
  std::array<std::byte, 16> bytes;
};

/// Floats round, and may overflow to infinity. An integer drops a fraction, but must fit.
Scalar to_scalar(std::string_view name, const Number& number, DType dtype);

}  // namespace cukiln::detail
