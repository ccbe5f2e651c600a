// Thin products: those in which M, N or K is so small that memory or latency sets the speed.
//
// Each thread has `Rows` by `Columns` accumulators. For each k-tile it starts all its loads of B
// and of A, straight from global memory, and then multiplies. Threads share operands only through
// the cache, so the mainloop has no barrier, and each thread runs it over just the k that its own
// elements need. Where C is too small to give every thread its own elements, several k-lanes share
// them. No lane talks to another except through shared memory, so the wave size does not matter.
#pragma once

#include "epilogue.hpp"
#include "thread_fragment.hpp"

namespace trihip {

template <class Input, int Depth, int Rows, int Columns>
TRIHIP_DEVICE void multiply_thin(AccumulatorOf<Input> (&sums)[Rows][Columns],
                                 const ThinParams& params, const ThinPlace& place) {
  const Matrices at = find_matrices(params, place.piece, place.first_matrix + place.matrix_lane);
  const ThinSpan &rows = place.rows, &columns = place.columns;
  const ThinRange range = find_range<Input>(params, place);
  const char* const a_row = at.a + uint32_t(rows.first) * params.product.a.row_stride;
  const char* const b_row = at.b + uint32_t(columns.first) * params.product.b.row_stride;

  int length;
  TRIHIP_NO_UNROLL
  for (int k = range.loop.begin; k < range.loop.end; k += length) {
    const ThinParams& p = reread(params);
    const MatmulOperand &of_a = p.product.a, &of_b = p.product.b;
    const typename ThreadFragment<Input, Rows, Depth>::Lanes lanes(p, opaque(place.k_lane));
    length = lesser(range.loop.end - k, lanes.k_tile());
    if (lanes.first >= length || k + length <= range.first_live) continue;

    ThreadFragment<Input, Rows, Depth> a;
    ThreadFragment<Input, Columns, Depth> b;
    const int a_stride = int(of_a.k_stride), b_stride = int(of_b.k_stride);
    b.start(p.columns, advance(b_row, k, b_stride), b_stride, opaque(columns.count), lanes, length);
    a.start(p.rows, advance(a_row, k, a_stride), a_stride, opaque(rows.count), lanes, length);
    b.finish(of_b);
    a.finish(of_a);
    if (!range.interior.holds(k, length)) {
      if (p.columns.banded) b.mask(p.columns, lanes, k - columns.first);
      if (p.rows.banded) a.mask(p.rows, lanes, k - rows.first);
    }

    TRIHIP_UNROLL
    for (int i = 0; i < Depth; ++i) {
      if (i > 0 && lanes.at(i) >= length) continue;
      TRIHIP_UNROLL
      for (int row = 0; row < Rows; ++row) {
        TRIHIP_UNROLL
        for (int column = 0; column < Columns; ++column) {
          auto& sum = sums[row][column];
          sum = multiply_add(a.values[row][i], b.values[column][i], sum);
        }
      }
    }
  }
}

template <class Input, int Rows, int Columns, int Depth, int Threads, int SharedBytes>
TRIHIP_DEVICE void matmul_thin(const ThinParams& params, char* shared) {
  using Sum = AccumulatorOf<Input>;
  static_assert(SharedBytes == Threads * Rows * Columns * sizeof(Sum));
  launch_dependents();  // split-K's second
  for_block_items(params, [&](const ThinParams& p, uint64_t item) TRIHIP_LAMBDA {
    const ThinPlace place =
        find_place<Rows, Columns, false>(p, uint32_t(item), opaque(thread_index()));
    if (is_left_alone(p, place)) return;
    Sum sums[Rows][Columns] = {};
    if (!place.idle()) multiply_thin<Input, Depth>(sums, p, place);
    store_thin<Input, Threads, Rows * Columns>(params, place, shared,
                                               [&](const auto& store) TRIHIP_LAMBDA {
                                                 if (!place.idle()) store(place, sums);
                                               });
  });
}

}  // namespace trihip
