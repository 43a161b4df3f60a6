#pragma once

// PTX's fundamental types and state spaces (ISA 5.1, 5.2).

#include <cstdint>
#include <optional>
#include <string_view>

namespace cukiln::ptx {

struct Type {
  enum class Kind : std::uint8_t {
    predicate,
    untyped,
    unsigned_integer,
    signed_integer,
    floating,
    bfloat,
    opaque,  ///< A texture, sampler or surface reference.
  };

  Kind kind = Kind::untyped;
  std::uint8_t bits = 32;  ///< Of the whole value, so 32 for `f16x2`.
  bool is_pair = false;

  constexpr unsigned bytes() const { return (bits + 7U) / 8U; }
  constexpr bool is_predicate() const { return kind == Kind::predicate; }
  constexpr bool is_signed() const { return kind == Kind::signed_integer; }
  constexpr bool is_float() const { return kind == Kind::floating || kind == Kind::bfloat; }
  constexpr bool is_half() const { return is_float() && (bits == 16 || is_pair); }
  constexpr bool is_integer() const {
    return kind == Kind::untyped || kind == Kind::unsigned_integer || is_signed();
  }
  constexpr Type with_bits(unsigned width) const {
    return {kind, static_cast<std::uint8_t>(width), false};
  }

  friend constexpr bool operator==(Type, Type) = default;
};

inline constexpr Type pred{Type::Kind::predicate, 1};
inline constexpr Type b16{Type::Kind::untyped, 16};
inline constexpr Type b32{Type::Kind::untyped, 32};
inline constexpr Type b64{Type::Kind::untyped, 64};
inline constexpr Type u32{Type::Kind::unsigned_integer, 32};
inline constexpr Type s32{Type::Kind::signed_integer, 32};
inline constexpr Type f32{Type::Kind::floating, 32};
inline constexpr Type f64{Type::Kind::floating, 64};

enum class Space : std::uint8_t { generic, global, constant, shared, local, parameter };

/// Both take the name without its dot.
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);

}  // namespace cukiln::ptx
