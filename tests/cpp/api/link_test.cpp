#include <gtest/gtest.h>

#include <cukiln/cukiln.hpp>
#include <vector>

namespace {

constexpr const char* caller = R"(
  __device__ float scaled(float x);
  extern "C" __device__ float offset();
  __global__ void apply(float* x) { x[threadIdx.x] = scaled(x[threadIdx.x]) + offset() + N; })";

constexpr const char* ptx = R"(
  .version 7.0
  .target sm_70
  .address_size 64
  .visible .func (.param .b32 out) offset() { st.param.f32 [out], 0f3F000000; ret; })";

TEST(Link, GivesEachSourceTheSharedOptionsAndItsOwn) {
  const cukiln::LinkInput scaled("__device__ float scaled(float x) { return N * FACTOR * x; }",
                                 {.options = {"-DFACTOR=10"}});
  const cukiln::Module module = cukiln::link({caller, scaled, ptx}, {.options = {"-DN=2"}});
  std::vector<float> x = {1, 2};
  module["apply"][{1, 2}](x);
  EXPECT_EQ(x, (std::vector<float>{22.5, 42.5}));
}

TEST(Link, NamesTheInputThatNeedsASymbol) {
  try {
    cukiln::link({{caller, {.options = {"-DN=2"}, .name = "caller.cu"}}, ptx});
    FAIL() << "it linked";
  } catch (const cukiln::CompileError& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with("caller.cu needs scaled(float)"));
  }
}

}  // namespace
