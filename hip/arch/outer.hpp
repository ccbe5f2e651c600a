// The atom for plain arithmetic on f32, i32 and complex64: 64 threads, each with the outer product
// of a chunk of rows and a chunk of columns.
//
// Its fragments lie along the rows, because of register banks. A multiply-add stalls when its
// operands share a bank. Here each accumulator always meets the same word of B's chunk, so the
// compiler can put it in another bank. With chunks along k it meets every word, and half the
// instructions stall.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip {

template <class T>
struct Outer {
  using Input = T;
  static constexpr bool kAlongK = false;
  static constexpr int kWidth = kPerChunk<sizeof(T)>;
  static constexpr int kLanes = 64, kSide = 8 * kWidth, kPieces = 1,
                       kAccumulators = kWidth * kWidth, kAccRun = kWidth;
  // The look-ahead is assumed.
  static constexpr int kKSliceBytes = sizeof(T), kInstructions = 1, kLookAhead = 2;
  using Piece = Chunk;
  using Accumulators = T[kAccumulators];
  static_assert(kSame<T, F32> || kSame<T, I32> || kSame<T, COMPLEX64>);

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) { return {lane / 8 * kWidth, 0}; }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int) { return {lane % 8 * kWidth, 0}; }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane / 8 * kWidth + index / kWidth, lane % 8 * kWidth + index % kWidth};
  }

  static TRIHIP_DEVICE Piece read(const char* address) { return load_shared<Chunk>(address); }

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Piece* a, const Piece* b, int) {
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators; ++i) {
      acc[i] = multiply_add(bit_cast<T>(element<sizeof(T)>(*a, i / kWidth)),
                            bit_cast<T>(element<sizeof(T)>(*b, i % kWidth)), acc[i]);
    }
  }
};

}  // namespace trihip
