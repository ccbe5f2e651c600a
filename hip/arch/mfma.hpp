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
  static_assert(kIsInt8<T> || kIsFloat16<T> || kSame<T, F32> || kSame<T, F64>);
  using Input = T;
  static constexpr bool kAlongK = true;
  static constexpr bool kDouble = kSame<T, F64>;
  static constexpr int kLanes = 64, kSide = kDouble ? 16 : Side, kPieces = 1;
  static constexpr int kAccumulators = kSide * kSide / kLanes, kAccRun = kDouble ? 1 : 4;
  static constexpr int kKSliceBytes = kLanes / kSide * kChunkBytes;
  static constexpr int kInstructions = kChunkBytes / OperandBytes;
  static constexpr int kLookAhead = 2;  // assumed
  using Piece = Chunk;
  using Accumulators = Vector<Signed<AccumulatorOf<T>>, kAccumulators>;

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) {
    return {lane % kSide, lane / kSide * kChunkBytes};
  }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int) { return a_coord(lane, 0); }

  // B goes in first, which transposes the result: a lane then holds neighbours in a row of C.
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    const int group = lane / kSide;
    return {lane % kSide, kDouble ? 4 * index + group : index / 4 * 8 + 4 * group + index % 4};
  }

  static TRIHIP_DEVICE Piece read(const char* address) { return load_shared<Chunk>(address); }

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Piece* a, const Piece* b, int part) {
    // Given these operands as words of a chunk, the compiler splits the read of the chunk and reads
    // parts of it twice. As elements of one vector, it does not.
    if constexpr (OperandBytes == 8 || (OperandBytes == 4 && kSame<T, BF16>)) {
      using Parts = Vector<Bits<OperandBytes>, kInstructions>;
      acc = issue(bit_cast<Parts>(*b)[part], bit_cast<Parts>(*a)[part], acc);
    } else {
      acc = issue(element<OperandBytes>(*b, part), element<OperandBytes>(*a, part), acc);
    }
  }

 private:
#define TRIHIP_MFMA(name, ...) \
  TRIHIP_MATRIX(name)(bit_cast<__VA_ARGS__>(x), bit_cast<__VA_ARGS__>(y), acc, 0, 0, 0)

  static TRIHIP_DEVICE Accumulators issue(Bits<OperandBytes> x, Bits<OperandBytes> y,
                                          Accumulators acc) {
    constexpr int kCount = OperandBytes / sizeof(T);
    if constexpr (kDouble) {
      return TRIHIP_MFMA(mfma_f64_16x16x4f64, T);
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
template <class T>
using ComplexMfma = ComplexAtom<MfmaAtom<typename T::Part, sizeof(T) / 2>>;

}  // namespace trihip
