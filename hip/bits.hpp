// Plain data that every platform shares.
#pragma once

#include <stdint.h>

namespace trihip {

// The widest memory access.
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

}  // namespace trihip
