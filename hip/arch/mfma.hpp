// The atoms for CDNA's MFMA instructions. A lane reads 16 consecutive bytes of k and feeds them to
// as many instructions as they fill. That takes k in another order than the ISA's, but in the same
// order for A and B, so the dot product has the same terms.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"
#include "complex_atom.hpp"

namespace trihip {

// OperandBytes is what one instruction takes from each lane, and so picks the generation. Of the
// two sides, 32 reads half as much for each multiplication, and 16 draws less power.
template <class T, int OperandBytes, int Side = 32>
struct MfmaAtom {
  static_assert(kIsInt8<T> || kIsFloat8<T> || kIsFloat16<T> || kSame<T, F32> || kSame<T, F64>);
  using Input = T;
  static constexpr bool kAlongK = true;
  static constexpr bool kDouble = kSame<T, F64>;
  static constexpr int kLanes = 64, kSide = kDouble ? 16 : Side;
  // gfx950's fp8 instructions take two chunks from each lane.
  static constexpr int kPieces = OperandBytes > kChunkBytes ? 2 : 1;
  static constexpr int kAccumulators = kSide * kSide / kLanes, kAccRun = kDouble ? 1 : 4;
  static constexpr int kPieceBytes = kLanes / kSide * kChunkBytes,
                       kKSliceBytes = kPieces * kPieceBytes;
  static constexpr int kInstructions = kPieces * kChunkBytes / OperandBytes;
  static constexpr int kLookAhead = 2;  // assumed
  using Piece = Chunk;
  using Accumulators = Vector<Signed<AccumulatorOf<T>>, kAccumulators>;

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int piece) {
    return {lane % kSide, piece * kPieceBytes + lane / kSide * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int piece) { return a_coord(lane, piece); }

  // B goes in first, which transposes the result: a lane then holds neighbours in a row of C.
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    const int group = lane / kSide;
    return {lane % kSide, kDouble ? 4 * index + group : index / 4 * 8 + 4 * group + index % 4};
  }

  static TRIHIP_DEVICE Piece read(const char* address) { return load_shared<Chunk>(address); }

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Piece* a, const Piece* b, int part) {
    if constexpr (kPieces == 2) {
      acc = issue(Pair{{b[0], b[1]}}, Pair{{a[0], a[1]}}, acc);
    } else if constexpr (OperandBytes == 8 || (OperandBytes == 4 && kSame<T, BF16>)) {
      // Given these operands as words of a chunk, the compiler splits the read of the chunk and
      // reads parts of it twice. As elements of one vector, it does not.
      using Parts = Vector<Bits<OperandBytes>, kInstructions>;
      acc = issue(bit_cast<Parts>(*b)[part], bit_cast<Parts>(*a)[part], acc);
    } else {
      acc = issue(element<OperandBytes>(*b, part), element<OperandBytes>(*a, part), acc);
    }
  }

 private:
