#include <gtest/gtest.h>

#include <cukiln/cukiln.hpp>
#include <vector>

namespace {

TEST(Graph, ReplaysLaunchesAndOperations) {
  const cukiln::Array x = cukiln::asarray(std::vector{1, 2, 3});
  const cukiln::Graph step = cukiln::graph([&] {
    cukiln::compile("__global__ void twice(int* x) { x[threadIdx.x] *= 2; }")["twice"][{1, 3}](x);
    x += 1;
  });
  EXPECT_EQ(x.to_vector<int>(), (std::vector{1, 2, 3}));
  step.launch();
  step.launch(cukiln::Stream());
  EXPECT_EQ(x.to_vector<int>(), (std::vector{7, 11, 15}));
}

TEST(Graph, AnExceptionEndsTheRecording) {
  const cukiln::Stream before = cukiln::current_stream();
  EXPECT_THROW(cukiln::graph([] { cukiln::synchronize(); }), cukiln::LaunchError);
  EXPECT_EQ(cukiln::current_stream(), before);
  cukiln::synchronize();
}

}  // namespace
