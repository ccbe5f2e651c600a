// The rows of each operand that a tile needs, and which of its k-tiles are interior: those that can
// be loaded 16 bytes at a time and need no mask.
#pragma once

#include "cursor.hpp"
#include "tile_scheduler.hpp"

namespace trihip {

struct OperandView {
  const MatmulOperand& operand;
  const char* data;  // the first row, at k = 0
  int64_t row;
  int rows;
};

struct OperandViews {
  OperandView a;
  OperandView b;

  TRIHIP_DEVICE OperandViews(const MatmulParams& p, const Tile& tile)
      : a{p.a, tile.at.a + tile.row * p.a.row_stride, tile.row, tile.rows},
        b{p.b, tile.at.b + tile.column * p.b.row_stride, tile.column, tile.columns} {}
};

// A k-tile that starts after this k must be gathered element by element. The limit is lower where a
// chunk hangs over a ragged edge, since in the last lines it would leave the operand's memory.
template <class Panel>
TRIHIP_DEVICE int last_vector_k(const OperandView& view) {
  const bool ragged = !Panel::kKMajor && view.rows % Panel::kWidth != 0;
  return ragged ? view.operand.last_ragged_vector_k : view.operand.last_vector_k;
}

// What a loader reads. Where every k-tile must be gathered, that is one spare chunk, over and over.
template <class Panel>
TRIHIP_DEVICE GlobalLayout global_layout_of(const OperandView& view) {
  if (last_vector_k<Panel>(view) < 0) return {spare_chunk(), 0, 0, 0};
  return {view.data, int(view.operand.row_stride), int(view.operand.k_stride),
          Panel::kKMajor ? view.rows - 1 : (view.rows - 1) & -Panel::kWidth};
}

template <int TileK>
TRIHIP_DEVICE int k_tiles_to_cover(int k) {
  return (uint32_t(k) + TileK - 1) / TileK;
}

// The k-tiles for which the loader alone gives the right panel.
template <class Panel>
TRIHIP_DEVICE Span interior_k_tiles(const OperandView& view, int k) {
  constexpr int kTileK = Panel::kTileK;
  const Span stored = every_row_live(view.operand.stored, view.row, view.rows, k);
  const int loadable = (last_vector_k<Panel>(view) + kTileK) / kTileK;
  return {k_tiles_to_cover<kTileK>(stored.begin), lesser(stored.end / kTileK, loadable)};
}

}  // namespace trihip
