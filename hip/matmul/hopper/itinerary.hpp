// The tiles that a persistent block visits.
#pragma once

#include "../schedule.hpp"
#include "ring.hpp"

namespace trihip {

struct Visit {
  TileIndex index;  // of this block's part of its pair's tile
  Span steps;       // the same in both blocks of a pair
  Span plain;       // the steps that need no repair
};

// Every warp works the visits out for itself, one in each lane, so that no barrier is needed and
// one search's latency serves 32 tiles. The schedule has its longest tiles first, and the blocks
// take them forward and backward in turn, which evens out their sums.
template <class Shape, class Body>
TRIHIP_DEVICE void for_each_visit(const MatmulParams& p, const Body& body) {
  constexpr int kDepth = Shape::kDepth;
  const uint32_t workers = p.fold.workers, paired = is_paired<Shape>(p),
                 worker = block_index() >> paired;
  const auto item_of = [&](uint32_t turn) {
    return uint64_t(turn) * workers + (turn % 2 == 0 ? worker : workers - 1 - worker);
  };
  const auto plan = [&](uint64_t item) {
    const auto steps_to = [](int k) { return int((uint32_t(k) + kDepth - 1) / kDepth); };
    TileIndex index = find_tile(p.schedule, item, p.fold.items);
    const Tile tile = open_tile(p, index, Shape::kRows << paired, Shape::kColumns);
    index.row = (index.row << paired) + (block_index() & paired);
    const int row = index.row * Shape::kRows,
              rows = lesser(int(p.m.value) - row, int(Shape::kRows));

    const Span stored = every_row_live(p.a.stored, row, rows, p.k) &
                        every_row_live(p.b.stored, tile.column, tile.columns, p.k);
    const bool idle = tile.dead() || tile.depth.empty();
    return Visit{index,
                 {tile.depth.begin / kDepth, idle ? 0 : steps_to(tile.depth.end)},
                 {steps_to(stored.begin), stored.end == p.k ? steps_to(p.k) : stored.end / kDepth}};
  };

  Visit own;
  TRIHIP_NO_UNROLL
  for (uint32_t turn = 0; item_of(turn) < p.fold.items; ++turn) {
    if (turn % 32 == 0) {
      const uint64_t item = item_of(turn + thread_index() % 32);
      own = plan(item < p.fold.items ? item : item_of(turn));
    }
    const auto take = [&](int value) { return from_lane(value, turn % 32); };
    body(Visit{{uint32_t(take(own.index.matrix)), take(own.index.row), take(own.index.column)},
               {take(own.steps.begin), take(own.steps.end)},
               {take(own.plain.begin), take(own.plain.end)}});
  }
}

// A broadcast axis has one entry in an operand's tensor map. A, B and C are operands 0, 1 and 2.
TRIHIP_DEVICE BatchPlace place_in_batch(const MatmulParams& p, uint32_t matrix, int operand) {
  BatchPlace place = {};
  TRIHIP_UNROLL
  for (uint32_t i = 0; i < TRIHIP_MAPPED_BATCH_AXES; ++i) {
    if (i >= p.batch.rank) break;
    const uint32_t rest = divide_small(matrix, p.batch.sizes[i]);
    if (p.batch_strides[i][operand] != 0)
      place.index[i] = matrix - rest * uint32_t(p.batch.sizes[i].value);
    matrix = rest;
  }
  return place;
}

}  // namespace trihip
