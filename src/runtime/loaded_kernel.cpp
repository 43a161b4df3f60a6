#include "runtime/loaded_kernel.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using driver::FunctionAttribute;

/// A symbol's types can mislead, as Numba's do: it passes each array as several parameters.
bool accounts_for(const compiler::Signature& signature, std::span<const ParameterPlace> places) {
  return signature.parameters &&
         std::ranges::equal(*signature.parameters, places, [](const auto& declared, auto place) {
           const compiler::Type& type = declared.type;
           return place.size ==
                  (type.is_pointer ? sizeof(Pointer) : std::size_t{type.scalar.size} * type.lanes);
         });
}

/// The driver has no count. It refuses the index after the last, but compute-sanitizer reports
/// that as the program's error, so it is asked only if the signature leaves a doubt.
std::vector<ParameterPlace> read_parameters(DeviceState& device, driver::Function function,
                                            const compiler::Signature& signature) {
  std::vector<ParameterPlace> places;
  for (ParameterPlace place; !accounts_for(signature, places); places.push_back(place)) {
    const driver::Status status =
        device.api.function_parameter(function, places.size(), &place.offset, &place.size);
    if (status == driver::Status::invalid_value) return places;
    device.check(status, "reading a kernel's parameters");
  }
  return places;
}

bool within(Dim3 extents, std::int64_t least, const std::array<std::int64_t, 3>& most) {
  return extents.x >= least && extents.y >= least && extents.z >= least && extents.x <= most[0] &&
         extents.y <= most[1] && extents.z <= most[2];
}

std::int64_t volume(Dim3 extents) { return extents.x * extents.y * extents.z; }

}  // namespace

LoadedKernel::LoadedKernel(std::shared_ptr<const LoadedImage> image, compiler::Signature signature,
                           VariableTurns& turns)
    : device(image->device),
      signature(std::move(signature)),
      function(image->function(this->signature)),
      plan(this->signature, read_parameters(device, function, this->signature), device.place),
      max_threads(attribute(FunctionAttribute::max_threads_per_block)),
      in_log(*device.launches, this->signature.name),
      turns(turns),
      image_(std::move(image)),
      shared_allowed_(attribute(FunctionAttribute::max_dynamic_shared_bytes)) {}

std::int64_t LoadedKernel::attribute(FunctionAttribute which) const {
  int value = 0;
  device.check(device.api.function_attribute(&value, which, function),
               "reading a kernel's attributes");
  return value;
}

bool LoadedKernel::admit(const LaunchConfig& config) const {
  const auto& [grid, block, stream, shared_bytes, cooperative] = config;
  if (!within(grid, 0, device.limits.grid)) refuse_extents("grid", grid, 0, device.limits.grid);
  // An empty problem often gives an empty block as well, as in min(n, 256).
  const bool has_work = grid.x != 0 && grid.y != 0 && grid.z != 0;
  const std::int64_t least = has_work ? 1 : 0;
  if (!within(block, least, device.limits.block)) {
    refuse_extents("block", block, least, device.limits.block);
  }
  const std::int64_t threads = volume(block);
  if (threads > max_threads) refuse_block_size(threads);
  if (shared_bytes < 0 || shared_bytes > shared_allowed_.load(std::memory_order_acquire)) {
    allow_shared(shared_bytes);
  }
  return has_work;
}

std::int64_t LoadedKernel::max_cooperative_blocks(const LaunchConfig& config) const {
  int each = 0;
  device.check(device.api.function_occupancy(
                   &each, function, static_cast<int>(volume(config.block)), config.shared_bytes),
               "reading a kernel's occupancy");
  return each * device.limits.cooperating_multiprocessors;
}

void LoadedKernel::admit_cooperative(const LaunchConfig& config) const {
  if (device.limits.cooperating_multiprocessors == 0) {
    fail<LaunchError>("{}: {} does not support cooperative launches.", signature.name, device.id);
  }
  const std::int64_t most = max_cooperative_blocks(config);
  if (volume(config.grid) <= most) return;
  fail<LaunchError>(
      "{}: the cooperative grid has {} blocks, but {} holds at most {} of this size at once. Use "
      "fewer blocks, each looping over more of the data.",
      signature.name, volume(config.grid), device.id, most);
}

void LoadedKernel::refuse_extents(const char* what, Dim3 extents, std::int64_t least,
                                  const std::array<std::int64_t, 3>& most) const {
  const std::array given{extents.x, extents.y, extents.z};
  std::size_t axis = 0;
  while (given[axis] >= least && given[axis] <= most[axis]) ++axis;
  const bool looks_swapped = what == std::string_view("block") && given[axis] > most[axis];
  fail<LaunchError>("{}: {}.{} is {}, but {} allows {} to {}.{}", signature.name, what, "xyz"[axis],
                    given[axis], device.id, least, most[axis],
                    looks_swapped ? " Use more, smaller blocks; the order is [grid, block]." : "");
}

void LoadedKernel::refuse_block_size(std::int64_t threads) const {
  if (threads > device.limits.threads_per_block) {
    fail<LaunchError>("{}: the block has {} threads, but {} allows {}. Use more, smaller blocks.",
                      signature.name, threads, device.id, device.limits.threads_per_block);
  }
  fail<LaunchError>(
      "{}: the block has {} threads, but this kernel's registers or __launch_bounds__ allow {} on "
      "{}. Use more, smaller blocks.",
      signature.name, threads, max_threads, device.id);
}

void LoadedKernel::allow_shared(std::int64_t bytes) const {
  const std::int64_t declared = attribute(FunctionAttribute::static_shared_bytes);
  const std::int64_t available = device.limits.shared_bytes - declared;
  if (bytes < 0 || bytes > available) {
    fail<LaunchError>(
        "{}: shared_bytes is {}, but {} allows 0 to {} beside the kernel's {} bytes of static "
        "shared memory.",
        signature.name, bytes, device.id, available, declared);
  }
  // Locked so that the limit only ever rises, whatever other threads ask for.
  const std::lock_guard lock(shared_mutex_);
  if (bytes <= shared_allowed_) return;
  device.check(device.api.function_set(function, FunctionAttribute::max_dynamic_shared_bytes,
                                       static_cast<int>(bytes)),
               "opting into more shared memory");
  shared_allowed_ = bytes;
}

}  // namespace cukiln::detail
