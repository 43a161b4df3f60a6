#include "runtime/packing.hpp"

#include <cstring>

#include "cukiln/error.hpp"
#include "runtime/numbers.hpp"
#include "runtime/refusals.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using Kind = DType::Kind;
using Takes = Slot::Takes;

Takes classify(const compiler::Type& type, std::size_t size) {
  if (type.is_pointer) return Takes::pointer;
  // A symbol alone does not tell a struct from an enum.
  if (type.scalar.size == 0) return Takes::anything_of_its_size;
  if (type.scalar.kind == Kind::record || type.scalar.size * type.lanes != size) {
    return Takes::record;
  }
  return type.lanes == 1 ? Takes::number : Takes::vector;
}

bool is_complex_pair(const compiler::Type& type) {
  return type.lanes == 2 && type.scalar.kind == Kind::real && type.scalar.size >= sizeof(float);
}

/// Checks one argument against its slot, and writes it there.
struct Packer {
  const Slot& slot;
  Place device;
  ParameterBlock& block;

  std::byte* out() const { return block.bytes.data() + slot.offset; }

  Problem operator()(Pointer pointer) const {
    if (!slot.takes_addresses()) return Problem::wrong_kind;
    std::memcpy(out(), &pointer.address, sizeof pointer.address);
    return Problem::none;
  }

  Problem operator()(std::monostate) const { return (*this)(Pointer{}); }
  Problem operator()(Unusable) const { return Problem::wrong_kind; }
  Problem operator()(const Integer& number) const { return pack_number(number); }
  Problem operator()(const Inexact& number) const { return pack_number(number); }

  template <class Value>
  Problem pack_number(const Value& number) const {
    DType type = slot.type.scalar;
    if (slot.takes == Takes::anything_of_its_size) {
      if (number.dtype.size == 0) return Problem::needs_a_sized_number;
      if (number.dtype.size != slot.size) return Problem::wrong_size;
      type = number.dtype;
    } else if (slot.takes == Takes::vector && number.dtype.kind == Kind::complex &&
               is_complex_pair(slot.type)) {
      type = {Kind::complex, 2 * type.size};
    } else if (slot.takes != Takes::number) {
      return Problem::wrong_kind;
    }
    return store_number(number, type, out()) ? Problem::none : Problem::out_of_range;
  }

  Problem operator()(const Numbers& numbers) const {
    if (slot.takes != Takes::vector) return Problem::wrong_kind;
    if (numbers.lanes.size() != slot.type.lanes) return Problem::wrong_size;
    std::byte* lane = out();
    for (const Number& number : numbers.lanes) {
      const auto store = [&](const auto& value) {
        return store_number(value, slot.type.scalar, lane);
      };
      if (!std::visit(store, number)) return Problem::out_of_range;
      lane += slot.type.scalar.size;
    }
    return Problem::none;
  }

  Problem operator()(const Record& record) const {
    if (slot.takes == Takes::pointer || !slot.takes_records()) return Problem::wrong_kind;
    if (record.size != slot.size) return Problem::wrong_size;
    std::memcpy(out(), record.data, record.size);
    return Problem::none;
  }

  /// A host array passed by value: one struct, or the lanes of a vector.
  Problem pack_contents(const ArrayView& array) const {
    if (array.place != on_host) return Problem::wrong_kind;
    const bool is_one_struct = array.dtype.kind == Kind::record && array.count == 1;
    const bool is_lanes = slot.takes == Takes::vector && array.dtype == slot.type.scalar;
    if (!is_one_struct && !is_lanes) return Problem::wrong_kind;
    if (array.layout != Layout::contiguous) return Problem::has_gaps;
    return (*this)(Record{reinterpret_cast<const void*>(array.address), array.bytes()});
  }

  Problem operator()(const ArrayView& array) const {
    if (!slot.takes_addresses()) return pack_contents(array);
    if (!points_to(slot, array)) return Problem::wrong_dtype;
    if (array.layout == Layout::transposed) return Problem::transposed;
    if (array.layout == Layout::strided) return Problem::has_gaps;
    if (array.place == on_host) {
      if (array.read_only && is_copied_back(slot, array)) return Problem::read_only;
      block.has_host_arrays = true;
      return Problem::none;
    }
    if (array.place != device) return Problem::wrong_device;
    if (array.direction != Direction::as_declared) return Problem::direction_on_device;
    if (array.read_only && slot.takes == Takes::pointer && slot.may_be_written()) {
      return Problem::read_only;
    }
    if ((array.address & (slot.type.alignment - 1)) != 0) return Problem::misaligned;
    block.has_our_arrays |= array.buffer != nullptr;
    block.has_foreign_streams |= array.stream != 0;
    return (*this)(Pointer{array.address});
  }
};

}  // namespace

bool Slot::takes_records() const {
  const DType scalar = type.scalar;
  return scalar.kind == Kind::record || scalar.kind == Kind::complex || type.lanes > 1 ||
         scalar == float16 || scalar == bfloat16 || scalar.size > sizeof(std::uint64_t);
}

bool points_to(const Slot& slot, const ArrayView& array) {
  const compiler::Type& type = slot.type;
  if (array.dtype == type.scalar || type.takes_any_dtype || type.scalar.size == 0) return true;
  const std::uint64_t element = std::uint64_t{type.scalar.size} * type.lanes;
  if (type.scalar.kind == Kind::record) {
    // A row can stand for a struct, as (n, 3) floats do for n points.
    return array.dtype.size == element ||
           (array.dtype.kind != Kind::record && array.last_extent * array.dtype.size == element);
  }
  return array.dtype.size == element &&
         ((array.dtype.kind == Kind::record && slot.takes_records()) ||
          (array.dtype.kind == Kind::complex && is_complex_pair(type)));
}

bool is_copied_back(const Slot& slot, const ArrayView& array) {
  if (array.direction == Direction::as_declared) return slot.may_be_written();
  return array.direction != Direction::in;
}

PackingPlan::PackingPlan(const compiler::Signature& signature,
                         std::span<const ParameterPlace> places, Place device)
    : signature_(signature), device_(device) {
  const bool is_typed = signature.parameters && signature.parameters->size() == places.size();
  for (const ParameterPlace& place : places) {
    Slot slot;
    static_cast<ParameterPlace&>(slot) = place;
    if (is_typed) {
      const compiler::Parameter& parameter = (*signature.parameters)[slots_.size()];
      slot.takes = classify(parameter.type, place.size);
      slot.type = parameter.type;
      slot.name = parameter.name;
    }
    size_ = std::max(size_, place.offset + place.size);
    slots_.push_back(std::move(slot));
  }
  if (size_ > ParameterBlock::capacity) {
    fail<CompileError>("{} has {} bytes of parameters; a kernel can have {}", signature.name, size_,
                       ParameterBlock::capacity);
  }
}

Problem PackingPlan::pack_one(std::size_t position, const Argument& argument,
                              ParameterBlock& block) const {
  return std::visit(Packer{slots_[position], device_, block}, argument);
}

void PackingPlan::pack(std::span<const Argument> arguments, ParameterBlock& block) const {
  if (arguments.size() != slots_.size()) refuse_count(signature_, slots_.size(), arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Problem problem = std::visit(Packer{slots_[i], device_, block}, arguments[i]);
    if (problem != Problem::none) [[unlikely]] {
      refuse_argument({signature_, i, slots_[i], arguments[i], device_}, problem);
    }
  }
}

}  // namespace cukiln::detail
