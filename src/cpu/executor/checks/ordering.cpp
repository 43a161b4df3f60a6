#include "cpu/executor/checks/ordering.hpp"

#include <algorithm>

namespace cukiln::cpu {
namespace {

void merge(std::vector<U64>& into, const std::vector<U64>& from) {
  std::ranges::transform(into, from, into.begin(), [](U64 a, U64 b) { return std::max(a, b); });
}

}  // namespace

void Ordering::release(Threads threads, Clock& clock) {
  std::vector<U64> times = clock ? *clock : std::vector<U64>(known_.size());
  const std::vector<U64>* merged = nullptr;
  for (const unsigned lane : LanesOf{threads.lanes}) {
    const std::vector<U64>* known = known_[threads.first + lane].get();
    if (known != nullptr && known != merged) merge(times, *(merged = known));
    times[threads.first + lane] = now_;
  }
  clock = std::make_shared<const std::vector<U64>>(std::move(times));
  ++now_;
}

void Ordering::acquire(Threads threads, const Clock& clock) {
  if (!clock) return;
  Clock before;
  Clock after = clock;
  for (const unsigned lane : LanesOf{threads.lanes}) {
    Clock& known = known_[threads.first + lane];
    if (known == clock) continue;
    if (known != before) {
      before = known;
      std::vector<U64> times = *clock;
      if (known) merge(times, *known);
      after = std::make_shared<const std::vector<U64>>(std::move(times));
    }
    known = after;
  }
}

void Ordering::order_everything() {
  common_past_ = ++now_;
  std::ranges::fill(known_, nullptr);
}

}  // namespace cukiln::cpu
