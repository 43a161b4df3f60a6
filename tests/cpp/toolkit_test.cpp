#include "toolkit/toolkit.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "cukiln/error.hpp"
#include "support/strings.hpp"

namespace cukiln::toolkit {
namespace {

using Path = std::filesystem::path;

/// Finding loads nothing, so empty files make a toolkit.
class FindToolkit : public testing::Test {
 protected:
  ~FindToolkit() override { std::filesystem::remove_all(top); }

  static void install(const Path& root, std::string_view files) {
    for (const std::string_view file : split(files, ' ')) {
      std::filesystem::create_directories((root / file).parent_path());
      std::ofstream(root / file, std::ios::app) << '.';
    }
  }

  std::string failure() const {
    try {
      find(places);
    } catch (const SetupError& error) {
      return error.what();
    }
    return "";
  }

  std::string pattern = testing::TempDir() + "toolkit-XXXXXX";
  Path top = mkdtemp(pattern.data());
  Path wheel = top / "packages/nvidia/cu13";
  Path system = top / "cuda";
  Places places{{}, {top / "packages"}, {top / "cuda-12", system}};
};

TEST_F(FindToolkit, PrefersTheChosenRootThenWheelsThenTheSystem) {
  install(system, "lib64/libnvrtc.so.13");
  EXPECT_EQ(find(places).nvrtc, system / "lib64/libnvrtc.so.13");
  install(wheel, "lib/libnvrtc.so.13");
  EXPECT_EQ(find(places).nvrtc, wheel / "lib/libnvrtc.so.13");
  places.chosen = system;
  EXPECT_EQ(find(places).nvrtc, system / "lib64/libnvrtc.so.13");
  places.chosen = top;
  EXPECT_PRED2(contains, failure(), "CUKILN_CUDA_ROOT is");
}

TEST_F(FindToolkit, TakesMissingHeadersFromAnotherRootOfTheSameMajor) {
  install(wheel, "lib/libnvrtc.so.13 include/cuda_runtime.h");
  install(top / "cuda-12", "lib64/libnvrtc.so.12 include/crt/host_defines.h");
  install(system, "lib64/libcudart.so.13 include/crt/host_defines.h include/cccl/cuda/std/version");
  EXPECT_EQ(find(places).include_dirs,
            (std::vector{wheel / "include", system / "include", system / "include/cccl"}));
}

TEST_F(FindToolkit, HasANewIdentityAfterAnUpgrade) {
  install(wheel, "lib/libnvrtc.so.13 include/cccl/cuda/std/version");
  for (const char* upgraded : {"lib/libnvrtc.so.13", "include/cccl/cuda/std/version"}) {
    const std::string before = find(places).identity;
    EXPECT_EQ(find(places).identity, before);
    install(wheel, upgraded);
    EXPECT_NE(find(places).identity, before);
  }
}

TEST_F(FindToolkit, SaysWhereItLookedAndWhatToInstall) {
  EXPECT_PRED2(contains, failure(), wheel.string());
  EXPECT_PRED2(contains, failure(), system.string());
  EXPECT_PRED2(contains, failure(), "pip install");
}

}  // namespace
}  // namespace cukiln::toolkit
