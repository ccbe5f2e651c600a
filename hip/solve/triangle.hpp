// Substitution in a triangle that is in shared memory, with a thread for each row. It is written
// for the least time from the first row's sum to the last row's unknown.
//
// A step takes a few rows. Their threads share their sums, and after one barrier every thread from
// there down solves those rows for itself, which is quicker than a second barrier to be told. It
// then subtracts their terms from its own sum.
#pragma once

#include "../index.hpp"
#include "pivot.hpp"

namespace trihip {

template <class AccType, int Rows, int Step>
struct SharedTriangle {
  // Indexed by k, then by row. The odd pitch lets lanes run along either without bank conflicts.
  // Only the elements below the diagonal are used.
  AccType a[Rows][Rows + 1];
  Pivot<AccType> pivots[Rows];

  // Every thread of the block calls this. One that is `active` gives the sum of its `row`, and gets
  // that row's unknown. `sums` is shared by the threads of one right-hand side. From `rows` to the
  // end of its step, A must be the identity.
  TRIHIP_DEVICE AccType solve(AccType sum, int row, int rows, bool active, AccType* sums) const {
    TRIHIP_NO_UNROLL
    for (int first = 0; first < rows; first += Step) {
      const bool works = active && row >= first;
      if (works) sums[row] = sum;
      // These loads do not depend on the sums, so they overlap the barrier.
      Corner corner;
      if (works) corner.load(*this, first, row);
      barrier();
      if (!works) continue;

      const auto quickly = [](AccType top, const Pivot<AccType>& pivot)
                               TRIHIP_LAMBDA { return pivot.quick_quotient(top); };
      const auto exactly = [](AccType top, const Pivot<AccType>& pivot) TRIHIP_LAMBDA {
        // Otherwise clang starts on every pivot at once, and runs out of registers.
        if (kOrderIsFree) keep_order();
        return quotient(top, pivot.value);
      };
      AccType x[Step], below = corner.solve(x, sums + first, sum, quickly);
      // A value that is not finite makes every later one so.
      if (!is_finite(x[Step - 1])) below = corner.solve(x, sums + first, sum, exactly);
      sum = below;
      TRIHIP_UNROLL
      for (int k = 0; k < Step; ++k) {
        if (row == first + k) sum = x[k];
      }
    }
    return sum;
  }

 private:
  // The small triangle of one step in registers, and under it the thread's own row.
  struct Corner {
    AccType a[Step][Step], own[Step];
    Pivot<AccType> pivots[Step];

    TRIHIP_DEVICE void load(const SharedTriangle& whole, int first, int own_row) {
      TRIHIP_UNROLL
      for (int row = 0; row < Step; ++row) {
        pivots[row] = whole.pivots[first + row];
        own[row] = whole.a[first + row][own_row];
        TRIHIP_UNROLL
        for (int k = 0; k < row; ++k) a[k][row] = whole.a[first + k][first + row];
      }
    }

    // Returns `own_sum` less the terms of x.
    template <class Divide>
    TRIHIP_DEVICE AccType solve(AccType (&x)[Step], const AccType* sums, AccType own_sum,
                                const Divide& divide) const {
      TRIHIP_UNROLL
      for (int row = 0; row < Step; ++row) {
        AccType sum = sums[row];
        TRIHIP_UNROLL
        for (int k = 0; k < row; ++k) sum = multiply_add(-a[k][row], x[k], sum);
        x[row] = divide(sum, pivots[row]);
        own_sum = multiply_add(-own[row], x[row], own_sum);
      }
      return own_sum;
    }
  };
};

}  // namespace trihip
