#include "cpu/function.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/limits.hpp"
#include "cpu/refusal.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::FunctionAttribute;

std::unique_ptr<const Kernel> decode(const Module& module, const std::string& name) {
  try {
    return module.decode(name);
  } catch (const CompileError& error) {
    throw Refusal(Status::not_supported, error.what());
  }
}

/// The buffer that a list of keys and values describes.
std::span<const std::byte> buffer_in(void** extra) {
  const std::byte* bytes = nullptr;
  std::size_t size = 0;
  for (; extra[0] != nullptr; extra += 2) {
    switch (reinterpret_cast<std::uintptr_t>(extra[0])) {
      case driver::launch_buffer_pointer: bytes = static_cast<const std::byte*>(extra[1]); break;
      case driver::launch_buffer_size: size = pointee(static_cast<std::size_t*>(extra[1])); break;
      default: throw Refusal(Status::invalid_value);
    }
  }
  require(bytes != nullptr || size == 0);
  return {bytes, size};
}

}  // namespace

const Kernel& Function::kernel() {
  const std::lock_guard lock(mutex_);
  if (kernel_) return *kernel_;
  std::unique_ptr<const Kernel> decoded = decode(*module_, name_);
  require(decoded != nullptr, Status::not_found);
  const std::uint32_t declared = decoded->static_shared_bytes();
  if (declared > limits::shared_bytes) {
    throw Refusal(Status::invalid_ptx,
                  format("{} declares {} bytes of shared memory, but the limit is {}. Dynamic "
                         "shared memory can be larger.",
                         name_, declared, limits::shared_bytes));
  }
  max_dynamic_shared_bytes_ = limits::shared_bytes - declared;
  kernel_ = std::move(decoded);
  return *kernel_;
}

std::uint32_t Function::max_threads() {
  return std::min(kernel().max_threads_per_block(), limits::threads_per_block);
}

int Function::attribute(FunctionAttribute which) {
  // The executor has no register file to run out of; with this many, a GPU has none either.
  constexpr int nominal_registers = 32;
  const Kernel& decoded = kernel();
  using enum FunctionAttribute;
  switch (which) {
    case max_threads_per_block: return max_threads();
    case static_shared_bytes: return decoded.static_shared_bytes();
    case constant_bytes: return module_->constant_bytes();
    case local_bytes: return decoded.local_bytes();
    case registers: return nominal_registers;
    case ptx_version: return module_->target();
    case binary_version: return limits::capability;
    case max_dynamic_shared_bytes: return max_dynamic_shared_bytes_;
    case shared_carveout: return shared_carveout_;
    case caches_global_loads:
    case needs_cluster_size:
    case cluster_width:
    case cluster_height:
    case cluster_depth:
    case allows_large_clusters:
    case cluster_scheduling: return 0;
  }
  throw Refusal(Status::invalid_value);
}

void Function::set(FunctionAttribute which, int value) {
  if (which == FunctionAttribute::shared_carveout) {
    require(value >= no_preference && value <= 100);
    shared_carveout_ = value;
    return;
  }
  const int most = limits::shared_bytes_opt_in - kernel().static_shared_bytes();
  require(which == FunctionAttribute::max_dynamic_shared_bytes && value >= 0 && value <= most);
  max_dynamic_shared_bytes_ = value;
}

void Function::admit(const LaunchShape& shape) {
  for (std::size_t axis = 0; axis < shape.grid.size(); ++axis) {
    require(shape.grid[axis] >= 1 && shape.grid[axis] <= limits::grid[axis]);
    require(shape.block[axis] >= 1 && shape.block[axis] <= limits::block[axis]);
  }
  require(shape.block[0] * shape.block[1] * shape.block[2] <= max_threads());
  require(shape.dynamic_shared_bytes <= max_dynamic_shared_bytes_);
}

std::uint32_t Function::occupancy(std::uint32_t threads, std::uint64_t dynamic_shared_bytes,
                                  unsigned multiprocessors) {
  if (threads > max_threads() || dynamic_shared_bytes > max_dynamic_shared_bytes_) return 0;
  const std::uint32_t warps = (threads + limits::warp_size - 1) / limits::warp_size;
  const std::uint32_t shared_bytes = kernel().static_shared_bytes() + dynamic_shared_bytes;
  const std::uint32_t on_a_gpu =
      std::min({limits::resident_blocks, limits::resident_warps / warps,
                limits::shared_bytes_opt_in / std::max(shared_bytes, 1U)});
  return (on_a_gpu * limits::emulated_multiprocessors + multiprocessors - 1) / multiprocessors;
}

std::vector<std::byte> Function::pack(void** parameters, void** extra) {
  require(parameters == nullptr || extra == nullptr);
  const std::span<const ParameterSlot> slots = kernel().parameters();
  const std::size_t size = slots.empty() ? 0 : slots.back().offset + slots.back().size;

  if (extra != nullptr) {
    const std::span<const std::byte> buffer = buffer_in(extra);
    if (buffer.size() == size) return {buffer.begin(), buffer.end()};
    throw Refusal(buffer.size() > size ? Status::launch_out_of_resources : Status::invalid_value,
                  format("{} takes {} bytes of parameters, not {}", name_, size, buffer.size()));
  }
  std::vector<std::byte> packed(size);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    require(parameters != nullptr && parameters[i] != nullptr);
    std::memcpy(packed.data() + slots[i].offset, parameters[i], slots[i].size);
  }
  return packed;
}

}  // namespace cukiln::cpu
