#include "cpu/executor/checks/shared_checker.hpp"

#include <algorithm>

#include "cpu/executor/origins.hpp"
#include "cpu/executor/reports/backtrace.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

Ordering::Threads threads_of(const Warp& warp, Mask lanes) {
  return {warp.index() * warp_size, lanes};
}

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
  // A struct is often copied with its padding, so one written byte is enough.
  const auto is_written = [&](const History& history) {
    return history.write.time >= block_start_;
  };
  const bool is_initialised = std::ranges::any_of(histories, is_written);

  Event event{ordering_.now(),
              users_instruction(warp, op, lane),
              static_cast<U16>(warp.index() * warp_size + lane),
              access,
              op.strength != Strength::weak,
              {}};
  for (unsigned index = 0; index < size; ++index) {
    History& history = histories[index];
    event.value = stored_byte(warp, op, lane, size, index);
    if (races(history.write, event)) return describe_race(warp, history.write);
    if (access == Access::read) {
      remember_read(history, event);
      continue;
    }
    for (const Event& read : history.reads) {
      if (races(read, event)) return describe_race(warp, read);
    }
    history.write = event;
  }
  if (access == Access::write || is_initialised) return std::nullopt;
  return Bug{"uninitialised", ". No thread of the block has written it yet"};
}

// Threads that all store the same value, as to a flag, get the same outcome in any order.
bool SharedChecker::races(const Event& earlier, const Event& later) const {
  return !ordering_.precedes(earlier.thread, earlier.time, later.thread) &&
         !(earlier.is_strong && later.is_strong) && !(later.value && later.value == earlier.value);
}

// A writer is least likely to be ordered after a reader in another warp, so that one is kept.
void SharedChecker::remember_read(History& history, const Event& read) const {
  auto& [last, other] = history.reads;
  const auto is_pending = [&](const Event& event) {
    return !ordering_.precedes(event.thread, event.time, read.thread);
  };
  const auto is_distant = [&](const Event& event) {
    return event.thread / warp_size != read.thread / warp_size;
  };
  if (is_pending(last) && (is_distant(last) || !is_pending(other) || !is_distant(other))) {
    other = last;
  }
  last = read;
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
