// Division that neither overflows nor underflows unless its result does.
#pragma once

#include "../number.hpp"

namespace trihip {

template <class T>
constexpr T kLeastNormal = kSame<T, F32> ? 0x1p-126 : 0x1p-1022;

template <class T>
TRIHIP_DEVICE T magnitude(T value) {
  return value < 0 ? -value : value;
}

template <class T>
TRIHIP_DEVICE bool is_finite(T value) {
  return value - value == 0;
}

template <class T>
TRIHIP_DEVICE bool is_finite(Complex<T> value) {
  return is_finite(value.real) && is_finite(value.imaginary);
}

template <class T>
TRIHIP_DEVICE bool is_normal(T value) {
  return is_finite(value) && magnitude(value) >= kLeastNormal<T>;
}

template <class T>
TRIHIP_DEVICE Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}

// The power of two that leaves a complex number room for the sum of its parts, and for all the
// digits of the larger.
template <class T>
struct Scaling {
  T factor;
  T inverse;

  static TRIHIP_DEVICE Scaling of(Complex<T> value) {
    constexpr T kHuge = 2 / kLeastNormal<T>, kDigits = kSame<T, F32> ? 0x1p24 : 0x1p53;
    const T size = magnitude(value.real) + magnitude(value.imaginary);
    const bool huge = size >= kHuge, tiny = size < kLeastNormal<T> * kDigits;
    return {huge ? T(0.5) : (tiny ? kDigits * kDigits : T(1)),
            huge ? T(2) : (tiny ? 1 / (kDigits * kDigits) : T(1))};
  }
};

template <class T>
TRIHIP_DEVICE T quotient(T top, T by) {
  return top / by;
}

// Smith's method, which squares nothing, on operands that are scaled as in LAPACK's dladiv. A
// divisor with a zero part divides each part alone, so an infinity in one does not make a NaN of
// the other.
template <class T>
TRIHIP_DEVICE Complex<T> quotient(Complex<T> top, Complex<T> by) {
  const Scaling<T> above = Scaling<T>::of(top), below = Scaling<T>::of(by);
  // Both are multiplied by -i if that makes the divisor's real part the larger.
  const bool turns = magnitude(by.real) < magnitude(by.imaginary);
  const T real = above.factor * (turns ? top.imaginary : top.real);
  const T imaginary = above.factor * (turns ? -top.real : top.imaginary);
  const T large = below.factor * (turns ? by.imaginary : by.real);
  const T small = below.factor * (turns ? -by.real : by.imaginary);
  // Where small / large would underflow, a part is divided by one and then multiplied by the other.
  const bool lopsided = magnitude(small) <= magnitude(large) * kLeastNormal<T>;
  const T ratio = (lopsided ? T(1) : small) / large;
  const T scale = lopsided ? large : multiply_add(small, ratio, large);
  const auto part = [=](T own, T other) TRIHIP_LAMBDA {
    const T sum = multiply_add(lopsided ? other * ratio : other, lopsided ? small : ratio, own);
    return (small == 0 ? own : sum) / scale * (below.factor * above.inverse);
  };
  return {part(real, imaginary), part(imaginary, -real)};
}

}  // namespace trihip
