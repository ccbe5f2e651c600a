// A few columns of L in shared memory, and a lane's row of them in registers.
#pragma once

#include "../arch/handoff.hpp"
#include "../chunk.hpp"
#include "root.hpp"

namespace trihip {

// It is stored by columns. A chunk of padding after each spreads a row over the banks.
template <class AccType, int Rows, int Columns>
struct alignas(kChunkBytes) CholeskyPanel {
  static constexpr int kColumns = Columns, kWidth = kPerChunk<sizeof(AccType)>;
  AccType at[Columns][Rows + kWidth];

  struct alignas(kChunkBytes) Run {
    AccType at[kWidth];
  };

  TRIHIP_DEVICE Run& run(int column, int row) { return *reinterpret_cast<Run*>(&at[column][row]); }

  // Of the first `count` columns, whose diagonal starts in row `top`: the first that failed,
  // counted from 1, or else 0.
  TRIHIP_DEVICE int first_failure(int top, int count) const {
    int good = count;
    TRIHIP_NO_UNROLL
    for (; good > 0; --good) {
      const auto root = real_part(at[good - 1][top + good - 1]);
      if (root == root) break;
    }
    return good == count ? 0 : good + 1;
  }
};

// In both functions the panel's triangle starts in row `top`, and holds the conjugates of L.
template <class AccType, class Panel>
struct PanelRow {
  using Real = RealOf<AccType>;
  static constexpr int kColumns = Panel::kColumns, kWidth = Panel::kWidth;
  AccType x[kColumns];

  // Factors the triangle, of which this is row `lane`, and leaves it in the panel. All its rows are
  // in one wave. A lane with a row further down comes out solved, and one further up with rubbish,
  // as do the elements right of the diagonal and from column `count` on. So does the diagonal: no
  // column needs it, and the lanes can take the roots of `pivots` all at once afterward.
  //
  // A column costs one exchange through shared memory. The next pivot goes with it, because the
  // lane that has that pivot needs only its own row to finish it.
  TRIHIP_DEVICE void factor(Panel& panel, int top, Real* pivots, int lane, int count) {
    if (lane == 0) pivots[0] = real_part(x[0]);
    sync_lanes();
    // A test before every column would keep each root from overlapping the terms before it.
    unrolled<kColumns / 4>([&](int run) TRIHIP_LAMBDA {
      if (run > 0 && 4 * run >= count) return;
      TRIHIP_UNROLL
      for (int i = 0; i < 4; ++i) factor_column(panel, top, pivots, lane, 4 * run + i);
    });
  }

  // Solves a row below a finished triangle, given the reciprocals of its diagonal.
  TRIHIP_DEVICE void substitute(Panel& panel, int top, const Real* reciprocals) {
    TRIHIP_UNROLL
    for (int k = 0; k < kColumns; ++k) {
      x[k] = times_real(x[k], reciprocals[k]);
      eliminate(panel, top, k);
      if (k % 2 == 1 || (kOrderIsFree && sizeof(AccType) > 4)) finish_from(k + 1);
    }
  }

 private:
  TRIHIP_DEVICE void factor_column(Panel& panel, int top, Real* pivots, int lane, int k) {
    x[k] = times_real(x[k], Root<Real>::of(pivots[k]).reciprocal);
    const AccType conjugate = conjugate_if(true, x[k]);
    const Real next_pivot = real_part(multiply_add(-x[k], conjugate, x[(k + 1) % kColumns]));
    if (k % 2 == 0 || !kOrderIsFree) finish_from(k + 1);
    if (k + 1 < kColumns && lane == k + 1) pivots[k + 1] = next_pivot;
    if (uint32_t(lane) < kColumns) panel.at[k][top + lane] = conjugate;
    sync_lanes();
    eliminate(panel, top, k);
  }

  // Makes the compiler do the arithmetic of the columns from `first` on here. It would put off
  // each column's until its turn, and hold the whole triangle in registers meanwhile.
  // AMD's is held by a use of each value, and NVIDIA's by the scheduling barrier.
  TRIHIP_DEVICE void finish_from(int first) {
    TRIHIP_UNROLL
    for (int k = 0; k < kColumns; ++k) {
      if (k >= first) wait_for_load(x[k]);
    }
    keep_order();
  }

  // Takes the terms of column k from the later columns.
  TRIHIP_DEVICE void eliminate(Panel& panel, int top, int k) {
    TRIHIP_UNROLL
    for (int first = 0; first < kColumns; first += kWidth) {
      if (first + kWidth <= k + 1) continue;
      const typename Panel::Run run = panel.run(k, top + first);
      TRIHIP_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if (first + i > k) x[first + i] = multiply_add(-x[k], run.at[i], x[first + i]);
      }
    }
  }
};

}  // namespace trihip
