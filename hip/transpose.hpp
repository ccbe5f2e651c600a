// Transposes chunks in registers.
#pragma once

#include "chunk.hpp"

namespace trihip {

// Element `column` of Count consecutive chunks, side by side.
template <int Size, int Count>
TRIHIP_DEVICE Bits<Size * Count> transpose(const Chunk* chunks, int column) {
  Chunk packed = {};
  if constexpr (Size >= 4 || Count == 1) {
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i) put_element<Size>(packed, i, element<Size>(chunks[i], column));
  } else {
    const int word = column * Size / 4, byte = column * Size % 4;
    const auto pair = [&](int i, uint32_t selector) TRIHIP_LAMBDA {
      return pick_bytes(chunks[i].word[word], chunks[i + 1].word[word], selector);
    };
    if constexpr (Size == 2 || Count == 2) {
      TRIHIP_UNROLL
      for (int w = 0; w < Count / 2; ++w) {
        packed.word[w] = pair(2 * w, Size == 2 ? 0x5410 + 0x1111 * byte : 0x40 + 0x11 * byte);
      }
    } else {
      // Two columns share the first round of picks.
      const uint32_t interleave = byte < 2 ? 0x5140 : 0x7362;
      TRIHIP_UNROLL
      for (int w = 0; w < Count / 4; ++w) {
        packed.word[w] = pick_bytes(pair(4 * w, interleave), pair(4 * w + 2, interleave),
                                    byte % 2 == 0 ? 0x5410 : 0x7632);
      }
    }
  }
  return element<Size * Count>(packed, 0);
}

}  // namespace trihip
