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

// Calls `body` with each of the block's tiles. Every warp finds them for itself, so the producer
// and the consumers need no barrier to agree. Each lane looks up one of the next 32, so one
// search's latency serves them all.
//
// The schedule has its longest tiles first. Blocks take them in forward order in one round and
// backward in the next, so that each gets about the same total of k-tiles.
template <class Shape, class Body>
TRIHIP_DEVICE void for_each_work_tile(const MatmulParams& p, const Body& body) {
  constexpr int kTileK = Shape::kTileK;
  const uint32_t workers = p.fold.workers, clustered = is_clustered<Shape>(p),
                 worker = block_index() >> clustered;
  const auto item_of = [&](uint32_t turn) TRIHIP_LAMBDA {
    return uint64_t(turn) * workers + (turn % 2 == 0 ? worker : workers - 1 - worker);
  };
  const auto plan = [&](uint64_t item) TRIHIP_LAMBDA {
    const auto k_tiles_to_cover = [](int k) TRIHIP_LAMBDA {
      return int((uint32_t(k) + kTileK - 1) / kTileK);
    };
    TileIndex index = find_item(p, item);
    const Tile tile = open_tile(p, index, Shape::kRows << clustered, Shape::kColumns);
    index.row = (index.row << clustered) + (block_index() & clustered);
    const int row = index.row * Shape::kRows,
              rows = lesser(int(p.m.value) - row, int(Shape::kRows));

    const Span stored = every_row_live(p.a.stored, row, rows, p.k) &
                        every_row_live(p.b.stored, tile.column, tile.columns, p.k);
    const Span k_range = share_of(p.split, item, tile.k_range, kTileK);
    const bool idle = tile.dead() || k_range.empty();
    return WorkTile{uint32_t(item),
                    index,
                    {k_range.begin / kTileK, idle ? 0 : k_tiles_to_cover(k_range.end)},
                    {k_tiles_to_cover(stored.begin),
                     stored.end == p.k ? k_tiles_to_cover(p.k) : stored.end / kTileK}};
  };

  WorkTile own;
  TRIHIP_NO_UNROLL
  for (uint32_t turn = 0; item_of(turn) < p.fold.items; ++turn) {
    if (turn % 32 == 0) {
      const uint64_t item = item_of(turn + thread_index() % 32);
      own = plan(item < p.fold.items ? item : item_of(turn));
    }
    const auto take = [&](int value) TRIHIP_LAMBDA { return from_lane(value, turn % 32); };
    body(WorkTile{uint32_t(item_of(turn)),
                  {uint32_t(take(own.index.matrix)), take(own.index.row), take(own.index.column)},
                  {take(own.k_tiles.begin), take(own.k_tiles.end)},
                  {take(own.interior.begin), take(own.interior.end)}});
  }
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
