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
//
// No load can start before this is done, and a lone wave takes several cycles over an instruction.
// So it keeps to 32 bits, divides by multiplying, and searches with all its lanes at once.
#pragma once

#include "../arch/ballot.hpp"
#include "problem.hpp"

namespace trihip {

TRIHIP_DEVICE uint32_t divide_small(uint32_t n, const SmallDivisor& by) {
  return (uint32_t(uint64_t(n) * by.multiplier >> 32) + n) >> by.shift;
}

// How many (i, j) in [0, lines) x [0, places) have j - i <= most.
TRIHIP_DEVICE int pairs_up_to(int lines, int places, int most) {
  const int first = lesser(greater(-most, 0), lines);
  const int full = lesser(greater(places - 1 - most, first), lines);
  return int(uint32_t(full - first) * (2u * most + first + full + 1) / 2) + (lines - full) * places;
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

// The last index below `end` whose count(index), the tiles before it, is at most `rank`. The index
// has `bits` bits, and each step finds as many of them as the group has lanes to try.
template <class Count>
TRIHIP_DEVICE Found search(Ballot group, int end, int bits, int rank, Count count) {
  Found found = {0, 0};
  TRIHIP_NO_UNROLL
  while (bits > 0) {
    bits = greater(bits - int(group.lanes_log2), 0);
    const Attempt last = group.last_success([&](int lane) TRIHIP_LAMBDA {
      const int index = found.index + (lane << bits), before = count(lesser(index, end - 1));
      return index < end && before <= rank ? before : -1;
    });
    found = {found.index + (last.lane << bits), last.value};
  }
  return found;
}

// An MI300 deals consecutive blocks to its dies (XCDs) in turn, and each die has its own L2 cache.
// This renumbers the items so that a die gets a run of neighbouring tiles.
TRIHIP_DEVICE uint32_t remap_for_xcds(const Schedule& s, uint32_t item, uint32_t items) {
  if (s.dies_log2 == 0) return item;
  const uint32_t window = 1u << (s.dies_log2 + s.die_run_log2), last_die = (1u << s.dies_log2) - 1;
  const uint32_t dealt = item & (window - 1), die = dealt & last_die;
  const uint32_t size = lesser(items - (item - dealt), window);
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
  uint32_t matrix;
  int row;
  int column;
};

// A tile's matrix, line and place, where no tile is dead.
TRIHIP_DEVICE TileIndex find_in_rectangle(const Schedule& s, uint32_t item) {
  const uint32_t stripe = divide_small(item, s.stripe_tiles);
  const uint32_t in_stripe = item - stripe * s.stripe_tiles.value;
  const bool is_last = int(stripe) == s.stripes - 1;
  const uint32_t places =
      is_last ? divide_small(in_stripe, s.last_lines) : in_stripe >> s.stripe_log2;
  const uint32_t line = in_stripe - places * (is_last ? s.last_lines.value : 1u << s.stripe_log2);
  const uint32_t matrix = divide_small(places, s.places);
  return {matrix, int((stripe << s.stripe_log2) + line), int(places - matrix * s.places.value)};
}

// The same where only a band of them is live.
TRIHIP_DEVICE TileIndex find_in_band(const Schedule& s, uint32_t item, Ballot group) {
  const int places = s.places.value, rank = divide_small(item, s.matrices);
  const Found stripe = search(group, s.stripes, s.stripe_bits, rank, [&](int index) TRIHIP_LAMBDA {
    return count_tiles(s, 0, index << s.stripe_log2, places);
  });
  const int first_line = stripe.index << s.stripe_log2;
  const int lines = lesser(1 << s.stripe_log2, s.lines - first_line);

  uint32_t matrix = 0, in_stripe = item - stripe.before * s.matrices.value;
  if (s.matrices.value > 1) {
    const uint32_t tiles = count_tiles(s, first_line, lines, places);
    matrix = in_stripe / tiles;
    in_stripe -= matrix * tiles;
  }
  const Found place = search(group, places, s.place_bits, in_stripe, [&](int index) TRIHIP_LAMBDA {
    return count_tiles(s, first_line, lines, index);
  });
  const int top = -((s.hi - (place.index << s.place_step_log2)) >> s.line_step_log2);
  return {matrix, greater(top, first_line) + int(in_stripe) - place.before, place.index};
}

// An item of work is a whole tile, or one of the pieces into which split-K has cut a tile's k.
TRIHIP_DEVICE bool is_piece(const Split& split, uint32_t item) { return item >= split.whole_tiles; }

// Neighbouring items are the same piece of neighbouring tiles, and so share rows of A and B.
TRIHIP_DEVICE uint32_t piece_of(const Split& split, uint32_t item) {
  return is_piece(split, item) ? divide_small(item - split.whole_tiles, split.tiles) : 0;
}

// The whole wave calls this together, and the lanes of a `group` ask for the same item.
TRIHIP_DEVICE TileIndex find_item(const MatmulParams& p, uint32_t item, Ballot group = {}) {
  const Schedule& s = p.schedule;
  item = remap_for_xcds(s, item - piece_of(p.split, item) * p.split.tiles.value, p.split.all_tiles);
  if (s.reversed) item = p.split.all_tiles - 1 - item;
  const TileIndex found = s.banded ? find_in_band(s, item, group) : find_in_rectangle(s, item);
  return s.transposed ? TileIndex{found.matrix, found.column, found.row} : found;
}

// The part of a tile's k that an item takes. Pieces get whole k-tiles, and those that are left over
// go to the first pieces.
TRIHIP_DEVICE Span share_of(const Split& split, uint32_t item, Span k_range, uint32_t tile_k) {
  if (!is_piece(split, item) || k_range.empty()) return k_range;
  const uint32_t first = k_range.begin / tile_k, count = (k_range.end - 1) / tile_k + 1 - first;
  const uint32_t each = divide_small(count, split.pieces), over = count - each * split.pieces.value;
  const auto start = [&](uint32_t piece) TRIHIP_LAMBDA {
    const uint32_t k_tile = first + piece * each + lesser(piece, over);
    return int(lesser<uint32_t>(k_tile * tile_k, k_range.end));
  };
  const uint32_t piece = piece_of(split, item);
  return k_range & Span{start(piece), start(piece + 1)};
}

// Where a piece's sums go.
TRIHIP_DEVICE char* partials_of(const Split& split, uint32_t item, uint64_t tile_bytes) {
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
  tile.at = find_matrices(p, opaque_uniform(index.matrix));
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
