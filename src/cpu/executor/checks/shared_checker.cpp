#include "cpu/executor/checks/shared_checker.hpp"

#include <algorithm>

#include "cpu/executor/block.hpp"
#include "cpu/executor/origins.hpp"
#include "cpu/executor/reports/backtrace.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

Ordering::Threads threads_of(const Warp& warp, Mask lanes) {
  return {warp.index() * warp_size, lanes};
}

bool share_a_warp(U32 a, U32 b) { return a / warp_size == b / warp_size; }

/// Byte `index` of the `size` that a lane is about to write, if the op is a store.
std::optional<std::byte> stored_byte(Warp& warp, const Op& op, unsigned lane, unsigned size,
                                     unsigned index) {
  if (op.elements == 0) return std::nullopt;
  const unsigned element_size = size / op.elements;
  const Width width = element_size == sizeof(U64) ? Width::bits64 : Width::bits32;
  const U64 element = warp.registers().get_bits(op.in[1 + index / element_size], width, lane);
  return static_cast<std::byte>(element >> (index % element_size * 8));
}

}  // namespace

SharedChecker::SharedChecker(const LaunchShape& shape, std::size_t bytes)
    : shape_(shape),
      ordering_(shape.block[0] * shape.block[1] * shape.block[2]),
      histories_(bytes) {}

void SharedChecker::reset() {
  order_everything();
  block_start_ = ordering_.now();
}

std::optional<SharedChecker::Bug> SharedChecker::check(Warp& warp, const Op& op, unsigned lane,
                                                       U32 offset, unsigned size, Access access) {
  const std::span<History> histories = std::span(histories_).subspan(offset, size);
  // CUB loads past the valid items of a tile, and then ignores what it got.
  const bool needs_value =
      access == Access::update || (access == Access::read && !is_in_library(warp, op));
  const bool is_blind = needs_value && reads_blindly(warp, op, lane, offset, size);
  Event event{.time = ordering_.now(),
              .origin = users_instruction(warp, op, lane),
              .thread = static_cast<U16>(warp.index() * warp_size + lane),
              .access = access,
              .strength = op.strength,
              .size = static_cast<U8>(size),
              .compares_and_swaps = access == Access::update && op.origin != nullptr &&
                                    std::ranges::count(op.origin->modifiers, "cas") != 0};
  for (unsigned index = 0; index < size; ++index) {
    History& history = histories[index];
    const Event* rival = access == Access::read
                             ? note_read(history, event)
                             : note_write(history, event, stored_byte(warp, op, lane, size, index));
    if (rival == nullptr) continue;
    flaw_ = Flaw::racing;
    return describe_race(warp, *rival);
  }
  if (!is_blind) return std::nullopt;
  flaw_ = Flaw::uninitialised;
  return Bug{"uninitialised", ". No thread of the block has written it yet"};
}

// A struct is often copied with its padding, so one written byte is enough.
bool SharedChecker::reads_blindly(Warp& warp, const Op& op, unsigned lane, U32 offset,
                                  unsigned size) const {
  const auto any_written = [&](U32 first, U32 count) {
    return std::ranges::any_of(
        std::span(histories_).subspan(first, count),
        [&](const History& byte) { return byte.write.time >= block_start_; });
  };
  if (any_written(offset, size)) return false;
  const BlindRead kind = warp.block().blind_reads().classify(warp, op, lane);
  const U32 behind = std::min<U32>(offset, longest_padding);
  return kind == BlindRead::none ||
         (kind == BlindRead::padding && !any_written(offset - behind, behind));
}

bool SharedChecker::races(const Event& earlier, const Event& later) const {
  if (earlier.access == Access::asynchronous_write) return earlier.time >= block_start_;
  const auto is_harmless = [](const Event& strong, const Event& other) {
    if (strong.strength == Strength::weak) return false;
    // A plain read seeds a loop of compare-and-swap, and such a loop leaves alone the other bytes
    // of the word around a small atomic.
    const bool seeds_loop = strong.compares_and_swaps && other.access == Access::read;
    const bool is_beside = strong.strength == Strength::signal && strong.size == sizeof(U32) &&
                           other.size < sizeof(U32);
    return other.strength != Strength::weak || seeds_loop || is_beside;
  };
  return !ordering_.precedes(earlier.thread, earlier.time, later.thread) &&
         !is_harmless(earlier, later) && !is_harmless(later, earlier);
}

