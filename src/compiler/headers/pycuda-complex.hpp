// Complex numbers for kernels written for PyCUDA, laid out as NumPy's.
#pragma once

extern "C++" {
namespace pycuda {

template <class _Tp>
struct complex {
  typedef _Tp value_type;

  _Tp _M_re;
  _Tp _M_im;

  // Being constexpr lets it stand in __shared__ and __constant__ arrays.
  __device__ constexpr complex(_Tp __re = 0, _Tp __im = 0) : _M_re(__re), _M_im(__im) {}

  // Widening is implicit and narrowing is not. As templates, these leave copying trivial.
#define __CUKILN_CONVERSION(__explicit, __comparison, __qualifiers)              \
  template <class _Up, char (*)[sizeof(_Up) __comparison sizeof(_Tp)] = nullptr> \
  __device__ __explicit constexpr complex(__qualifiers complex<_Up>& __z)        \
      : _M_re(__z._M_re), _M_im(__z._M_im) {}
  __CUKILN_CONVERSION(, <, const)
  __CUKILN_CONVERSION(, <=, const volatile)
  __CUKILN_CONVERSION(explicit, >, const)
  __CUKILN_CONVERSION(explicit, >, const volatile)
#undef __CUKILN_CONVERSION

  __device__ constexpr _Tp real() const { return _M_re; }
  __device__ constexpr _Tp imag() const { return _M_im; }
  __device__ _Tp real() const volatile { return _M_re; }
  __device__ _Tp imag() const volatile { return _M_im; }
  __device__ void real(_Tp __re) { _M_re = __re; }
  __device__ void imag(_Tp __im) { _M_im = __im; }

  template <class _Up>
  __device__ complex& operator=(const complex<_Up>& __z) {
    return *this = complex(__z);
  }
  template <class _Up>
  __device__ complex& operator=(const volatile complex<_Up>& __z) {
    return *this = complex(__z);
  }
  template <class = void>
  __device__ complex operator=(complex __z) volatile {
    _M_re = __z._M_re;
    _M_im = __z._M_im;
    return __z;
  }

#define __CUKILN_COMPOUND(__op)                                        \
  template <class _Up>                                                 \
  __device__ complex& operator __op## = (const _Up& __other) {         \
    return *this = complex(*this __op __other);                        \
  }                                                                    \
  template <class _Up>                                                 \
  __device__ complex operator __op## = (const _Up& __other) volatile { \
    return *this = complex(*this __op __other);                        \
  }
  __CUKILN_COMPOUND(+)
  __CUKILN_COMPOUND(-)
  __CUKILN_COMPOUND(*)
  __CUKILN_COMPOUND(/)
#undef __CUKILN_COMPOUND
};

// Operands are taken by value, which admits volatile ones. A real operand has no say in the type,
// so that `2 * z` and `0.5 * z` work.
#define __CUKILN_FUNCTION \
  template <class _Tp>    \
  __device__ inline
#define __CUKILN_REAL typename complex<_Tp>::value_type

__CUKILN_FUNCTION _Tp real(complex<_Tp> __z) { return __z._M_re; }
__CUKILN_FUNCTION _Tp imag(complex<_Tp> __z) { return __z._M_im; }
__CUKILN_FUNCTION complex<_Tp> conj(complex<_Tp> __z) { return {__z._M_re, -__z._M_im}; }
__CUKILN_FUNCTION complex<_Tp> operator+(complex<_Tp> __z) { return __z; }
__CUKILN_FUNCTION complex<_Tp> operator-(complex<_Tp> __z) { return {-__z._M_re, -__z._M_im}; }

__CUKILN_FUNCTION complex<_Tp> operator+(complex<_Tp> __z, complex<_Tp> __w) {
  return {__z._M_re + __w._M_re, __z._M_im + __w._M_im};
}
__CUKILN_FUNCTION complex<_Tp> operator+(complex<_Tp> __z, __CUKILN_REAL __x) {
  return {__z._M_re + __x, __z._M_im};
}
__CUKILN_FUNCTION complex<_Tp> operator+(__CUKILN_REAL __x, complex<_Tp> __z) { return __z + __x; }

