// Masks a k-tile in shared memory where a triangular operand's diagonal, or the end of k, crosses
// it. Every mainloop loads such a k-tile whole and then masks it with this.
#pragma once

#include "problem.hpp"

namespace trihip {

// Rows and k are counted from the k-tile's corner.
template <class Input>
struct KTileMask {
  static constexpr int kSize = sizeof(Input);
  Span stored;   // the diagonals, k - row, that keep their values
  Span reach;    // the same with a unit diagonal, whose elements become one
  Span k_valid;  // the k that are inside K, and that no earlier k-tile has counted
  uint32_t format;

  // Makes dead elements zero and a unit diagonal one, in the chunk of shared memory that starts at
  // (row, k). It selects bits and does not multiply by zero, so a NaN in the dead half does no
  // harm.
  TRIHIP_DEVICE void apply(char* address, int row, int k, bool along_k) const {
    const auto in = [&](Span diagonals) TRIHIP_LAMBDA {
      const Span flipped = {1 - diagonals.end, 1 - diagonals.begin};
      return elements_in<kSize>(along_k ? diagonals : flipped, along_k ? k - row : row - k);
    };
    const uint32_t counted =
        along_k ? elements_in<kSize>(k_valid, k) : k_valid.holds(k) * kWholeChunk<kSize>;
    const uint32_t kept = counted & in(stored);
    if (kept == kWholeChunk<kSize>) return;
    Chunk ones = {};
    TRIHIP_UNROLL
    for (int i = 0; i < kPerChunk<kSize>; ++i) {
      put_element<kSize>(ones, i, one_of<Input>(format));
    }
    const Chunk rest = blend<kSize>(counted & in(reach), ones, {});
    store_shared(address, blend<kSize>(kept, load_shared<Chunk>(address), rest));
  }
};

}  // namespace trihip
