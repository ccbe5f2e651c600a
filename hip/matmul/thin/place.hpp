// Which elements of C, and which k, a thread of a thin product takes.
//
// An item of work is one tile of C, or a group of whole small matrices, over one piece of K. A
// block's threads are arranged in lanes along the columns, the rows, k and the matrices, fastest
// first, or with k before all the others. The planner chooses how many lanes each axis has.
#pragma once

#include "../../abi/thin.h"
#include "../problem.hpp"

namespace trihip {

// Takes the lowest digit off `number`.
TRIHIP_DEVICE uint32_t take_digit(uint32_t& number, const Divisor& base) {
  const uint32_t whole = number;
  number = divide_small(whole, base);
  return whole - number * uint32_t(base.value);
}

// A tile's rows or its columns, and a thread's share of them: `count`, which are `step` apart.
struct ThinSpan {
  int tile_first;
  int tile_count;
  int first;
  int step;
  int count;

  template <int PerThread, bool IsWave>
  static TRIHIP_DEVICE ThinSpan of(const ThinSide& side, uint32_t tile, uint32_t lane) {
    const bool in_runs = IsWave || PerThread == 1 || side.in_runs;
    const int lanes = int(side.lanes.value), first = tile * lanes * PerThread;
    const int length = lesser(side.size - first, lanes * PerThread);
    const int offset = in_runs ? lane * PerThread : lane, left = greater(length - offset, 0);
    const int count =
        in_runs ? lesser(left, PerThread) : divide_small(left + lanes - 1, side.lanes);
    return {first, length, first + offset, in_runs ? 1 : lanes, count};
  }

  // The share of one of `Lanes` in a wave's. One that gets nothing points at the wave's first.
  template <int PerLane, int Lanes>
  TRIHIP_DEVICE ThinSpan of_lane(const ThinSide& side, int lane) const {
    const int offset = side.in_runs ? lane * PerLane : lane, left = greater(count - offset, 0);
    const int own = side.in_runs ? lesser(left, PerLane) : uint32_t(left + Lanes - 1) / Lanes;
    return {tile_first, tile_count, own > 0 ? first + offset : first, side.in_runs ? 1 : Lanes,
            own};
  }

  TRIHIP_DEVICE int last() const { return first + (count - 1) * step; }
};

struct ThinPlace {
  uint32_t piece;
  uint32_t first_matrix;  // of the group
  uint32_t matrix_lane;
  uint32_t k_lane;
  ThinSpan rows;
  ThinSpan columns;

  TRIHIP_DEVICE bool idle() const { return rows.count == 0 || columns.count == 0; }
};

// `thread` is its number in the block, or that of a whole wave.
template <int Rows, int Columns, bool IsWave>
TRIHIP_DEVICE ThinPlace find_place(const ThinParams& p, uint32_t item, uint32_t thread) {
  if (p.reversed) item = uint32_t(p.fold.items) - 1 - item;
  const uint32_t column_tile = take_digit(item, p.columns.tiles);
  const uint32_t row_tile = take_digit(item, p.rows.tiles), group = take_digit(item, p.groups);

  uint32_t rest = p.k_first ? thread >> p.k_lanes_log2 : thread;
  const uint32_t column_lane = take_digit(rest, p.columns.lanes);
  const uint32_t row_lane = take_digit(rest, p.rows.lanes);
  const uint32_t k_lane = (p.k_first ? thread : rest) & ((1u << p.k_lanes_log2) - 1);
  if (!p.k_first) rest >>= p.k_lanes_log2;

  ThinPlace place = {item,
                     group * p.group_size,
                     rest,
                     k_lane,
                     ThinSpan::of<Rows, IsWave>(p.rows, row_tile, row_lane),
                     ThinSpan::of<Columns, IsWave>(p.columns, column_tile, column_lane)};
  if (rest >= p.group_size || place.first_matrix + rest >= p.matrices) place.rows.count = 0;
  return place;
}

// Most batches have one axis, which needs no division.
TRIHIP_DEVICE Matrices find_matrices(const ThinParams& p, uint32_t piece, uint32_t index) {
  Matrices at = {p.product.a.data + index * p.matrix_strides[0],
                 p.product.b.data + index * p.matrix_strides[1],
                 p.product.c.data + index * p.matrix_strides[2]};
  if (p.many_axes) at = find_matrices(p.product, index);
  at.c += piece * p.piece_stride;
  return at;
}

TRIHIP_DEVICE bool meets(const ThinBand& band, int first_row, int last_row, int first_column,
                         int last_column) {
  return last_column - first_row >= band.begin && first_column - last_row < band.end;
}

// Whether the whole tile is dead and stays as it is.
TRIHIP_DEVICE bool is_left_alone(const ThinParams& p, const ThinPlace& place) {
  const ThinSpan &rows = place.rows, &columns = place.columns;
  return p.banded && p.product.c.rest != TRIHIP_REST_FILL &&
         !meets(p.c_band, rows.tile_first, rows.tile_first + rows.tile_count - 1,
                columns.tile_first, columns.tile_first + columns.tile_count - 1);
}

// The k that a thread's sums need.
struct ThinRange {
  Span loop;
  int first_live;  // k-tiles that end before it are skipped
  Span interior;   // where no element needs a mask
};

// The k from where `first_row` enters the band to where `last_row` leaves it, as far as `end`.
TRIHIP_DEVICE Span k_between(const ThinBand& band, int first_row, int last_row, int end) {
  return {lesser(band.begin, end - first_row) + first_row,
          lesser(band.end, end - last_row) + last_row};
}

template <class Input>
TRIHIP_DEVICE ThinRange find_range(const ThinParams& p, const ThinPlace& place) {
  const ThinSpan &rows = place.rows, &columns = place.columns;
  const int begin = place.piece * p.piece_k,
            end = begin + lesser<int>(p.piece_k, p.product.k - begin);
  if (!p.banded) return {{begin, end}, 0, {begin, end}};

  const Span live = Span{begin, end} & k_between(p.rows.reach, rows.first, rows.last(), end) &
                    k_between(p.columns.reach, columns.first, columns.last(), end);
  if (live.empty() || !meets(p.c_band, rows.first, rows.last(), columns.first, columns.last())) {
    return {};
  }
  // Neighbours along a row of C must stay at the same k, or their loads would not be neighbours.
  const Span of_tile = Span{begin, end} & k_between(p.rows.reach, rows.tile_first, 0, end) &
                       k_between(p.columns.reach, columns.tile_first, 0, end);
  // Whole sectors are loaded in any case, and keep runs aligned.
  constexpr int kSector = TRIHIP_SECTOR_BYTES / sizeof(Input);
  return {{greater(begin, (p.k_first ? live.begin : of_tile.begin) & -kSector),
           live.end + lesser(-live.end & (kSector - 1), end - live.end)},
          live.begin,
          k_between(p.rows.stored, rows.last(), rows.first, end) &
              k_between(p.columns.stored, columns.last(), columns.first, end)};
}

// Calls body(row, its address) for every `Step`-th of a thread's `Rows` rows, of which the first
// `count` are inside the matrix. The others get the address of the one before.
template <int Rows, int Step = 1, class Body>
TRIHIP_DEVICE void for_rows(const ThinSide& side, const char* line, int count, const Body& body) {
  TRIHIP_UNROLL
  for (int row = 0; row < Rows; row += Step) {
    if (row > 0) line += row < count ? Step * side.row_step : 0;
    body(row, line);
  }
}

}  // namespace trihip
