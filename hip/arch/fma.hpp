// The atom for plain arithmetic units: 64 threads, one sum each. The threads exchange nothing, so
// the hardware's wave size does not matter.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip {

template <class T>
struct Fma {
  using Input = T;
  static constexpr bool kAlongK = true;
  static constexpr int kLanes = 64, kSide = 8, kPieces = 1, kSums = 1, kSumRun = 1;
  // 16-bit elements double when widened, so fewer are read at a time.
  static constexpr int kStepBytes = sizeof(T) == 2 ? 8 : 16;
  static constexpr int kInstructions = kStepBytes / (sizeof(T) == 1 ? 4 : sizeof(T));
  static constexpr int kLookAhead = 0;
  using Piece = Chunk;
  using Sums = SumOf<T>[1];

  static TRIHIP_CONSTEXPR Spot a_spot(int lane, int) { return {lane / kSide, 0}; }
  static TRIHIP_CONSTEXPR Spot b_spot(int lane, int) { return {lane % kSide, 0}; }
  static TRIHIP_CONSTEXPR Spot sum_spot(int lane, int) { return {lane / kSide, lane % kSide}; }

  static TRIHIP_DEVICE Piece read(const char* address) {
    Chunk piece = {};
    put_element<kStepBytes>(piece, 0, load_shared<Bits<kStepBytes>>(address));
    return piece;
  }

  static TRIHIP_DEVICE void multiply(Sums& sums, const Piece* a, const Piece* b, int k) {
    constexpr int kSize = sizeof(T);
    if constexpr (kSize == 1) {
      sums[0] = dot_bytes(a->word[k], b->word[k], sums[0]);
    } else {
      sums[0] = multiply_add(widen(bit_cast<T>(element<kSize>(*a, k))),
                             widen(bit_cast<T>(element<kSize>(*b, k))), sums[0]);
    }
  }
};

}  // namespace trihip
