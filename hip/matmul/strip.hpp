// The rows of each operand that a tile needs, and the steps of k at which they are plain to load.
#pragma once

#include "cursor.hpp"
#include "schedule.hpp"

namespace trihip {

struct Strip {
  const MatmulOperand& factor;
  const char* data;  // the first row, at k = 0
  int64_t row;
  int rows;
};

struct Strips {
  Strip a;
  Strip b;

  TRIHIP_DEVICE Strips(const MatmulParams& p, const Tile& tile)
      : a{p.a, tile.at.a + tile.row * p.a.row_stride, tile.row, tile.rows},
        b{p.b, tile.at.b + tile.column * p.b.row_stride, tile.column, tile.columns} {}
};

// Steps that start after this must be gathered.
template <class Panel>
TRIHIP_DEVICE int last_vector_k(const Strip& strip) {
  const bool ragged = !Panel::kKMajor && strip.rows % Panel::kWidth != 0;
  return ragged ? strip.factor.last_ragged_vector_k : strip.factor.last_vector_k;
}

// What a loader reads. Where every step must be gathered, that is one spare chunk.
template <class Panel>
TRIHIP_DEVICE Lattice lattice_of(const Strip& strip) {
  if (last_vector_k<Panel>(strip) < 0) return {spare_chunk(), 0, 0, 0};
  return {strip.data, int(strip.factor.row_stride), int(strip.factor.k_stride),
          Panel::kKMajor ? strip.rows - 1 : (strip.rows - 1) & -Panel::kWidth};
}

template <int Depth>
TRIHIP_DEVICE int steps_to(int k) {
  return (uint32_t(k) + Depth - 1) / Depth;
}

// The steps at which the loader alone gives the right panel.
template <class Panel>
TRIHIP_DEVICE Span plain_steps(const Strip& strip, int k) {
  constexpr int kDepth = Panel::kDepth;
  const Span stored = every_row_live(strip.factor.stored, strip.row, strip.rows, k);
  const int loadable = (last_vector_k<Panel>(strip) + kDepth) / kDepth;
  return {steps_to<kDepth>(stored.begin), lesser(stored.end / kDepth, loadable)};
}

}  // namespace trihip
