#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "cpu/captures.hpp"
#include "cpu/cuda_array.hpp"
#include "cpu/event.hpp"
#include "cpu/function.hpp"
#include "cpu/handles.hpp"
#include "cpu/memory.hpp"
#include "cpu/reach.hpp"
#include "cpu/scheduler.hpp"
#include "support/workers.hpp"

namespace cukiln::cpu {

struct LoadedModule {
  std::shared_ptr<const Module> code;
  std::map<std::string, driver::Function, std::less<>> functions;
};

/// Pooled memory is allocated exactly, like any other, to keep its bounds: a pool holds nothing.
struct Pool {};

/// What a program may set and read back, though this device has no use for it. A thread's stack
/// grows to the most that any GPU allows, and `printf` needs no buffer.
struct Preferences {
  std::atomic<std::size_t> stack_bytes = 1024;
  std::atomic<std::size_t> printf_bytes = 1 << 20;
  std::atomic<std::size_t> sync_depth = 2;
  std::atomic<std::size_t> pending_launches = 2048;
  std::atomic<std::size_t> fetch_granularity = 64;
  std::atomic<int> cache_config = 0;
};

/// A device and its one context, the primary. It is never destroyed, as its threads never end.
struct Device {
  explicit Device(int ordinal);

  const int ordinal;
  const std::string name;
  const unsigned processors;
  const driver::Context context;

  Memory memory;
  Reach reach{*this};
  Scheduler scheduler;
  Captures captures;
  HelperPool& helpers;  ///< All devices have the same.
  std::atomic<std::uint32_t> launches = 0;
  Preferences preferences;

  Handles<driver::Stream, Stream> streams;
  Handles<driver::Event, Event> events;
  Handles<driver::Graph, const Graph> graphs;
  Handles<driver::Executable, Executable> executables;
  Handles<driver::Pool, Pool> pools;
  Handles<driver::CudaArray, const CudaArray> arrays;
  Handles<driver::Module, const LoadedModule> modules;
  Handles<driver::Function, Function> functions;
};

/// The devices that have been asked for so far. The others do not exist yet.
std::span<Device* const> opened_devices();

/// Refuses an ordinal that no device has.
Device& device_at(int ordinal);

/// Refuses a context that no device has.
Device& owner_of(driver::Context context);

/// The device that gave out or registered an address, which may since have been freed, or null.
Device* owner_of_address(std::uint64_t address);

}  // namespace cukiln::cpu
