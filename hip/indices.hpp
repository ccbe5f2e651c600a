// Lists the row and the column of each element of a triangle. It loads nothing: a thread finds an
// entry's row with a square root, and counts along the row from there. Neighbouring lanes store
// neighbouring entries.
#pragma once

#include "abi/indices.h"
#include "index.hpp"

namespace trihip {

struct Entry {
  uint64_t row;
  uint64_t column;
  uint64_t length;  // of the row
};

TRIHIP_DEVICE Entry find_entry(const IndicesParams& p, uint64_t index) {
  if (index >= p.rising_entries) {
    const Division place = divide(index - p.rising_entries, p.width);
    return {p.rising_rows + place.quotient, place.remainder, p.width.value};
  }
  // The root is written so that nothing cancels. It is only a guess: integers settle the row.
  const double half = double(p.first_length) - 0.5, twice = 2.0 * double(index);
  uint64_t row = uint32_t(twice / (half + square_root(multiply_add(half, half, twice))));
  int64_t column = index - (row * p.first_length + row * (row - 1) / 2);
  TRIHIP_NO_UNROLL
  while (column < 0) column += p.first_length + --row;
  TRIHIP_NO_UNROLL
  while (uint64_t(column) >= p.first_length + row) column -= p.first_length + row++;
  return {row, uint64_t(column), p.first_length + row};
}

// Lanes threads take consecutive entries, Entries times.
template <int Size, int Entries, int Lanes>
TRIHIP_DEVICE void list_indices(const IndicesParams& params) {
  for_thread_items(params, [&](const IndicesParams& p, uint64_t item) TRIHIP_LAMBDA {
    uint64_t index = item / Lanes * (Lanes * Entries) + item % Lanes;
    const uint64_t end = lesser<uint64_t>(index + Lanes * Entries, p.count);
    int64_t offset = index * p.stride;
    TRIHIP_NO_UNROLL
    while (index < end) {
      // One search serves all of a thread's entries in a row.
      const Entry entry = find_entry(p, p.first + index);
      const Bits<Size> row = p.row_origin + p.sign * entry.row;
      Bits<Size> column = p.column_origin + p.sign * entry.column;
      const int run = (lesser(entry.length - entry.column, end - index) + Lanes - 1) / Lanes;
      TRIHIP_NO_UNROLL
      for (int i = 0; i < run; ++i, offset += Lanes * p.stride, column += Lanes * p.sign) {
        store_global(p.rows + offset, row);
        store_global(p.columns + offset, column);
      }
      index += run * Lanes;
    }
  });
}

}  // namespace trihip
