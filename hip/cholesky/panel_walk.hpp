// A thread's elements of a panel of a lower triangle. Neighbouring threads have neighbours in
// memory, whichever way the matrix is stored.
#pragma once

#include "../solve/system.hpp"

namespace trihip {

template <int Rows, int Columns, int Threads>
struct PanelWalk {
  static constexpr int kCount = Rows * Columns / Threads;
  // From one of a thread's elements to the next, down the rows or else along the columns.
  static constexpr int kRowStep = Threads / Columns, kColumnStep = Threads / Rows;

  bool by_rows;
  // Of the thread's first element, in the panel.
  int row;
  int column;

  TRIHIP_DEVICE PanelWalk(bool by_rows, uint32_t thread)
      : by_rows(by_rows),
        row(by_rows ? thread / Columns : thread % Rows),
        column(by_rows ? thread % Columns : thread / Rows) {}

  // Those that are on or below the diagonal and in the first `side` rows, for a panel
  // whose first element is at (top, left).
  TRIHIP_DEVICE Span live(int top, int left, int side) const {
    const int below = top + row - (left + column), rows = side - (top + row);
    if (by_rows) return {steps_in<kRowStep>(-below), steps_in<kRowStep>(rows)};
    return {0, rows > 0 ? steps_in<kColumnStep>(below + 1) : 0};
  }

  TRIHIP_DEVICE int64_t step(int64_t row_stride, int64_t column_stride) const {
    return by_rows ? kRowStep * row_stride : kColumnStep * column_stride;
  }

  // Calls body(i, element) for each of them in shared memory. The branch makes every offset a
  // constant.
  template <class Panel, class Body>
  TRIHIP_DEVICE void for_each(Panel& panel, const Body& body) const {
    if (by_rows) {
      TRIHIP_UNROLL
      for (int i = 0; i < kCount; ++i) body(i, panel.at[column][row + i * kRowStep]);
    } else {
      TRIHIP_UNROLL
      for (int i = 0; i < kCount; ++i) body(i, panel.at[column + i * kColumnStep][row]);
    }
  }

 private:
  template <int Step>
  static TRIHIP_DEVICE int steps_in(int distance) {
    return int(uint32_t(greater(distance, 0) + Step - 1) / Step);
  }
};

}  // namespace trihip
