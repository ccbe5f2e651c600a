// Lists the row and the column of each element of a triangle. It loads nothing: a thread finds an
// entry's row with a square root, and counts along the row from there. Neighbouring lanes store
// neighbouring entries.
#pragma once

#include "abi/indices.h"
#include "listing.hpp"

namespace trihip {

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
      const Entry entry = find_entry(p.listing, p.first + index);
      const Bits<Size> row = p.listing.row_origin + p.listing.sign * entry.row;
      Bits<Size> column = p.listing.column_origin + p.listing.sign * entry.column;
      const int run = (lesser(entry.length - entry.column, end - index) + Lanes - 1) / Lanes;
      TRIHIP_NO_UNROLL
      for (int i = 0; i < run; ++i, offset += Lanes * p.stride, column += Lanes * p.listing.sign) {
        store_global(p.rows + offset, row);
        store_global(p.columns + offset, column);
      }
      index += run * Lanes;
    }
  });
}

}  // namespace trihip
