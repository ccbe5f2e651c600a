// The arithmetic of each element type. Integers are unsigned here so that they wrap.
#pragma once

#include "complex.hpp"

namespace trihip {

using I8 = int8_t;
using I16 = uint16_t;
using I32 = uint32_t;
using I64 = uint64_t;
using F32 = float;
using F64 = double;
using COMPLEX64 = Complex<F32>;
using COMPLEX128 = Complex<F64>;

// The type in which products of T are added up.
template <class T>
using AccumulatorOf =
    Either<kIsInt8<T> || kSame<T, I16>, I32, Either<kIsFloat16<T> || kIsFloat8<T>, F32, T>>;

// widen() converts an element to its accumulator's type, and narrow() rounds it back.
TRIHIP_DEVICE float widen(BF16 value) { return bit_cast<float>(uint32_t(value.bits) << 16); }
TRIHIP_DEVICE I32 widen(I8 value) { return I32(int32_t(value)); }
TRIHIP_DEVICE I32 widen(I16 value) { return value; }
template <class T>
TRIHIP_DEVICE T widen(T value) {
  return value;
}

#if !TRIHIP_HAS_BF16_CONVERT
TRIHIP_DEVICE uint32_t round_to_bf16(float low, float high) {
  const auto rounded = [](float value) TRIHIP_LAMBDA {
    const uint32_t bits = bit_cast<uint32_t>(value);
    return value != value ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1);
  };
  return pick_bytes(rounded(low), rounded(high), 0x7632);
}
#endif

// The matrix builtins take signed integers.
template <class T>
using Signed = Either<kSame<T, I32>, int, Either<kSame<T, I64>, long, T>>;

template <class T>
TRIHIP_DEVICE uint32_t narrow_pair(float low, float high) {
  static_assert(kSame<T, F16> || kSame<T, BF16>);
  return kSame<T, F16> ? round_to_f16(low, high) : round_to_bf16(low, high);
}

template <class T>
TRIHIP_DEVICE T narrow(AccumulatorOf<T> value) {
  if constexpr (kIsFloat16<T>) {
    return {uint16_t(narrow_pair<T>(value, 0))};
  } else {
    return T(value);
  }
}

TRIHIP_DEVICE I32 multiply_add(I32 a, I32 b, I32 c) { return a * b + c; }
TRIHIP_DEVICE I64 multiply_add(I64 a, I64 b, I64 c) { return a * b + c; }

}  // namespace trihip
