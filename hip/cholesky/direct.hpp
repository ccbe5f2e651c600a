// Cholesky with one thread for each matrix. Row by row, it loads an element of A, reads back the
// elements of L that it has stored, and stores the next. There is no shared memory and no barrier,
// so it suits tiny matrices, and any block size.
#pragma once

#include "operands.hpp"
#include "root.hpp"

namespace trihip {

template <class T>
TRIHIP_DEVICE void cholesky_direct(const CholeskyParams& params) {
  using AccType = AccumulatorOf<T>;
  for_thread_items(params, [&](const CholeskyParams& p, uint64_t matrix) TRIHIP_LAMBDA {
    const CholeskyOperands at = CholeskyOperands::of(p, matrix);
    const auto stored = [&](int row, int column) TRIHIP_LAMBDA {
      return widen(p.format, load_global<T>(at.l + offset_in(p.l, row, column)));
    };
    int32_t info = 0;
    TRIHIP_NO_UNROLL
    for (int row = 0; row < p.side; ++row) {
#if TRIHIP_HOST
      // With no barrier, this is the host's only chance to stop a large matrix for Ctrl-C.
      if (row >= 256) sync_wave();
#endif
      TRIHIP_NO_UNROLL
      for (int column = 0; column <= row; ++column) {
        const T given = load_global<T>(at.a + offset_in(p.a, row, column));
        AccType sum = conjugate_if(p.a.conjugate, widen(p.format, given));
        TRIHIP_NO_UNROLL
        for (int k = 0; k < column; ++k) {
          sum = multiply_add(-stored(row, k), conjugate_if(true, stored(column, k)), sum);
        }
        if (column < row) {
          sum = times_real(sum, Root<RealOf<T>>::reciprocal_of(real_part(stored(column, column))));
          if (p.fills) store_global(at.l + offset_in(p.l, column, row), fill_value<T>(p));
        } else {
          const RealOf<T> root = Root<RealOf<T>>::of(real_part(sum)).value;
          if (root != root && info == 0) info = row + 1;
          sum = root;
        }
        store_global(at.l + offset_in(p.l, row, column), narrow<T>(p.format, sum));
      }
    }
    if (at.info) store_global(at.info, info);
  });
}

}  // namespace trihip
