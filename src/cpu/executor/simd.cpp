#include "cpu/executor/simd.hpp"

// glibc's answer also obeys GLIBC_TUNABLES, by which a user or a test can turn a feature off.
#if defined(__x86_64__) && __has_include(<sys/platform/x86.h>)
#define _Bool bool  // NOLINT: the header is written for C alone.
#include <sys/platform/x86.h>
#define CUKILN_HAS(glibc_name, compiler_name) CPU_FEATURE_ACTIVE(glibc_name)
#elif defined(__x86_64__)
#define CUKILN_HAS(glibc_name, compiler_name) __builtin_cpu_supports(compiler_name)
#endif

namespace cukiln::cpu {
namespace {

Simd detect() {
#ifdef CUKILN_HAS
  // Every processor with these three has the rest of x86-64-v3.
  if (CUKILN_HAS(AVX2, "avx2") && CUKILN_HAS(FMA, "fma") && CUKILN_HAS(BMI2, "bmi2")) {
    const bool has_avx512 = CUKILN_HAS(AVX512F, "avx512f") && CUKILN_HAS(AVX512BW, "avx512bw") &&
                            CUKILN_HAS(AVX512CD, "avx512cd") && CUKILN_HAS(AVX512DQ, "avx512dq") &&
                            CUKILN_HAS(AVX512VL, "avx512vl");
    return has_avx512 ? Simd::avx512 : Simd::avx2;
  }
#endif
  return Simd::portable;
}

}  // namespace

Simd available_simd() {
  static const Simd simd = detect();
  return simd;
}

std::string_view simd_name(Simd simd) {
  return simd == Simd::avx512 ? "AVX-512" : simd == Simd::avx2 ? "AVX2" : "portable";
}

}  // namespace cukiln::cpu
