// Forward substitution with one thread for each column of X. Row by row, it loads B's element and
// A's row, reads back the rows of X that it has stored, and stores the next. There is no shared
// memory and no barrier, so it suits tiny systems, and any block size.
#pragma once

#include "quotient.hpp"
#include "system.hpp"

namespace trihip {

template <class T>
TRIHIP_DEVICE void solve_direct(const SolveParams& params) {
  using AccType = AccumulatorOf<T>;
  for_thread_items(params, [&](const SolveParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Division place = divide(item, p.strips);
    const int64_t column = place.remainder;
    const Matrices at = find_matrices(p, place.quotient, {p.a.data, p.b.data, p.x.data});
    // Above its diagonal an inverse is zero, and so adds nothing.
    const int first = p.identity ? int(column) : 0, solved = solved_rows(p, column);
    char* x = at.c + column * p.x.column_stride;
    TRIHIP_NO_UNROLL
    for (int row = 0; row < p.side; ++row) {
#if TRIHIP_HOST
      // With no barrier, this is the host's only chance to stop a large system for Ctrl-C.
      if (row % 256 == 255) sync_wave();
#endif
      AccType sum = p.identity ? AccType(row == first)
                               : load_right_side<T>(p, at.b, place.quotient, row, column);
      const char* a = at.a + row * p.a.row_stride;
      TRIHIP_NO_UNROLL
      for (int k = first; k < lesser(row, solved); ++k) {
        sum = multiply_add(-load_element<T>(p.a, a + k * p.a.column_stride),
                           widen(load_global<T>(x + k * p.x.row_stride)), sum);
      }
      if (!p.unit && row >= first && row < solved) {
        sum = quotient(sum, load_element<T>(p.a, a + row * p.a.column_stride));
      }
      if (kIsFloat16<T> && row >= solved) {
        store_global(sums_at(p, place.quotient, row, column), sum);
      } else {
        store_global(x + row * p.x.row_stride, narrow<T>(sum));
      }
    }
  });
}

}  // namespace trihip
