// The square root of a pivot, and its reciprocal.
//
// Both are NaN unless the pivot is positive and finite. That is the only test for failure: the NaN
// spreads to the pivot's column and to every later one, so the first NaN on L's diagonal is `info`.
#pragma once

#include "../arch/rsqrt.hpp"
#include "../number.hpp"

namespace trihip {

template <class Real>
struct Root {
  Real value;
  Real reciprocal;

  // Every column waits for the reciprocal, so that comes first, from the hardware's estimate. A
  // square root and then a division would take three times as long. A root that the type can hold
  // comes out exactly.
  static TRIHIP_DEVICE Root of(Real pivot) {
#if TRIHIP_HOST
    const bool usable = pivot > 0 && __builtin_isfinite(pivot);
    const Real root = Real(usable ? square_root(pivot) : __builtin_nan(""));
    return {root, 1 / root};
#else
    // For zero and for infinity, `near` is zero times infinity.
    const Real estimate = estimate_rsqrt(pivot), near = pivot * estimate;
    // This is 1 - pivot * estimate^2, with what the rounding of `near` lost put back.
    const Real error = multiply_add(multiply_add(-pivot, estimate, near), estimate,
                                    multiply_add(-near, estimate, Real(1)));
    // Of the series 1 + error / 2 + 3 error^2 / 8, f32 needs two terms and f64 all three.
    const Real slope = kSame<Real, F32> ? Real(0.5) : multiply_add(error, Real(0.375), Real(0.5));
    const Real reciprocal = multiply_add(estimate * error, slope, estimate);
    const Real root = pivot * reciprocal;
    return {multiply_add(multiply_add(-root, root, pivot), Real(0.5) * reciprocal, root),
            reciprocal};
#endif
  }

  // Of a root that was stored, which is far from the ends of the range. NVIDIA's division allows
  // for those with a call to a subroutine.
  static TRIHIP_DEVICE Real reciprocal_of(Real root) {
#if TRIHIP_HOST
    return 1 / root;
#else
    const auto refined = [&](Real near) TRIHIP_LAMBDA {
      return multiply_add(multiply_add(-root, near, Real(1)), near, near);
    };
    const Real estimate = estimate_normal_rsqrt(root), once = refined(estimate * estimate);
    return kSame<Real, F64> ? refined(once) : once;
#endif
  }
};

template <class T>
TRIHIP_DEVICE auto real_part(T value) {
  if constexpr (kIsComplex<T>) {
    return value.real;
  } else {
    return value;
  }
}

template <class T>
using RealOf = Either<kSame<T, F64> || kSame<T, COMPLEX128>, F64, F32>;

template <class T>
TRIHIP_DEVICE T times_real(T value, RealOf<T> factor) {
  if constexpr (kIsComplex<T>) {
    return {value.real * factor, value.imaginary * factor};
  } else {
    return value * factor;
  }
}

}  // namespace trihip
