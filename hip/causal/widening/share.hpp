// A thread's share of the state, and its way from and to global memory.
#pragma once

#include "../segment.hpp"
#include "layout.hpp"

namespace trihip::causal::widening {

// Width threads hold whole columns between them, and take runs of four rows in turn.
template <int Rows, int Columns, int Width>
class Share {
 public:
  struct alignas(4 * Columns) Row {
    float at[Columns];
  };

  Row rows[Rows];

  // How far a row is past the thread's first.
  static TRIHIP_CONSTEXPR int key_of(int row) { return row / 4 * 4 * Width + row % 4; }

  // `first` has the thread's first row, and its first column in the slice.
  TRIHIP_DEVICE void load(const CausalParams& p, const Segment& s, Coord first) {
    const int one = s.is_transition ? s.first_column + first.at - first.row : -Columns;
    TRIHIP_UNROLL
    for (int i = 0; i < Rows * Columns; ++i) {
      // Where rows and columns both run in fours, only a run's diagonal can be on M's.
      const int row = i / Columns, column = i % Columns;
      rows[row].at[column] = row % Columns == column && one == key_of(row) - column;
    }
    for_parts(state_before(p, s), s, p.keys, first, Load());
    // Left to the loop over chunks, this wait would also be for each next chunk's loads.
    TRIHIP_UNROLL
    for (int i = 0; i < Rows * Columns; ++i) wait_for_load(rows[i / Columns].at[i % Columns]);
  }

  TRIHIP_DEVICE void store(const CausalParams& p, const Segment& s, Coord first) {
    for_parts(state_after(p, s), s, p.keys, first, Store());
  }

  TRIHIP_DEVICE void scale(float factor) {
    TRIHIP_UNROLL
    for (int i = 0; i < Rows * Columns; ++i) rows[i / Columns].at[i % Columns] *= factor;
  }

 private:
  struct Load {
    // A condition would cost AMD a branch for each load. The spare chunk is zero.
    template <class Part>
    TRIHIP_DEVICE void operator()(Part& part, const char* from, bool exists) const {
      part = load_global<Part>(exists ? from : spare_chunk());
    }
  };

  struct Store {
    template <class Part>
    TRIHIP_DEVICE void operator()(const Part& part, char* to, bool exists) const {
      if (exists) store_global(to, part);
    }
  };

  // Calls visit(part, address, exists) for each of the thread's rows, or failing that each of its
  // elements.
  template <class Visit>
  TRIHIP_DEVICE void for_parts(const StateView& view, const Segment& s, int keys, Coord first,
                               const Visit& visit) {
    const int column = s.first_column + first.at;
    if (!view.data || column >= s.width) return;
    const auto for_rows = [&](int offset, const auto& part_of) TRIHIP_LAMBDA {
      const int rows_left = opaque(column + offset < s.width ? keys - first.row : 0);
      char* address = view.at(first.row, column + offset);
      TRIHIP_UNROLL
      for (int row = 0; row < Rows; ++row) {
        visit(part_of(rows[row]), address, key_of(row) < rows_left);
        address += (key_of(row + 1) - key_of(row)) * view.key_stride;
      }
    };
    if (Columns == 4 && view.has_aligned_rows() && s.width % Columns == 0) {
      return for_rows(0, [](Row& row) TRIHIP_LAMBDA -> Row& { return row; });
    }
    TRIHIP_UNROLL
    for (int c = 0; c < Columns; ++c) {
      for_rows(c, [c](Row& row) TRIHIP_LAMBDA -> float& { return row.at[c]; });
    }
  }
};

}  // namespace trihip::causal::widening
