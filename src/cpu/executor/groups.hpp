#pragma once

#include <algorithm>

#include "cpu/executor/op.hpp"

namespace cukiln::cpu {

/// Lanes that stand at the same op.
struct Group {
  const Op* op;
  Mask lanes;
};

/// Groups of different lanes, with the one at the earliest op last. There are seldom more than two.
class Groups {
 public:
  bool empty() const { return count_ == 0; }
  const Group* begin() const { return groups_.data(); }
  const Group* end() const { return begin() + count_; }
  const Group& earliest() const { return groups_[count_ - 1]; }

  void clear() { count_ = 0; }
  Group take_earliest() { return groups_[--count_]; }

  /// Joins the group at the same op, if there is one.
  void add(Group group) {
    unsigned place = count_;
    while (place != 0 && groups_[place - 1].op < group.op) --place;
    if (place != 0 && groups_[place - 1].op == group.op) {
      groups_[place - 1].lanes |= group.lanes;
      return;
    }
    for (++count_; place != count_; ++place) std::swap(group, groups_[place]);
  }

  void remove(Mask lanes) {
    unsigned kept = 0;
    for (const Group group : *this) {
      if ((group.lanes & ~lanes) != 0) groups_[kept++] = {group.op, group.lanes & ~lanes};
    }
    count_ = kept;
  }

 private:
  unsigned count_ = 0;
  Lanes<Group> groups_{};
};

}  // namespace cukiln::cpu
