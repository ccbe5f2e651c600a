// Plain data and type traits that every platform shares.
#pragma once

#include <stdint.h>

namespace trihip {

// Sixteen bytes, which is the widest load or store that a lane has on AMD and NVIDIA.
struct alignas(16) Chunk {
  uint32_t word[4];
};
constexpr int kChunkBytes = sizeof(Chunk);

template <bool First, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool First, class A, class B>
using Either = typename Choice<First, A, B>::Type;

// An element that is only moved, never computed with.
template <int Bytes>
using Bits = Either<Bytes == 1, uint8_t,
                    Either<Bytes == 2, uint16_t,
                           Either<Bytes == 4, uint32_t, Either<Bytes == 8, uint64_t, Chunk>>>>;

struct F16 {
  uint16_t bits;
};
struct BF16 {
  uint16_t bits;
};
// An 8-bit float. FNUZ forms have a bias greater by one, no infinity and no negative zero.
template <int FractionBits, bool Fnuz>
struct FixedFloat8 {
  static constexpr int kFractionBits = FractionBits;
  static constexpr bool kFnuz = Fnuz;
  uint8_t bits;
};
using FLOAT8_E4M3FN = FixedFloat8<3, false>;
using FLOAT8_E5M2 = FixedFloat8<2, false>;
using FLOAT8_E4M3FNUZ = FixedFloat8<3, true>;
using FLOAT8_E5M2FNUZ = FixedFloat8<2, true>;

// A float whose format the kernel learns at run time, so that one kernel serves them all.
struct Float16 {
  uint16_t bits;
};
struct Float8 {
  uint8_t bits;
};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

// Code that computes with an element asks these traits, because its size does not tell its type.
// Only code that moves bits goes by size.
template <class T>
constexpr bool kIsFloat16 = kSame<T, F16> || kSame<T, BF16> || kSame<T, Float16>;
template <class T>
constexpr bool kIsFloat8 = kSame<T, Float8>;
template <int FractionBits, bool Fnuz>
constexpr bool kIsFloat8<FixedFloat8<FractionBits, Fnuz>> = true;
template <class T>
constexpr bool kIsInt8 = kSame<T, int8_t>;

}  // namespace trihip
