#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "cpu/event.hpp"
#include "cpu/function.hpp"
#include "cpu/handles.hpp"
#include "cpu/memory.hpp"
#include "cpu/scheduler.hpp"
#include "cpu/workers.hpp"

namespace cukiln::cpu {

struct LoadedModule {
  std::shared_ptr<const Module> code;
  std::map<std::string, driver::Function, std::less<>> functions;
};

/// Pooled memory is allocated exactly, like any other, to keep its bounds: a pool holds nothing.
struct Pool {};

/// A device and its one context, the primary. It is never destroyed, as its threads never end.
struct Device {
  explicit Device(int ordinal);

  int attribute(driver::DeviceAttribute which) const;

  const int ordinal;
  const std::string name;
  const unsigned processors;
  const driver::Context context;

  Memory memory;
  Scheduler scheduler;
  HelperPool helpers;
  std::atomic<std::uint32_t> launches = 0;

  Handles<driver::Stream, Stream> streams;
  Handles<driver::Event, Event> events;
  Handles<driver::Pool, Pool> pools;
  Handles<driver::Module, const LoadedModule> modules;
  Handles<driver::Function, Function> functions;
};

/// Every device, by ordinal.
std::span<Device* const> devices();

/// Refuses an ordinal that no device has.
Device& device_at(int ordinal);

}  // namespace cukiln::cpu
