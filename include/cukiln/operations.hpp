#pragma once

// NumPy's functions of arrays. Each is queued on the current stream of its arrays' device and
// returns at once. Each throws ArgumentError, before anything runs, for what NumPy refuses.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "cukiln/array.hpp"

namespace cukiln {

/// Where a result goes: `add(a, b, {.out = c})`.
struct Into {
  std::optional<Array> out = {};    ///< It may overlap the operands. With none, a new array.
  std::optional<DType> dtype = {};  ///< Of the result, and of the arithmetic where it can be.
};

/// What a reduction runs along, and where its result goes: `sum(a, {.axes = Shape{0}})`.
struct Along {
  std::optional<Shape> axes = {};  ///< With none, all of them.
  bool keepdims = false;
  std::optional<Array> out = {};
  std::optional<DType> dtype = {};
};

// clang-format off
#define CUKILN_UNARY_OPERATIONS(X)                                                              \
  X(negative) X(positive) X(abs) X(sign) X(square) X(conj) X(real) X(imag) X(invert)            \
  X(logical_not) X(floor) X(ceil) X(trunc) X(rint) X(isnan) X(isinf) X(isfinite) X(sqrt)        \
  X(cbrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(erf) X(sin) X(cos) X(tan)  \
  X(arcsin) X(arccos) X(arctan) X(sinh) X(cosh) X(tanh) X(arcsinh) X(arccosh) X(arctanh)

#define CUKILN_BINARY_OPERATIONS(X)                                                             \
  X(add) X(subtract) X(multiply) X(divide) X(floor_divide) X(remainder) X(fmod) X(power)        \
  X(minimum) X(maximum) X(arctan2) X(hypot) X(copysign) X(bitwise_and) X(bitwise_or)            \
  X(bitwise_xor) X(left_shift) X(right_shift) X(logical_and) X(logical_or) X(logical_xor)       \
  X(equal) X(not_equal) X(less) X(less_equal) X(greater) X(greater_equal)
// clang-format on

namespace detail {

#define CUKILN_ENUMERATE(name) name,
enum class Op : std::uint8_t {
  CUKILN_UNARY_OPERATIONS(CUKILN_ENUMERATE) CUKILN_BINARY_OPERATIONS(CUKILN_ENUMERATE) where,
  astype
};
#undef CUKILN_ENUMERATE

CUKILN_API Array apply(Op op, std::span<const Operand> operands, const Into& into);

}  // namespace detail

#define CUKILN_DEFINE(name)                                      \
  inline Array name(const Operand& x, const Into& into = {}) {   \
    return detail::apply(detail::Op::name, std::array{x}, into); \
  }
CUKILN_UNARY_OPERATIONS(CUKILN_DEFINE)
#undef CUKILN_DEFINE

#define CUKILN_DEFINE(name)                                                      \
  inline Array name(const Operand& x, const Operand& y, const Into& into = {}) { \
    return detail::apply(detail::Op::name, std::array{x, y}, into);              \
  }
CUKILN_BINARY_OPERATIONS(CUKILN_DEFINE)
#undef CUKILN_DEFINE

/// `x` where the condition holds, and `y` elsewhere.
inline Array where(const Operand& condition, const Operand& x, const Operand& y,
                   const Into& into = {}) {
  return detail::apply(detail::Op::where, std::array{condition, x, y}, into);
}

// The operators mean what they do in NumPy: `/` gives floats, and `%` has the divisor's sign.

inline Array operator-(const Array& x) { return negative(x); }
inline Array operator+(const Array& x) { return positive(x); }
inline Array operator~(const Array& x) { return invert(x); }
inline Array operator!(const Array& x) { return logical_not(x); }

#define CUKILN_OPERATOR(symbol, name)                                       \
  template <std::convertible_to<Operand> X, std::convertible_to<Operand> Y> \
    requires(std::same_as<X, Array> || std::same_as<Y, Array>)              \
  Array operator symbol(const X& x, const Y& y) {                           \
    return name(x, y);                                                      \
  }
#define CUKILN_ARITHMETIC(symbol, name)                                 \
  CUKILN_OPERATOR(symbol, name)                                         \
  inline Array operator symbol## = (const Array& x, const Operand& y) { \
    return name(x, y, {.out = x});                                      \
  }
CUKILN_ARITHMETIC(+, add)
CUKILN_ARITHMETIC(-, subtract)
CUKILN_ARITHMETIC(*, multiply)
CUKILN_ARITHMETIC(/, divide)
CUKILN_ARITHMETIC(%, remainder)
CUKILN_ARITHMETIC(&, bitwise_and)
CUKILN_ARITHMETIC(|, bitwise_or)
CUKILN_ARITHMETIC(^, bitwise_xor)
CUKILN_ARITHMETIC(<<, left_shift)
CUKILN_ARITHMETIC(>>, right_shift)
CUKILN_OPERATOR(==, equal)
CUKILN_OPERATOR(!=, not_equal)
CUKILN_OPERATOR(<, less)
CUKILN_OPERATOR(<=, less_equal)
CUKILN_OPERATOR(>, greater)
CUKILN_OPERATOR(>=, greater_equal)
#undef CUKILN_ARITHMETIC
#undef CUKILN_OPERATOR

// Reductions and scans give the same bits on every run.

CUKILN_API Array sum(const Array& a, const Along& along = {});
CUKILN_API Array min(const Array& a, const Along& along = {});
CUKILN_API Array max(const Array& a, const Along& along = {});
CUKILN_API Array any(const Array& a, const Along& along = {});
CUKILN_API Array all(const Array& a, const Along& along = {});

/// Of two vectors. Neither is conjugated.
CUKILN_API Array dot(const Array& a, const Array& b, const Into& into = {});

/// With no axis, of the flattened array.
CUKILN_API Array cumsum(const Array& a, std::optional<std::int64_t> axis = {},
                        const Into& into = {});

/// What becomes of an index that is out of range. With `raise`, a negative one counts from the end,
/// and any other stops the kernel: the next wait throws KernelFault.
enum class IndexMode { raise, wrap, clip };

/// The elements at `indices` along an axis, or else of the flattened array.
CUKILN_API Array take(const Array& a, const Array& indices, std::optional<std::int64_t> axis = {},
                      IndexMode mode = IndexMode::raise, const Into& into = {});

/// Sets the elements at flat `indices`, repeating `values` as needed. An index that is given twice
/// gets either of its values.
CUKILN_API void put(const Array& a, const Array& indices, const Operand& values,
                    IndexMode mode = IndexMode::raise);

/// With no axis, the arrays are flattened.
CUKILN_API Array concatenate(const std::vector<Array>& arrays, std::optional<std::int64_t> axis = 0,
                             const Into& into = {});

// New arrays, on the current device or on that of the array that they are like.

CUKILN_API Array full(Shape shape, const Operand& value, std::optional<DType> dtype = {});
CUKILN_API Array arange(const Operand& start, const Operand& stop, const Operand& step = 1,
                        std::optional<DType> dtype = {});
CUKILN_API Array empty_like(const Array& a, std::optional<DType> dtype = {});
CUKILN_API Array zeros_like(const Array& a, std::optional<DType> dtype = {});
CUKILN_API Array full_like(const Array& a, const Operand& value, std::optional<DType> dtype = {});

inline Array ones(Shape shape, DType dtype) { return full(std::move(shape), 1, dtype); }
inline Array ones_like(const Array& a, std::optional<DType> dtype = {}) {
  return full_like(a, 1, dtype);
}

}  // namespace cukiln
