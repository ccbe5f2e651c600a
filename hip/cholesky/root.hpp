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

  // Every column waits for this, so one estimate serves both results, where a square root and a
  // division would follow one another. A root that the type can hold comes out exactly.
  static TRIHIP_DEVICE Root of(Real pivot) {
#if TRIHIP_HOST
    const bool usable = pivot > 0 && __builtin_isfinite(pivot);
    const Real root = Real(usable ? square_root(pivot) : __builtin_nan(""));
    return {root, 1 / root};
#else
    // A tiny pivot is scaled up, so that neither it nor the remainder below is subnormal.
    constexpr Real kScale = kSame<Real, F32> ? 0x1p32 : 0x1p256;
    const bool is_tiny = pivot < 1 / (kScale * kScale);
    const Real scaled = is_tiny ? pivot * (kScale * kScale) : pivot;
    // For zero and for infinity this product is zero times infinity.
    Real reciprocal = estimate_rsqrt(scaled), root = scaled * reciprocal;
    Real half = Real(0.5) * reciprocal;
    if constexpr (kSame<Real, F64>) {
      // A step of Goldschmidt's iteration doubles the good bits.
      const Real error = multiply_add(-root, half, 0.5);
      root = multiply_add(root, error, root);
      half = multiply_add(half, error, half);
      reciprocal = multiply_add(reciprocal, error, reciprocal);
    }
    // A step of Newton's for each doubles them again.
    root = multiply_add(multiply_add(-root, root, scaled), half, root);
    reciprocal = refined(root, reciprocal);
    return {is_tiny ? root * (1 / kScale) : root, is_tiny ? reciprocal * kScale : reciprocal};
#endif
  }

  // Of a root that was stored, which is far from the ends of the range. NVIDIA's division allows
  // for those with a call, round which its compiler spills.
  static TRIHIP_DEVICE Real reciprocal_of(Real root) {
#if TRIHIP_HOST
    return 1 / root;
#else
    const Real estimate = estimate_rsqrt(root), once = refined(root, estimate * estimate);
    return kSame<Real, F64> ? refined(root, once) : once;
#endif
  }

 private:
  static TRIHIP_DEVICE Real refined(Real root, Real reciprocal) {
    return multiply_add(multiply_add(-root, reciprocal, Real(1)), reciprocal, reciprocal);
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
