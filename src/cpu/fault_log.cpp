#include "cpu/fault_log.hpp"

#include <algorithm>

namespace cukiln::cpu {

bool FaultLog::Entry::precedes(const Mark& mark, bool or_implicitly) const {
  return std::ranges::any_of(followers, [&](const Dependency& follower) {
    return follower.mark.stream == mark.stream && follower.mark.count <= mark.count &&
           (or_implicitly || !follower.is_implicit);
  });
}

void FaultLog::add(Fault fault, const Mark& origin, std::thread::id launcher) {
  entries_.push_back({std::move(fault), launcher, {{origin}}});
}

void FaultLog::order(const Dependency& earlier, const Mark& later) {
  for (Entry& entry : entries_) {
    if (!entry.precedes(earlier.mark, true)) continue;
    const bool is_implicit = earlier.is_implicit || !entry.precedes(earlier.mark, false);
    if (!entry.precedes(later, is_implicit)) entry.followers.push_back({later, is_implicit});
  }
}

std::optional<Fault> FaultLog::take(std::span<const Dependency> awaited) {
  const auto is_due = [&](const Entry& entry) {
    const bool is_ours = entry.launcher == std::this_thread::get_id();
    return std::ranges::any_of(awaited, [&](const Dependency& dependency) {
      return (is_ours || !dependency.is_implicit) && entry.precedes(dependency.mark, is_ours);
    });
  };
  const auto first = std::ranges::find_if(entries_, is_due);
  if (first == entries_.end()) return std::nullopt;
  Fault fault = std::move(first->fault);
  std::erase_if(entries_, [&, origin = first->origin()](const Entry& entry) {
    return entry.origin() == origin && is_due(entry);
  });
  return fault;
}

bool FaultLog::has_fault_from(const Stream& stream) const {
  return std::ranges::find(entries_, &stream, &Entry::origin) != entries_.end();
}

}  // namespace cukiln::cpu
