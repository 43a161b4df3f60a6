#pragma once

#include <cstdint>
#include <cukiln/cukiln.hpp>
#include <random>
#include <vector>

namespace soak {

/// One thread's work. Each step throws unless the device's result equals the host's.
class Worker {
 public:
  static constexpr int batch_launches = 100;

  /// The kernels that all workers launch.
  static cukiln::Module compile_shared();

  /// One that `leaks` keeps what it should drop, which shows that the soak can fail.
  Worker(const cukiln::Module& shared, unsigned seed, bool leaks);

  /// Allocates two arrays, and launches on two streams, one of them new, with an event between.
  void launch_batch();

  /// Compiles a kernel, a template or an operator that no other `number` gives, runs and drops it.
  void compile_and_drop(std::uint32_t number);

 private:
  cukiln::Kernel start_, advance_, collect_;
  cukiln::Stream stream_;
  std::minstd_rand random_;
  bool leaks_;
  std::vector<cukiln::Array> leaked_arrays_;
  std::vector<cukiln::Module> leaked_modules_;
};

}  // namespace soak
