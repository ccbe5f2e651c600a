// One thread for each element of C. It loads its row of A and its column of B from global memory an
// element at a time, over the k at which both are live, and stores its own result. There is no
// shared memory and no barrier, so it suits matrices far smaller than a tile, and any block size.
#pragma once

#include "output.hpp"

namespace trihip {

template <class Input>
TRIHIP_DEVICE AccumulatorOf<Input> dot(const MatmulParams& p, const Matrices& at, int64_t row,
                                       int64_t column) {
  using AccType = AccumulatorOf<Input>;
  const Span k_range =
      any_row_live(p.a.reach, row, 1, p.k) & any_row_live(p.b.reach, column, 1, p.k);
  const Span a_stored = any_row_live(p.a.stored, row, 1, p.k);
  const Span b_stored = any_row_live(p.b.stored, column, 1, p.k);
  const char* a = at.a + row * p.a.row_stride + k_range.begin * p.a.k_stride;
  const char* b = at.b + column * p.b.row_stride + k_range.begin * p.b.k_stride;
  AccType sum = 0;
  for (int k = k_range.begin; k < k_range.end; ++k, a += p.a.k_stride, b += p.b.k_stride) {
#if TRIHIP_HOST
    // With no barrier, this is the host's only chance to stop a long sum for Ctrl-C.
    if (k % 65536 == 65535) sync_wave();
#endif
    const AccType left = conjugate_if(p.a.conjugate, widen(p.a.format, load_global<Input>(a)));
    const AccType right = conjugate_if(p.b.conjugate, widen(p.b.format, load_global<Input>(b)));
    sum = multiply_add(a_stored.holds(k) ? left : AccType(1),
                       b_stored.holds(k) ? right : AccType(1), sum);
  }
  return sum;
}

template <class Input>
TRIHIP_DEVICE void matmul_direct(const MatmulParams& params) {
  for_thread_items(params, [&](const MatmulParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Division by_column = divide(item, p.n);
    const Division by_row = divide(by_column.quotient, p.m);
    const int64_t row = by_row.remainder, column = by_column.remainder;
    const Matrices at = find_matrices(p, by_row.quotient);
    const bool live = is_live(p.c.band, column - row);
    const AccumulatorOf<Input> sum =
        live ? dot<Input>(p, at, row, column) : AccumulatorOf<Input>(0);
    store_element<Input>(p, by_row.quotient, at.c, row, column, sum);
  });
}

}  // namespace trihip
