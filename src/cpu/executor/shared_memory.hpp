#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cpu/executor/access.hpp"
#include "cpu/executor/checks/shared_checker.hpp"

namespace cukiln::cpu {

/// One block's shared memory.
class SharedMemory {
 public:
  SharedMemory(const Program& program, const LaunchShape& shape);

  /// Makes it as new, for another block.
  void reset();

  /// The bytes of the variable in a window, if there is one.
  std::span<std::byte> window(U32 number) {
    return number < windows_.size() ? windows_[number] : std::span<std::byte>{};
  }

  /// The host memory for one lane's access. Traps if that is a bug.
  std::byte* locate(Warp& warp, const Op& op, unsigned lane, U32 address, unsigned size,
                    Access access);

  /// Makes an asynchronous write, for which `locate` gave `host`.
  void land(std::byte* host, std::span<const std::byte> bytes);

  /// Null unless the launch asks for checks.
  SharedChecker* checker() { return checker_.get(); }

 private:
  std::string describe(U32 address, unsigned size);

  const std::vector<SharedVariable>& variables_;
  std::vector<std::byte> bytes_;
  std::vector<std::span<std::byte>> windows_;
  std::unique_ptr<SharedChecker> checker_;
};

}  // namespace cukiln::cpu
