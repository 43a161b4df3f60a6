#pragma once

// Complex numbers, with NumPy's conventions. libcu++'s take far longer to compile.

#include "cukiln/array/math.cuh"

namespace cukiln {

/// Its functions are friends so that they hide none of those for real numbers, and are compiled
/// only if they are used.
template <class T>
struct Complex {
  using C = Complex;

  T re, im;

  Complex() = default;
  __device__ Complex(T re, T im) : re(re), im(im) {}
  template <class Real>
  __device__ explicit Complex(Real x) : re(T(x)), im(0) {}
  template <class Other>
  __device__ explicit Complex(Complex<Other> z) : re(T(z.re)), im(T(z.im)) {}

  __device__ explicit operator bool() const { return re != 0 || im != 0; }

  /// To a built-in number, which drops the imaginary part.
  template <class Real, class = char[__is_class(Real) ? -1 : 1]>
  __device__ explicit operator Real() const {
    return Real(re);
  }

  friend __device__ C operator-(C z) { return {-z.re, -z.im}; }
  friend __device__ C operator+(C a, C b) { return {a.re + b.re, a.im + b.im}; }
  friend __device__ C operator-(C a, C b) { return {a.re - b.re, a.im - b.im}; }
  friend __device__ C operator*(C a, C b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  /// Smith's method, which does not overflow on the way.
  friend __device__ C operator/(C a, C b) {
    if (!b) return {a.re / T(0), a.im / T(0)};
    if (fabs(b.re) < fabs(b.im)) a = over_i(a), b = over_i(b);
    const T ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
    return {(a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale};
  }

  // The order is that of the real parts, then of the imaginary ones.
  friend __device__ bool operator==(C a, C b) { return a.re == b.re && a.im == b.im; }
  friend __device__ bool operator!=(C a, C b) { return !(a == b); }
  friend __device__ bool operator<(C a, C b) {
    return a == a && b == b && (a.re < b.re || (a.re == b.re && a.im < b.im));
  }
  friend __device__ bool operator<=(C a, C b) { return a < b || a == b; }
  friend __device__ bool operator>(C a, C b) { return b < a; }
  friend __device__ bool operator>=(C a, C b) { return b <= a; }
  friend __device__ C highest(C) { return {highest(T()), highest(T())}; }
  friend __device__ C lowest(C z) { return -highest(z); }

  friend __device__ bool isnan(C z) { return z != z; }
  friend __device__ bool isinf(C z) { return ::isinf(z.re) || ::isinf(z.im); }
  friend __device__ bool isfinite(C z) { return ::isfinite(z.re) && ::isfinite(z.im); }

  friend __device__ T real_part(C z) { return z.re; }
  friend __device__ T imaginary_part(C z) { return z.im; }
  friend __device__ T magnitude(C z) { return hypot(z.re, z.im); }
  friend __device__ C conjugate(C z) { return {z.re, -z.im}; }
  friend __device__ C times_i(C z) { return {-z.im, z.re}; }
  friend __device__ C over_i(C z) { return {z.im, -z.re}; }
  friend __device__ C scaled(C z, T factor) { return {z.re * factor, z.im * factor}; }
  friend __device__ C sign(C z) { return z ? C(z.re / magnitude(z), z.im / magnitude(z)) : C(0); }

  friend __device__ C sqrt(C z) {
    if (::isinf(z.im)) return {fabs(z.im), z.im};
    if (!z) return {0, z.im};
    const T large = ::sqrt(fabs(z.re) / 2 + magnitude(scaled(z, 0.5)));
    const T small = fabs(z.im) / (2 * large);
    return z.re >= 0 ? C(large, copysign(small, z.im)) : C(small, copysign(large, z.im));
  }

  friend __device__ C exp(C z) {
    const T size = ::exp(z.re);
    return z.im == 0 ? C(size, z.im) : C(size * ::cos(z.im), size * ::sin(z.im));
  }

  friend __device__ C log(C z) { return {::log(magnitude(z)), atan2(z.im, z.re)}; }
  friend __device__ C log2(C z) { return scaled(log(z), 1.4426950408889634); }
  friend __device__ C log10(C z) { return scaled(log(z), 0.4342944819032518); }

  friend __device__ C power(C base, C exponent) {
    if (!exponent) return C(1);
    if (!base) return exponent.re > 0 ? C(0) : C(nan(""), nan(""));
    if (exponent.im != 0 || exponent.re != rint(exponent.re) || fabs(exponent.re) >= 100) {
      return exp(exponent * log(base));
    }
    C result(1);
    for (int left = fabs(exponent.re); left != 0; left >>= 1, base = base * base) {
      if (left & 1) result = result * base;
    }
    return exponent.re < 0 ? C(1) / result : result;
  }

  friend __device__ C sinh(C z) { return {::sinh(z.re) * ::cos(z.im), ::cosh(z.re) * ::sin(z.im)}; }
  friend __device__ C cosh(C z) { return {::cosh(z.re) * ::cos(z.im), ::sinh(z.re) * ::sin(z.im)}; }
  friend __device__ C sin(C z) { return over_i(sinh(times_i(z))); }
  friend __device__ C cos(C z) { return cosh(times_i(z)); }
  friend __device__ C tan(C z) { return over_i(tanh(times_i(z))); }

  // The rest follow Kahan, "Branch cuts for complex elementary functions" (1987).

  friend __device__ C tanh(C z) {
    if (fabs(z.re) > 20) {
      return {copysign(T(1), z.re), 4 * ::sin(z.im) * ::cos(z.im) * ::exp(-2 * fabs(z.re))};
    }
    const T t = ::tan(z.im), s = ::sinh(z.re), beta = 1 + t * t, divisor = 1 + beta * s * s;
    return {beta * ::sqrt(1 + s * s) * s / divisor, t / divisor};
  }

  friend __device__ C asin(C z) {
    const C a = sqrt(C(1 - z.re, -z.im)), b = sqrt(C(1 + z.re, z.im));
    return {atan2(z.re, (a * b).re), ::asinh((conjugate(a) * b).im)};
  }

  friend __device__ C acos(C z) {
    const C a = sqrt(C(1 - z.re, -z.im)), b = sqrt(C(1 + z.re, z.im));
    return {2 * atan2(a.re, b.re), ::asinh((conjugate(b) * a).im)};
  }

  friend __device__ C acosh(C z) {
    const C angle = acos(z);
    return {fabs(angle.im), copysign(angle.re, z.im)};
  }

  friend __device__ C atanh(C z) {
    const T x = fabs(z.re), y = z.im;
    // The squares below would overflow far from the origin, and underflow beside a pole.
    if (x > T(1e9) || fabs(y) > T(1e9)) return {(C(1) / z).re, copysign(T(1.5707963267948966), y)};
    const T size = x == 1 && fabs(y) < 1 ? (::log(hypot(T(2), y)) - ::log(fabs(y))) / 2
                                         : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {copysign(size, z.re), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
  }

  friend __device__ C asinh(C z) { return over_i(asin(times_i(z))); }
  friend __device__ C atan(C z) { return over_i(atanh(times_i(z))); }
};

using complex64 = Complex<float>;
using complex128 = Complex<double>;

}  // namespace cukiln
