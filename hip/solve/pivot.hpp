// Division by a pivot that is known before the dividend is.
//
// Substitution is one chain of dependent instructions, most of them the divisions'. With the
// reciprocal worked out beforehand a quotient takes three: a product, its exact remainder, and a
// correction. A real quotient that the type can hold exactly comes out exactly, as with `/`.
#pragma once

#include "quotient.hpp"

namespace trihip {

template <class T>
struct alignas(sizeof(T) < 8 ? 8 : 16) Pivot {
  T value;
  T reciprocal;  // NaN if it would overflow or lose digits

  static TRIHIP_DEVICE Pivot of(T value) {
    T reciprocal = quotient(T(1), value);
    bool usable;
    if constexpr (kIsComplex<T>) {
      usable = (value.real == 0 || is_normal(reciprocal.real)) &&
               (value.imaginary == 0 || is_normal(reciprocal.imaginary));
    } else {
      usable = is_normal(reciprocal);
      // Rounded toward zero, it makes a product that overflows only if the quotient does.
      const bool rounded_up = fused(reciprocal, value, -1) > 0;
      reciprocal = bit_cast<T>(Bits<sizeof(T)>(bit_cast<Bits<sizeof(T)>>(reciprocal) - rounded_up));
    }
    return {value, usable ? reciprocal : T(bit_cast<float>(0x7fc00000))};
  }

  // If the result is not finite it says nothing, and the caller must divide by `value`.
  TRIHIP_DEVICE T quick_quotient(T dividend) const {
    const T estimate = dividend * reciprocal;
    return multiply_add(fused(-estimate, value, dividend), reciprocal, estimate);
  }

  // For a real pivot whose reciprocal is not NaN. It is right for every dividend.
  TRIHIP_DEVICE T real_quotient(T dividend) const {
    const T corrected = quick_quotient(dividend);
    return corrected == corrected ? corrected : dividend * reciprocal;
  }

 private:
  // The host's multiply_add() rounds twice, which would lose the remainder.
  static TRIHIP_DEVICE T fused(T a, T b, T c) {
#if TRIHIP_HOST
    if constexpr (kSame<T, F32>) return __builtin_fmaf(a, b, c);
    if constexpr (kSame<T, F64>) return __builtin_fma(a, b, c);
#endif
    return multiply_add(a, b, c);
  }
};

}  // namespace trihip
