#include "array/traversal.hpp"

#include <algorithm>
#include <bit>

#include "array/axis.hpp"
#include "array/geometry.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

constexpr std::uint32_t widest_access = 16;

template <class T>
void append(std::byte*& out, const T& value) {
  std::memcpy(out, &value, sizeof value);
  out += sizeof value;
}

}  // namespace

Traversal::Traversal(const Routine& routine, const Terms& terms, const Shape& shape)
    : routine(routine), terms(terms), shape_(shape) {
  if (terms.size() > most_terms) {
    fail<ArgumentError>("{} has {} arrays and numbers, and a generated kernel takes {}",
                        routine.name, terms.size(), most_terms);
  }
  std::uint32_t widest = 0;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    if (!is_walked(term)) continue;
    const Parameter& parameter = routine.parameters[term];
    if (alignment_of(*terms[term].array) < std::min(parameter.alignment, widest_access) &&
        terms[term].array->size() != 0) {
      fail<ArgumentError>(
          "{}: an array's elements do not lie at multiples of {} bytes. Use a copy.", routine.name,
          parameter.alignment);
    }
    widest = std::max(widest, std::has_single_bit(parameter.size) ? parameter.size : widest_access);
  }
  if (widest != 0 && widest < widest_access) lanes_ = widest_access >> std::countr_zero(widest);
}

std::int64_t Traversal::step(std::size_t term, std::int64_t axis) const {
  if (is_walked(term)) return broadcast_stride(*terms[term].array, axis, shape_.size());
  if (routine.parameters[term].role != Role::counter) return 0;
  if (const Shape* steps = terms[term].steps) return (*steps)[axis];
  return volume({shape_.begin() + axis + 1, shape_.end()});
}

void Traversal::sort_for(std::size_t term, Shape& axes) const {
  std::ranges::sort(
      axes, {}, [&](std::int64_t axis) { return std::pair(-std::abs(step(term, axis)), axis); });
}

void Traversal::add_axes(const Shape& axes) {
  const std::size_t count = terms.size();
  const auto add = [&](std::int64_t extent, auto stride_of) {
    extents_.push_back(extent);
    for (std::size_t term = 0; term < count; ++term) strides_.push_back(stride_of(term));
  };
  last_group_ = rank();
  for (const std::int64_t axis : axes) {
    const std::int64_t extent = shape_[axis];
    if (extent == 1) continue;
    bool merges = rank() > last_group_;
    for (std::size_t term = 0; merges && term < count; ++term) {
      merges = stride(term, rank() - 1) == step(term, axis) * extent;
    }
    if (!merges) {
      add(extent, [&](std::size_t term) { return step(term, axis); });
      continue;
    }
    extents_.back() *= extent;
    for (std::size_t term = 0; term < count; ++term) {
      strides_[(rank() - 1) * count + term] = step(term, axis);
    }
  }
  if (rank() == last_group_) add(1, [](std::size_t) { return 0; });
}

bool Traversal::fills_a_word(std::size_t term) const {
  const std::uint32_t bytes = routine.parameters[term].size * lanes_;
  return is_walked(term) && std::has_single_bit(bytes) && bytes <= widest_access;
}

bool Traversal::can_pack(std::size_t term) const {
  const std::uint32_t size = routine.parameters[term].size;
  if (!fills_a_word(term) || stride(term, rank() - 1) != size) return false;
  std::uint64_t bits = terms[term].array->view().address;
  for (int axis = 0; axis + 1 < rank(); ++axis) bits |= stride(term, axis);
  return (bits & (size * lanes_ - 1)) == 0;
}

void Traversal::choose_packs() {
  // A pack must not run from one row into the next.
  bool pays = rank() == last_group_ + 1 || (last_extent() & (lanes_ - 1)) == 0;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    packed_[term] = can_pack(term);
    pays &= packed_[term] || !routine.parameters[term].is_written();
  }
  if (pays && packed_.any()) return;
  lanes_ = 1;
  packed_.reset();
}

void Traversal::assume_packs() {
  for (std::size_t term = 0; term < terms.size(); ++term) packed_[term] = fills_a_word(term);
}

Key Traversal::key(const DeviceState& device) const {
  Key key{static_cast<std::uint32_t>(device.place), static_cast<std::uint32_t>(rank()),
          static_cast<std::uint32_t>(lanes_)};
  for (std::size_t term = 0; term < terms.size(); ++term) {
    key.push_back(is_walked(term) + is_packed(term));
  }
  return key;
}

void Traversal::write_space(Call& call) const {
  std::byte* out = call.next();
  for (int index = 0; index < rank(); ++index) {
    Axis axis{extents_[index]};
    if (index != 0 && index != last_group_) axis.prepare_division();
    append(out, axis);
  }
}

void Traversal::write_terms(Call& call) const {
  for (std::size_t term = 0; term < terms.size(); ++term) {
    const Array* array = terms[term].array;
    const Role role = routine.parameters[term].role;
    if (array == nullptr && role != Role::counter) {
      call.add_bytes(terms[term].value);
      continue;
    }
    std::byte* out = call.next();
    append(out, array != nullptr ? array->view().address : 0);
    if (role == Role::pointer) continue;
    for (int axis = 0; axis < rank(); ++axis) append(out, stride(term, axis));
  }
}

}  // namespace cukiln::detail
