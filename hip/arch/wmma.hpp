// The atoms for RDNA's WMMA instructions, for waves of 32. As in mfma.hpp, B is the instruction's
// first operand, so that a lane's accumulators lie along a row of C.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip {

template <class T>
struct WmmaAtom {
  static_assert(kIsFloat16<T> || kIsFloat8<T> || kIsInt8<T>);
  using Input = T;
  static constexpr bool kAlongK = true;
  static constexpr int kLanes = 32, kSide = 16, kAccumulators = 8, kKSliceBytes = 32;
  static constexpr int kInstructions = kIsFloat16<T> ? 1 : 2;
  // Fragments are not read ahead. Four blocks share a SIMD, and are assumed to hide each other's
  // waits.
  static constexpr int kLookAhead = 0;
  using Piece = Chunk;
  using Accumulators = Vector<Signed<AccumulatorOf<T>>, kAccumulators>;

  static TRIHIP_DEVICE Piece read(const char* address) { return load_shared<Chunk>(address); }
};

// gfx11: a lane holds all 16 k of its row, and both half-waves hold the same.
template <class T>
struct Wmma11 : WmmaAtom<T> {
  using typename WmmaAtom<T>::Accumulators;
  static constexpr int kPieces = 2, kAccRun = 1;

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int piece) {
    return {lane % 16, piece * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int piece) { return a_coord(lane, piece); }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane % 16, 2 * index + lane / 16};
  }

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Chunk (&a)[2], const Chunk (&b)[2],
                                     int part) {
    using Operand = Vector<Either<kIsInt8<T>, int, Either<kSame<T, F16>, NativeF16, short>>,
                           kIsInt8<T> ? 4 : 16>;
    if constexpr (kIsInt8<T>) {
      acc = TRIHIP_MATRIX(wmma_i32_16x16x16_iu8_w32)(true, bit_cast<Operand>(b[part]), true,
                                                     bit_cast<Operand>(a[part]), acc, false);
    } else if constexpr (kSame<T, F16>) {
      acc =
          TRIHIP_MATRIX(wmma_f32_16x16x16_f16_w32)(bit_cast<Operand>(b), bit_cast<Operand>(a), acc);
    } else {
      acc = TRIHIP_MATRIX(wmma_f32_16x16x16_bf16_w32)(bit_cast<Operand>(b), bit_cast<Operand>(a),
                                                      acc);
    }
  }
};

// gfx12: each half-wave holds half of k.
template <class T>
struct Wmma12 : WmmaAtom<T> {
  using typename WmmaAtom<T>::Accumulators;
  static constexpr int kPieces = 1, kAccRun = 4;

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) {
    return {lane % 16, lane / 16 * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int) { return a_coord(lane, 0); }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane % 16, lane / 16 * 8 + index};
  }

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Chunk* a, const Chunk* b, int part) {
    using Operand =
        Either<kIsFloat16<T>, Vector<Either<kSame<T, F16>, NativeF16, short>, 8>, Vector<int, 2>>;
    const Operand x = bit_cast<Operand>(element<sizeof(Operand)>(*b, part));
    const Operand y = bit_cast<Operand>(element<sizeof(Operand)>(*a, part));
    if constexpr (kIsInt8<T>) {
      acc = TRIHIP_MATRIX(wmma_i32_16x16x16_iu8_w32_gfx12)(true, x, true, y, acc, false);
    } else if constexpr (kSame<T, FLOAT8_E4M3FN>) {
      acc = TRIHIP_MATRIX(wmma_f32_16x16x16_fp8_fp8_w32_gfx12)(x, y, acc);
    } else if constexpr (kSame<T, FLOAT8_E5M2>) {
      acc = TRIHIP_MATRIX(wmma_f32_16x16x16_bf8_bf8_w32_gfx12)(x, y, acc);
    } else if constexpr (kSame<T, F16>) {
      acc = TRIHIP_MATRIX(wmma_f32_16x16x16_f16_w32_gfx12)(x, y, acc);
    } else {
      acc = TRIHIP_MATRIX(wmma_f32_16x16x16_bf16_w32_gfx12)(x, y, acc);
    }
  }
};

}  // namespace trihip
