#include "cpu/executor/shared_memory.hpp"

#include <algorithm>

#include "cpu/executor/origins.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {

using driver::Status;

SharedMemory::SharedMemory(const Program& program, const LaunchShape& shape)
    : variables_(program.shared_variables) {
  constexpr U64 widest_access = 16;
  const auto size_of = [&](const SharedVariable& variable) {
    return variable.is_dynamic ? shape.dynamic_shared_bytes : variable.size;
  };
  U64 total = 0;
  for (const SharedVariable& variable : variables_) {
    total += align_up(size_of(variable), widest_access);
  }
  bytes_.resize(total);
  std::byte* next = bytes_.data();
  for (const SharedVariable& variable : variables_) {
    windows_.emplace_back(next, size_of(variable));
    next += align_up(size_of(variable), widest_access);
  }
  if (shape.checks) checker_ = std::make_unique<SharedChecker>(shape, total);
}

void SharedMemory::reset() {
  const auto own = bytes_.begin() + windows_.front().size();
  std::fill(bytes_.begin(), own, std::byte{0});
  std::fill(own, bytes_.end(), garbage);
  if (checker_) checker_->reset();
}

std::byte* SharedMemory::locate(Warp& warp, const Op& op, unsigned lane, U32 address, unsigned size,
                                Access access) {
  const auto trap = [&](Status status, std::string_view flaw, std::string_view more = {}) {
    warp.trap(op, lane, status,
              format("{} {}-byte {} of shared memory, {}{}", flaw, size, access_name(access),
                     describe(address, size), more));
  };
  const U32 number = address >> shared_window_shift;
  const std::span<std::byte> variable = window(number);
  const U64 offset = address - shared_address(number);
  if (offset + size > variable.size() && offset + bytes_meant(warp, op, size) > variable.size())
    trap(Status::illegal_address, "out-of-bounds");
  if ((address & (size - 1)) != 0) trap(Status::misaligned_address, "misaligned");

  std::byte* const host = &variable[offset];
  if (checker_ && number != 0) {
    if (const auto bug = checker_->check(warp, op, lane, host - bytes_.data(), size, access)) {
      trap(Status::launch_failed, bug->flaw, bug->explanation);
    }
  }
  return host;
}

void SharedMemory::land(std::byte* host, std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, host);
  if (checker_) checker_->land(host - bytes_.data(), bytes.size());
}

std::string SharedMemory::describe(U32 address, unsigned size) {
  const U32 number = address >> shared_window_shift;
  if (number == 0 || number >= windows_.size()) return "far from any shared variable";
  const SharedVariable& variable = variables_[number];
  const S64 bytes = windows_[number].size();
  const S64 offset = S64{address} - shared_address(number);
  const std::string name =
      variable.is_dynamic
          ? format("`{}`, for which the launch gave {} bytes", source_name(variable.name), bytes)
          : format("`{}`, {} bytes", source_name(variable.name), bytes);
  if (offset < 0) return format("{} before the start of {}", counted(-offset, "byte"), name);
  if (offset + size <= bytes) return format("at byte {} of {}", offset, name);
  return format("{} past the end of {}", counted(offset + size - bytes, "byte"), name);
}

}  // namespace cukiln::cpu
