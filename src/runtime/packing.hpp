#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "compiler/types.hpp"
#include "cukiln/argument.hpp"

namespace cukiln::detail {

struct ParameterPlace {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// A parameter, with everything that its argument is checked against.
struct Slot : ParameterPlace {
  enum class Takes { number, vector, record, pointer, anything_of_its_size };

  Takes takes = Takes::anything_of_its_size;
  compiler::Type type;
  std::string name;

  /// Whether host code may well know the type only as a struct, as it does `float4` and `__half`.
  bool takes_records() const;
  bool takes_addresses() const {
    return takes == Takes::pointer ||
           (takes == Takes::anything_of_its_size && size == sizeof(std::uint64_t));
  }
  bool may_be_written() const { return !type.is_const; }
};

/// Whether an array has the dtype that a pointer parameter calls for.
bool points_to(const Slot& slot, const ArrayView& array);

/// Whether a host array receives what the kernel wrote.
bool is_copied_back(const Slot& slot, const ArrayView& array);

/// Why an argument is refused.
enum class Problem {
  none,
  wrong_kind,
  out_of_range,
  wrong_size,
  needs_a_sized_number,
  wrong_dtype,
  wrong_device,
  transposed,
  has_gaps,
  read_only,
  misaligned,
  direction_on_device,
};

/// The bytes that the driver passes to a kernel.
struct ParameterBlock {
  static constexpr std::size_t capacity = 32764;  ///< The most that any device takes.

  alignas(16) std::array<std::byte, capacity> bytes;  // Left uninitialised for speed.
  bool has_host_arrays = false;
  bool has_our_arrays = false;
  bool has_foreign_streams = false;
};

/// How to check and lay out a kernel's arguments, worked out once.
class PackingPlan {
 public:
  /// `signature` must outlive the plan.
  PackingPlan(const compiler::Signature& signature, std::span<const ParameterPlace> places,
              Place device);

  std::span<const Slot> slots() const { return slots_; }
  std::size_t size() const { return size_; }

  /// Throws ArgumentError for the first argument that is refused. Otherwise it allocates nothing.
  /// The slots of host arrays are left for their staging to fill.
  void pack(std::span<const Argument> arguments, ParameterBlock& block) const;
  Problem pack_one(std::size_t position, const Argument& argument, ParameterBlock& block) const;

 private:
  const compiler::Signature& signature_;
  Place device_;
  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace cukiln::detail
