#include "cpu/driver.hpp"

#include <atomic>
#include <new>

#include "cpu/calls/calls.hpp"
#include "support/system.hpp"

namespace cukiln::cpu {
namespace {

std::atomic<bool> initialized = false;

void init(unsigned flags) {
  require(flags == 0);
  require(!in_forked_child(), Status::not_initialized);
  watch_for_fork();
  initialized = true;
}

// The table is that of CUDA 12.4.
void version(int* version) { pointee(version) = 12040; }

driver::Table make_table() {
  driver::Table table;
  table.init = entry<init, Needs::nothing>;
  table.version = entry<version, Needs::nothing>;
  table.fault_detail = caller::detail;
  add_status_calls(table);
  add_device_calls(table);
  add_context_calls(table);
  add_memory_calls(table);
  add_transfer_calls(table);
  add_sharing_calls(table);
  add_stream_calls(table);
  add_module_calls(table);
  add_launch_calls(table);
  add_graph_calls(table);
  return table;
}

}  // namespace

bool is_initialized() { return initialized && !in_forked_child(); }

Status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    caller::set_detail(refusal.what());
    return refusal.status;
  } catch (const std::bad_alloc&) {
    return Status::out_of_memory;
  } catch (const std::exception& error) {
    caller::set_detail(error.what());
    return Status::unknown;
  } catch (...) {
    return Status::unknown;
  }
}

const driver::Table& table() {
  static const driver::Table instance = make_table();
  return instance;
}

}  // namespace cukiln::cpu
