#pragma once

// The memory in use, and how much it has grown.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cukiln/cukiln.hpp>
#include <fstream>
#include <span>
#include <vector>

namespace soak {

/// In MiB.
struct Memory {
  double heap;      ///< What malloc has given out. It is exact, so it shows the smallest leaks.
  double resident;  ///< Also stacks, mapped pages and what other allocators hold.
  double device;    ///< What any process holds on the device, pools included.
};

inline Memory measure_memory(const cukiln::Device& device) {
  constexpr double mebibyte = 1 << 20;
  device.synchronize();
  malloc_trim(0);  // Free pages that malloc happens to keep are noise.
  const struct mallinfo2 heap = mallinfo2();
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream statistics("/proc/self/statm");
  statistics.exceptions(std::ios::failbit);
  statistics >> mapped_pages >> resident_pages;
  return {static_cast<double>(heap.uordblks + heap.hblkhd) / mebibyte,
          resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / mebibyte,
          static_cast<double>(device.total_memory() - device.free_memory()) / mebibyte};
}

inline double median(std::span<const Memory> samples, double Memory::* kind) {
  std::vector<double> values;
  for (const Memory& sample : samples) values.push_back(sample.*kind);
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// From the second quarter of the samples to the last. The first is the warm-up.
inline double growth(std::span<const Memory> samples, double Memory::* kind) {
  const std::size_t quarter = samples.size() / 4;
  return median(samples.last(quarter), kind) - median(samples.subspan(quarter, quarter), kind);
}

}  // namespace soak
