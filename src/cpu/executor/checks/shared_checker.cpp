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
  const bool is_blind = access != Access::write && reads_blindly(warp, op, lane, offset, size);
  Event event{.time = ordering_.now(),
              .origin = users_instruction(warp, op, lane),
              .thread = static_cast<U16>(warp.index() * warp_size + lane),
              .access = access,
              .is_strong = op.strength != Strength::weak};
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
  return !ordering_.precedes(earlier.thread, earlier.time, later.thread) &&
         !(earlier.is_strong && later.is_strong);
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
  if (!repeats || !share_a_warp(history.write.thread, write.thread)) history.writers = 0;
  history.writers |= lane_bit[write.thread % warp_size];
  history.write = write;
  history.value = value;
  return nullptr;
}

const SharedChecker::Event* SharedChecker::note_read(History& history, const Event& read) const {
  const bool wrote_it_too = share_a_warp(history.write.thread, read.thread) &&
                            (history.writers & lane_bit[read.thread % warp_size]) != 0;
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
  return {"racing",
          format(". No barrier orders it after the {} by thread {}{}", access_name(earlier.access),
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