void SharedChecker::land(U32 offset, unsigned size) {
  for (History& history : std::span(histories_).subspan(offset, size)) {
    history.write.access = Access::write;
    history.write.time = ordering_.now();
  }
}

// Threads that all store the same value, as to a flag, get the same outcome in any order.
const SharedChecker::Event* SharedChecker::note_write(History& history, const Event& write,
                                                      std::optional<std::byte> value) const {
  const bool repeats = value && value == history.value && history.write.time >= block_start_;
  if (!repeats) {
    for (const Event* earlier : {&history.write, &history.reads[0], &history.reads[1]}) {
      if (races(*earlier, write)) return earlier;
    }
  }
  if (repeats && ordering_.precedes(history.write.thread, history.write.time, write.thread)) {
    return nullptr;  // It changes nothing.
  }
  if (!repeats) history.writing_warps = 0;
  if (!repeats || !share_a_warp(history.write.thread, write.thread)) history.writing_lanes = 0;
  history.writing_warps |= lane_bit[write.thread / warp_size];
  history.writing_lanes |= lane_bit[write.thread % warp_size];
  history.write = write;
  history.value = value;
  return nullptr;
}

const SharedChecker::Event* SharedChecker::note_read(History& history, const Event& read) const {
  const bool wrote_it_too =
      history.value && (share_a_warp(history.write.thread, read.thread)
                            ? (history.writing_lanes & lane_bit[read.thread % warp_size]) != 0
                            : (history.writing_warps & lane_bit[read.thread / warp_size]) != 0);
  if (!wrote_it_too && races(history.write, read)) return &history.write;

  // A writer is least likely to be ordered after a reader in another warp, so that one is kept.
  auto& [last, other] = history.reads;
  const auto is_pending = [&](const Event& event) {
    return !ordering_.precedes(event.thread, event.time, read.thread);
  };
  const bool other_is_better = is_pending(other) && !share_a_warp(other.thread, read.thread) &&
                               share_a_warp(last.thread, read.thread);
  if (is_pending(last) && !other_is_better) other = last;
  last = read;
  return nullptr;
}

SharedChecker::Bug SharedChecker::describe_race(const Warp& warp, const Event& earlier) const {
  const std::string place = earlier.origin ? " at " + describe_origin(warp, *earlier.origin) : "";
  const char* lack = earlier.access == Access::asynchronous_write ? "wait" : "barrier";
  return {"racing",
          format(". No {} orders it after the {} by thread {}{}", lack, access_name(earlier.access),
                 describe_thread(shape_, earlier.thread), place)};
}

void SharedChecker::release(const Warp& warp, Mask lanes, Channel channel) {
  ordering_.release(threads_of(warp, lanes), channels_[channel.key]);
}

void SharedChecker::acquire(const Warp& warp, Mask lanes, Channel channel) {
  ordering_.acquire(threads_of(warp, lanes), channels_[channel.key]);
}

void SharedChecker::meet(const Warp& warp, Mask lanes) {
  Ordering::Clock clock;
  ordering_.release(threads_of(warp, lanes), clock);
  ordering_.acquire(threads_of(warp, lanes), clock);
}

// The manual gives a shuffle no such effect, but CUB relies on it. With -G, the intrinsic is a
// call.
void SharedChecker::note_shuffle(Warp& warp, Mask lanes) {
  const CallStack& stack = warp.stack(first_lane(lanes));
  if (stack.depth() != 0 && is_in_library(warp, stack.call(stack.depth() - 1))) meet(warp, lanes);
}

void SharedChecker::order_everything() {
  ordering_.order_everything();
  channels_.clear();
  has_fenced_ = false;
}

// An update that only counts, as in a histogram, publishes nothing unless a fence came before it.
void SharedChecker::note(const Warp& warp, const Op& op, Mask lanes, Access access) {
  if (op.strength == Strength::weak) return;
  if (access != Access::read && (op.strength == Strength::signal || has_fenced_)) {
    release(warp, lanes, Channel::flags());
  }
  if (access != Access::write) acquire(warp, lanes, Channel::flags());
}

}  // namespace cukiln::cpu
