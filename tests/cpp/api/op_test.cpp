#include <gtest/gtest.h>

#include <cmath>
#include <cukiln/cukiln.hpp>

namespace cukiln {
namespace {

using Floats = std::vector<float>;

Op make_pool() {
  return Op(
      {.name = "pool",
       .source = R"(
template <class T>
__global__ void pool(const T* x, T* y, int width, int n, float gain) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  T total = 0;
  for (int k = 0; k < width; ++k) total += x[i * width + k];
  y[i] = gain * total;
})",
       .inputs = {{"x", "T[..., width * groups]"}},
       .outputs = {{"y", "T[..., groups]"}},
       .attributes = {{"width", Attribute::Type::integer}, {"gain", Attribute::Type::real, 1}},
       .scalars = {{"n", "y.size"}}});
}

TEST(Op, RunsAKernelByItsRules) {
  const Array x = asarray(Floats{1, 2, 3, 4, 5, 6, 7, 8}).reshape({2, 4});
  const Array y = make_pool()({x}, {{"width", 2}, {"gain", 0.5}}).at(0);
  EXPECT_EQ(y.shape(), (Shape{2, 2}));
  EXPECT_EQ(y.to_vector<float>(), (Floats{1.5, 3.5, 5.5, 7.5}));
}

TEST(Op, RunsFromItsSerialisedForm) {
  const Op op = Op::deserialize(make_pool().serialize());
  EXPECT_EQ(op.name(), "pool");
  EXPECT_EQ(op({asarray(Floats{1, 2, 3})}, {{"width", 3}}).at(0).to_vector<float>(), Floats{6});
}

TEST(Op, RefusesWhatItsRulesDo) {
  const Op op = make_pool();
  const Array x = asarray(Floats{1, 2, 3});
  EXPECT_THROW(op({x}), ArgumentError);
  EXPECT_THROW(op({x}, {{"width", 2}}), ArgumentError);
  EXPECT_THROW(op({}, {{"width", 1}}), ArgumentError);
  EXPECT_THROW(Op::deserialize("cukiln-operator 1\n"), ArgumentError);
}

TEST(Op, AnExpressionHasABackwardOperator) {
  const Op cube = Op::elementwise(
      {.name = "cube", .expression = "x * x * x", .derivatives = {{"x", "3 * x * x"}}});
  const Array x = asarray(Floats{1, 2});
  EXPECT_EQ(cube({x}).at(0).to_vector<float>(), (Floats{1, 8}));
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  const Op backward = cube.backward().value();
  EXPECT_EQ(backward({asarray(Floats{1, 10}), x}).at(0).to_vector<float>(), (Floats{3, 120}));
}

TEST(Op, ReadyMadeOnes) {
  const Array x = asarray(std::vector{-1.0});
  EXPECT_EQ(ops::add_scalar(x, 3).item<double>(), 2);
  EXPECT_NEAR(ops::gelu(x).item<double>(), -std::erfc(std::sqrt(0.5)) / 2, 1e-15);
  EXPECT_NEAR(ops::gelu(x, asarray(std::vector{2.0}), ops::Approximate::tanh).item<double>(),
              (1 + std::tanh(std::sqrt(2 / std::acos(-1.0)) * 1.044715)) / 2, 1e-15);
}

}  // namespace
}  // namespace cukiln
