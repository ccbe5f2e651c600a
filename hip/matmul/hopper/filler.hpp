// Fills the tiles of C that the schedule leaves out, with the producer's spare warps.
//
// Were the consumers to do it, those with more dead tiles would run ahead, and the blocks that
// share a factor would no longer find it in the cache.
#pragma once

#include "../problem.hpp"
#include "ring.hpp"

namespace trihip {

// C has 16-bit elements, in rows of whole aligned chunks. A tile is `tile_rows` x Columns.
template <int Columns>
TRIHIP_DEVICE void fill_unvisited(const MatmulParams& p, int tile_rows, uint32_t warp,
                                  uint32_t warps) {
  constexpr int kSize = 2, kRows = 8, kSegment = 4096, kStride = 32 * kPerChunk<kSize>;
  const int m = p.m.value, n = p.n.value;
  const uint32_t segments = (n + kSegment - 1) / kSegment, groups = (m + kRows - 1) / kRows;
  const uint64_t per_matrix = uint64_t(segments) * groups;
  TRIHIP_NO_UNROLL
  for (uint64_t item = warp; item < per_matrix * p.schedule.matrices.value; item += warps) {
    const uint64_t matrix = item / per_matrix, own = item - matrix * per_matrix;
    const int row = own / segments * kRows, first = own % segments * kSegment;
    const Span live = any_row_live(p.c.band, row & -tile_rows, tile_rows, n);
    const Span visited = {live.begin & -Columns,
                          live.empty() ? 0 : (live.end + Columns - 1) & -Columns};
    char* corner = find_matrices(p, matrix).c + row * p.c.row_stride;
    const int end = lesser(first + kSegment, n);
    TRIHIP_NO_UNROLL
    for (int column = first + thread_index() % 32 * kPerChunk<kSize>; column < end;
         column += kStride) {
      if (visited.holds(column)) continue;
      char* at = corner + int64_t(column) * kSize;
      TRIHIP_UNROLL
      for (int i = 0; i < kRows; ++i, at += p.c.row_stride) {
        if (row + i < m) store_once(at, chunk_of(p.c.fill));
      }
    }
  }
}

}  // namespace trihip
