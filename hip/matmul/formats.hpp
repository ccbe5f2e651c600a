// Conversions between an accumulator and an element whose type may be known only at run time. Each
// takes the array's TRIHIP_FORMAT_*, and ignores it where the C++ type says everything.
#pragma once

#include "../abi/matmul.h"
#include "../number.hpp"

namespace trihip {

template <class T>
TRIHIP_DEVICE AccumulatorOf<T> widen(uint32_t, T value) {
  return widen(value);
}

TRIHIP_DEVICE F32 widen(uint32_t format, Float16 value) {
  return format == TRIHIP_FORMAT_F16 ? widen(F16{value.bits}) : widen(BF16{value.bits});
}

TRIHIP_DEVICE bool is_e5m2(uint32_t format) {
  return format == TRIHIP_FORMAT_E5M2 || format == TRIHIP_FORMAT_E5M2_FNUZ;
}

TRIHIP_DEVICE bool is_fnuz(uint32_t format) { return format >= TRIHIP_FORMAT_E4M3_FNUZ; }

// Puts the exponent and the fraction where an f32 has its own, and corrects the bias with a
// multiplication, which also normalizes a subnormal.
TRIHIP_DEVICE F32 widen(uint32_t format, Float8 value) {
  const bool e5m2 = is_e5m2(format), fnuz = is_fnuz(format);
  const uint32_t bias = (e5m2 ? 15 : 7) + fnuz, magnitude = value.bits & 0x7f;
  const uint32_t first_special = fnuz ? 0x80 : e5m2 ? 0x7c : 0x7f;
  uint32_t word = uint32_t(value.bits & 0x80) << 24 | magnitude << (e5m2 ? 21 : 20);
  if (magnitude >= first_special) word |= 0x7f800000;
  if (value.bits == (fnuz ? 0x80 : 0x100)) word = 0x7fc00000;
  return bit_cast<F32>(word) * bit_cast<F32>((2 * 127 - bias) << 23);
}

template <class T>
TRIHIP_DEVICE uint32_t narrow_pair(uint32_t format, F32 low, F32 high) {
  if constexpr (kSame<T, Float16>) {
    return format == TRIHIP_FORMAT_F16 ? round_to_f16(low, high) : round_to_bf16(low, high);
  } else {
    return narrow_pair<T>(low, high);
  }
}

template <class T>
TRIHIP_DEVICE T narrow(uint32_t format, AccumulatorOf<T> value) {
  if constexpr (kIsFloat16<T>) {
    return {uint16_t(narrow_pair<T>(format, value, 0))};
  } else if constexpr (kIsInt8<T>) {
    // A product of bools counts its true terms, of which there are too few to wrap.
    return T(format == TRIHIP_FORMAT_BOOL ? value != 0 : value);
  } else {
    return T(value);
  }
}

// The bits of the number one, for a unit diagonal.
template <class T>
TRIHIP_DEVICE Bits<sizeof(T)> one_of(uint32_t format) {
  if constexpr (kIsFloat8<T>) {
    return is_fnuz(format) ? 0x40 : is_e5m2(format) ? 0x3c : 0x38;
  } else if constexpr (kIsInt8<T>) {
    return 1;
  } else {
    return bit_cast<Bits<sizeof(T)>>(narrow<T>(format, 1));
  }
}

// Calls `body` with a value of the type that C or a scale is stored in. That is the accumulator's
// type, or else the inputs', except that fp8 gives way to a 16-bit float.
template <class Input, class Body>
TRIHIP_DEVICE void with_stored_type(uint32_t format, const Body& body) {
  using AccType = AccumulatorOf<Input>;
  if constexpr (!kSame<Input, AccType>) {
    if (format != TRIHIP_FORMAT_WIDE) return body(Either<kIsFloat8<Input>, Float16, Input>{});
  }
  body(AccType{});
}

}  // namespace trihip
