#include "cpu/cuda_array.hpp"

#include "cpu/refusal.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::ArrayDescriptor;

constexpr unsigned layered = driver::array_layered;
constexpr unsigned surface = driver::array_surface;
constexpr unsigned cubemap = driver::array_cubemap;
constexpr unsigned gather = driver::array_gather;
constexpr unsigned faces = 6;

/// The most that one extent may be, and the number of the device attribute that says so. An axis
/// that a kind of array lacks has neither.
struct Bound {
  std::size_t most = 0;
  int attribute = 0;

  bool admits(std::size_t extent) const { return extent <= most && (extent == 0) == (most == 0); }
};

struct Kind {
  unsigned flags;
  Bound width;
  Bound height{};
  Bound depth{};
};

// The table of cuArray3DCreate, with the values of compute capability 8.0.
constexpr Kind kinds[] = {
    {0, {131072, 21}},
    {0, {131072, 22}, {65536, 23}},
    {0, {16384, 24}, {16384, 25}, {16384, 26}},
    {0, {8192, 47}, {8192, 48}, {32768, 49}},
    {layered, {32768, 42}, {}, {2048, 43}},
    {layered, {32768, 27}, {32768, 28}, {2048, 29}},
    {cubemap, {32768, 52}, {32768, 52}, {faces}},
    {cubemap | layered, {32768, 53}, {32768, 53}, {2046, 54}},
    {gather, {32768, 45}, {32768, 46}},
    {surface, {32768, 55}},
    {surface, {131072, 56}, {65536, 57}},
    {surface, {16384, 58}, {16384, 59}, {16384, 60}},
    {surface | layered, {32768, 61}, {}, {2048, 62}},
    {surface | layered, {32768, 63}, {32768, 64}, {2048, 65}},
    {surface | cubemap, {32768, 66}, {32768, 66}, {faces}},
    {surface | cubemap | layered, {32768, 67}, {32768, 67}, {2046, 68}},
    {surface | gather, {32768, 45}, {32768, 46}},
};

bool is_valid_shape(const ArrayDescriptor& array) {
  const bool has_whole_cubes = array.width == array.height && array.depth % faces == 0;
  if ((array.flags & cubemap) != 0 && !has_whole_cubes) return false;
  return std::ranges::any_of(kinds, [&](const Kind& kind) {
    return kind.flags == array.flags && kind.width.admits(array.width) &&
           kind.height.admits(array.height) && kind.depth.admits(array.depth);
  });
}

std::size_t channel_bytes(int code) {
  enum Format : int { u8 = 1, u16, u32, s8 = 8, s16, s32, f16 = 0x10, f32 = 0x20 };
  if (code == u8 || code == s8) return 1;
  if (code == u16 || code == s16 || code == f16) return 2;
  if (code == u32 || code == s32 || code == f32) return 4;
  throw Refusal(Status::invalid_value, format("the CPU device has no array format {:#x}", code));
}

}  // namespace

CudaArray::CudaArray(const ArrayDescriptor& descriptor)
    : descriptor(descriptor),
      element_bytes(channel_bytes(descriptor.format) * descriptor.channels) {
  if (descriptor.channels != 1 && descriptor.channels != 2 && descriptor.channels != 4) {
    throw Refusal(Status::invalid_value,
                  format("an array has 1, 2 or 4 channels, not {}", descriptor.channels));
  }
  if (!is_valid_shape(descriptor)) {
    throw Refusal(Status::invalid_value,
                  format("no array with flags {:#x} measures {} x {} x {}", descriptor.flags,
                         descriptor.width, descriptor.height, descriptor.depth));
  }
}

std::optional<int> array_limit(driver::DeviceAttribute which) {
  for (const Kind& kind : kinds) {
    for (const Bound& bound : {kind.width, kind.height, kind.depth}) {
      if (bound.attribute == static_cast<int>(which)) return bound.most;
    }
  }
  return std::nullopt;
}

}  // namespace cukiln::cpu
