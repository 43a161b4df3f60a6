#include "runtime/device_state.hpp"

#include <algorithm>
#include <chrono>

#include "cukiln/error.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/launch_log.hpp"
#include "runtime/stream_state.hpp"
#include "runtime/waiter.hpp"
#include "support/characters.hpp"
#include "support/format.hpp"
#include "support/threads.hpp"

namespace cukiln::detail {

using driver::Status;

namespace {

/// A driver knows functions only by their symbols.
std::string with_source_names(std::string text) {
  for (std::size_t at = text.find("_Z"); at != std::string::npos; at = text.find("_Z", at + 1)) {
    if (at > 0 && is_in_name(text[at - 1])) continue;
    const std::string symbol(text.begin() + at,
                             std::find_if_not(text.begin() + at, text.end(), is_in_name));
    text.replace(at, symbol.size(), compiler::signature_from_symbol(symbol).name);
  }
  return text;
}

// Faults of newer GPUs, which the CPU driver never gives.
constexpr Status contained_fault{226};
constexpr Status tensor_memory_leak{721};

/// Whether the device is gone for good, through no fault of a kernel's.
bool is_breakdown(Status status) {
  constexpr Status mps_client_terminated{810};
  constexpr Status external_device_error{911};
  return status == Status::uncorrectable_ecc || status == mps_client_terminated ||
         status == external_device_error;
}

}  // namespace

DeviceState::DeviceState(const driver::Table& api, Place place, int ordinal,
                         compiler::Target target)
    : api(api),
      place(place),
      id(place_name(place)),
      target(target),
      heeds_interruption(target.is_cpu),
      launches(std::make_shared<LaunchLog>()),
      waiter(std::make_shared<Waiter>(*this)),
      ordinal_(ordinal) {
  check(api.device_get(&handle_, ordinal), "opening it");
  std::array<char, 256> product{};
  check(api.device_name(product.data(), product.size() - 1, handle_), "reading its name");
  name = product.data();
  check(api.device_memory(&total_memory, handle_), "reading its memory size");

  using enum driver::DeviceAttribute;
  this->target.capability = 10 * attribute(capability_major) + attribute(capability_minor);
  limits = {.grid = {attribute(max_grid_x), attribute(max_grid_y), attribute(max_grid_z)},
            .block = {attribute(max_block_x), attribute(max_block_y), attribute(max_block_z)},
            .threads_per_block = attribute(max_threads_per_block),
            .shared_bytes = attribute(max_shared_per_block_opt_in),
            .cooperating_multiprocessors =
                attribute(cooperative_launch) != 0 ? attribute(multiprocessors) : 0};
  shares_host_memory = attribute(integrated) != 0;
  default_stream_ = StreamState::make_default(*this);
}

int DeviceState::attribute(driver::DeviceAttribute which) const {
  int value = 0;
  check(api.device_attribute(&value, which, handle_), "reading its attributes");
  return value;
}

driver::Context DeviceState::retain_context() {
  const std::lock_guard lock(mutex_);
  if (driver::Context known = context_.load()) return known;
  driver::Context context = nullptr;
  if (const Status status = api.context_retain_primary(&context, handle_);
      status != Status::success) {
    fail<SetupError>(
        "{} ({}) cannot be used: {}. See whether `nvidia-smi` shows it as full or reserved by "
        "another process, or set CUKILN_DEVICE to another GPU or to cpu.",
        id, name, explain(status));
  }
  // Registered after the driver's own exit handlers, so that it runs before them.
  at_process_exit(prepare_for_exit);
  context_.store(context, std::memory_order_release);
  return context;
}

const std::shared_ptr<StreamState>& DeviceState::borrow_stream(std::uintptr_t handle) {
  if (handle <= driver::legacy_stream) return default_stream_;
  const std::lock_guard lock(mutex_);
  // Each thread's own default stream gets a key that is never used again. No real handle is odd.
  static std::atomic<std::uintptr_t> next_key = 3;
  thread_local const std::uintptr_t own_key = next_key.fetch_add(2);
  auto& stream = borrowed_streams_[handle == driver::per_thread_stream ? own_key : handle];
  if (!stream) stream = StreamState::make_borrowed(*this, handle);
  return stream;
}

Status DeviceState::synchronize() {
  using Clock = std::chrono::steady_clock;
  refuse_if_recording("a wait for the device");
  if (const auto status = waiter->for_device()) return *status;
  // The thread that records may be waiting for this one.
  for (const auto deadline = Clock::now() + std::chrono::seconds(30); Clock::now() < deadline;) {
    if (!recordings.wait_briefly_for_none() && is_interrupted()) return Status::timeout;
    if (const auto status = waiter->for_device()) return *status;
  }
  fail<LaunchError>(
      "{} cannot be waited for while another thread records a graph on it. Wait for a stream "
      "instead.",
      id);
}

std::optional<Status> DeviceState::try_synchronize() {
  return recordings.unless_open(api.context_synchronize);
}

driver::Pool DeviceState::pool() {
  const std::lock_guard lock(mutex_);
  if (!pool_) {
    driver::Pool pool = nullptr;
    const driver::PoolProperties properties{.device = ordinal_};
    if (attribute(driver::DeviceAttribute::memory_pools_supported) != 0) {
      check(api.pool_create(&pool, &properties), "creating its memory pool");
    }
    pool_ = pool;
  }
  if (*pool_ != nullptr && !pool_is_set_up_) {
    // By default a pool gives its memory back at every wait, and must map it again.
    std::uint64_t keep_everything = UINT64_MAX;
    check(api.pool_set(*pool_, driver::PoolAttribute::release_threshold, &keep_everything),
          "setting up its memory pool");
    pool_is_set_up_ = true;
  }
  return *pool_;
}

StreamState& DeviceState::release_stream() {
  const std::lock_guard lock(mutex_);
  if (!release_stream_) release_stream_ = StreamState::make_independent(*this);
  return *release_stream_;
}

std::string DeviceState::explain(Status status) const {
  if (std::string detail = api.fault_detail(); !detail.empty()) return with_source_names(detail);
  const char* code = nullptr;
  const char* text = nullptr;
  if (api.error_name(status, &code) != Status::success ||
      api.error_text(status, &text) != Status::success) {
    return format("driver error {}", static_cast<int>(status));
  }
  return format("{} ({})", text, code);
}

DeviceState::Loss DeviceState::report_loss(Status status) const {
  if (loss_is_reported_.exchange(true)) {
    return {
        format("{} was lost to an earlier kernel fault. Restart the process to use it again.", id),
        false};
  }
  const std::vector<std::string> names = launches->recent_names();
  const std::string suspects =
      names.empty() ? "cukiln has launched nothing there, so it was another library's."
                    : format("Recent launches, newest first: {}.", join(names, ", "));
  return {format("a kernel failed on {}: {}.\n{}\nRun with CUKILN_DEVICE=cpu to find the kernel "
                 "and its line. The driver refuses further work on this device until the process "
                 "ends.",
                 id, explain(status), suspects),
          true};
}

bool DeviceState::drop_current_exception() const noexcept {
  try {
    throw;
  } catch (const KernelFault&) {
    loss_is_reported_ = false;  // Nobody has heard it after all.
    return false;
  } catch (const Interrupted&) {
    return false;
  } catch (const SetupError&) {
    return false;
  } catch (const std::exception&) {
    return true;
  }
}

void DeviceState::raise(Status status, std::string_view doing) const {
  if (status == Status::timeout) fail<Interrupted>("{} was interrupted while {}", id, doing);
  const bool has_detail = *api.fault_detail() != '\0';
  const std::string cause = explain(status);
  if (is_fault(status) && has_detail) throw KernelFault(cause);
  if (is_fault(status)) {
    const Loss loss = report_loss(status);
    if (loss.is_news) throw KernelFault(loss.text);
    throw SetupError(loss.text);
  }
  if (is_breakdown(status)) {
    fail<SetupError>("{} was lost: {}. Restart the process to use it again.", id, cause);
  }
  if (status == Status::out_of_memory) {
    fail<OutOfMemoryError>("{} ran out of memory while {}", id, doing);
  }
  fail<Error>("{} failed while {}: {}", id, doing, cause);
}

bool is_fault(Status status) {
  if (status == contained_fault || status == tensor_memory_leak) return true;
  switch (status) {
    case Status::illegal_address:
    case Status::launch_timeout:
    case Status::assertion_failed:
    case Status::hardware_stack_error:
    case Status::illegal_instruction:
    case Status::misaligned_address:
    case Status::invalid_address_space:
    case Status::invalid_pc:
    case Status::launch_failed: return true;
    default: return false;
  }
}

void refuse_use_after_fork() {
  throw SetupError(
      "this process was forked after its parent had used cukiln, and a device does not survive a "
      "fork. Start workers with spawn (multiprocessing.get_context(\"spawn\")), or fork before the "
      "first use.");
}

void ContextScope::enter(DeviceState& device) {
  driver::Context current = nullptr;
  device.check(device.api.context_current(&current), "asking for the current context");
  // Leaving the first device's context on a bare thread changes nothing for other libraries, as it
  // is the one they would choose, and it spares every later call the switch.
  if (current == nullptr && device.is_first()) {
    device.check(device.api.context_set(device.context()), "making its context current");
    return;
  }
  device.check(device.api.context_push(device.context()), "making its context current");
  pushed_on_ = &device.api;
}

}  // namespace cukiln::detail
