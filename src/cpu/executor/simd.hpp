#pragma once

// Loops over lanes are plain C++, compiled once for each of these instruction sets.

#include <string_view>

namespace cukiln::cpu {

enum class Simd { portable, avx2, avx512 };

/// The best that this process may use.
Simd available_simd();

std::string_view simd_name(Simd simd);

namespace detail {

template <auto function>
struct Compiled;

template <class Result, class... Parameters, Result (*function)(Parameters...)>
struct Compiled<function> {
  [[gnu::flatten]] static Result portable(Parameters... values) { return function(values...); }

#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt")]]
  static Result avx2(Parameters... values) {
    return function(values...);
  }

  [[gnu::flatten,
    gnu::target("avx512f,avx512bw,avx512cd,avx512dq,avx512vl,fma,f16c,bmi,bmi2,lzcnt,popcnt")]]
  static Result avx512(Parameters... values) {
    return function(values...);
  }
#endif
};

}  // namespace detail

/// `function` and all that it calls, as compiled for this processor.
template <auto function>
auto vectorized() {
  using Compiled = detail::Compiled<function>;
#ifdef __x86_64__
  if (available_simd() == Simd::avx512) return &Compiled::avx512;
  if (available_simd() == Simd::avx2) return &Compiled::avx2;
#endif
  return &Compiled::portable;
}

}  // namespace cukiln::cpu
