// A stand-in for a user's kernel: counts its visits to each index of a planned range, while holding
// as many values in registers as asked.
#pragma once

#include "abi/probe.h"
#include "platform.hpp"

#include "include/trihip/range.hpp"

namespace trihip {

template <int LiveValues>
TRIHIP_DEVICE void probe(const ProbeParams& p) {
  const uint64_t* size = p.size;
  for_each_index(size[0], size[1], size[2], [&](Index x, Index y, Index z) TRIHIP_LAMBDA {
    const bool inside = x < size[0] && y < size[1] && z < size[2];
    const Index index = inside ? (z * size[1] + y) * size[0] + x : size[0] * size[1] * size[2];
    count_atomically(p.visits + index);

    if constexpr (LiveValues > 0) {
      if (p.rounds == 0) return;
      // Each value feeds the next round, so all are live at once.
      float values[LiveValues];
      TRIHIP_UNROLL
      for (int i = 0; i < LiveValues; ++i) values[i] = bit_cast<float>(p.visits[index + i]);
      TRIHIP_NO_UNROLL
      for (uint64_t round = 0; round < p.rounds; ++round) {
        TRIHIP_UNROLL
        for (int i = 0; i < LiveValues; ++i) values[i] *= values[(i + 1) % LiveValues];
      }
      TRIHIP_UNROLL
      for (int i = 0; i < LiveValues; ++i) p.visits[index + i] = bit_cast<uint32_t>(values[i]);
    }
  });
}

}  // namespace trihip
