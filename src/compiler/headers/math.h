#pragma once

// NVRTC itself declares the functions, for float and for double.
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#endif
#ifndef NAN
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)

#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

// A source may include this inside extern "C".
extern "C++" {

// As in standard C++, an integer argument, or a mix of types, is computed in double.
template <class>
struct __cukiln_promote {};
#define __CUKILN_PROMOTE(__from, __kind) \
  template <>                            \
  struct __cukiln_promote<__from> {      \
    typedef double __kind, __any;        \
  };
__CUKILN_PROMOTE(bool, __integer)
__CUKILN_PROMOTE(char, __integer)
__CUKILN_PROMOTE(signed char, __integer)
__CUKILN_PROMOTE(unsigned char, __integer)
__CUKILN_PROMOTE(short, __integer)
__CUKILN_PROMOTE(unsigned short, __integer)
__CUKILN_PROMOTE(int, __integer)
__CUKILN_PROMOTE(unsigned int, __integer)
__CUKILN_PROMOTE(long, __integer)
__CUKILN_PROMOTE(unsigned long, __integer)
__CUKILN_PROMOTE(long long, __integer)
__CUKILN_PROMOTE(unsigned long long, __integer)
__CUKILN_PROMOTE(float, __real)
__CUKILN_PROMOTE(double, __real)

#define __CUKILN_UNARY(__name)                                                  \
  template <class _Tp>                                                          \
  __device__ inline typename __cukiln_promote<_Tp>::__integer __name(_Tp __x) { \
    return __name((double)__x);                                                 \
  }
__CUKILN_UNARY(acos)
__CUKILN_UNARY(acosh)
__CUKILN_UNARY(asin)
__CUKILN_UNARY(asinh)
__CUKILN_UNARY(atan)
__CUKILN_UNARY(atanh)
__CUKILN_UNARY(cbrt)
__CUKILN_UNARY(ceil)
__CUKILN_UNARY(cos)
__CUKILN_UNARY(cosh)
__CUKILN_UNARY(erf)
__CUKILN_UNARY(erfc)
__CUKILN_UNARY(exp)
__CUKILN_UNARY(exp2)
__CUKILN_UNARY(expm1)
__CUKILN_UNARY(fabs)
__CUKILN_UNARY(floor)
__CUKILN_UNARY(lgamma)
__CUKILN_UNARY(log)
__CUKILN_UNARY(log10)
__CUKILN_UNARY(log1p)
__CUKILN_UNARY(log2)
__CUKILN_UNARY(logb)
__CUKILN_UNARY(nearbyint)
__CUKILN_UNARY(rint)
__CUKILN_UNARY(round)
__CUKILN_UNARY(sin)
__CUKILN_UNARY(sinh)
__CUKILN_UNARY(sqrt)
__CUKILN_UNARY(tan)
__CUKILN_UNARY(tanh)
__CUKILN_UNARY(tgamma)
__CUKILN_UNARY(trunc)

#define __CUKILN_BINARY(__name)                                       \
  template <class _Tp, class _Up>                                     \
  __device__ inline typename __cukiln_promote<_Tp>::__any __name(     \
      _Tp __x, _Up __y, typename __cukiln_promote<_Up>::__any* = 0) { \
    return __name((double)__x, (double)__y);                          \
  }
__CUKILN_BINARY(atan2)
__CUKILN_BINARY(copysign)
__CUKILN_BINARY(fdim)
__CUKILN_BINARY(fmax)
__CUKILN_BINARY(fmin)
__CUKILN_BINARY(fmod)
__CUKILN_BINARY(hypot)
__CUKILN_BINARY(nextafter)
__CUKILN_BINARY(pow)
__CUKILN_BINARY(remainder)

}
