// The persistent tile scheduler: the tiles that a block takes, one after another.
#pragma once

#include "../tile_scheduler.hpp"
#include "stages.hpp"

namespace trihip {

struct WorkTile {
  uint32_t item;
  TileIndex index;  // of this block's part of its cluster's tile
  Span k_tiles;     // the same in both blocks of a cluster
  Span interior;    // the k-tiles that need no mask
};

// Looks up an item for this block. The lanes of a `group` ask for the same one.
template <class Shape>
TRIHIP_DEVICE WorkTile find_work_tile(const MatmulParams& p, uint32_t item, Ballot group) {
  constexpr uint32_t kTileK = Shape::kTileK;
  const auto k_tiles_to_cover = [](int k) TRIHIP_LAMBDA { return int((k + kTileK - 1) / kTileK); };
  const uint32_t clustered = is_clustered<Shape>(p);
  const int m = p.m.value, n = p.n.value;
  TileIndex index = find_item(p, item, group);
  const int row = index.row * Shape::kRows << clustered, column = index.column * Shape::kColumns;
  index.row = (index.row << clustered) + (block_index() & clustered);

  Span reach = {0, p.k}, stored = reach;
  if (!p.all_of_k) {
    // Both blocks of a cluster take the k of its whole tile, but each masks only its own rows.
    const int rows = lesser(m - row, Shape::kRows << clustered);
    const int columns = lesser(n - column, int(Shape::kColumns));
    reach = any_row_live(narrowed(p.a.reach), row, rows, p.k) &
            any_row_live(narrowed(p.b.reach), column, columns, p.k);
    if (live_span(narrowed(p.c.band), column - row, {1 - rows, columns}).empty()) reach = {};
    const int own_row = index.row * Shape::kRows, own_rows = lesser(m - own_row, int(Shape::kRows));
    stored = every_row_live(narrowed(p.a.stored), own_row, own_rows, p.k) &
             every_row_live(narrowed(p.b.stored), column, columns, p.k);
  }
  const Span k_range = share_of(p.split, item, reach, kTileK);
  return {item,
          index,
          {int(k_range.begin / kTileK), k_range.empty() ? 0 : k_tiles_to_cover(k_range.end)},
          {k_tiles_to_cover(stored.begin),
           stored.end == p.k ? k_tiles_to_cover(p.k) : int(stored.end / kTileK)}};
}

// Calls `body` with each of the block's tiles. Every warp finds them for itself, so the producers
// and the consumers need no barrier to agree. A warp looks up several tiles at once, with a group
// of lanes for each, so that one search's latency serves them all. It waits for the pipeline's
// mbarriers only after the first search, which hides their initialization.
//
// The schedule has its longest tiles first. Blocks take them in forward order in one round and
// backward in the next, so that each gets about the same total of k-tiles.
template <class Shape, class Body>
TRIHIP_DEVICE void for_each_work_tile(const MatmulParams& p, const Body& body) {
  const uint32_t workers = p.fold.workers, items = p.fold.items;
  const uint32_t worker = block_index() >> is_clustered<Shape>(p);
  const auto item_of = [&](uint32_t turn) TRIHIP_LAMBDA {
    return turn * workers + (turn % 2 == 0 ? worker : workers - 1 - worker);
  };
  const Ballot group = {5 - p.turns_log2};

  WorkTile own;
  uint32_t turn = 0;
  TRIHIP_NO_UNROLL
  do {
    const uint32_t lane = (turn << group.lanes_log2) % 32;
    if (lane == 0) {
      const uint32_t item = item_of(turn + (thread_index() % 32 >> group.lanes_log2));
      own = find_work_tile<Shape>(p, lesser(item, items - 1), group);
    }
    const auto take = [&](int value) TRIHIP_LAMBDA { return from_lane(value, lane); };
    const WorkTile work = {
        item_of(turn),
        {uint32_t(take(own.index.matrix)), take(own.index.row), take(own.index.column)},
        {take(own.k_tiles.begin), take(own.k_tiles.end)},
        {take(own.interior.begin), take(own.interior.end)}};
    if (turn == 0) PipelineState<Shape>::wait_for_init(is_clustered<Shape>(p));
    body(work);
  } while (item_of(++turn) < items);
}

// A broadcast axis has one entry in an operand's tensor map. A, B and C are operands 0, 1 and 2.
TRIHIP_DEVICE BatchCoord batch_coord(const MatmulParams& p, uint32_t matrix, int operand) {
  BatchCoord batch = {};
  TRIHIP_UNROLL
  for (uint32_t i = 0; i < TRIHIP_TMA_BATCH_AXES; ++i) {
    if (i >= p.batch.rank) break;
    const uint32_t rest = divide_small(matrix, p.batch.sizes[i]);
    if (p.batch_strides[i][operand] != 0)
      batch.index[i] = matrix - rest * uint32_t(p.batch.sizes[i].value);
    matrix = rest;
  }
  return batch;
}

}  // namespace trihip
