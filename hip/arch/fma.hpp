// The atom for plain arithmetic units: 64 threads in a square of 8, with one accumulator each. The
// threads exchange nothing, so the hardware's wave size does not matter.
#pragma once

#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip {

// Whether one instruction multiplies a whole word of elements, and adds up the products.
template <class T>
constexpr bool kHasDot = kIsInt8<T>;

TRIHIP_DEVICE I32 dot(uint32_t a, uint32_t b, I32 sum) { return dot_bytes(a, b, sum); }

#if TRIHIP_HAS_F16_DOT
template <>
inline constexpr bool kHasDot<F16> = true;

TRIHIP_DEVICE F32 dot(uint32_t a, uint32_t b, F32 sum) { return dot_halves(a, b, sum); }
#endif

template <class T>
struct Fma {
  using Input = T;
  static constexpr bool kAlongK = true;
  static constexpr int kLanes = 64, kSide = 8, kPieces = 1, kAccumulators = 1, kAccRun = 1;
  // 16-bit elements are read fewer at a time, to leave registers for more waves.
  static constexpr int kKSliceBytes = kIsFloat16<T> ? 8 : 16;
  static constexpr int kInstructions = kKSliceBytes / (kHasDot<T> ? 4 : sizeof(T));
  // Assumed: the other waves on the SIMD hide the reads.
  static constexpr int kLookAhead = 0;
  using Piece = Chunk;
  using Accumulators = AccumulatorOf<T>[1];

  static TRIHIP_CONSTEXPR Coord a_coord(int lane, int) { return {lane / kSide, 0}; }
  static TRIHIP_CONSTEXPR Coord b_coord(int lane, int) { return {lane % kSide, 0}; }
  static TRIHIP_CONSTEXPR Coord acc_coord(int lane, int) { return {lane / kSide, lane % kSide}; }

  static TRIHIP_DEVICE Piece read(const char* address) {
    Chunk piece = {};
    put_element<kKSliceBytes>(piece, 0, load_shared<Bits<kKSliceBytes>>(address));
    return piece;
  }

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Piece* a, const Piece* b, int k) {
    constexpr int kSize = sizeof(T);
    if constexpr (kHasDot<T>) {
      acc[0] = dot(a->word[k], b->word[k], acc[0]);
    } else {
      acc[0] = multiply_add(widen(bit_cast<T>(element<kSize>(*a, k))),
                            widen(bit_cast<T>(element<kSize>(*b, k))), acc[0]);
    }
  }
};

}  // namespace trihip
