// Forward substitution with one thread for each column of X. Row by row, it loads B's element and
// A's row, reads back the rows of X that it has stored, and stores the next. There is no shared
// memory and no barrier, so it suits tiny systems, and any block size.
#pragma once

#include "../abi/solve.h"
#include "../batch.hpp"
#include "../number.hpp"

namespace trihip {

template <class T>
TRIHIP_DEVICE void solve_direct(const SolveParams& params) {
  using AccType = AccumulatorOf<T>;
  for_thread_items(params, [&](const SolveParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Division place = divide(item, p.strips);
    const int64_t column = place.remainder;
    const Matrices at = find_matrices(p, place.quotient, {p.a.data, p.b.data, p.x.data});
    const auto read = [](const SolveMatrix& matrix, const char* address) TRIHIP_LAMBDA {
      return conjugate_if(matrix.conjugate, widen(load_global<T>(address)));
    };
    // Above its diagonal an inverse is zero, and so adds nothing.
    const int first = p.identity ? int(column) : 0;
    char* x = at.c + column * p.x.column_stride;
    TRIHIP_NO_UNROLL
    for (int row = 0; row < p.side; ++row) {
      AccType sum = p.identity
                        ? AccType(row == first)
                        : read(p.b, at.b + row * p.b.row_stride + column * p.b.column_stride);
      const char* a = at.a + row * p.a.row_stride;
      TRIHIP_NO_UNROLL
      for (int k = first; k < row; ++k) {
        sum = multiply_add(-read(p.a, a + k * p.a.column_stride),
                           widen(load_global<T>(x + k * p.x.row_stride)), sum);
      }
      if (!p.unit && row >= first) sum = sum / read(p.a, a + row * p.a.column_stride);
      store_global(x + row * p.x.row_stride, narrow<T>(sum));
    }
  });
}

}  // namespace trihip
