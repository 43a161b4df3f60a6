// The devices of this process: finding them, choosing the default, and leaving them at exit.

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <thread>

#include "cpu/driver.hpp"
#include "cukiln/error.hpp"
#include "driver/nvidia.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/survey.hpp"
#include "support/format.hpp"
#include "support/threads.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln {
namespace detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<Place, DeviceState*> opened;
};

Registry& registry() {
  static auto& instance = *new Registry;
  return instance;
}

std::atomic<DeviceState*> chosen_default = nullptr;
std::atomic<bool> exiting = false;

DeviceState* open_cpu(int ordinal) {
  cpu::table().init(0);
  int count = 0;
  cpu::table().device_count(&count);
  if (ordinal >= count) {
    fail<SetupError>("cpu:{} was asked for, but the last CPU device is cpu:{}", ordinal, count - 1);
  }
  auto* cpu = new DeviceState(
      cpu::table(), on_cpu_device(ordinal), ordinal,
      {.ptx_only = true, .line_info = true, .debug = wants_checks(), .is_cpu = true});
  cpu->checks_bounds = true;
  return cpu;
}

DeviceState* open_gpu(int ordinal) {
  const driver::Nvidia& nvidia = driver::nvidia();
  if (nvidia.problem) throw SetupError(nvidia.problem->message());
  if (nvidia.table == nullptr) {
    throw SetupError(
        "a GPU was asked for, but no NVIDIA GPU is visible. To run on the processor instead, ask "
        "for \"cpu\", or set CUKILN_DEVICE=cpu.");
  }
  if (ordinal >= nvidia.devices) {
    fail<SetupError>("gpu:{} was asked for, but the last visible GPU is gpu:{}", ordinal,
                     nvidia.devices - 1);
  }
  toolkit::set_hardware(hardware());
  return new DeviceState(*nvidia.table, ordinal, ordinal, {});
}

DeviceState& open(Place place) {
  if (in_forked_child()) refuse_use_after_fork();
  const std::lock_guard lock(registry().mutex);
  auto& opened = registry().opened;
  if (const auto known = opened.find(place); known != opened.end()) return *known->second;
  DeviceState* device = is_on_gpu(place) ? open_gpu(place) : open_cpu(ordinal_of(place));
  watch_for_fork();
  return *opened.emplace(place, device).first->second;
}

std::optional<Place> parse_place(std::string_view text) {
  std::string id(text);
  std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::tolower(c); });
  if (id == "cpu" || id == "gpu") id += ":0";
  if (!id.starts_with("cpu:") && !id.starts_with("gpu:")) return std::nullopt;
  const char* end = id.data() + id.size();
  int ordinal = -1;
  const bool is_number = std::from_chars(id.data() + id.find(':') + 1, end, ordinal).ptr == end;
  if (!is_number || ordinal < 0 || on_cpu_device(ordinal) == on_host) return std::nullopt;
  return id.starts_with("gpu") ? ordinal : on_cpu_device(ordinal);
}

DeviceState& choose_default() {
  if (in_forked_child()) refuse_use_after_fork();
  if (const auto asked = environment("CUKILN_DEVICE")) {
    if (const auto place = parse_place(*asked)) return open(*place);
    fail<SetupError>("CUKILN_DEVICE is {:?}; it must be cpu, gpu or gpu:N, or cpu:N", *asked);
  }
  const driver::Nvidia& nvidia = driver::nvidia();
  if (nvidia.table != nullptr || nvidia.problem) return open(0);
  [[maybe_unused]] static const int once = std::fputs(
      "cukiln: no NVIDIA GPU found, so kernels run on the CPU (CUKILN_DEVICE=cpu hides this).\n",
      stderr);
  return open(on_cpu_device(0));
}

// Kernels print only when they are waited for, but an endless one must not hold up the exit.
void finish_briefly(DeviceState& device) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  while (device.api.stream_query(nullptr) == driver::Status::not_ready) {
    if (std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(1ms);
  }
  device.api.stream_synchronize(nullptr);
}

}  // namespace

DeviceState& default_device() {
  if (DeviceState* known = chosen_default.load(std::memory_order_acquire)) [[likely]] {
    return *known;
  }
  DeviceState& chosen = choose_default();
  chosen_default.store(&chosen, std::memory_order_release);
  return chosen;
}

std::string place_name(Place place) {
  if (is_on_gpu(place)) return format("gpu:{}", place);
  return ordinal_of(place) == 0 ? "cpu" : format("cpu:{}", ordinal_of(place));
}

Device device_at(Place place) {
  if (place != on_host) return Device(open(place));
  // The default device is not opened for this, as that could bring up a GPU.
  DeviceState* current = thread_choice().device;
  if (current == nullptr) current = chosen_default.load(std::memory_order_acquire);
  const Place chosen = current != nullptr ? current->place : asked_place().value_or(0);
  return Device(open(is_on_gpu(chosen) ? on_cpu_device(0) : chosen));
}

std::optional<Place> asked_place() {
  return parse_place(environment("CUKILN_DEVICE").value_or(""));
}

std::optional<Place> find_place_of(std::uint64_t address) {
  int ordinal = 0;
  const auto knows = [&](const driver::Table& api) {
    return api.pointer_attribute(&ordinal, driver::PointerAttribute::device_ordinal, address) ==
           driver::Status::success;
  };
  if (const driver::Table* api = driver::nvidia().table; api != nullptr && knows(*api))
    return ordinal;
  return knows(cpu::table()) ? std::optional(on_cpu_device(ordinal)) : std::nullopt;
}

bool resources_are_abandoned() { return other_threads_are_gone() || exiting.load(); }

void prepare_for_exit() {
  if (resources_are_abandoned()) return;
  const std::lock_guard lock(registry().mutex);
  for (const auto& entry : registry().opened) {
    DeviceState& device = *entry.second;
    if (device.has_context()) clean_up(device, [&] { finish_briefly(device); });
  }
  exiting = true;
}

void interrupt_waits_when(InterruptionCheck check) { set_interruption_check(check); }

void stop_other_threads_compiling() { compiler::stop_compiling_on_other_threads(); }

}  // namespace detail

std::vector<Device> gpus() {
  std::vector<Device> usable;
  if (in_forked_child()) return usable;
  for (int ordinal = 0; ordinal < driver::nvidia().devices; ++ordinal) {
    try {
      usable.emplace_back(detail::open(ordinal));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): asking for it by name says why.
    }
  }
  return usable;
}

Device device(std::string_view id) {
  if (const auto place = detail::parse_place(id)) return Device(detail::open(*place));
  fail<ArgumentError>(R"(there is no device called {:?}; use "cpu", "gpu" or "gpu:N", or "cpu:N")",
                      id);
}

}  // namespace cukiln
