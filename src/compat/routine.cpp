#include "compat/routine.hpp"

#include "cpu/driver.hpp"
#include "driver/nvidia.hpp"
#include "support/format.hpp"

namespace cukiln::compat {
namespace {

/// The CPU driver words its own statuses as NVIDIA's does, and is there even when that is not.
std::string_view wording(Status status) {
  const char* text = nullptr;
  if (cpu::table().error_text(status, &text) == Status::success) return text;
  const Table* nvidia = driver::nvidia().table;
  return nvidia != nullptr && nvidia->error_text(status, &text) == Status::success
             ? text
             : "unrecognized error code";
}

}  // namespace

Failure::Failure(std::string_view routine, Status status, std::string_view detail)
    : Error(format("{} failed: {}{}{}", routine, wording(status), detail.empty() ? "" : " - ",
                   detail)),
      status(status) {}

void raise(Device device, const char* routine, Status status) {
  const detail::DeviceState& state = device.state();
  if (status == Status::timeout) state.raise(status, format("in {}", routine));
  if (*state.api.fault_detail() != '\0') throw Failure(routine, status, state.explain(status));
  throw Failure(routine, status, detail::is_fault(status) ? state.report_loss(status).text : "");
}

void require_same_driver(Device device, Device other, const char* routine) {
  if (&device.state().api == &other.state().api) return;
  throw Failure(routine, Status::invalid_handle,
                format("something of {} was used on {}", other.id(), device.id()));
}

Routine::Routine(Device device, const char* name) try
    : device_(device), name_(name), scope_(device.state()) {
} catch (const SetupError& error) {
  throw Failure(name, Status::not_initialized, error.what());
}

Routine::~Routine() = default;

}  // namespace cukiln::compat
