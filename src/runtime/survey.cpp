#include "runtime/survey.hpp"

#include <algorithm>
#include <array>

#include "cukiln/error.hpp"
#include "runtime/current.hpp"
#include "support/format.hpp"
#include "support/system.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln::detail {
namespace {

/// Leaves out any that the driver cannot describe.
std::vector<Survey::Gpu> describe_gpus(const driver::Nvidia& nvidia) {
  using enum driver::DeviceAttribute;
  constexpr driver::Status success = driver::Status::success;
  std::vector<Survey::Gpu> gpus;
  for (int ordinal = 0; ordinal < nvidia.devices; ++ordinal) {
    const driver::Table& api = *nvidia.table;
    std::array<char, 256> name{};
    int handle = 0;
    int major = 0;
    int minor = 0;
    if (api.device_get(&handle, ordinal) == success &&
        api.device_name(name.data(), name.size() - 1, handle) == success &&
        api.device_attribute(&major, capability_major, handle) == success &&
        api.device_attribute(&minor, capability_minor, handle) == success) {
      gpus.push_back({name.data(), 10 * major + minor});
    }
  }
  return gpus;
}

bool cpu_was_asked_for() {
  const std::optional<Place> asked = asked_place();
  return asked && !is_on_gpu(*asked);
}

}  // namespace

toolkit::Hardware hardware() {
  toolkit::Hardware found;
  for (const Survey::Gpu& gpu : describe_gpus(driver::nvidia())) {
    found.driver_major = driver::nvidia().version / 1000;
    found.capabilities.push_back(gpu.capability);
  }
  return found;
}

Survey survey() {
  Survey result;
  toolkit::Hardware to_suit;
  if (!cpu_was_asked_for()) {
    result.driver = &driver::nvidia();
    result.gpus = describe_gpus(*result.driver);
    to_suit = hardware();
    toolkit::set_hardware(to_suit);
  }
  result.toolkits = toolkit::survey(
      toolkit::all_places(toolkit::this_platform(), toolkit::interpreter()), to_suit);
  return result;
}

void set_interpreter(toolkit::Interpreter interpreter) {
  toolkit::set_interpreter(std::move(interpreter));
}

std::filesystem::path toolkit_part(std::string_view name) {
  const auto* const part = std::ranges::find(toolkit::all_parts, name, toolkit::name_of);
  if (part == toolkit::all_parts.end()) fail<ArgumentError>("A toolkit has no part {:?}.", name);
  return toolkit::current().required_file(*part);
}

toolkit::Version toolkit_version() { return toolkit::current().version(); }

}  // namespace cukiln::detail
