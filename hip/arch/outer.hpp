// The atom for plain arithmetic on 32-bit elements: 64 threads, each with the outer product of four
// rows and four columns. A sum then always meets B in the same register bank, which the compiler
// can keep apart from its own. With chunks along k it cannot, and half the instructions stall.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip {

template <class T>
struct Outer {
  using Input = T;
  static constexpr bool kAlongK = false;
  static constexpr int kLanes = 64, kSide = 32, kPieces = 1, kAccumulators = 16, kAccRun = 4;
  static constexpr int kKSliceBytes = sizeof(T), kInstructions = 1, kLookAhead = 2;
  using Piece = Chunk;
  using Accumulators = T[kAccumulators];
  static_assert(sizeof(T) == 4);

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) { return {lane / 8 * 4, 0}; }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int) { return {lane % 8 * 4, 0}; }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int index) {
    return {lane / 8 * 4 + index / 4, lane % 8 * 4 + index % 4};
  }

  static TRIHIP_DEVICE Piece read(const char* address) { return load_shared<Chunk>(address); }

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Piece* a, const Piece* b, int) {
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators; ++i) {
      acc[i] = multiply_add(bit_cast<T>(a->word[i / 4]), bit_cast<T>(b->word[i % 4]), acc[i]);
    }
  }
};

}  // namespace trihip
