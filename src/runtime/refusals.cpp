#include "runtime/refusals.hpp"

#include "cukiln/error.hpp"
#include "runtime/buffer.hpp"
#include "runtime/embedding.hpp"
#include "runtime/numbers.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

using Takes = Slot::Takes;

struct Describer {
  std::string operator()(std::monostate) const { return "a null pointer"; }
  std::string operator()(Pointer) const { return "a raw pointer"; }
  std::string operator()(Unusable value) const { return value.description; }
  std::string operator()(const Integer& number) const { return with_dtype(number); }
  std::string operator()(const Inexact& number) const { return with_dtype(number); }
  std::string operator()(const Record& record) const {
    return format("a struct of {} bytes", record.size);
  }
  std::string operator()(const ArrayView& array) const {
    return format("an array of {} x {}", array.count, array.dtype.name());
  }
  std::string operator()(const Numbers& numbers) const {
    std::vector<std::string> lanes;
    for (const Number& lane : numbers.lanes) lanes.push_back(std::visit(*this, lane));
    return format("({})", join(lanes, ", "));
  }

  template <class Value>
  static std::string with_dtype(const Value& number) {
    if (number.dtype.size == 0) return to_text(number);
    return format("{} ({})", to_text(number), number.dtype.name());
  }
};

std::string expectation(const Slot& slot) {
  const compiler::Type& type = slot.type;
  switch (slot.takes) {
    case Takes::number: return describe_range(type.scalar);
    case Takes::vector:
      return format("{} numbers, each {}", type.lanes, describe_range(type.scalar));
    case Takes::record: return format("a struct of {} bytes", slot.size);
    case Takes::anything_of_its_size: return format("a value of {} bytes", slot.size);
    case Takes::pointer: break;
  }
  if (type.takes_any_dtype || type.scalar.size == 0) return "an array";
  if (type.scalar.kind == DType::Kind::record) {
    return format("an array whose elements or rows have {} bytes", type.scalar.size);
  }
  return format("an array of {}", type.scalar.name());
}

bool is_struct(const Argument& argument) {
  const auto* array = std::get_if<ArrayView>(&argument);
  return std::holds_alternative<Record>(argument) ||
         (array != nullptr && array->dtype.kind == DType::Kind::record);
}

/// What to do about an argument of the wrong kind, size or dtype.
std::string advice(const Mismatch& mismatch, Problem problem, std::string_view name) {
  const Slot& slot = mismatch.slot;
  const bool wants_struct = slot.type.scalar.kind == DType::Kind::record;
  if (problem == Problem::needs_a_sized_number) {
    return " The image does not give this parameter's type, so pass a NumPy scalar that does, such "
           "as np.int32(n) or np.float32(x).";
  }
  if (problem != Problem::wrong_kind && wants_struct && is_struct(mismatch.argument)) {
    return " C++ pads a struct as np.dtype(fields, align=True) does.";
  }
  if (problem == Problem::wrong_dtype && !wants_struct) {
    return format(" Convert {} to {}, or change the parameter's type.", name,
                  slot.type.scalar.name());
  }
  if (problem != Problem::wrong_kind) return "";
  if (slot.takes == Takes::record) return " Pass one NumPy structured value.";
  if (slot.takes == Takes::vector) return " Pass a tuple.";
  if (slot.takes == Takes::pointer && std::holds_alternative<Integer>(mismatch.argument)) {
    return " Check the order of the arguments; if this is an address, pass Pointer(address).";
  }
  return "";
}

std::string way_across(const ArrayView& array, Place device) {
  if (array.buffer != nullptr && array.buffer->is_variable()) {
    return format("ask the module for the variable while {} is current, as each device has its own",
                  place_name(device));
  }
  return format("copy the array to {}{}", place_name(device),
                array.buffer != nullptr ? " with to_device" : "");
}

}  // namespace

std::string complaint(const Mismatch& mismatch, Problem problem) {
  const Slot& slot = mismatch.slot;
  const std::string_view name = slot.name.empty() ? std::string_view("array") : slot.name;
  const auto* array = std::get_if<ArrayView>(&mismatch.argument);
  switch (problem) {
    case Problem::wrong_device:
      return format(
          "the array is on {0}, but the launch is on {1}. Launch on a stream of {0} or with it as "
          "the current device, or {2}.",
          place_name(array->place), place_name(mismatch.device),
          way_across(*array, mismatch.device));
    case Problem::transposed:
      return format(
          "the array is transposed or Fortran-ordered, but the kernel indexes memory in C order. "
          "{0}.T passes its memory as it lies; a contiguous copy keeps its indices.",
          name);
    case Problem::has_gaps:
      return "the array is a view with gaps, repeats or reversed axes, but the kernel sees only a "
             "pointer. Pass a contiguous copy.";
    case Problem::read_only:
      return format("the array is read-only, but the kernel may write to it. {}",
                    array->direction != Direction::as_declared ? "Pass a writable copy."
                    : array->place == on_host
                        ? format("Declare the parameter const, or pass In({}).", name)
                        : "Declare the parameter const, or pass a writable copy.");
    case Problem::misaligned:
      return format("the array starts at {:#x}, which is not a multiple of {}. Pass a copy.",
                    array->address, slot.type.alignment);
    case Problem::direction_on_device:
      return "In, Out and InOut say how a host array is copied, but this array is on the device. "
             "Pass it as it is.";
    default:
      return format("expected {}, got {}.{}", expectation(slot),
                    std::visit(Describer{}, mismatch.argument), advice(mismatch, problem, name));
  }
}

std::string name_argument(const compiler::Signature& kernel, std::size_t position,
                          const Slot& slot) {
  std::string declaration = slot.type.spelling;
  if (!slot.name.empty()) declaration += " " + slot.name;
  return format("{}, argument {}{}", kernel.name, position + 1,
                declaration.empty() ? "" : format(" ({})", declaration));
}

std::string describe_count(const compiler::Signature& kernel, std::size_t expected,
                           std::size_t given) {
  return format("{} takes {} argument{}, but got {}.", kernel.text(), expected,
                expected == 1 ? "" : "s", given);
}

std::string describe_mismatch(const Mismatch& mismatch, Problem problem) {
  return format("{}: {}", name_argument(mismatch.kernel, mismatch.position, mismatch.slot),
                complaint(mismatch, problem));
}

void refuse_count(const compiler::Signature& kernel, std::size_t expected, std::size_t given) {
  throw ArgumentError(describe_count(kernel, expected, given));
}

void refuse_argument(const Mismatch& mismatch, Problem problem) {
  throw ArgumentError(describe_mismatch(mismatch, problem));
}

}  // namespace cukiln::detail
