#include <cukiln/cukiln.hpp>
#include <iostream>
#include <numeric>
#include <vector>

int main() {
  const cukiln::Module module = cukiln::compile(R"(
    __global__ void saxpy(float a, const float* x, float* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    })");

  std::vector<float> x(1000), y(1000, 1);
  std::iota(x.begin(), x.end(), 0);
  module["saxpy"].over(x.size())(2.0, x, y, x.size());
  std::cout << "y[999] = " << y[999] << '\n';
}
