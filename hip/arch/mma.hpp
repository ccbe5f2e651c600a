// NVIDIA's mma.sync. Two instructions side by side make a square of 16.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip {

template <class T>
struct Mma {
  using Input = T;
  // ldmatrix deals out four-byte words, so doubles are read plainly, from two rows.
  static constexpr bool kDouble = kSame<T, F64>;
  static constexpr int kLanes = 32, kSide = 16, kSums = 8, kSumRun = 2, kInstructions = 1;
  static constexpr int kPieces = kDouble ? 2 : 1, kStepBytes = kDouble ? 64 : 32;
  static constexpr int kLookAhead = kDouble ? 0 : 2;
  using Piece = Chunk;
  using Sums = SumOf<T>[kSums];

  static TRIHIP_CONSTEXPR Spot a_spot(int lane, int piece) {
    if (kDouble) return {lane / 4 + 8 * piece, lane % 4 * kChunkBytes};
    return {lane % 16, lane / 16 * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Spot b_spot(int lane, int piece) {
    if (kDouble) return a_spot(lane, piece);
    return {lane % 8 + lane / 16 * 8, lane / 8 % 2 * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Spot sum_spot(int lane, int index) {
    return {lane / 4 + index / 2 % 2 * 8, index / 4 * 8 + lane % 4 * 2 + index % 2};
  }

#if TRIHIP_NVIDIA
  static TRIHIP_DEVICE Piece read(const char* address) {
    if constexpr (kDouble) return load_shared<Chunk>(address);
    Chunk piece;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(piece.word[0]), "=r"(piece.word[1]), "=r"(piece.word[2]),
                   "=r"(piece.word[3])
                 : "r"(uint32_t(__cvta_generic_to_shared(address)))
                 : "memory");
    return piece;
  }

#define TRIHIP_MMA(shape_and_types, sum)                                             \
  asm volatile("mma.sync.aligned." shape_and_types                                   \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"    \
               : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                          \
               : "r"(a->word[0]), "r"(a->word[1]), "r"(a->word[2]), "r"(a->word[3]), \
                 "r"(b->word[2 * half]), "r"(b->word[2 * half + 1]))

  static TRIHIP_DEVICE void multiply(Sums& sums, const Piece* a, const Piece* b, int) {
    TRIHIP_UNROLL
    for (int half = 0; half < 2; ++half) {
      SumOf<T>* d = sums + 4 * half;
      if constexpr (kDouble) {
        multiply_doubles(d, a, b[half]);
      } else if constexpr (kSame<T, F16>) {
        TRIHIP_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
      } else if constexpr (kSame<T, BF16>) {
        TRIHIP_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
      } else {
        TRIHIP_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
      }
    }
  }

#undef TRIHIP_MMA

 private:
  static TRIHIP_DEVICE void multiply_doubles(double* d, const Chunk* a, const Chunk& b) {
    const auto at = [](const Chunk& piece, int k) {
      return bit_cast<double>(element<8>(piece, k));
    };
    TRIHIP_UNROLL
    for (int k = 0; k < 2; ++k) {
#if TRIHIP_HAS_WIDE_F64_MMA
      asm volatile(
          "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
          " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
          : "d"(at(a[0], k)), "d"(at(a[1], k)), "d"(at(b, k)));
#else
      TRIHIP_UNROLL
      for (int i = 0; i < 2; ++i) {
        asm volatile(
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(d[2 * i]), "+d"(d[2 * i + 1])
            : "d"(at(a[i], k)), "d"(at(b, k)));
      }
#endif
    }
  }
#endif
};

}  // namespace trihip
