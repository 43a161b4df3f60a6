#pragma once

// Turns a function of one lane's values into a handler for a whole warp. The function runs on all
// 32 lanes so that the loop vectorises, and so it must be safe on any input.

#include <type_traits>
#include <utility>

#include "cpu/executor/decoder.hpp"
#include "cpu/executor/warp.hpp"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define CUKILN_LANE_LOOP [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define CUKILN_LANE_LOOP [[gnu::flatten]]
#endif

namespace cukiln::cpu {

template <class T>
inline constexpr Width width_of = std::is_same_v<T, bool>    ? Width::predicate
                                  : sizeof(T) == sizeof(U32) ? Width::bits32
                                                             : Width::bits64;

/// Copies the words of `lanes`, each of 4 or 8 bytes.
void blend32(std::byte* __restrict to, const std::byte* __restrict from, Mask lanes);
void blend64(std::byte* __restrict to, const std::byte* __restrict from, Mask lanes);

template <class T>
void write_lanes(RegisterFile& registers, Slot slot, Mask lanes, const Lanes<T>& values) {
  static_assert(sizeof(T) == sizeof(U32) || sizeof(T) == sizeof(U64));
  std::byte* to = registers.at(slot);
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane) store_to(to + lane * sizeof(T), values[lane]);
  } else {
    const auto* from = reinterpret_cast<const std::byte*>(values.data());
    sizeof(T) == sizeof(U32) ? blend32(to, from, lanes) : blend64(to, from, lanes);
  }
}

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
    write_lanes(registers, op.out[0], lanes, results);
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
