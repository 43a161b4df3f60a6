#pragma once

#include <cstdint>
#include <memory>

#include "cukiln/array.hpp"

namespace cukiln::random {

/// Random numbers from cuRAND's Philox generator, on the device that is current at each call.
/// What a call gives depends only on its arguments, the seed, and how many calls came before it.
/// Copies share that count.
class CUKILN_API Generator {
 public:
  explicit Generator(std::uint64_t seed);

  /// Floats from `low` up to, but not including, `high`.
  Array uniform(double low, double high, Shape shape, DType dtype = dtype_of<double>()) const;

  Array normal(double mean, double deviation, Shape shape, DType dtype = dtype_of<double>()) const;

  /// Integers from `low` up to, but not including, `high`.
  Array integers(const Operand& low, const Operand& high, Shape shape,
                 DType dtype = dtype_of<std::int64_t>()) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cukiln::random
