#include <cukiln/cukiln.hpp>
#include <iostream>
#include <vector>

int main() {
  const cukiln::Kernel twice = cukiln::compile(R"(
    template <int EACH>
    __global__ void twice(float* x, int n) {
      int first = (blockIdx.x * blockDim.x + threadIdx.x) * EACH;
      for (int i = first; i < first + EACH && i < n; ++i) x[i] *= 2;
    })")["twice<1>"];
  const int n = 1024;
  std::vector<float> x(n, 21);

  const auto launches = [&](const cukiln::Constants& constants) {
    const auto threads = n / constants.at("EACH").integer();
    return std::vector<cukiln::LaunchConfig>{{threads / 64, 64}, {threads / 256, 256}};
  };
  const cukiln::TunedLauncher launch =
      twice.tune({.constants = {{"EACH", {1, 4}}}, .launches = launches}, x, n);

  launch(x, n);
  std::cout << launch.table() << "\nx[1023] = " << x[1023] << '\n';
}
