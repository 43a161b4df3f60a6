#pragma once

// Turns a function of one lane's values into a handler for a whole warp. The function runs on all
// 32 lanes so that the loop vectorises, and so it must be safe on any input.

#include <type_traits>
#include <utility>

#include "cpu/executor/decoder.hpp"
#include "cpu/executor/warp.hpp"

namespace cukiln::cpu {

template <class T>
inline constexpr Width width_of = std::is_same_v<T, bool>    ? Width::predicate
                                  : sizeof(T) == sizeof(U32) ? Width::bits32
                                                             : Width::bits64;

namespace detail {

// This has to be inlined: if `values` escaped, the loop that fills it would not vectorise.
template <class T>
void write_lanes(std::byte* slot, Mask lanes, const Lanes<T>& values) {
  using Word = std::conditional_t<sizeof(T) == sizeof(U32), U32, U64>;
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      store_to(slot + lane * sizeof(T), values[lane]);
    return;
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const Word chosen = (lanes & lane_bit[lane]) != 0 ? ~Word{0} : 0;
    const Word kept = load_from<Word>(slot + lane * sizeof(T)) & ~chosen;
    store_to(slot + lane * sizeof(T), kept | (std::bit_cast<Word>(values[lane]) & chosen));
  }
}

template <class T>
T read_lane(const std::byte* slot, unsigned lane) {
  if constexpr (std::is_same_v<T, bool>) {
    return (load_from<Mask>(slot) & lane_bit[lane]) != 0;
  } else {
    return load_from<T>(slot + lane * sizeof(T));
  }
}

template <class Function, class Result, class... Inputs, std::size_t... position>
void run_lanes(Warp& warp, const Op& op, Mask lanes, std::index_sequence<position...>) {
  RegisterFile& registers = warp.registers();
  const std::byte* const inputs[] = {registers.at(op.in[position])...};
  if constexpr (std::is_same_v<Result, bool>) {
    Mask results = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const bool result = Function{}(read_lane<Inputs>(inputs[position], lane)...);
      results |= lane_bit[lane] & (result ? all_lanes : 0);
    }
    registers.set_predicate(op.out[0], lanes, results);
  } else {
    alignas(32) Lanes<Result> results;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      results[lane] = Function{}(read_lane<Inputs>(inputs[position], lane)...);
    }
    write_lanes(registers.at(op.out[0]), lanes, results);
  }
}

template <class Function, class Result, class... Inputs>
CUKILN_LANE_LOOP void handle(Warp& warp, const Op& op, Mask lanes) {
  run_lanes<Function, Result, Inputs...>(warp, op, lanes, std::index_sequence_for<Inputs...>{});
}

template <class Function, class Result, class... Inputs>
Operation operation_for(Result (Function::*)(Inputs...) const) {
  return {handle<Function, Result, Inputs...>,
          width_of<Result>,
          sizeof...(Inputs),
          {width_of<Inputs>...}};
}

}  // namespace detail

/// The operation that applies a lambda with no captures. `bool` stands for a predicate.
template <class Function>
Operation lanewise(Function /*function*/) {
  return detail::operation_for(&Function::operator());
}

/// The same for a lambda of the form `[]<class T>(...)`.
template <class T, class Function>
Operation lanewise_as(Function /*function*/) {
  return detail::operation_for(&Function::template operator()<T>);
}

// These choose T to suit an instruction's type. Narrower integers are computed in 32 bits.

template <class Function>
Operation on_unsigned(ptx::Type type, Function function) {
  return type.bits == 64 ? lanewise_as<U64>(function) : lanewise_as<U32>(function);
}

template <class Function>
Operation on_integers(ptx::Type type, Function function) {
  if (!type.is_signed()) return on_unsigned(type, function);
  return type.bits == 64 ? lanewise_as<S64>(function) : lanewise_as<S32>(function);
}

/// Halves are computed in double precision, which leaves one rounding, at the end.
template <class Function>
Operation on_floats(ptx::Type type, Function function) {
  return type == ptx::f32 ? lanewise_as<float>(function) : lanewise_as<double>(function);
}

}  // namespace cukiln::cpu
