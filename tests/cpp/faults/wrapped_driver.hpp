#pragma once

// The default device's driver behind a table that counts what is live, and fails calls on demand.

#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>
#include <utility>

#include "cukiln/device.hpp"
#include "runtime/device_state.hpp"

namespace cukiln::faults {

using driver::Status;
using driver::Table;

/// What a call that succeeds makes or releases.
struct Effect {
  std::string_view resource;
  int change;
};

inline const std::multimap<std::string_view, Effect> effects = {
    {"allocate", {"memory", 1}},
    {"allocate_pitched", {"memory", 1}},
    {"allocate_managed", {"memory", 1}},
    {"free", {"memory", -1}},
    {"pool_create", {"pools", 1}},
    {"pool_allocate", {"pooled memory", 1}},
    {"pool_free", {"pooled memory", -1}},
    {"allocate_host", {"pinned memory", 1}},
    {"free_host", {"pinned memory", -1}},
    {"host_register", {"registrations", 1}},
    {"host_unregister", {"registrations", -1}},
    {"array_create", {"CUDA arrays", 1}},
    {"array_destroy", {"CUDA arrays", -1}},
    {"stream_create", {"streams", 1}},
    {"stream_destroy", {"streams", -1}},
    {"event_create", {"events", 1}},
    {"event_destroy", {"events", -1}},
    {"capture_begin", {"captures", 1}},
    {"capture_end", {"captures", -1}},
    {"capture_end", {"graphs", 1}},
    {"graph_destroy", {"graphs", -1}},
    {"graph_instantiate", {"executables", 1}},
    {"executable_destroy", {"executables", -1}},
    {"module_load", {"modules", 1}},
    {"module_unload", {"modules", -1}},
    {"context_push", {"pushed contexts", 1}},
    {"context_pop", {"pushed contexts", -1}},
};

struct Injection {
  int nth = 0;  ///< From 1.
  Status status = Status::success;
  bool lasts = false;  ///< Only calls that need memory count, and all fail from the nth on.
};

class WrappedDriver {
 public:
  using Ledger = std::map<std::string_view, int>;

  static WrappedDriver& get() {
    static auto& instance = *new WrappedDriver;
    return instance;
  }

  detail::DeviceState& real = cukiln::device().state();
  const Table table = make_table();

  /// Like every device, it is never destroyed.
  detail::DeviceState& open(detail::Place place) {
    auto* made = new detail::DeviceState(table, place, detail::ordinal_of(place), real.target);
    return *opened_.emplace_back(made);
  }

  /// Generated kernels are kept by place, so all tests share this one.
  detail::DeviceState& device() {
    return first_ != nullptr ? *first_ : *(first_ = &open(real.place));
  }

  /// On a GPU the runtime polls, keeps small blocks, and packs small arguments together.
  void treat_as_gpu(bool is_gpu) {
    device().heeds_interruption = !is_gpu;
    device().checks_bounds = !is_gpu;
  }

  void inject(Injection injection) {
    const std::lock_guard lock(mutex_);
    injection_ = injection;
    calls_ = 0;
    victim_ = {};
  }

  /// Gives the entry that was failed first, which is empty if there were too few calls.
  std::string_view stop_injecting() {
    const std::lock_guard lock(mutex_);
    injection_ = {};
    return victim_;
  }

  /// As a GPU does after a fault, gives `status` for all work. Success ends that.
  void lose_device(Status status) { lost_to_ = status; }

  Ledger live() {
    const std::lock_guard lock(mutex_);
    std::erase_if(live_, [](const auto& count) { return count.second == 0; });
    return live_;
  }

  std::set<std::string_view> ever_failed;
  std::atomic<int> refused_releases = 0;
  std::atomic<int> queries = 0;
  static inline thread_local bool is_in_call = false;

 private:
  static int change_by(std::string_view entry) {
    const auto effect = effects.lower_bound(entry);
    return effect != effects.end() && effect->first == entry ? effect->second.change : 0;
  }

  static bool is_about_threads(std::string_view entry) {
    return entry.starts_with("context_") && entry != "context_synchronize";
  }

  Status injected_into(std::string_view entry) {
    const std::lock_guard lock(mutex_);
    if (injection_.nth == 0) return Status::success;
    if (injection_.lasts && (change_by(entry) <= 0 || is_about_threads(entry))) {
      return Status::success;
    }
    ++calls_;
    if (calls_ < injection_.nth || (calls_ > injection_.nth && !injection_.lasts)) {
      return Status::success;
    }
    if (victim_.empty()) victim_ = entry;
    ever_failed.insert(entry);
    return injection_.status;
  }

  void account(std::string_view entry, Status status) {
    if (status != Status::success && change_by(entry) < 0) ++refused_releases;
    if (status != Status::success) return;
    const std::lock_guard lock(mutex_);
    for (auto [effect, end] = effects.equal_range(entry); effect != end; ++effect) {
      live_[effect->second.resource] += effect->second.change;
    }
  }

  /// None if the call is to go through.
  std::optional<Status> before(std::string_view entry) {
    if (entry.ends_with("_query")) ++queries;
    // However long a wait polls, it counts as one call.
    const bool is_repeat = std::exchange(was_not_ready_, false) && entry.ends_with("_query");
    Status status = is_repeat ? Status::success : injected_into(entry);
    const bool outlives_device =
        is_about_threads(entry) || entry.starts_with("error_") || change_by(entry) < 0;
    if (status == Status::success && !outlives_device) status = lost_to_;
    was_made_up_ = status != Status::success;
    is_in_call = !was_made_up_;
    return was_made_up_ ? std::optional(status) : std::nullopt;
  }

  Status after(std::string_view entry, Status status) {
    is_in_call = false;
    account(entry, status);
    was_not_ready_ = status == Status::not_ready;
    if (was_not_ready_) std::this_thread::yield();
    // A release is carried out even so, or the leak checker would object.
    const bool fails = change_by(entry) < 0 && !is_about_threads(entry);
    return fails && lost_to_ != Status::success ? lost_to_.load() : status;
  }

  static Table make_table() {
    Table wrapped;
#define CUKILN_WRAP(member, symbol, parameters)                    \
  wrapped.member = [](auto... values) {                            \
    if (const auto status = get().before(#member)) return *status; \
    return get().after(#member, get().real.api.member(values...)); \
  };
    CUKILN_DRIVER_FUNCTIONS(CUKILN_WRAP)
#undef CUKILN_WRAP
    wrapped.fault_detail = [] { return was_made_up_ ? "" : get().real.api.fault_detail(); };
    return wrapped;
  }

  static inline thread_local bool was_not_ready_ = false;
  static inline thread_local bool was_made_up_ = false;

  std::vector<detail::DeviceState*> opened_;
  detail::DeviceState* first_ = nullptr;
  std::atomic<Status> lost_to_ = Status::success;

  std::mutex mutex_;
  Injection injection_;
  int calls_ = 0;
  std::string_view victim_;
  Ledger live_;
};

}  // namespace cukiln::faults
