// Complex arithmetic. Conjugating a real number leaves it as it is.
#pragma once

#include "platform.hpp"

namespace trihip {

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  using Part = T;
  T real;
  T imaginary;

  Complex() = default;
  TRIHIP_CONSTEXPR Complex(T real, T imaginary = 0) : real(real), imaginary(imaginary) {}

  TRIHIP_DEVICE Complex operator-() const { return {-real, -imaginary}; }

  TRIHIP_DEVICE Complex operator*(Complex by) const {
    return {multiply_add(real, by.real, -imaginary * by.imaginary),
            multiply_add(real, by.imaginary, imaginary * by.real)};
  }

  // Smith's method, which squares nothing and so does not overflow early.
  TRIHIP_DEVICE Complex operator/(Complex by) const {
    const auto size = [](T part) TRIHIP_LAMBDA { return part < 0 ? -part : part; };
    const bool turns = size(by.real) < size(by.imaginary);
    const Complex top = {turns ? imaginary : real, turns ? -real : imaginary};
    const T large = turns ? by.imaginary : by.real, small = turns ? -by.real : by.imaginary;
    const T ratio = small / large, scale = multiply_add(small, ratio, large);
    return {multiply_add(top.imaginary, ratio, top.real) / scale,
            multiply_add(-top.real, ratio, top.imaginary) / scale};
  }
};

template <class T>
constexpr bool kIsComplex = false;
template <class T>
constexpr bool kIsComplex<Complex<T>> = true;

template <class T>
TRIHIP_DEVICE Complex<T> multiply_add(Complex<T> a, Complex<T> b, Complex<T> c) {
  return {multiply_add(-a.imaginary, b.imaginary, multiply_add(a.real, b.real, c.real)),
          multiply_add(a.imaginary, b.real, multiply_add(a.real, b.imaginary, c.imaginary))};
}

// Of each element of type T in `elements`.
template <class T, class Elements>
TRIHIP_DEVICE Elements conjugate_all(bool conjugates, const Elements& elements) {
  if constexpr (kIsComplex<T>) {
    struct Words {
      uint32_t word[sizeof(Elements) / 4];
    } words = bit_cast<Words>(elements);
    TRIHIP_UNROLL
    for (int end = sizeof(T) / 4; end <= int(sizeof(Elements) / 4); end += sizeof(T) / 4) {
      words.word[end - 1] ^= uint32_t(conjugates) << 31;
    }
    return bit_cast<Elements>(words);
  } else {
    return elements;
  }
}

template <class T>
TRIHIP_DEVICE T conjugate_if(bool conjugates, const T& value) {
  return conjugate_all<T>(conjugates, value);
}

}  // namespace trihip
