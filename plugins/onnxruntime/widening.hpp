#pragma once

// The CPU provider has few float16 kernels, so it turns a lone float16 node between others into a
// float32 one, without asking. A model holds only the float16 kernel, so that is undone here.

#include <algorithm>
#include <vector>

#include "ops/node.hpp"
#include "ops/op_state.hpp"

namespace cukiln::ort {

inline bool is_widened(DType given, DType wanted) {
  return given == dtype_of<float>() && wanted == float16;
}

/// The inputs' dtypes as the operator takes them, or as they are if it takes neither.
inline std::vector<DType> before_widening(const Op& op, const std::vector<DType>& given) {
  if (operators::accepts(op, given)) return given;
  for (const DType variable : op.dtypes()) {
    std::vector<DType> wanted;
    for (const auto& input : op.state()->schema.inputs)
      wanted.push_back(input.rule.dtype.value_or(variable));
    const auto suits = [](DType a, DType b) { return a == b || is_widened(a, b); };
    if (std::ranges::equal(given, wanted, suits)) return wanted;
  }
  return given;
}

/// Stands in for a float32 tensor of the host's.
class Narrowed {
 public:
  /// `tensor` then refers to this one's memory.
  explicit Narrowed(operators::Tensor& tensor)
      : wide_(reinterpret_cast<float*>(tensor.address)), narrow_(count(tensor.type.shape)) {
    tensor.type.dtype = float16;
    tensor.address = reinterpret_cast<std::uintptr_t>(narrow_.data());
  }

  void read() {
    std::transform(wide_, wide_ + narrow_.size(), narrow_.begin(),
                   [](float x) { return static_cast<_Float16>(x); });
  }
  void write() const { std::ranges::copy(narrow_, wide_); }

 private:
  static std::size_t count(const Shape& shape) {
    std::size_t count = 1;
    for (const std::int64_t extent : shape) count *= extent;
    return count;
  }

  float* wide_;
  std::vector<_Float16> narrow_;
};

}  // namespace cukiln::ort
