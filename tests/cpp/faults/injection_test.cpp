// Fails each driver call of each scenario in turn. The operation must give the right result or
// throw an Error, and leave nothing behind.

#include <gtest/gtest.h>

#include <iostream>

#include "runtime/block_cache.hpp"
#include "runtime/current.hpp"
#include "scenarios.hpp"
#include "support/format.hpp"
#include "support/interruption.hpp"

namespace cukiln::faults {
namespace {

constexpr Injection no_memory{.status = Status::out_of_memory};
constexpr Injection never_any_memory{.status = Status::out_of_memory, .lasts = true};
constexpr Injection unknown_error{.status = Status::unknown};

// No scenario fails these. An entry that is new to the table needs a scenario, or a reason here.
const std::set<std::string_view> out_of_reach = {
    // Called before a device exists, or only after another failure.
    "init", "version", "device_count", "error_name", "error_text",
    // The CPU driver refuses them.
    "context_enable_peer", "context_disable_peer", "ipc_export_memory", "ipc_open_memory",
    "ipc_close_memory", "ipc_export_event", "ipc_open_event",
    // Single calls that hold nothing, which the bindings make for PyCUDA or for a description.
    "device_uuid", "device_pci_id", "device_by_pci_id", "device_reaches_peer", "context_device",
    "context_set_flags", "context_version", "context_limit", "context_set_limit",
    "context_cache_config", "context_set_cache_config", "context_shared_config",
    "context_set_shared_config", "profiler_start", "profiler_stop", "attach_managed",
    "host_device_address", "array_descriptor", "function_set_cache_config"};

class Sweep {
 public:
  std::vector<Injection> kinds;
  int attempts = 0;
  int errors = 0;

  void run(const Scenarios& scenarios) {
    for (const auto& [name, scenario] : scenarios) run(name, scenario);
  }

  void run(const char* name, const Scenario& scenario) {
    scenario()(++number_);  // What a device makes once and keeps is no leak.
    scenario()(++number_);
    const WrappedDriver::Ledger before = settled();
    for (Injection injection : kinds) {
      for (injection.nth = 1; attempt(name, scenario, injection, before); ++injection.nth) {
      }
    }
  }

 private:
  /// Gives whether there was such a call to fail, and all is well.
  bool attempt(const char* name, const Scenario& scenario, Injection injection,
               const WrappedDriver::Ledger& before) {
    const int failures = failures_so_far();
    const driver::Context context = current_context();
    const detail::Choice choice = detail::thread_choice();
    Operation operation = scenario();
    std::string error;
    driver_.inject(injection);
    try {
      operation(++number_);
    } catch (const Error& thrown) {
      error = thrown.what();
      ++errors;
    }
    const std::string_view victim = driver_.stop_injecting();
    ++attempts;

    EXPECT_TRUE(!victim.empty() || error.empty());
    EXPECT_EQ(current_context(), context);
    EXPECT_EQ(detail::thread_choice().stream, choice.stream);
    EXPECT_NO_THROW(synchronize());  // Its kernels would race with the next ones, on new streams.
    EXPECT_NO_THROW(operation(++number_));
    operation = nullptr;
    EXPECT_EQ(settled(), before);
    EXPECT_EQ(driver_.refused_releases.exchange(0), 0);
    if (failures_so_far() == failures) return !victim.empty();
    ADD_FAILURE() << format("in \"{}\", with status {}{} from call {}, {}. It threw: {}", name,
                            static_cast<int>(injection.status), injection.lasts ? " for good" : "",
                            injection.nth, victim, error);
    return false;
  }

  static int failures_so_far() {
    return testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
  }

  driver::Context current_context() const {
    driver::Context context = nullptr;
    driver_.real.api.context_current(&context);
    return context;
  }

  /// Its wait also shows whether a kernel has lost its memory under it.
  WrappedDriver::Ledger settled() {
    EXPECT_NO_THROW(synchronize());
    const detail::ContextScope scope(driver_.device());
    detail::release_spare_blocks(driver_.device());
    return driver_.live();
  }

  WrappedDriver& driver_ = WrappedDriver::get();
  int number_ = 0;
};

/// A device keeps its pool and its context for good, so each attempt needs a new one.
void sweep_first_use(WrappedDriver& driver) {
  for (int nth = 1;; ++nth) {
    SCOPED_TRACE(nth);
    WrappedDriver::Ledger expected = driver.live();
    detail::DeviceState* opened = nullptr;
    const auto use = [&] {
      if (opened == nullptr) opened = &driver.open(driver.real.place);
      opened->checks_bounds = true;
      const Use chosen{Device(*opened)};
      expect_four(asarray(four(nth)), nth);
    };
    driver.inject({nth, Status::unknown});
    try {
      use();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    const bool was_reached = !driver.stop_injecting().empty();
    use();
    ++expected["pools"];
    EXPECT_EQ(driver.live(), expected);
    if (!was_reached) return;
  }
}

std::set<std::string_view> never_failed(const WrappedDriver& driver) {
#define CUKILN_NAME(member, symbol, parameters) #member,
  std::set<std::string_view> entries{CUKILN_DRIVER_FUNCTIONS(CUKILN_NAME)};
#undef CUKILN_NAME
  for (const std::string_view entry : driver.ever_failed) entries.erase(entry);
  return entries;
}

TEST(Injection, EveryOperationSucceedsOrThrowsAndLeavesNothingBehind) {
  WrappedDriver& driver = WrappedDriver::get();
  const Use use{Device(driver.device())};
  const bool is_gpu = device().is_gpu();
  const Module module = compile(source);
  Sweep sweep;

  driver.treat_as_gpu(true);
  set_interruption_check([] { return false; });  // This thread then polls, as Python's does.
  sweep.kinds = {no_memory, never_any_memory, unknown_error};
  sweep.run(module_scenarios());
  sweep.run(memory_scenarios(module["add"]));
  sweep.run(launch_scenarios(module["add"]));
  sweep.run(library_scenarios());
  sweep.run(pycuda_scenarios(module));
  set_interruption_check(nullptr);
  sweep.kinds = {no_memory};  // It is slow, and treats all statuses alike.
  sweep.run("pipeline", pipeline_scenario());

  if (!is_gpu) {
    // Again with each array's own bounds, and over another library's context.
    detail::DeviceState& other = driver.open(detail::on_cpu_device(1));
    other.checks_bounds = true;
    driver.treat_as_gpu(false);
    const detail::ContextScope foreign(other);
    sweep.kinds = {unknown_error};
    sweep.run(memory_scenarios(module["add"]));
    sweep.run(launch_scenarios(module["add"]));
    sweep.run(pycuda_scenarios(module));
    sweep.run("another device",
              stateless([&](int k) { expect_four(asarray(four(k)).to_device(Device(other)), k); }));
    sweep_first_use(driver);
  }

  const std::set<std::string_view> unreached = never_failed(driver);
  std::cout << format("{} attempts, of which {} threw. {} entries failed; never failed: {}\n",
                      sweep.attempts, sweep.errors, driver.ever_failed.size(),
                      join(unreached, ", "));
  if (!is_gpu) {
    EXPECT_EQ(unreached, out_of_reach);
  }
}

}  // namespace
}  // namespace cukiln::faults
