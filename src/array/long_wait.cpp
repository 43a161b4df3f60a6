#include "array/long_wait.hpp"

#include <atomic>

namespace cukiln::detail {
namespace {

std::atomic<void (*)(const Work&)> wrapper = nullptr;

}  // namespace

void wrap_long_waits(void (*around)(const Work&)) { wrapper = around; }

void wait_long(const Work& work) {
  const auto around = wrapper.load();
  around != nullptr ? around(work) : work();
}

}  // namespace cukiln::detail
