#include "driver/nvidia.hpp"

#include <cstdlib>
#include <string_view>

#include "support/format.hpp"
#include "support/shared_library.hpp"
#include "support/system.hpp"

namespace cukiln::driver {
namespace {

/// Binds all that the library has, and gives the first symbol that it lacks, or null.
const char* bind(const SharedLibrary& library, Table& table) {
  const char* missing = nullptr;
#define CUKILN_BIND(member, symbol, parameters) \
  if (!library.bind(#symbol, table.member) && missing == nullptr) missing = #symbol;
  CUKILN_DRIVER_FUNCTIONS(CUKILN_BIND)
#undef CUKILN_BIND
  table.fault_detail = [] { return ""; };
  return missing;
}

// An empty list counts here, unlike elsewhere: it is the usual way to hide every GPU.
const char* visible_devices() { return std::getenv("CUDA_VISIBLE_DEVICES"); }

bool should_see_a_gpu() {
  const char* visible = visible_devices();
  const bool all_hidden = visible != nullptr && (*visible == '\0' || *visible == '-');
  return !all_hidden && has_nvidia_hardware();
}

Nvidia unusable(std::string_view cause, std::string_view remedy) {
  return {.problem = format("this machine has an NVIDIA GPU, but {}. {}, or set CUKILN_DEVICE=cpu "
                            "to run on the processor.",
                            cause, remedy)};
}

Nvidia without_library(std::string_view why_not) {
  if (!should_see_a_gpu()) return {};
  return unusable(format("its driver cannot be loaded ({})", why_not),
                  "Install NVIDIA's driver (start a container with `--gpus all`)");
}

Nvidia without_devices(const Table& table, Status status) {
  if (!should_see_a_gpu()) return {};
  if (status == Status::no_device && visible_devices() != nullptr) return {};
  if (status == Status::stub_library) {
    return unusable(
        "the libcuda.so.1 that was found is the toolkit's stub (CUDA_ERROR_STUB_LIBRARY)",
        "Take the `stubs` folder off LD_LIBRARY_PATH");
  }
  const char* name = nullptr;
  const bool is_named =
      table.error_name != nullptr && table.error_name(status, &name) == Status::success;
  return unusable(format("its driver does not start: cuInit gave {}",
                         is_named ? name : std::to_string(static_cast<int>(status))),
                  "See what `nvidia-smi` says (an updated driver needs a reboot)");
}

Nvidia too_old(const Table& table, const char* missing) {
  int version = 0;
  if (table.version != nullptr) table.version(&version);
  return unusable(
      format("its driver, for CUDA {}.{}, lacks {}", version / 1000, version % 1000 / 10, missing),
      "Update it to one for CUDA 12.4 or later (release 550)");
}

Nvidia open() {
  std::string why_not;
  const auto library = SharedLibrary::open("libcuda.so.1", why_not);
  if (!library) return without_library(why_not);

  static Table table;
  const char* missing = bind(*library, table);
  if (table.init == nullptr || table.device_count == nullptr) {
    return without_library("libcuda.so.1 is not a CUDA driver");
  }

  int devices = 0;
  Status status = table.init(0);
  if (status == Status::success) status = table.device_count(&devices);
  if (status == Status::success && devices == 0) status = Status::no_device;
  // Only a driver that found no GPU leaves nothing behind for a fork to break.
  if (status != Status::stub_library && status != Status::no_device) watch_for_fork();

  if (status != Status::success) return without_devices(table, status);
  if (missing != nullptr) return too_old(table, missing);
  return {.table = &table, .devices = devices, .problem = {}};
}

}  // namespace

const Nvidia& nvidia() {
  static const auto& instance = *new Nvidia(open());  // Leaked, as exit handlers may ask.
  return instance;
}

}  // namespace cukiln::driver
