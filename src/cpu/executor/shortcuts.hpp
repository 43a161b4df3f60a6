#pragma once

// Handlers that compute once for a warp whose inputs are uniform or affine.

#include <optional>
#include <utility>

#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

/// Where every pure op puts a predicate.
inline void give_predicate(Warp& warp, const Op& op, Mask lanes, Mask values) {
  warp.registers().set_predicate(op.out[0], lanes, values ^ static_cast<Mask>(op.immediate));
}

namespace detail {

template <bool gives_predicate, std::size_t arity>
[[gnu::noinline]] void take_general_way(Warp& warp, const Op& op, Mask lanes) {
  RegisterFile& registers = warp.registers();
  for (std::size_t i = 0; i < arity; ++i) registers.spread(op.in[i]);
  if constexpr (!gives_predicate) {
    if (warp.writable(op, lanes) != all_lanes) registers.spread(op.out[0]);
    registers.forget_affine(op.out[0]);
  }
  op.general(warp, op, lanes);
}

template <Width width, class Rule, std::size_t... position>
bool try_rule(Warp& warp, const Op& op, Mask lanes, std::index_sequence<position...>) {
  RegisterFile& registers = warp.registers();
  if (!(registers.is_affine(op.in[position]) && ...)) return false;
  if (width != Width::predicate && warp.writable(op, lanes) != all_lanes) return false;
  const std::optional<Affine> result = Rule{}(registers.affine(op.in[position])...);
  if (!result) return false;
  if constexpr (width == Width::predicate) {
    give_predicate(warp, op, lanes, result->base != 0 ? all_lanes : 0);
  } else {
    registers.set_affine(op.out[0], width, *result);
    if (op.spreads) registers.spread(op.out[0]);
  }
  return true;
}

}  // namespace detail

/// `Rule` takes an Affine for each input. It gives that of the result, or nothing if there is none.
template <Width width, std::size_t arity, class Rule>
[[gnu::flatten]] void shortcut(Warp& warp, const Op& op, Mask lanes) {
  if (!detail::try_rule<width, Rule>(warp, op, lanes, std::make_index_sequence<arity>{})) {
    detail::take_general_way<width == Width::predicate, arity>(warp, op, lanes);
  }
}

/// The rule that any function of one lane's values has.
template <class Function, class Result, class... Inputs>
struct WhenUniform {
  std::optional<Affine> operator()(auto... inputs) const {
    if ((inputs.stride | ...) != 0) return std::nullopt;
    const Result result =
        Function{}(std::bit_cast<Inputs>(static_cast<Word<Inputs>>(inputs.base))...);
    if constexpr (std::is_same_v<Result, bool>) {
      return Affine{result, 0};
    } else {
      return Affine{std::bit_cast<Word<Result>>(result), 0};
    }
  }
};

}  // namespace cukiln::cpu
