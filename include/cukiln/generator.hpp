#pragma once

// Kernels that are generated around a user's own C++. Each object checks its text when it is made,
// throwing CompileError, and compiles a kernel for each layout of arrays that it meets. Copies
// share those kernels, and any number of threads may call one at once.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/kernel.hpp"
#include "cukiln/operations.hpp"

namespace cukiln {

namespace detail {

class UserCode;

/// An argument, with the Array that it is a view of, if any.
struct Given {
  Argument argument;
  const Array* array = nullptr;
};

template <class Value>
Given to_given(const Value& value) {
  if constexpr (std::is_same_v<Value, Array>) {
    return {value.view(), &value};
  } else {
    return {to_argument(value)};
  }
}

}  // namespace detail

struct GeneratorOptions {
  std::string name = {};                  ///< An identifier, for errors and profilers.
  std::string preamble = {};              ///< Includes, types and functions that the code uses.
  std::vector<std::string> options = {};  ///< As for `compile`.
};

/// Statements that run once for each element. They also see `i`, the element's flat index in C
/// order, and `n`, the number of elements. A parameter's form says what it takes:
///
///     float x          a number, or an array's element; arrays are broadcast together
///     float& y         an array's element, to read or write
///     const float* p   a whole contiguous array, which the statements index themselves
class CUKILN_API Elementwise {
 public:
  Elementwise(std::string_view parameters, std::string_view body, GeneratorOptions options = {});

  /// Checks the arguments as a launch does. References at the end that are given no argument get
  /// new arrays, which are returned.
  template <class... Values>
  std::vector<Array> operator()(const Values&... values) const {
    return run(std::array<detail::Given, sizeof...(Values)>{detail::to_given(values)...});
  }

  /// The same, over `size` elements. Otherwise they are those of the broadcast arrays, or else of
  /// the first pointer's.
  Elementwise over(std::int64_t size) const {
    Elementwise sized = *this;
    sized.size_ = size;
    return sized;
  }

  std::vector<Array> run(std::span<const detail::Given> arguments) const;

 private:
  std::shared_ptr<const detail::UserCode> code_;
  std::optional<std::int64_t> size_;
};

/// Maps each element to a `type`, and combines them all. `parameters` are as for Elementwise, with
/// no references. `combine` is an expression in `a` and `b`, associative and commutative, that
/// leaves `a` as it is when `b` is `neutral`. The result has the same bits on every run.
class CUKILN_API Reduction {
 public:
  Reduction(std::string_view parameters, std::string_view map, std::string_view type,
            std::string_view combine, std::string_view neutral, GeneratorOptions options = {});

  template <class... Values>
  Array operator()(const Values&... values) const {
    return run(std::array<detail::Given, sizeof...(Values)>{detail::to_given(values)...});
  }

  /// As for Elementwise.
  Reduction over(std::int64_t size) const {
    Reduction sized = *this;
    sized.size_ = size;
    return sized;
  }

  /// The same, along some axes or into a given array.
  Reduction along(Along along) const {
    Reduction directed = *this;
    directed.along_ = std::move(along);
    return directed;
  }

  Array run(std::span<const detail::Given> arguments) const;

 private:
  std::shared_ptr<const detail::UserCode> code_;
  std::optional<std::int64_t> size_;
  Along along_;
};

/// Running totals of an array of `type`. `combine` is an associative expression in `a` and `b`,
/// where `a` is the earlier. The result has the same bits on every run.
class CUKILN_API Scan {
 public:
  /// Only an exclusive scan needs `neutral`.
  Scan(std::string_view type, std::string_view combine, std::string_view neutral = {},
       GeneratorOptions options = {});

  /// Each total includes its own element. With no axis, the array is flattened. `out` may be `a`.
  Array inclusive(const Array& a, std::optional<std::int64_t> axis = {},
                  const std::optional<Array>& out = {}) const;

  /// Each total is of the elements before its own, so the first is `neutral`.
  Array exclusive(const Array& a, std::optional<std::int64_t> axis = {},
                  const std::optional<Array>& out = {}) const;

 private:
  std::shared_ptr<const detail::UserCode> code_;
};

}  // namespace cukiln
