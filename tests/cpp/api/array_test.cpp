#include <gtest/gtest.h>

#include <complex>
#include <cukiln/cukiln.hpp>
#include <numeric>
#include <vector>

namespace {

using cukiln::Array;
using cukiln::Shape;
using cukiln::Slice;
using Ints = std::vector<int>;

Array grid() { return cukiln::arange(0, 6, 1, cukiln::dtype_of<int>()).reshape({2, -1}); }

TEST(Array, ViewsShareMemory) {
  const Array a = grid();
  const Array corner = a[{Slice{.step = -1}, cukiln::newaxis, Slice{1}}];
  EXPECT_EQ(corner.shape(), (Shape{2, 1, 2}));
  EXPECT_FALSE(corner.is_contiguous());
  EXPECT_EQ(corner.to_vector<int>(), (Ints{4, 5, 1, 2}));
  corner.upload(Ints{-4, -5, -1, -2});
  a[{cukiln::ellipsis, 0}].fill(9);
  EXPECT_EQ(a.transpose().to_vector<int>(), (Ints{9, 9, -1, -4, -2, -5}));
  EXPECT_EQ(a[1][-1].item<int>(), -5);
  EXPECT_THROW(a[2], cukiln::ArgumentError);
  EXPECT_THROW(a.item<int>(), cukiln::ArgumentError);
}

TEST(Array, CopiesToAnotherDevice) {
  const Array a = grid();
  const cukiln::Device other = cukiln::device("cpu:7");
  const Array moved = a.transpose().to_device(other);
  EXPECT_EQ(moved.device(), other);
  EXPECT_EQ(moved.to_device(other).pointer().address, moved.pointer().address);
  EXPECT_EQ(moved.to_device(a.device()).to_vector<int>(), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_THROW(a + moved.transpose(), cukiln::ArgumentError);
}

TEST(Array, OperatorsAreNumPys) {
  const Array a = grid();
  EXPECT_EQ(((a - 4) % 3).to_vector<int>(), (Ints{2, 0, 1, 2, 0, 1}));
  EXPECT_EQ((a[0] / 2).to_vector<double>(), (std::vector{0.0, 0.5, 1.0}));
  a += a[1];
  EXPECT_EQ(where(a > 6, -a, 0).to_vector<int>(), (Ints{0, 0, -7, 0, -8, -10}));
  EXPECT_EQ(cukiln::abs(std::complex(3.0, 4.0)).item<double>(), 5);
  EXPECT_THROW(a *= 0.5, cukiln::ArgumentError);
}

TEST(Array, Totals) {
  const Array a = grid();
  EXPECT_EQ(sum(a).item<std::int64_t>(), 15);
  EXPECT_EQ(max(a, {.axes = Shape{1}}).to_vector<int>(), (Ints{2, 5}));
  EXPECT_EQ(dot(a[0], a[1]).item<int>(), 14);
  EXPECT_EQ(cumsum(a, 1, {.out = a}).to_vector<int>(), (Ints{0, 1, 3, 3, 7, 12}));
  EXPECT_EQ(take(a, cukiln::asarray(Ints{-1, 1})).to_vector<int>(), (Ints{12, 1}));
  EXPECT_EQ(cukiln::concatenate({a[1], a[0]}).to_vector<int>(), (Ints{3, 7, 12, 0, 1, 3}));
}

TEST(Generator, RunsUsersExpressions) {
  struct Range {
    int low, high;
  };
  const cukiln::GeneratorOptions options{.preamble = "struct Range { int low, high; };"};
  const cukiln::Elementwise ramp("Range r, int& y", "y = r.low + i % (r.high - r.low)", options);
  const Array a = ramp.over(5)(Range{3, 6})[0];
  const Ints host{3, 4, 5, 3, 4};
  EXPECT_EQ(a.to_vector<int>(), host);

  const cukiln::Reduction range("int x", "Range{x, x}", "Range",
                                "Range{min(a.low, b.low), max(a.high, b.high)}", "Range{99, -99}",
                                options);
  const auto found = range(a).item<Range>();
  EXPECT_EQ(std::pair(found.low, found.high), std::pair(3, 5));

  Ints products(host.size());
  std::exclusive_scan(host.begin(), host.end(), products.begin(), 1, std::multiplies{});
  EXPECT_EQ(cukiln::Scan("int", "a * b", "1").exclusive(a).to_vector<int>(), products);
}

TEST(Random, RepeatsForASeed) {
  const auto draw = [](int seed) {
    return cukiln::random::Generator(seed).integers(0, 1000, {8}).to_vector<std::int64_t>();
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
}

}  // namespace
