// The functions of pycuda::complex. Branch cuts and signed zeros are those of C99 and NumPy, and no
// step overflows unless the result does.
#pragma once

#include <pycuda-complex.hpp>

extern "C++" {
namespace pycuda {

// Squares are safe between the first and its reciprocal, and exp is safe below the second.
__CUKILN_FUNCTION constexpr _Tp __large() { return _Tp(sizeof(_Tp) == 4 ? 1e18 : 1e150); }
__CUKILN_FUNCTION constexpr _Tp __large_exponent() { return sizeof(_Tp) == 4 ? 88 : 709; }

// factor * exp(x) / divisor, also where exp(x) alone would overflow.
__CUKILN_FUNCTION _Tp __times_exp(_Tp __factor, _Tp __x, _Tp __divisor = 1) {
  if (__factor == 0) return __factor / __divisor;
  if (__x < __large_exponent<_Tp>()) return __factor * ::exp(__x) / __divisor;
  const _Tp __root = ::exp(__x / 4);
  return __factor * __root / __divisor * __root * __root * __root;
}

// Brings z to where its modulus neither overflows nor loses digits. Returns the n for which the
// old z is the new one times 4^n.
__CUKILN_FUNCTION int __normalize(complex<_Tp>& __z) {
  const _Tp __most = ::fmax(::fabs(__z._M_re), ::fabs(__z._M_im));
  if (__most > __large<_Tp>()) {
    __z *= _Tp(0.25);
    return 1;
  }
  if (__most < 1 / __large<_Tp>()) {
    __z *= _Tp(1LL << 54);
    return -27;
  }
  return 0;
}

__CUKILN_FUNCTION _Tp abs(complex<_Tp> __z) { return ::hypot(__z._M_re, __z._M_im); }
__CUKILN_FUNCTION _Tp arg(complex<_Tp> __z) { return ::atan2(__z._M_im, __z._M_re); }
__CUKILN_FUNCTION _Tp norm(complex<_Tp> __z) {
  return __z._M_re * __z._M_re + __z._M_im * __z._M_im;
}

template <class _Tp, class _Up = _Tp, class _Real = decltype(_Tp() + _Up() + 0.0f)>
__device__ inline complex<_Real> polar(_Tp __modulus, _Up __angle = 0) {
  return _Real(__modulus) * complex<_Real>(::cos(_Real(__angle)), ::sin(_Real(__angle)));
}

__CUKILN_FUNCTION complex<_Tp> sqrt(complex<_Tp> __z) {
  const _Tp __re = __z._M_re, __im = __z._M_im;
  if (::isinf(__im)) return {::fabs(__im), __im};
  if (__re == 0 && __im == 0) return {0, __im};
  const int __n = __normalize(__z);
  const _Tp __greater = ::ldexp(::sqrt((::fabs(__z._M_re) + abs(__z)) / 2), __n);
  const _Tp __lesser = ::fabs(__im) / (2 * __greater);
  if (__re < 0) return {__lesser, ::copysign(__greater, __im)};
  return {__greater, ::copysign(__lesser, __im)};
}

__CUKILN_FUNCTION complex<_Tp> exp(complex<_Tp> __z) {
  if (::isinf(__z._M_re) && !::isfinite(__z._M_im)) {
    return __z._M_re < 0 ? 0 : complex<_Tp>(__z._M_re, __z._M_im - __z._M_im);
  }
  return {__times_exp(::cos(__z._M_im), __z._M_re), __times_exp(::sin(__z._M_im), __z._M_re)};
}

__CUKILN_FUNCTION complex<_Tp> log(complex<_Tp> __z) {
  const _Tp __angle = arg(__z);
  const int __n = __normalize(__z);
  const _Tp __modulus = abs(__z);
  if (__modulus > _Tp(0.7) && __modulus < _Tp(1.5)) {  // Rounding it would lose the logarithm.
    const _Tp __most = ::fmax(::fabs(__z._M_re), ::fabs(__z._M_im));
    const _Tp __least = ::fmin(::fabs(__z._M_re), ::fabs(__z._M_im));
    return {::log1p((__most - 1) * (__most + 1) + __least * __least) / 2, __angle};
  }
  return {::log(__modulus) + __n * _Tp(1.38629436111989061883), __angle};
}

__CUKILN_FUNCTION complex<_Tp> log10(complex<_Tp> __z) {
  return log(__z) * _Tp(0.43429448190325182765);
}

__CUKILN_FUNCTION complex<_Tp> __whole_power(complex<_Tp> __z, int __n) {
  if (__n == 0) return 1;
  for (; __n % 2 == 0; __n /= 2) __z *= __z;
  complex<_Tp> __product = __z;
  while (__n /= 2) {
    __z *= __z;
    if (__n % 2) __product *= __z;
  }
  return __product;
}

__CUKILN_FUNCTION complex<_Tp> pow(complex<_Tp> __z, complex<_Tp> __w) {
  if (__z == 0 && __w._M_re > 0) return 0;
  if (::fabs(__w._M_re) < 100 && __w == ::trunc(__w._M_re)) {  // Multiplying keeps these exact.
    const complex<_Tp> __power = __whole_power(__z, int(::fabs(__w._M_re)));
    return __w._M_re < 0 ? 1 / __power : __power;
  }
  return exp(__w * log(__z));
}
__CUKILN_FUNCTION complex<_Tp> pow(complex<_Tp> __z, __CUKILN_REAL __x) {
  return pow(__z, complex<_Tp>(__x));
}
__CUKILN_FUNCTION complex<_Tp> pow(__CUKILN_REAL __x, complex<_Tp> __z) {
  return pow(complex<_Tp>(__x), __z);
}
template <class _Tp, class _Up, class _Wide = decltype(_Tp() + _Up())>
__device__ inline complex<_Wide> pow(complex<_Tp> __z, complex<_Up> __w) {
  return pow(complex<_Wide>(__z), complex<_Wide>(__w));
}

// a * cosh(x) + i * b * sinh(x)
__CUKILN_FUNCTION complex<_Tp> __hyperbolic(_Tp __a, _Tp __b, _Tp __x) {
  if (__x == 0 && ::isnan(__b)) return {__a, __x};
  if (::fabs(__x) < __large_exponent<_Tp>()) return {__a * ::cosh(__x), __b * ::sinh(__x)};
  return {__times_exp(__a, ::fabs(__x), _Tp(2)),
          __times_exp(__b, ::fabs(__x), ::copysign(_Tp(2), __x))};
}

__CUKILN_FUNCTION complex<_Tp> cosh(complex<_Tp> __z) {
  if (::isinf(__z._M_re) && !::isfinite(__z._M_im)) return {abs(__z), __z._M_im - __z._M_im};
  return __hyperbolic(::cos(__z._M_im), ::sin(__z._M_im), __z._M_re);
}

__CUKILN_FUNCTION complex<_Tp> sinh(complex<_Tp> __z) {
  if (::isinf(__z._M_re) && !::isfinite(__z._M_im)) return {__z._M_re, __z._M_im - __z._M_im};
  const complex<_Tp> __swapped = __hyperbolic(::sin(__z._M_im), ::cos(__z._M_im), __z._M_re);
  return {__swapped._M_im, __swapped._M_re};
}

__CUKILN_FUNCTION complex<_Tp> tanh(complex<_Tp> __z) {
  const _Tp __re = __z._M_re, __sine = ::sin(__z._M_im), __cosine = ::cos(__z._M_im);
  if (__z._M_im == 0) return {::tanh(__re), __z._M_im};
  if (__re == 0) return {__re, ::tan(__z._M_im)};
  if (::isinf(__re) && ::isnan(__sine)) return ::copysign(_Tp(1), __re);
  if (::fabs(__re) > 20) {  // Here sinh and cosh agree in every digit.
    const _Tp __fading = ::exp(-::fabs(__re));
    return {::isnan(__sine) ? __sine : ::copysign(_Tp(1), __re),
            4 * __sine * __cosine * __fading * __fading};
  }
  const _Tp __sinh = ::sinh(__re);
  return complex<_Tp>(__sinh * ::cosh(__re), __sine * __cosine) /
         (__sinh * __sinh + __cosine * __cosine);
}

__CUKILN_FUNCTION complex<_Tp> __times_i(complex<_Tp> __z) { return {-__z._M_im, __z._M_re}; }
__CUKILN_FUNCTION complex<_Tp> cos(complex<_Tp> __z) { return cosh(__times_i(__z)); }
__CUKILN_FUNCTION complex<_Tp> sin(complex<_Tp> __z) { return -__times_i(sinh(__times_i(__z))); }
__CUKILN_FUNCTION complex<_Tp> tan(complex<_Tp> __z) { return -__times_i(tanh(__times_i(__z))); }

}  // namespace pycuda
}
