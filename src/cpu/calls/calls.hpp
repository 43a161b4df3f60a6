#pragma once

// The table's functions, a file to each family. They are written as ordinary C++ that throws, and
// `entry` gives them the driver's calling convention.

#include <type_traits>

#include "cpu/caller.hpp"

namespace cukiln::cpu {

void add_status_calls(driver::Table& table);
void add_device_calls(driver::Table& table);
void add_context_calls(driver::Table& table);
void add_memory_calls(driver::Table& table);
void add_transfer_calls(driver::Table& table);
void add_sharing_calls(driver::Table& table);
void add_stream_calls(driver::Table& table);
void add_module_calls(driver::Table& table);
void add_launch_calls(driver::Table& table);
void add_graph_calls(driver::Table& table);

/// From no preference to an equal split. There is no cache to split, so each is only a hint.
inline bool is_cache_config(int config) { return config >= 0 && config <= 3; }

/// Whether `init` has been called, and in this process rather than its parent.
bool is_initialized();

/// The status for the exception being handled, whose text becomes the thread's detail.
Status status_of_exception() noexcept;

enum class Needs { nothing, initialization };

/// `call` as a function of the table. If it returns nothing, that is success.
template <auto call, Needs needs = Needs::initialization, class... Parameters>
Status entry(Parameters... parameters) noexcept {
  caller::set_detail("");
  if (needs == Needs::initialization && !is_initialized()) return Status::not_initialized;
  try {
    if constexpr (std::is_void_v<decltype(call(parameters...))>) {
      call(parameters...);
      return Status::success;
    } else {
      return call(parameters...);
    }
  } catch (...) {
    return status_of_exception();
  }
}

}  // namespace cukiln::cpu
