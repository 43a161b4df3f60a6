#pragma once

// The memory that the CPU driver gives to kernels.

#include <cstdint>
#include <memory>
#include <optional>

namespace cukiln::cpu {

class Shadow;

/// Each kind is freed in a way of its own.
enum class MemoryKind : std::uint8_t {
  device,
  managed,
  pinned,
  registered,
  variable,
  constant,
  heap,
  workspace,
};

/// An allocation that kernels may touch. Its device addresses are its host addresses.
struct Region {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::shared_ptr<void> owner;  ///< Keeps the bytes mapped, even if they are freed meanwhile.
  MemoryKind kind = MemoryKind::device;
  Shadow* shadow = nullptr;  ///< Kept by `owner`. Null if writes are not tracked.

  std::uint64_t end() const { return address + size; }
};

/// An allocation by which to describe an address. It may be gone.
struct Landmark {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::device;
  bool is_freed = false;

  /// The numbers of the device that has it and of the kernel's, if that keeps it out of reach.
  struct Devices {
    int owner;
    int kernel;
  };
  std::optional<Devices> apart = {};

  std::uint64_t end() const { return address + size; }
};

class GlobalMemory {
 public:
  virtual ~GlobalMemory() = default;

  /// The live allocation that holds `address`. Takes a lock, so callers remember the answer. They
  /// must not for the heap, whose blocks come and go while a kernel runs.
  virtual std::optional<Region> find(std::uint64_t address) const = 0;

  /// The allocation, live or lately freed, that `address` is in or next to.
  virtual std::optional<Landmark> nearest(std::uint64_t address) const = 0;

  /// Garbage, aligned to 256 bytes, that `find` knows until `release`. Throws std::bad_alloc.
  virtual Region allocate(std::uint64_t size, MemoryKind kind) = 0;
  virtual void release(std::uint64_t address) = 0;

  /// A kernel's `malloc`, which gives 0 if the heap is full.
  virtual std::uint64_t heap_allocate(std::uint64_t size) = 0;

  /// A kernel's `free`. False if no live block of the heap starts there.
  virtual bool heap_release(std::uint64_t address) = 0;
};

}  // namespace cukiln::cpu
