#include "runtime/device_properties.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/device_state.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using driver::DeviceAttribute;
using driver::Status;
using Value = Property::Value;

struct Architecture {
  int first_capability;
  int last_capability;
  const char* name;
  std::int64_t cores;  ///< Single-precision units in a multiprocessor, which no driver call gives.
};

constexpr std::array architectures{
    Architecture{50, 53, "Maxwell", 128},     Architecture{60, 60, "Pascal", 64},
    Architecture{61, 62, "Pascal", 128},      Architecture{70, 72, "Volta", 64},
    Architecture{75, 75, "Turing", 64},       Architecture{80, 80, "Ampere", 64},
    Architecture{86, 87, "Ampere", 128},      Architecture{89, 89, "Ada Lovelace", 128},
    Architecture{90, 90, "Hopper", 128},      Architecture{100, 103, "Blackwell", 128},
    Architecture{110, 110, "Blackwell", 128}, Architecture{120, 121, "Blackwell", 128},
};

const Architecture* architecture_of(int capability) {
  for (const Architecture& known : architectures) {
    if (known.first_capability <= capability && capability <= known.last_capability) return &known;
  }
  return nullptr;
}

class Query {
 public:
  explicit Query(Device device) : device_(device), api_(device.state().api) {
    const DeviceState& state = device.state();
    state.check(api_.device_get(&handle_, ordinal_of(state.place)), "reading its attributes");
  }

  std::optional<std::int64_t> read(DeviceAttribute which) const {
    int value = 0;
    if (api_.device_attribute(&value, which, handle_) != Status::success) return std::nullopt;
    return value;
  }

  Value number(DeviceAttribute which) const {
    const auto value = read(which);
    return value ? Value(*value) : Value();
  }

  Value flag(DeviceAttribute which) const {
    const auto value = read(which);
    return value ? Value(*value != 0) : Value();
  }

  Value numbers(std::initializer_list<DeviceAttribute> all) const {
    std::vector<std::int64_t> values;
    for (const DeviceAttribute which : all) {
      const auto value = read(which);
      if (!value) return {};
      values.push_back(*value);
    }
    return values;
  }

  Value driver_version() const {
    int version = 0;
    if (api_.version(&version) != Status::success) return {};
    return format("{}.{}", version / 1000, version % 1000 / 10);
  }

  Value compute_mode() const {
    switch (read(DeviceAttribute::compute_mode).value_or(-1)) {
      case 0: return std::string("default");
      case 2: return std::string("prohibited");
      case 3: return std::string("exclusive process");
      default: return {};
    }
  }

  Value pci_id() const {
    std::array<char, 32> id{};
    if (api_.device_pci_id(id.data(), id.size() - 1, handle_) != Status::success) return {};
    return std::string(id.data());
  }

  /// As nvidia-smi and CUDA_VISIBLE_DEVICES spell it.
  Value uuid() const {
    driver::Uuid uuid{};
    if (api_.device_uuid(&uuid, handle_) != Status::success) return {};
    std::string text = device_.name().find(" MIG ") == std::string::npos ? "GPU" : "MIG";
    for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
      const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
      text += format("{}{:02x}", starts_group ? "-" : "", uuid.bytes[i]);
    }
    return text;
  }

  Value peers() const {
    std::vector<std::string> reached;
    if (!device_.is_gpu()) return reached;
    for (const Device other : gpus()) {
      int reaches = 0;
      if (other != device_ &&
          api_.device_reaches_peer(&reaches, handle_, Query(other).handle_) == Status::success &&
          reaches != 0) {
        reached.push_back(other.id());
      }
    }
    return reached;
  }

 private:
  Device device_;
  const driver::Table& api_;
  int handle_ = 0;
};

}  // namespace

