// The tile scheduler: which tile of C an item of work is, and which k it needs.
//
// A line is a row of tiles, or a column if the schedule is transposed, and a place is a position
// along it. Tiles are numbered a stripe of lines at a time, across the stripe first, so that the
// tiles in flight share rows of A and columns of B in the L2 cache. Dead tiles get no number. For a
// lower triangle in stripes of two lines:
//
//   place     0  1  2  3
//   line 0    0
//   line 1    1  2
//   line 2    3  5  7
//   line 3    4  6  8  9
//
// In a batch, every matrix's first stripe comes before any second stripe, because the planner puts
// the longest tiles there.
#pragma once

#include "problem.hpp"

namespace trihip {

// How many (i, j) in [0, lines) x [0, places) have j - i <= most.
TRIHIP_DEVICE int pairs_up_to(int lines, int places, int most) {
  const int first = lesser(greater(-most, 0), lines);
  const int full = lesser(greater(places - 1 - most, first), lines);
  return int(int64_t(full - first) * (first + full + 2 * int64_t(most) + 1) / 2) +
         (lines - full) * places;
}

// Counts the live tiles in `lines` lines from `first_line`, at the places below `places`. Where
// tiles are 2^scale times as long as they are wide, the diagonal does not pass one tile a line. But
// it does among every 2^scale-th line or place, so pairs_up_to() counts each such set in turn.
TRIHIP_DEVICE int count_tiles(const Schedule& s, int first_line, int lines, int places) {
  const int scale = s.line_step_log2 + s.place_step_log2;
  int count = 0;
  TRIHIP_NO_UNROLL
  for (int phase = 0; phase < 1 << scale; ++phase) {
    const int line = s.place_step_log2 ? phase : 0, place = phase - line;
    const int rows = (lines - line + (1 << s.place_step_log2) - 1) >> s.place_step_log2;
    const int columns = (places - place + (1 << s.line_step_log2) - 1) >> s.line_step_log2;
    const int shift = ((first_line + line) << s.line_step_log2) - place;
    count += pairs_up_to(rows, columns, (s.hi + shift) >> scale) -
             pairs_up_to(rows, columns, (s.lo - 1 + shift) >> scale);
  }
  return count;
}

struct Found {
  int index;
  int before;
};

// The last index below `end` whose count(index), the tiles before it, is at most `rank`.
template <class Count>
TRIHIP_DEVICE Found search(int end, int rank, Count count) {
  Found found = {0, 0};
  TRIHIP_NO_UNROLL
  while (end - found.index > 1) {
    const int middle = (found.index + end) / 2;
    const int before = count(middle);
    if (before <= rank) {
      found = {middle, before};
    } else {
      end = middle;
    }
  }
  return found;
}

// An MI300 deals consecutive blocks to its dies (XCDs) in turn, and each die has its own L2 cache.
// This renumbers the items so that a die gets a run of neighbouring tiles.
TRIHIP_DEVICE uint64_t remap_for_xcds(const Schedule& s, uint64_t item, uint64_t items) {
  if (s.dies_log2 == 0) return item;
  const uint32_t window = 1u << (s.dies_log2 + s.die_run_log2), last_die = (1u << s.dies_log2) - 1;
  const uint32_t dealt = uint32_t(item) & (window - 1), die = dealt & last_die;
  const uint32_t size = uint32_t(lesser<uint64_t>(items - (item - dealt), window));
  uint32_t in_run = dealt >> s.dies_log2;
  // A die starts its run line by line, and so strictly longest first. Then the units that come free
  // first get the longest of the tiles that are left. With two tiles a unit that is predicted to
  // gain up to 6%; it has not been timed on an AMD card.
  if (size == window && s.die_run_log2 > s.stripe_log2) {
    const uint32_t places_log2 = s.die_run_log2 - s.stripe_log2;
    in_run = (in_run & ((1u << places_log2) - 1)) << s.stripe_log2 | in_run >> places_log2;
  }
  return item - dealt + die * (size >> s.dies_log2) + lesser(die, size & last_die) + in_run;
}

struct TileIndex {
  uint64_t matrix;
  int row;
  int column;
};

TRIHIP_DEVICE TileIndex find_tile(const Schedule& s, uint64_t item, uint64_t items) {
  item = remap_for_xcds(s, item, items);
  if (s.reversed) item = items - 1 - item;
  const int rank = int(divide(item, s.matrices).quotient);
  const int height = 1 << s.stripe_log2;

  Found stripe;
  if (s.banded) {
    stripe = search((s.lines + height - 1) >> s.stripe_log2, rank, [&](int index) TRIHIP_LAMBDA {
      return count_tiles(s, 0, index << s.stripe_log2, s.places);
    });
  } else {
    stripe.index = divide_small(rank, s.stripe_tiles);
    stripe.before = stripe.index * int(s.stripe_tiles.value);
  }
  const int first_line = stripe.index << s.stripe_log2;
  const int lines = lesser(height, s.lines - first_line);

  const uint64_t in_stripes = item - uint64_t(stripe.before) * s.matrices.value;
  uint64_t matrix = 0;
  uint32_t in_stripe = uint32_t(in_stripes);
  if (s.matrices.value > 1) {
    const uint32_t tiles =
        s.banded ? count_tiles(s, first_line, lines, s.places) : lines * s.places;
    matrix = in_stripes / tiles;
    in_stripe -= uint32_t(matrix) * tiles;
  }

  int line, place;
  if (s.banded) {
    const Found found = search(s.places, in_stripe, [&](int index) TRIHIP_LAMBDA {
      return count_tiles(s, first_line, lines, index);
    });
    place = found.index;
    const int top = -((s.hi - (place << s.place_step_log2)) >> s.line_step_log2);
    line = greater(top, first_line) + in_stripe - found.before;
  } else {
    place = in_stripe / uint32_t(lines);
    line = first_line + in_stripe - place * lines;
  }
  return {matrix, s.transposed ? place : line, s.transposed ? line : place};
}

// An item of work is a whole tile, or one of the pieces into which split-K has cut a tile's k.
TRIHIP_DEVICE bool is_piece(const Split& split, uint64_t item) { return item >= split.whole_tiles; }

// Neighbouring items are the same piece of neighbouring tiles, and so share rows of A and B.
TRIHIP_DEVICE uint32_t piece_of(const Split& split, uint64_t item) {
  return is_piece(split, item) ? divide_small(uint32_t(item - split.whole_tiles), split.tiles) : 0;
}

TRIHIP_DEVICE TileIndex find_item(const MatmulParams& p, uint64_t item) {
  const uint32_t repeats = piece_of(p.split, item) * uint32_t(p.split.tiles.value);
  return find_tile(p.schedule, item - repeats, p.split.all_tiles);
}

// The part of a tile's k that an item takes. Pieces get whole k-tiles, as evenly as may be.
TRIHIP_DEVICE Span share_of(const Split& split, uint64_t item, Span k_range, uint32_t tile_k) {
  if (!is_piece(split, item) || k_range.empty()) return k_range;
  const uint32_t first = k_range.begin / tile_k, count = (k_range.end - 1) / tile_k + 1 - first;
  const auto start = [&](uint32_t piece) TRIHIP_LAMBDA {
    const uint32_t k_tile = first + divide(uint64_t(count) * piece, split.pieces).quotient;
    return int(lesser<uint32_t>(k_tile * tile_k, k_range.end));
  };
  const uint32_t piece = piece_of(split, item);
  return k_range & Span{start(piece), start(piece + 1)};
}

// Where a piece's sums go.
TRIHIP_DEVICE char* partials_of(const Split& split, uint64_t item, uint64_t tile_bytes) {
  return split.partials + (item - split.whole_tiles) * tile_bytes;
}

struct Tile {
  Matrices at;
  int64_t row;
  int64_t column;
  int rows;  // inside C
  int columns;
  Span diagonals;  // the column - row, counted from the tile's corner, that are live
  Span k_range;    // the k that matter

  TRIHIP_DEVICE bool dead() const { return diagonals.empty(); }
  TRIHIP_DEVICE bool all_live() const { return diagonals.holds(1 - rows, rows + columns - 1); }
};

// Callers open a tile again after the mainloop. The opaque index stops the compiler from reusing
// the first result, which would hold all of a Tile in registers through the loop.
TRIHIP_DEVICE Tile open_tile(const MatmulParams& p, const TileIndex& index, int rows, int columns) {
  Tile tile;
  tile.at = find_matrices(p, index.matrix >> 32 << 32 | opaque_uniform(uint32_t(index.matrix)));
  tile.row = int64_t(opaque_uniform(index.row)) * rows;
  tile.column = int64_t(opaque_uniform(index.column)) * columns;
  tile.rows = clamp(p.m.value - tile.row, 0, rows);
  tile.columns = clamp(p.n.value - tile.column, 0, columns);
  tile.diagonals = live_span(p.c.band, tile.column - tile.row, {1 - tile.rows, tile.columns});
  tile.k_range = any_row_live(p.a.reach, tile.row, tile.rows, p.k) &
                 any_row_live(p.b.reach, tile.column, tile.columns, p.k);
  return tile;
}

}  // namespace trihip
