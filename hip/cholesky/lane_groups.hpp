// Cholesky of matrices with a side of up to `Side`, several to a block. A group of `Side` lanes
// holds a matrix in registers, with a lane to a row.
//
// Neighbouring lanes always load and store neighbouring elements. So where a matrix is stored by
// rows a lane moves one of its columns, and the matrix is transposed in shared memory.
#pragma once

#include "operands.hpp"
#include "panel.hpp"

namespace trihip {

// With Float16 it also takes f32, since only the loads and stores differ.
template <class T, int Side>
class LaneGroupCholesky {
  using AccType = AccumulatorOf<T>;
  using Panel = CholeskyPanel<AccType, Side, Side>;
  using Row = PanelRow<AccType, Panel>;
  // A chunk of f32.
  static constexpr int kStoresPerTurn = 4;

  struct Shared {
    Panel panel;
    RealOf<T> pivots[Side];
  };

 public:
  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const CholeskyParams& params, char* memory) {
    constexpr int kGroups = Threads / Side;
    static_assert(SharedBytes == kGroups * sizeof(Shared));
    for_block_items(params, [&](const CholeskyParams& p, uint64_t item) TRIHIP_LAMBDA {
      const uint32_t thread = opaque(thread_index());
      const int lane = thread % Side;
      Shared& shared = reinterpret_cast<Shared*>(memory)[thread / Side];
      // A group past the end of the batch keeps step with its wave, and moves nothing.
      const uint64_t matrix = item * kGroups + thread / Side;
      const bool active = matrix < p.matrices.value && lane < p.side;
      const CholeskyOperands at = CholeskyOperands::of(p, active ? matrix : 0);

      Row row;
      load(p, at.a, lane, active, shared.panel, row.x);
      row.factor(shared.panel, 0, shared.pivots, lane, p.side);
      sync_lanes();
      shared.panel.at[lane][lane] = Root<RealOf<T>>::of(shared.pivots[lane]).value;
      sync_lanes();
      with_stored_type<T>(p.format, [&](auto stored) TRIHIP_LAMBDA {
        if (active) store<decltype(stored)>(p, at.l, lane, shared.panel);
      });
      if (active && lane == 0 && at.info) {
        store_global(at.info, int32_t(shared.panel.first_failure(0, p.side)));
      }
      barrier();
    });
  }

 private:
  // The elements of a lane's column, or else of its row, that are in the triangle.
  static TRIHIP_DEVICE Span live_in(const SolveMatrix& matrix, int lane, int side) {
    return matrix.by_rows ? Span{lane, side} : Span{0, lane + 1};
  }

  static TRIHIP_DEVICE void load(const CholeskyParams& p, const char* a, int lane, bool active,
                                 Panel& panel, AccType (&x)[Side]) {
    const Span live = active ? live_in(p.a, lane, p.side) : Span{0, 0};
    const int64_t step = p.a.by_rows ? p.a.row_stride : p.a.column_stride;
    a += lane * (p.a.by_rows ? p.a.column_stride : p.a.row_stride);
    with_stored_type<T>(p.format, [&](auto zero) TRIHIP_LAMBDA {
      decltype(zero) given[Side];
      const char* from = a;
      TRIHIP_UNROLL
      for (int i = 0; i < Side; ++i, from += step) {
        given[i] = zero;
        if (live.holds(i)) given[i] = load_global<decltype(zero)>(from);
      }
      TRIHIP_UNROLL
      for (int i = 0; i < Side; ++i) x[i] = conjugate_if(p.a.conjugate, widen(p.format, given[i]));
    });
    if (!p.a.by_rows) return;

    TRIHIP_UNROLL
    for (int first = 0; first < Side; first += Panel::kWidth) {
      typename Panel::Run run;
      TRIHIP_UNROLL
      for (int i = 0; i < Panel::kWidth; ++i) run.at[i] = x[first + i];
      panel.run(lane, first) = run;
    }
    sync_lanes();
    TRIHIP_UNROLL
    for (int k = 0; k < Side; ++k) x[k] = panel.at[k][lane];
  }

  // From the panel, in a loop: stores need no overlap, and unrolled they would double the code.
  template <class Stored>
  static TRIHIP_DEVICE void store(const CholeskyParams& p, char* l, int lane, Panel& panel) {
    const Span live = live_in(p.l, lane, p.side);
    const Span written = p.fills ? Span{0, p.side} : live;
    const int64_t step = p.l.by_rows ? p.l.row_stride : p.l.column_stride;
    l += lane * (p.l.by_rows ? p.l.column_stride : p.l.row_stride);
    TRIHIP_NO_UNROLL
    for (int first = 0; first < p.side; first += kStoresPerTurn) {
      AccType values[kStoresPerTurn];
      if (p.l.by_rows) {
        TRIHIP_UNROLL
        for (int i = 0; i < kStoresPerTurn; ++i) {
          const int within = i % Panel::kWidth;
          values[i] = panel.run(lane, first + i - within).at[within];
        }
      } else {
        TRIHIP_UNROLL
        for (int i = 0; i < kStoresPerTurn; ++i) values[i] = panel.at[first + i][lane];
      }
      TRIHIP_UNROLL
      for (int i = 0; i < kStoresPerTurn; ++i, l += step) {
        Stored value = fill_value<Stored>(p);
        if (live.holds(first + i)) value = narrow<Stored>(p.format, conjugate_if(true, values[i]));
        if (written.holds(first + i)) store_global(l, value);
      }
    }
  }
};

}  // namespace trihip
