#pragma once

#include <bitset>

#include "array/queue.hpp"
#include "array/routine.hpp"

namespace cukiln::detail {

/// How a kernel goes through one call's elements: along which axes, and how many at a time. It is
/// the host's side of access.cuh.
class Traversal {
 public:
  /// Throws ArgumentError if an array is not aligned for its type.
  Traversal(const Routine& routine, const Terms& terms, const Shape& shape);

  const Routine& routine;
  const Terms& terms;

  /// Whether a term is an array that is taken an element at a time.
  bool is_walked(std::size_t term) const {
    return terms[term].array != nullptr && routine.parameters[term].role != Role::pointer;
  }

  /// How far a term moves along an axis of the call's shape.
  std::int64_t step(std::size_t term, std::int64_t axis) const;

  /// Orders axes so that the last is the one along which a term moves least.
  void sort_for(std::size_t term, Shape& axes) const;

  /// Appends axes of the call's shape, which the kernel numbers with one index. Neighbours that
  /// every term can take as one are merged. It always adds at least one.
  void add_axes(const Shape& axes);

  int rank() const { return static_cast<int>(extents_.size()); }
  std::int64_t last_extent() const { return extents_.back(); }
  std::int64_t stride(std::size_t term, int axis) const {
    return strides_[axis * terms.size() + term];
  }

  /// Neighbours along the last axis that a thread takes together. At first, as many as 16 bytes of
  /// the widest array hold.
  int lanes() const { return lanes_; }

  /// Whether a term's lanes move in one instruction.
  bool is_packed(std::size_t term) const { return packed_[term]; }

  /// Settles on one lane, and no packs, unless packs are possible for every output or, with no
  /// outputs, for some input.
  void choose_packs();

  /// For a call whose kernel will take no whole pack. It then shares the usual kernel.
  void assume_packs();

  /// What, beside the routine and the skeleton's own choices, decides the kernel's source.
  Key key(const DeviceState& device) const;

  void write_space(Call& call) const;
  void write_terms(Call& call) const;

  static constexpr std::size_t most_terms = 2048;

 private:
  bool fills_a_word(std::size_t term) const;
  bool can_pack(std::size_t term) const;

  const Shape& shape_;
  Shape extents_;
  SmallVector<std::int64_t, 16> strides_;  ///< By axis, then by term.
  int last_group_ = 0;                     ///< The first axis that the latest `add_axes` added.
  int lanes_ = 1;
  std::bitset<most_terms> packed_;
};

}  // namespace cukiln::detail