std::vector<Property> properties_of(Device device) {
  using enum DeviceAttribute;
  const Query query(device);
  const auto [major, minor] = device.compute_capability();
  // The CPU driver answers these with nominal figures, for programs that divide by them.
  const auto of_a_gpu = [&](Value value) { return device.is_gpu() ? std::move(value) : Value(); };

  Value architecture;
  Value cores_in_each;
  Value cores;
  if (const Architecture* known = architecture_of(10 * major + minor)) {
    architecture = std::string(known->name);
    cores_in_each = known->cores;
    if (const auto count = query.read(multiprocessors)) cores = *count * known->cores;
  }

  return {
      {"id", device.id()},
      {"name", device.name()},
      {"driver_cuda_version", of_a_gpu(query.driver_version())},
      {"compute_capability", format("{}.{}", major, minor)},
      {"architecture", of_a_gpu(architecture)},
      {"uuid", query.uuid()},
      {"pci_id", of_a_gpu(query.pci_id())},
      {"pci_location", of_a_gpu(query.numbers({pci_domain, pci_bus, pci_device}))},
      {"compute_mode", of_a_gpu(query.compute_mode())},
      {"tcc_driver", of_a_gpu(query.flag(tcc_driver))},

      {"multiprocessors", query.number(multiprocessors)},
      {"cores_per_multiprocessor", of_a_gpu(cores_in_each)},
      {"cores", of_a_gpu(cores)},
      {"clock_khz", of_a_gpu(query.number(clock_kilohertz))},

      {"memory_bytes", static_cast<std::int64_t>(device.total_memory())},
      {"memory_clock_khz", of_a_gpu(query.number(memory_kilohertz))},
      {"memory_bus_bits", of_a_gpu(query.number(memory_bus_bits))},
      {"l2_cache_bytes", of_a_gpu(query.number(cache_bytes))},
      {"ecc_enabled", of_a_gpu(query.flag(ecc_enabled))},
      {"constant_memory_bytes", query.number(constant_bytes)},
      {"shared_memory_per_block_bytes", query.number(max_shared_per_block)},
      {"shared_memory_per_block_opt_in_bytes", query.number(max_shared_per_block_opt_in)},
      {"shared_memory_per_multiprocessor_bytes", query.number(resident_shared_bytes)},
      {"max_pitch_bytes", query.number(max_pitch)},

      {"warp_size", query.number(warp_size)},
      {"registers_per_block", query.number(registers_per_block)},
      {"max_threads_per_block", query.number(max_threads_per_block)},
      {"max_threads_per_multiprocessor", query.number(resident_threads)},
      {"max_block", query.numbers({max_block_x, max_block_y, max_block_z})},
      {"max_grid", query.numbers({max_grid_x, max_grid_y, max_grid_z})},
      {"kernel_time_limit", query.flag(kernel_time_limit)},

      {"max_texture_1d", of_a_gpu(query.numbers({texture_1d_width}))},
      {"max_texture_2d", of_a_gpu(query.numbers({texture_2d_width, texture_2d_height}))},
      {"max_texture_3d",
       of_a_gpu(query.numbers({texture_3d_width, texture_3d_height, texture_3d_depth}))},
      {"max_layered_texture_1d", of_a_gpu(query.numbers({layered_1d_width, layered_1d_layers}))},
      {"max_layered_texture_2d",
       of_a_gpu(query.numbers({layered_2d_width, layered_2d_height, layered_2d_layers}))},
      {"texture_alignment_bytes", of_a_gpu(query.number(texture_alignment))},
      {"surface_alignment_bytes", of_a_gpu(query.number(surface_alignment))},

      {"copy_engines", of_a_gpu(query.number(copy_engines))},
      {"copies_overlap_kernels", query.flag(overlaps_copies)},
      {"concurrent_kernels", query.flag(concurrent_kernels)},
      {"integrated", query.flag(integrated)},
      {"maps_host_memory", query.flag(maps_host_memory)},
      {"unified_addressing", query.flag(unified_addressing)},
      {"managed_memory", query.flag(managed_memory)},
      {"compute_preemption", query.flag(preemption)},
      {"cooperative_launch", query.flag(cooperative_launch)},
      {"cooperative_multi_device_launch", query.flag(cooperative_across_devices)},
      {"peers", query.peers()},
  };
}

}  // namespace cukiln::detail
