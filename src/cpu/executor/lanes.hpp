#pragma once

// The lanes of a warp, and the registers that they hold.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

// Compiles a function that loops over lanes for AVX2 as well, to be chosen at load time.
// That choice runs before ThreadSanitizer has started, and would crash under it.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(__SANITIZE_THREAD__)
#define CUKILN_LANE_LOOP [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define CUKILN_LANE_LOOP [[gnu::flatten]]
#endif

namespace cukiln::cpu {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using S8 = std::int8_t;
using S16 = std::int16_t;
using S32 = std::int32_t;
using S64 = std::int64_t;

inline constexpr unsigned warp_size = 32;

/// A set of lanes, one bit each.
using Mask = U32;
inline constexpr Mask all_lanes = ~Mask{0};

template <class T>
using Lanes = std::array<T, warp_size>;

/// `1 << lane` as a table, which vectorises on processors that cannot shift each element apart.
inline constexpr Lanes<Mask> lane_bit = [] {
  Lanes<Mask> bits{};
  for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

constexpr unsigned first_lane(Mask mask) { return std::countr_zero(mask); }

/// The lanes of a mask in rising order, for a range-based `for`.
struct LanesOf {
  Mask rest;

  LanesOf begin() const { return *this; }
  static LanesOf end() { return {0}; }
  unsigned operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const LanesOf&) const = default;
};

/// Where one register lies in a warp's register file, in bytes.
enum class Slot : U32 {};

/// How a slot holds its 32 values: as one Mask, or as an array of 32-bit or 64-bit words. A
/// narrower value lies in the low bits of a 32-bit word, and the bits above it mean nothing.
enum class Width : U8 { predicate, bits32, bits64 };

template <class T>
T load_from(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store_to(std::byte* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

class RegisterFile {
 public:
  explicit RegisterFile(std::size_t bytes) : lines_(bytes / sizeof(CacheLine) + 1) {}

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

  Mask predicate(Slot slot) { return load_from<Mask>(at(slot)); }
  void set_predicate(Slot slot, Mask lanes, Mask values) {
    store_to(at(slot), (predicate(slot) & ~lanes) | (values & lanes));
  }

  /// For when the width is known only at run time.
  U64 get_bits(Slot slot, Width width, unsigned lane);
  void fill(Slot slot, Width width, Mask lanes, U64 bits);

 private:
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };

  std::vector<CacheLine> lines_;
};

}  // namespace cukiln::cpu
