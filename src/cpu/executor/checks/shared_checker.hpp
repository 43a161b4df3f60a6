#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "cpu/executor/access.hpp"
#include "cpu/executor/checks/ordering.hpp"

namespace cukiln::cpu {

/// Something through which threads synchronise.
struct Channel {
  /// All flags and locks count as one. That can hide a race, but never invents one.
  static Channel flags() { return {0}; }
  static Channel barrier(unsigned number) { return {U64{1} << 40 | number}; }
  static Channel memory_barrier(U32 address, unsigned phase) {
    return {U64{2} << 40 | address | phase};
  }

  U64 key;
};

/// Finds the races in one block's shared memory, and reads of what no thread has written.
class SharedChecker {
 public:
  enum class Flaw : U8 { none, racing, uninitialised };

  struct Bug {
    std::string_view flaw;
    std::string explanation;
  };

  SharedChecker(const LaunchShape& shape, std::size_t bytes);

  /// Starts on another block.
  void reset();

  /// Looks at one lane's access, which has yet to be made, and remembers it.
  std::optional<Bug> check(Warp& warp, const Op& op, unsigned lane, U32 offset, unsigned size,
                           Access access);

  /// The kind of the bug that `check` has found since this was last called.
  Flaw take_flaw() { return std::exchange(flaw_, Flaw::none); }

  /// Ends an asynchronous write that `check` has seen begin.
  void land(U32 offset, unsigned size);

  // How threads synchronise.

  void release(const Warp& warp, Mask lanes, Channel channel);
  void acquire(const Warp& warp, Mask lanes, Channel channel);
  void meet(const Warp& warp, Mask lanes);
  void note_shuffle(Warp& warp, Mask lanes);
  void order_everything();
  void note_fence() { has_fenced_ = true; }

  /// For an access to any memory, which may be to a flag or a lock.
  void note(const Warp& warp, const Op& op, Mask lanes, Access access);

 private:
  struct Event {
    U64 time = 0;
    const ptx::Instruction* origin = nullptr;
    U16 thread = 0;
    Access access = Access::read;
    Strength strength = Strength::weak;
    U8 size = 0;
    bool compares_and_swaps = false;
  };

  /// What has become of one byte. Of its readers, the last is kept with one unlike it.
  struct History {
    Event write;
    std::array<Event, 2> reads;
    std::optional<std::byte> value;  ///< If a store wrote it.
    Mask writing_warps = 0;          ///< Those that stored that value.
    Mask writing_lanes = 0;          ///< The same, within the last writer's warp.
  };

  // These two give the earlier access that the new one races with, or null.
  const Event* note_read(History& history, const Event& read) const;
  const Event* note_write(History& history, const Event& write,
                          std::optional<std::byte> value) const;

  bool reads_blindly(Warp& warp, const Op& op, unsigned lane, U32 offset, unsigned size) const;
  bool races(const Event& earlier, const Event& later) const;
  Bug describe_race(const Warp& warp, const Event& earlier) const;

  const LaunchShape& shape_;
  Ordering ordering_;
  std::vector<History> histories_;
  std::map<U64, Ordering::Clock> channels_;
  U64 block_start_ = 0;
  Flaw flaw_ = Flaw::none;
  bool has_fenced_ = false;
};

}  // namespace cukiln::cpu
