#pragma once

// The elements' types, under NumPy's names. The 16-bit floats are our own, since NVIDIA's headers
// for them take longer to compile than any of these kernels.

namespace cukiln {

using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = long long;
using int128 = __int128;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned;
using uint64 = unsigned long long;
using float32 = float;
using float64 = double;

/// Lets a name follow any type, even one that is spelled `float (*)[3]`.
template <class T>
using Same = T;

struct float16 {
  uint16 bits;

  float16() = default;
  __device__ explicit float16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  __device__ explicit float16(double x) { asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x)); }
  template <class T>
  __device__ explicit float16(T x) : float16(float(x)) {}

  __device__ operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

struct bfloat16 {
  uint16 bits;

  bfloat16() = default;
  template <class T>
  __device__ explicit bfloat16(T value) {
    const float x = float(value);
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#else
    const uint32 wide = __float_as_uint(x);
    bits = x != x ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
#endif
  }

  __device__ operator float() const { return __uint_as_float(uint32(bits) << 16); }
};

// clang-format off
template <int Size> struct WordOf;
template <> struct WordOf<1> { using Type = uint8; };
template <> struct WordOf<2> { using Type = uint16; };
template <> struct WordOf<4> { using Type = uint32; };
template <> struct WordOf<8> { using Type = uint64; };
template <> struct WordOf<16> { using Type = uint4; };
// clang-format on

/// What one instruction moves.
template <int Size>
using Word = typename WordOf<Size>::Type;

/// An element that is only moved, whatever it means.
template <int Size, int Alignment>
struct Bytes {
  Word<Alignment> words[Size / Alignment];
};

}  // namespace cukiln
