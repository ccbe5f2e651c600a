// A product of two squares of 16 x 16 in f32, by CDNA's 16x16x4 instruction. It keeps all of f32's
// digits.
#pragma once

#include "lane_exchange.hpp"

namespace trihip {

// Lane l brings row l % 16 of A and column l % 16 of B, each at the four k that belong to l / 16.
// It has column l % 16 of the sums, from row 4 (l / 16) on.
#if TRIHIP_AMD
template <class Four>  // so that a card without the builtin never checks it
TRIHIP_DEVICE void add_mfma_square(Four& sums, const Four& a, const Four& b) {
  auto held = bit_cast<Vector<float, 4>>(sums);
  TRIHIP_UNROLL
  for (int k = 0; k < 4; ++k) {
    held = TRIHIP_MATRIX(mfma_f32_16x16x4f32)(a.at[k], b.at[k], held, 0, 0, 0);
  }
  sums = bit_cast<Four>(held);
}
#else
TRIHIP_SHARED inline void add_mfma_square(lanes::Four& sums, const lanes::Four& a,
                                          const lanes::Four& b) {
  struct Operands {
    lanes::Four a, b;
  };
  const int lane = thread_index() % 64;
  const Operands* wave = lanes::publish(Operands{a, b}) - lane / 32 * 32;
  for (int k = 0; k < 16; ++k) {
    const Operands* quarter = wave + k % 4 * 16;
    const float of_b = quarter[lane % 16].b.at[k / 4];
    for (int i = 0; i < 4; ++i) sums.at[i] += quarter[lane / 16 * 4 + i].a.at[k / 4] * of_b;
  }
}
#endif

}  // namespace trihip
