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
