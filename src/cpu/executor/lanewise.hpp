#pragma once

// Turns a function of one lane's values into a handler for a whole warp. The function runs on all
// 32 lanes so that the loop vectorises, and so it must be safe on any input.

#include <type_traits>
#include <utility>

#include "cpu/executor/decoder.hpp"
#include "cpu/executor/shortcuts.hpp"
#include "cpu/executor/simd.hpp"

namespace cukiln::cpu {
namespace detail {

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
    give_predicate(warp, op, lanes, lanes_where([&](unsigned lane) {
                     return Function{}(read_lane<Inputs>(inputs[position], lane)...);
                   }));
  } else {
    alignas(64) Lanes<Result> results;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      results[lane] = Function{}(read_lane<Inputs>(inputs[position], lane)...);
    }
    registers.set(op.out[0], warp.writable(op, lanes), results);
  }
}

template <class Function, class Result, class... Inputs>
void handle(Warp& warp, const Op& op, Mask lanes) {
  run_lanes<Function, Result, Inputs...>(warp, op, lanes, std::index_sequence_for<Inputs...>{});
}

template <class Function, class Result, class... Inputs>
Operation operation_for(Result (Function::*)(Inputs...) const) {
  Operation operation{vectorized<handle<Function, Result, Inputs...>>(),
                      width_of<Result>,
                      sizeof...(Inputs),
                      {width_of<Inputs>...}};
  if constexpr (!(std::is_same_v<Inputs, bool> || ...)) {
    operation.shortcut =
        shortcut<width_of<Result>, sizeof...(Inputs), WhenUniform<Function, Result, Inputs...>>;
  }
  return operation;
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

template <class Function>
Operation on_floats(ptx::Type type, Function function, Meaning if_single = Meaning::pure) {
  if (type != ptx::f32) return lanewise_as<double>(function);
  Operation operation = lanewise_as<float>(function);
  operation.meaning = if_single;
  return operation;
}

}  // namespace cukiln::cpu
