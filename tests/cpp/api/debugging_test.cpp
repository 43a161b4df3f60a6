#include <gtest/gtest.h>

#include <cukiln/cukiln.hpp>
#include <string>
#include <vector>

namespace {

TEST(Faults, NameTheArgumentAlsoAtALaterWait) {
  const cukiln::Use use(cukiln::device("cpu"));
  const auto put = cukiln::compile("__global__ void put(float* y, int i) { y[i] = 1; }")["put"];
  const auto report_of = [&](auto&& array) -> std::string {
    try {
      put[{1, 1}](array, 1000);
      cukiln::synchronize();
    } catch (const cukiln::KernelFault& fault) {
      return fault.what();
    }
    return "";
  };
  for (const std::string& report :
       {report_of(std::vector<float>(1000)), report_of(cukiln::zeros<float>({1000}))}) {
    EXPECT_NE(report.find("4 bytes past the end of `y`, 1000 floats"), std::string::npos) << report;
  }
}

TEST(Cooperative, SynchronisesTheGridUpToALimit) {
  const auto count = cukiln::compile(R"(
    #include <cooperative_groups.h>
    __global__ void count(int* total, int* seen) {
      atomicAdd(total, 1);
      cooperative_groups::this_grid().sync();
      seen[blockIdx.x] = *total;
    })")["count"];
  std::vector<int> total(1), seen(40);
  count.cooperative({40, 64})(total, seen);
  EXPECT_EQ(seen, std::vector(40, 40 * 64));
  EXPECT_THROW(count.cooperative({count.max_cooperative_blocks(64) + 1, 64})(total, seen),
               cukiln::LaunchError);
}

}  // namespace
