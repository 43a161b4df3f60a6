#pragma once

#include <type_traits>
#include <vector>

#include "cpu/executor/lanes.hpp"

namespace cukiln::cpu {

/// A register. Decoding gives each a number, which the optimiser ends by replacing with its offset
/// in bytes in a warp's register file.
enum class Slot : U32 { none };

/// How a slot holds its 32 values: as one Mask, or as an array of 32-bit or 64-bit words. A
/// narrower value lies in the low bits of a 32-bit word, and the bits above it mean nothing.
enum class Width : U8 { predicate, bits32, bits64 };

/// What a slot holds of a T.
template <class T>
using Word = std::conditional_t<sizeof(T) == sizeof(U64), U64, U32>;

template <class T>
inline constexpr Width width_of = std::is_same_v<T, bool>    ? Width::predicate
                                  : sizeof(T) == sizeof(U64) ? Width::bits64
                                                             : Width::bits32;

/// The values `base + lane * stride`, wrapping at the slot's width. In a 32-bit slot the base is
/// extended with zeros and the stride with its sign.
struct Affine {
  U64 base = 0;
  U64 stride = 0;
};

/// One warp's registers. A slot that the optimiser tracks may hold an Affine instead of its lanes.
class RegisterFile {
 public:
  /// A slot of words starts on such a line, and the line before it is its own too.
  static constexpr U32 line_bytes = 64;

  explicit RegisterFile(std::size_t bytes) : lines_(bytes / line_bytes) {}

  std::byte* at(Slot slot) {
    return reinterpret_cast<std::byte*>(lines_.data()) + static_cast<U32>(slot);
  }

  template <class T>
  T get(Slot slot, unsigned lane) {
    static_assert(sizeof(T) >= sizeof(U32));
    return load_from<T>(at(slot) + lane * sizeof(T));
  }

  template <class T>
  void set(Slot slot, unsigned lane, T value) {
    static_assert(sizeof(T) >= sizeof(U32));
    store_to(at(slot) + lane * sizeof(T), value);
  }

  template <class T>
  void set(Slot slot, Mask lanes, const Lanes<T>& values);

  Mask predicate(Slot slot) { return load_from<Mask>(at(slot)); }
  void set_predicate(Slot slot, Mask lanes, Mask values) {
    store_to(at(slot), (predicate(slot) & ~lanes) | (values & lanes));
  }

  /// For when the width is known only at run time.
  U64 get_bits(Slot slot, Width width, unsigned lane);
  void fill(Slot slot, Width width, Mask lanes, U64 bits);

  // The rest means something only for tracked slots.

  bool is_affine(Slot slot) { return form(slot).state != State::lanes; }
  Affine affine(Slot slot) { return {form(slot).base, form(slot).stride}; }

  /// Leaves the lanes stale, until `spread`.
  void set_affine(Slot slot, Width width, Affine value) {
    if (width == Width::bits32) {
      value = {static_cast<U32>(value.base), static_cast<U64>(static_cast<S32>(value.stride))};
    }
    Form& known = form(slot);
    known.base = value.base;
    known.stride = value.stride;
    known.state = width == Width::bits32 ? State::affine32 : State::affine64;
  }

  /// Brings the lanes up to date.
  void spread(Slot slot) {
    Form& known = form(slot);
    if (known.state <= State::both) return;
    (known.state == State::affine32 ? spread32_ : spread64_)(at(slot), affine(slot));
    known.state = State::both;
  }

  /// After the lanes have been written, one of these must follow. The second looks for an Affine
  /// that fits `lanes`, which start at lane 0.
  void forget_affine(Slot slot) { form(slot).state = State::lanes; }
  void find_affine(Slot slot, Width width, Mask lanes);

 private:
  /// What is up to date.
  enum class State : U32 { lanes, both, affine32, affine64 };

  // Side by side, the two numbers would be read as one vector, which stalls after two writes.
  struct Form {
    U64 base = 0;
    State state = State::lanes;
    U64 stride = 0;
  };

  /// Holds either words or a Form.
  struct alignas(line_bytes) Line {
    Form form;
  };

  using Spread = void (*)(std::byte* words, Affine value);
  static Spread spreader(Width width);

  Form& form(Slot slot) { return reinterpret_cast<Line*>(at(slot) - line_bytes)->form; }

  std::vector<Line> lines_;
  Spread spread32_ = spreader(Width::bits32);
  Spread spread64_ = spreader(Width::bits64);
};

// This has to be inlined: if `values` escaped, the loop that fills it would not vectorise.
template <class T>
void RegisterFile::set(Slot slot, Mask lanes, const Lanes<T>& values) {
  std::byte* const words = at(slot);
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      store_to(words + lane * sizeof(T), values[lane]);
    }
    return;
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const Word<T> bit = lane_bit[lane];
    const auto kept = load_from<Word<T>>(words + lane * sizeof(T));
    const auto given = std::bit_cast<Word<T>>(values[lane]);
    store_to(words + lane * sizeof(T), (lanes & bit) == bit ? given : kept);
  }
}

}  // namespace cukiln::cpu
