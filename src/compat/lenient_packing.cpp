#include "compat/lenient_packing.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "compat/routine.hpp"
#include "runtime/numbers.hpp"
#include "runtime/refusals.hpp"
#include "support/format.hpp"

namespace cukiln::compat {
namespace {

using detail::Argument;
using detail::ArrayView;
using detail::Inexact;
using detail::Integer;
using detail::is_whole;
using detail::ParameterBlock;
using detail::Problem;
using detail::Record;
using detail::Slot;
using Kind = DType::Kind;
using Takes = Slot::Takes;

constexpr DType address_type = dtype_of<Address>();

/// No device has memory this low, so a smaller integer for a pointer is a misplaced count.
constexpr Address lowest_address = 1 << 24;

bool is_by_value(const ArrayView& array) { return array.place == detail::on_host; }

/// The type of the bytes that PyCUDA passes. Its size is 0 if PyCUDA passes nothing for it.
struct OwnType {
  DType operator()(const Integer& number) const { return number.dtype; }
  DType operator()(const Inexact& number) const { return number.dtype; }
  DType operator()(Pointer) const { return address_type; }
  DType operator()(const Record& record) const { return bytes(record.size); }
  DType operator()(const ArrayView& array) const {
    return is_by_value(array) ? bytes(array.bytes()) : address_type;
  }
  DType operator()(const auto&) const { return {}; }

  static DType bytes(std::uint64_t size) {
    return {Kind::record, static_cast<std::uint32_t>(std::min<std::uint64_t>(size, UINT32_MAX))};
  }
};

/// Writes those bytes.
struct OwnBytes {
  std::byte* out;

  void operator()(const Integer& number) const { store_number(number, number.dtype, out); }
  void operator()(const Inexact& number) const { store_number(number, number.dtype, out); }
  void operator()(Pointer pointer) const { std::memcpy(out, &pointer, sizeof pointer); }
  void operator()(const Record& record) const { std::memcpy(out, record.data, record.size); }
  void operator()(const ArrayView& array) const {
    if (!is_by_value(array)) return (*this)(Pointer{array.address});
    (*this)(Record{reinterpret_cast<const void*>(array.address), array.bytes()});
  }
  void operator()(const auto&) const {}
};

/// Whether an argument's own bytes are what the program means the kernel to get.
bool goes_unconverted(const Slot& slot, const Argument& argument, DType own) {
  if (own.size != slot.size) return false;
  if (slot.takes == Takes::pointer) {
    const auto* array = std::get_if<ArrayView>(&argument);
    if (array == nullptr)
      return std::holds_alternative<Pointer>(argument) || own.kind == Kind::record;
    return !is_by_value(*array) ||
           (array->count == 1 && (is_whole(array->dtype) || array->dtype.kind == Kind::record));
  }
  if (slot.takes != Takes::number || own.kind == Kind::record) return true;
  // The other sign wraps round, and a half's bits go as an integer, as PyCUDA refuses np.float16.
  const DType declared = slot.type.scalar;
  return is_whole(own) && (is_whole(declared) || declared == float16 || declared == bfloat16);
}

/// Lays the arguments out as PyCUDA does, and gives their size, or none if it takes no such
/// argument. Nothing is written past `room`, and the driver would fill the rest of it with zeros.
std::optional<std::size_t> lay_out(Arguments arguments, std::span<const std::size_t> offsets,
                                   std::size_t room, ParameterBlock& block) {
  std::ranges::fill_n(block.bytes.data(), static_cast<std::ptrdiff_t>(room), std::byte{});
  std::size_t end = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const DType own = std::visit(OwnType{}, arguments[i]);
    if (own.size == 0) return std::nullopt;
    const std::size_t offset = offsets.empty() ? aligned_for(own, end) : offsets[i];
    end = offset + own.size;
    if (end <= room) std::visit(OwnBytes{&block.bytes[offset]}, arguments[i]);
  }
  return end;
}

}  // namespace

std::size_t aligned_for(DType dtype, std::size_t end) {
  if (dtype.kind == Kind::record) return end;
  const std::size_t alignment = dtype.kind == Kind::complex ? dtype.size / 2 : dtype.size;
  return (end + alignment - 1) / alignment * alignment;
}

LenientPacker::LenientPacker(const detail::LoadedKernel& kernel)
    : kernel_(kernel), slots_(kernel.plan.slots()), warned_(slots_.size() + 1) {}

template <class Message>
void LenientPacker::warn_once(std::size_t subject, const Warn& warn, Message message) {
  if (warned_[subject]) return;
  warn(message());
  warned_[subject] = true;
}

