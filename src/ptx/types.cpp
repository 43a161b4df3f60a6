#include "ptx/types.hpp"

#include <utility>

namespace cukiln::ptx {

std::optional<Type> type_named(std::string_view name) {
  using enum Type::Kind;
  static constexpr std::pair<std::string_view, Type> types[] = {
      {"pred", pred},
      {"b8", {untyped, 8}},
      {"b16", b16},
      {"b32", b32},
      {"b64", b64},
      {"b128", {untyped, 128}},
      {"u8", {unsigned_integer, 8}},
      {"u16", {unsigned_integer, 16}},
      {"u32", u32},
      {"u64", {unsigned_integer, 64}},
      {"s8", {signed_integer, 8}},
      {"s16", {signed_integer, 16}},
      {"s32", s32},
      {"s64", {signed_integer, 64}},
      {"f16", {floating, 16}},
      {"f16x2", {floating, 32, true}},
      {"bf16", {bfloat, 16}},
      {"bf16x2", {bfloat, 32, true}},
      {"f32", f32},
      {"f64", f64},
      {"texref", {opaque, 64}},
      {"samplerref", {opaque, 64}},
      {"surfref", {opaque, 64}},
  };
  for (const auto& [spelling, type] : types) {
    if (spelling == name) return type;
  }
  return std::nullopt;
}

std::optional<Space> space_named(std::string_view name) {
  if (name == "global") return Space::global;
  if (name == "const") return Space::constant;
  if (name == "shared" || name == "shared::cta") return Space::shared;
  if (name == "local") return Space::local;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::parameter;
  return std::nullopt;
}

}  // namespace cukiln::ptx