__CUKILN_FUNCTION complex<_Tp> operator-(complex<_Tp> __z, complex<_Tp> __w) { return __z + -__w; }
__CUKILN_FUNCTION complex<_Tp> operator-(complex<_Tp> __z, __CUKILN_REAL __x) { return __z + -__x; }
__CUKILN_FUNCTION complex<_Tp> operator-(__CUKILN_REAL __x, complex<_Tp> __z) {
  return {__x - __z._M_re, 0 - __z._M_im};
}

__CUKILN_FUNCTION complex<_Tp> operator*(complex<_Tp> __z, complex<_Tp> __w) {
  return {__z._M_re * __w._M_re - __z._M_im * __w._M_im,
          __z._M_re * __w._M_im + __z._M_im * __w._M_re};
}
__CUKILN_FUNCTION complex<_Tp> operator*(complex<_Tp> __z, __CUKILN_REAL __x) {
  return {__z._M_re * __x, __z._M_im * __x};
}
__CUKILN_FUNCTION complex<_Tp> operator*(__CUKILN_REAL __x, complex<_Tp> __z) { return __z * __x; }

__CUKILN_FUNCTION complex<_Tp> operator/(complex<_Tp> __z, __CUKILN_REAL __x) {
  return {__z._M_re / __x, __z._M_im / __x};
}
// Smith's method, which never squares the divisor.
__CUKILN_FUNCTION complex<_Tp> operator/(complex<_Tp> __z, complex<_Tp> __w) {
  if (::fabs(__w._M_re) < ::fabs(__w._M_im)) {
    __z = {__z._M_im, -__z._M_re};
    __w = {__w._M_im, -__w._M_re};
  }
  if (__w._M_re == 0 && __w._M_im == 0) return __z / _Tp(0);
  const _Tp __ratio = __w._M_im / __w._M_re;
  return complex<_Tp>(__z._M_re + __z._M_im * __ratio, __z._M_im - __z._M_re * __ratio) /
         (__w._M_re + __w._M_im * __ratio);
}
__CUKILN_FUNCTION complex<_Tp> operator/(__CUKILN_REAL __x, complex<_Tp> __z) {
  return complex<_Tp>(__x) / __z;
}

__CUKILN_FUNCTION bool operator==(complex<_Tp> __z, complex<_Tp> __w) {
  return __z._M_re == __w._M_re && __z._M_im == __w._M_im;
}
__CUKILN_FUNCTION bool operator==(complex<_Tp> __z, __CUKILN_REAL __x) {
  return __z == complex<_Tp>(__x);
}
__CUKILN_FUNCTION bool operator==(__CUKILN_REAL __x, complex<_Tp> __z) { return __z == __x; }
__CUKILN_FUNCTION bool operator!=(complex<_Tp> __z, complex<_Tp> __w) { return !(__z == __w); }
__CUKILN_FUNCTION bool operator!=(complex<_Tp> __z, __CUKILN_REAL __x) { return !(__z == __x); }
__CUKILN_FUNCTION bool operator!=(__CUKILN_REAL __x, complex<_Tp> __z) { return !(__z == __x); }

// Two precisions give the wider.
#define __CUKILN_MIXED(__result, __op)                                           \
  template <class _Tp, class _Up, class _Wide = decltype(_Tp() + _Up())>         \
  __device__ inline __result operator __op(complex<_Tp> __z, complex<_Up> __w) { \
    return complex<_Wide>(__z) __op complex<_Wide>(__w);                         \
  }
__CUKILN_MIXED(complex<_Wide>, +)
__CUKILN_MIXED(complex<_Wide>, -)
__CUKILN_MIXED(complex<_Wide>, *)
__CUKILN_MIXED(complex<_Wide>, /)
__CUKILN_MIXED(bool, ==)
__CUKILN_MIXED(bool, !=)
#undef __CUKILN_MIXED

}  // namespace pycuda
}

#include <pycuda-complex-impl.hpp>