void LenientPacker::pack(Arguments arguments, std::span<const std::size_t> offsets,
                         const Warn& warn, ParameterBlock& block) {
  if (arguments.size() != slots_.size()) return pack_miscounted(arguments, offsets, warn, block);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Problem problem = fit(i, arguments[i], block);
    if (problem == Problem::none) [[likely]] {
      const auto* array = std::get_if<ArrayView>(&arguments[i]);
      if (array != nullptr && !is_by_value(*array)) check_dtype(i, *array, warn);
      continue;
    }
    const auto size = lay_out(arguments, offsets, kernel_.plan.size(), block);
    if (!size || *size > kernel_.plan.size()) {
      fail<ArgumentError>("invalid {} on parameter #{} (0-based) - {}",
                          problem == Problem::out_of_range ? "value" : "type", i,
                          describe(i, arguments[i], problem));
    }
    return warn_once(i, warn, [&] {
      return describe(i, arguments[i], problem) +
             " The launch goes ahead with its arguments unconverted, as under PyCUDA.";
    });
  }
}

Problem LenientPacker::fit(std::size_t position, const Argument& argument,
                           ParameterBlock& block) const {
  const Slot& slot = slots_[position];
  const OwnBytes write{&block.bytes[slot.offset]};
  if (goes_unconverted(slot, argument, std::visit(OwnType{}, argument))) {
    std::visit(write, argument);
    return Problem::none;
  }
  if (std::holds_alternative<ArrayView>(argument)) return Problem::wrong_kind;
  const auto* number = std::get_if<Integer>(&argument);
  if (number != nullptr && slot.takes_addresses() && !number->negative && number->high == 0 &&
      (number->low >= lowest_address || (number->low == 0 && slot.takes == Takes::pointer))) {
    write(Pointer{number->low});
    return Problem::none;
  }
  return kernel_.plan.pack_one(position, argument, block);
}

void LenientPacker::check_dtype(std::size_t position, const ArrayView& array, const Warn& warn) {
  const Slot& slot = slots_[position];
  if (slot.takes != Takes::pointer || array.dtype.size == 0 || points_to(slot, array)) return;
  // Structs are often built in arrays of bytes or floats, and tables of pointers in np.intp.
  const compiler::Type& type = slot.type;
  if (type.scalar.kind == Kind::record && array.dtype.kind != Kind::record) return;
  if (array.dtype == dtype_of<std::int64_t>() && std::ranges::count(type.spelling, '*') > 1) return;
  warn_once(position, warn, [&] {
    return format("{}: the array holds {}, but the kernel reads its bytes as {}.",
                  detail::name_argument(kernel_.signature, position, slot), array.dtype.name(),
                  type.scalar.name());
  });
}

void LenientPacker::pack_miscounted(Arguments arguments, std::span<const std::size_t> offsets,
                                    const Warn& warn, ParameterBlock& block) {
  const std::size_t room = kernel_.plan.size();
  const auto size = lay_out(arguments, offsets, room, block);
  const auto miscount = [&] {
    return detail::describe_count(kernel_.signature, slots_.size(), arguments.size());
  };
  if (!size) throw ArgumentError(miscount());
  if (*size == 0 || *size > room) {
    throw Failure("cuLaunchKernel",
                  *size == 0 ? Status::invalid_value : Status::launch_out_of_resources, miscount());
  }
  const auto is_compound = [](const Argument& argument) {
    const Kind kind = std::visit(OwnType{}, argument).kind;
    return kind == Kind::record || kind == Kind::complex;
  };
  const auto may_be_compound = [](const Slot& slot) {
    return slot.takes != Takes::pointer && (slot.takes != Takes::number || slot.takes_records());
  };
  if (*size == room && (std::ranges::any_of(arguments, is_compound) ||
                        std::ranges::any_of(slots_, may_be_compound))) {
    return;  // A struct is passed as its members, or the reverse.
  }
  warn_once(slots_.size(), warn, [&] {
    return miscount() +
           " The launch goes ahead as under PyCUDA: the arguments are unconverted, and zeros "
           "stand for any that are missing.";
  });
}

std::string LenientPacker::describe(std::size_t position, const Argument& argument,
                                    Problem problem) const {
  const Slot& slot = slots_[position];
  const auto* array = std::get_if<ArrayView>(&argument);
  if (array != nullptr && is_by_value(*array) && slot.takes == Takes::pointer) {
    return detail::name_argument(kernel_.signature, position, slot) +
           ": a host array is passed by value, but the kernel takes a pointer. Wrap the array in "
           "In, Out or InOut, or copy it to the device.";
  }
  if (array != nullptr && !is_by_value(*array) && slot.takes == Takes::number) {
    return detail::name_argument(kernel_.signature, position, slot) +
           ": the kernel takes a number, but got device memory. Pass the number itself.";
  }
  return describe_mismatch({kernel_.signature, position, slot, argument, kernel_.device.place},
                           problem);
}

}  // namespace cukiln::compat
