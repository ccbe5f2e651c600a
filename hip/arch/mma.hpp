// The atoms for NVIDIA's mma.sync. Two m16n8 instructions side by side make a square of 16.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip {

template <class T>
struct Mma {
  static_assert(kIsFloat16<T> || kIsInt8<T>);
  using Input = T;
  static constexpr bool kAlongK = true;
  static constexpr int kLanes = 32, kSide = 16, kAccumulators = 8, kAccRun = 2, kInstructions = 1;
  // Four passes are a whole k-slice of the largest tile. On an H200, reading that far ahead made a
  // large bf16 product 5% faster, and on an H100 one of f64 1%.
  static constexpr int kPieces = 1, kKSliceBytes = 32, kLookAhead = 4;
  using Piece = Chunk;
  using Accumulators = AccumulatorOf<T>[kAccumulators];

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) {
    return {lane % 16, lane / 16 * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int) {
    return {lane % 8 + lane / 16 * 8, lane / 8 % 2 * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane / 4 + index / 2 % 2 * 8, index / 4 * 8 + lane % 4 * 2 + index % 2};
  }

#if TRIHIP_NVIDIA
  static TRIHIP_DEVICE Piece read(const char* address) {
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

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Piece* a, const Piece* b, int) {
    TRIHIP_UNROLL
    for (int half = 0; half < 2; ++half) {
      AccumulatorOf<T>* d = acc + 4 * half;
      if constexpr (kSame<T, F16>) {
        TRIHIP_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
      } else if constexpr (kSame<T, BF16>) {
        TRIHIP_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
      } else {
        TRIHIP_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
      }
    }
  }

#undef TRIHIP_MMA
#endif
};

// A chunk as two doubles. Read as four words, each would be copied into a pair of registers, and
// the copy would wait for the read.
struct Doubles {
  F64 first, second;
};

#if TRIHIP_NVIDIA
TRIHIP_DEVICE Doubles read_doubles(const char* address) {
  const double2 both = *reinterpret_cast<const double2*>(address);
  return {both.x, both.y};
}

// Two 8 x 4 blocks of A by one 4 x 8 of B. A lane has two neighbouring accumulators of each.
TRIHIP_DEVICE void add_f64_product(F64& upper0, F64& upper1, F64& lower0, F64& lower1, Doubles a,
                                   F64 b) {
#if TRIHIP_HAS_WIDE_F64_MMA
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(upper0), "+d"(upper1), "+d"(lower0), "+d"(lower1)
      : "d"(a.first), "d"(a.second), "d"(b));
#else
  asm volatile(
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
      : "+d"(upper0), "+d"(upper1), "+d"(lower0), "+d"(lower1)
      : "d"(a.first), "d"(a.second), "d"(b));
#endif
}

// The same for two such products at once. On an H100 that made complex products 4% faster.
TRIHIP_DEVICE void add_f64_products(F64& upper0, F64& upper1, F64& lower0, F64& lower1, Doubles a0,
                                    Doubles a1, Doubles b) {
#if TRIHIP_HAS_WIDE_F64_MMA
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(upper0), "+d"(upper1), "+d"(lower0), "+d"(lower1)
      : "d"(a0.first), "d"(a0.second), "d"(a1.first), "d"(a1.second), "d"(b.first), "d"(b.second));
#else
  add_f64_product(upper0, upper1, lower0, lower1, a0, b.first);
  add_f64_product(upper0, upper1, lower0, lower1, a1, b.second);
#endif
}
#endif

// A lane reads two neighbouring rows at one k, which are the registers that the instruction takes.
// So the instruction's upper eight rows are the odd ones, and its second issue has the odd columns.
template <>
struct Mma<F64> {
  using Input = F64;
  static constexpr bool kAlongK = false;
  static constexpr int kLanes = 32, kSide = 16, kAccumulators = 8, kAccRun = 2, kInstructions = 1;
  static constexpr int kPieces = 1, kKSliceBytes = 32, kLookAhead = 4;
  using Piece = Doubles;
  using Accumulators = F64[kAccumulators];

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) { return {lane / 4 * 2, lane % 4 * 8}; }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int piece) { return a_coord(lane, piece); }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane / 4 * 2 + index / 4, lane % 4 * 4 + index % 4};
  }

#if TRIHIP_NVIDIA
  static TRIHIP_DEVICE Piece read(const char* address) { return read_doubles(address); }

  static TRIHIP_DEVICE void multiply(Accumulators& d, const Piece* a, const Piece* b, int) {
    add_f64_product(d[0], d[2], d[4], d[6], *a, b->first);
    add_f64_product(d[1], d[3], d[5], d[7], *a, b->second);
  }
#endif
};

// The instruction's upper eight rows make the real parts, and its lower eight the imaginary ones.
template <>
struct Mma<COMPLEX128> {
  using Input = COMPLEX128;
  static constexpr bool kAlongK = true;
  static constexpr int kLanes = 32, kSide = 8, kAccumulators = 2, kAccRun = 1, kInstructions = 1;
  static constexpr int kPieces = 1, kKSliceBytes = 64, kLookAhead = 1;  // assumed
  using Piece = Doubles;
  using Accumulators = Input[kAccumulators];

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) {
    return {lane / 4, lane % 4 * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int piece) { return a_coord(lane, piece); }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane / 4, lane % 4 * 2 + index};
  }

#if TRIHIP_NVIDIA
  static TRIHIP_DEVICE Piece read(const char* address) { return read_doubles(address); }

  static TRIHIP_DEVICE void multiply(Accumulators& d, const Piece* a, const Piece* b, int) {
    const Doubles times_i = {copy_of(a->second, 1u << 31), copy_of(a->first, 0)};
    add_f64_products(d[0].real, d[1].real, d[0].imaginary, d[1].imaginary, *a, times_i, *b);
  }

 private:
  // ptxas would see through a plain copy, and make it again for each instruction that uses it. It
  // does not know that grids have one dimension.
  static TRIHIP_DEVICE F64 copy_of(F64 value, uint32_t sign) {
    const uint32_t zero = blockIdx.z;
    return __hiloint2double(__double2hiint(value) ^ (zero | sign), __double2loint(value) ^ zero);
  }
#endif
};

}  // namespace trihip
