// Atoms for NVIDIA's mma.sync whose operands come straight from global memory: a lane's piece is 16
// consecutive bytes of k, as in mfma.hpp. A square has a side of 8. The instruction has 16 rows, so
// it multiplies a pair of squares that share their second operand.
#pragma once

#include "mma.hpp"

namespace trihip {

template <class T>
struct MmaPair {
  static_assert(kIsFloat16<T> || kSame<T, F64>);
  static constexpr int kLanes = 32, kSide = 8, kAccumulators = 2, kInstructions = 2;
  static constexpr int kPieces = 1, kKSliceBytes = 64;
  using Accumulators = AccumulatorOf<T>[kAccumulators];

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) {
    return {lane / 4, lane % 4 * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane / 4, lane % 4 * 2 + index};
  }

  static TRIHIP_DEVICE void multiply_pair(Accumulators& upper, Accumulators& lower,
                                          const Chunk& upper_a, const Chunk& lower_a,
                                          const Chunk& b, int part) {
#define TRIHIP_MMA(types)                                                          \
  asm volatile("mma.sync.aligned.m16n8k16.row.col." types                          \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"  \
               : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])    \
               : "r"(upper_a.word[2 * part]), "r"(lower_a.word[2 * part]),         \
                 "r"(upper_a.word[2 * part + 1]), "r"(lower_a.word[2 * part + 1]), \
                 "r"(b.word[2 * part]), "r"(b.word[2 * part + 1]))
    if constexpr (kSame<T, F16>) {
      TRIHIP_MMA("f32.f16.f16.f32");
    } else if constexpr (kSame<T, BF16>) {
      TRIHIP_MMA("f32.bf16.bf16.f32");
    } else {
      const auto of = [&](const Chunk& piece) { return bit_cast<F64>(element<8>(piece, part)); };
      add_f64_product(upper[0], upper[1], lower[0], lower[1], {of(upper_a), of(lower_a)}, of(b));
    }
#undef TRIHIP_MMA
  }
};

}  // namespace trihip