#define TRIHIP_MFMA(name, ...) \
  TRIHIP_MATRIX(name)(bit_cast<__VA_ARGS__>(x), bit_cast<__VA_ARGS__>(y), acc, 0, 0, 0)

  struct Pair {
    Chunk pieces[2];
  };

  // The modifiers name the operands' format, and with scales of zero the compiler takes the form of
  // the instruction that has none.
  static TRIHIP_DEVICE Accumulators issue(Pair x, Pair y, Accumulators acc) {
    static_assert(!T::kFnuz);
    using Words = Vector<int, 8>;
    constexpr int kFormat = T::kFractionBits == 2;
    if constexpr (Side == 16) {
      return TRIHIP_MATRIX(mfma_scale_f32_16x16x128_f8f6f4)(bit_cast<Words>(x), bit_cast<Words>(y),
                                                            acc, kFormat, kFormat, 0, 0, 0, 0);
    } else {
      return TRIHIP_MATRIX(mfma_scale_f32_32x32x64_f8f6f4)(bit_cast<Words>(x), bit_cast<Words>(y),
                                                           acc, kFormat, kFormat, 0, 0, 0, 0);
    }
  }

  static TRIHIP_DEVICE Accumulators issue(Bits<OperandBytes> x, Bits<OperandBytes> y,
                                          Accumulators acc) {
    constexpr int kCount = OperandBytes / sizeof(T);
    if constexpr (kDouble) {
      return TRIHIP_MFMA(mfma_f64_16x16x4f64, T);
    } else if constexpr (Side == 16 && kSame<T, FLOAT8_E4M3FNUZ>) {
      return TRIHIP_MFMA(mfma_f32_16x16x32_fp8_fp8, long);
    } else if constexpr (kSame<T, FLOAT8_E4M3FNUZ>) {
      return TRIHIP_MFMA(mfma_f32_32x32x16_fp8_fp8, long);
    } else if constexpr (kSame<T, FLOAT8_E5M2FNUZ>) {
      return TRIHIP_MFMA(mfma_f32_32x32x16_bf8_bf8, long);
    } else if constexpr (Side == 16 && kSame<T, F16> && kCount == 4) {
      return TRIHIP_MFMA(mfma_f32_16x16x16f16, Vector<NativeF16, kCount>);
    } else if constexpr (Side == 16 && kSame<T, F16>) {
      return TRIHIP_MFMA(mfma_f32_16x16x32_f16, Vector<NativeF16, kCount>);
    } else if constexpr (Side == 16 && kSame<T, BF16> && kCount == 4) {
      return TRIHIP_MFMA(mfma_f32_16x16x16bf16_1k, Vector<short, kCount>);
    } else if constexpr (Side == 16 && kSame<T, BF16>) {
      return TRIHIP_MFMA(mfma_f32_16x16x32_bf16, Vector<NativeBF16, kCount>);
    } else if constexpr (Side == 16 && kIsInt8<T> && kCount == 8) {
      return TRIHIP_MFMA(mfma_i32_16x16x32_i8, Signed<Bits<kCount>>);
    } else if constexpr (Side == 16 && kIsInt8<T>) {
      return TRIHIP_MFMA(mfma_i32_16x16x64_i8, Vector<int, kCount / 4>);
    } else if constexpr (kSame<T, F32>) {
      return TRIHIP_MFMA(mfma_f32_32x32x2f32, T);
    } else if constexpr (kSame<T, F16> && kCount == 4) {
      return TRIHIP_MFMA(mfma_f32_32x32x8f16, Vector<NativeF16, kCount>);
    } else if constexpr (kSame<T, F16>) {
      return TRIHIP_MFMA(mfma_f32_32x32x16_f16, Vector<NativeF16, kCount>);
    } else if constexpr (kSame<T, BF16> && kCount == 2) {
      return TRIHIP_MFMA(mfma_f32_32x32x4bf16, Vector<short, kCount>);
    } else if constexpr (kSame<T, BF16> && kCount == 4) {
      return TRIHIP_MFMA(mfma_f32_32x32x8bf16_1k, Vector<short, kCount>);
    } else if constexpr (kSame<T, BF16>) {
      return TRIHIP_MFMA(mfma_f32_32x32x16_bf16, Vector<NativeBF16, kCount>);
    } else if constexpr (kIsInt8<T> && kCount == 4) {
      return TRIHIP_MFMA(mfma_i32_32x32x8i8, Signed<Bits<kCount>>);
    } else if constexpr (kIsInt8<T> && kCount == 8) {
      return TRIHIP_MFMA(mfma_i32_32x32x16_i8, Signed<Bits<kCount>>);
    } else {
      return TRIHIP_MFMA(mfma_i32_32x32x32_i8, Vector<int, kCount / 4>);
    }
  }

#undef TRIHIP_MFMA
};

template <class T>
using Mfma4 = MfmaAtom<T, 4>;
template <class T, int Side = 32>
using Mfma8 = MfmaAtom<T, 8, Side>;
template <class T, int Side = 32>
using Mfma16 = MfmaAtom<T, 16, Side>;
template <class T, int Side = 32>
using Mfma32 = MfmaAtom<T, 32, Side>;
template <class T>
using ComplexMfma = ComplexAtom<MfmaAtom<typename T::Part, sizeof(T) / 2>>;

}  // namespace trihip
