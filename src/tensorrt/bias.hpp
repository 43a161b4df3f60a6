#pragma once

#include <mutex>
#include <vector>

#include "ops/tensor.hpp"

namespace cukiln::tensorrt {

/// CustomGeluPlugin's bias, and its copies on the devices. Any number of threads may use one.
class Bias {
 public:
  /// Throws ArgumentError for a value beyond float32.
  explicit Bias(const std::vector<double>& values);

  const std::vector<float>& values() const { return values_; }

  /// The input as rows of the bias's length. Throws ArgumentError unless that length is the size of
  /// its last few axes.
  Shape rows_of(const Shape& input) const;

  /// The first call for each device and dtype uploads it, and waits.
  operators::Tensor on(Device device, DType dtype);

 private:
  Array upload(Device device, DType dtype) const;

  std::vector<float> values_;
  std::mutex mutex_;
  std::vector<Array> copies_;
};

}  // namespace cukiln::tensorrt
