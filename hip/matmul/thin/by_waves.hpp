// Thin and small products on the matrix cores. A wave does here what a thread does in
// by_threads.hpp: it has a small tile of C, loads both operands straight from global memory into
// the registers that the instruction takes, and shares nothing until the end. So a product starts
// at once, and a block's waves can share out K.
//
// A wave has `Rows` by `Columns` squares of an atom whose pieces lie along k. The atom takes B as
// its first operand, which leaves each lane with sums in just the columns that it loaded.
#pragma once

#include "../../arch/wave.hpp"
#include "epilogue.hpp"
#include "wave_fragment.hpp"

namespace trihip {

template <class T>
struct MmaPair;

template <class Atom>
constexpr bool kTakesPairs = false;
template <class T>
constexpr bool kTakesPairs<MmaPair<T>> = true;

// `F16Atom` stands in for `Atom` when a 16-bit input turns out to be f16.
template <class Input, class Atom, class F16Atom, int Rows, int Columns, int Pieces>
struct ByWaves {
  using Sum = AccumulatorOf<Input>;
  using Accumulators = typename Atom::Accumulators[Rows][Columns];
  using FragmentOfA = WaveFragment<Input, Atom, Rows, Pieces>;
  using FragmentOfB = WaveFragment<Input, Atom, Columns, Pieces>;
  static constexpr int kTileK = FragmentOfA::kTileK;

  template <class Own>
  static TRIHIP_DEVICE void multiply(Accumulators& acc, const FragmentOfA& a,
                                     const FragmentOfB& b) {
    constexpr int kStep = kTakesPairs<Own> ? 2 : 1;
    TRIHIP_UNROLL
    for (int turn = 0; turn < Pieces / Own::kPieces * Own::kInstructions; ++turn) {
      const int piece = turn / Own::kInstructions * Own::kPieces, part = turn % Own::kInstructions;
      TRIHIP_UNROLL
      for (int i = 0; i < Rows * Columns; i += kStep) {
        const int row = i / Columns, column = i % Columns;
        if constexpr (kTakesPairs<Own>) {
          Own::multiply_pair(acc[row][column], acc[row][column + 1], b.pieces[column][piece],
                             b.pieces[column + 1][piece], a.pieces[row][piece], part);
        } else {
          typename Own::Piece first[Own::kPieces], second[Own::kPieces];
          TRIHIP_UNROLL
          for (int j = 0; j < Own::kPieces; ++j) {
            first[j] = bit_cast<typename Own::Piece>(b.pieces[column][piece + j]);
            second[j] = bit_cast<typename Own::Piece>(a.pieces[row][piece + j]);
          }
          Own::multiply(acc[row][column], first, second, part);
        }
      }
    }
  }

  static TRIHIP_DEVICE void mainloop(Accumulators& acc, const ThinParams& params,
                                     const ThinPlace& wave) {
    const Matrices at = find_matrices(params, wave.piece, wave.first_matrix + wave.matrix_lane);
    const ThinRange range = find_range<Input>(params, wave);
    const uint32_t lane = thread_index() % Atom::kLanes, line = Atom::a_coord(lane, 0).row;
    const ThinSpan rows = wave.rows.of_lane<Rows, Atom::kSide>(params.rows, line);
    const ThinSpan columns = wave.columns.of_lane<Columns, Atom::kSide>(params.columns, line);
    const char* const a_row = at.a + uint32_t(rows.first) * params.product.a.row_stride;
    const char* const b_row = at.b + uint32_t(columns.first) * params.product.b.row_stride;

    TRIHIP_NO_UNROLL
    for (uint32_t k = range.loop.begin + wave.k_lane * kTileK; k < uint32_t(range.loop.end);
         k += kTileK << params.k_lanes_log2) {
      const ThinParams& p = reread(params);
      const MatmulOperand &of_a = p.product.a, &of_b = p.product.b;
      const int length = lesser<int>(range.loop.end - k, kTileK);
      const int a_stride = int(of_a.k_stride), b_stride = int(of_b.k_stride);
      const uint32_t own = opaque(lane);
      const typename FragmentOfA::Source from_a = {
          p.rows, advance(a_row, k, a_stride), a_stride, int(opaque(rows.count)), length, own};
      const typename FragmentOfB::Source from_b = {p.columns, advance(b_row, k, b_stride),
                                                   b_stride,  int(opaque(columns.count)),
                                                   length,    own};
      const uint32_t a_loads = FragmentOfA::loads_for(p.rows, wave.rows.count, length);
      const uint32_t b_loads = FragmentOfB::loads_for(p.columns, wave.columns.count, length);

      FragmentOfA a;
      FragmentOfB b;
      // With no branch between the two, they share one wait.
      if (sizeof(Input) == 2 && Columns <= 4 && a_loads == TRIHIP_THIN_ELEMENTS &&
          b_loads == TRIHIP_THIN_ELEMENTS) {
        a.gather(from_a);
        b.gather(from_b);
      } else {
        b.start(from_b, b_loads);
        a.start(from_a, a_loads);
      }
      b.finish(of_b, b_loads);
      a.finish(of_a, a_loads);
      if (!range.interior.holds(k, length)) {
        if (p.rows.banded) a.mask(p.rows, rows, own, k, length);
        if (p.columns.banded) b.mask(p.columns, columns, own, k, length);
      }
      if (length < kTileK) {
        a.cut(own, length);
        b.cut(own, length);
      }
      if (!kSame<Atom, F16Atom> && of_a.format == TRIHIP_FORMAT_F16) {
        multiply<F16Atom>(acc, a, b);
      } else {
        multiply<Atom>(acc, a, b);
      }
    }
  }

  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const ThinParams& params, char* shared) {
    constexpr int kSums = Rows * Columns * Atom::kAccumulators;
    static_assert(SharedBytes == Threads * kSums * sizeof(Sum));
    launch_dependents();  // split-K's second
    for_block_items(params, [&](const ThinParams& p, uint64_t item) TRIHIP_LAMBDA {
      const ThinPlace wave = find_place<Rows * Atom::kSide, Columns * Atom::kSide, true>(
          p, uint32_t(item), wave_index<Atom::kLanes>());
      if (is_left_alone(p, wave)) return;
      Accumulators acc = {};
      if (!wave.idle()) mainloop(acc, p, wave);

      // Each of an atom's accumulators is in another row, with a place of its own.
      store_thin<Input, Threads, kSums>(params, wave, shared, [&](const auto& store) TRIHIP_LAMBDA {
        const ThinParams& p = reread(params);
        const uint32_t lane = opaque(thread_index()) % Atom::kLanes;
        unrolled<Atom::kAccumulators>([&](int index) TRIHIP_LAMBDA {
          const auto coord = Atom::acc_coord(lane, index);
          ThinPlace own = wave;
          own.rows = wave.rows.of_lane<Rows, Atom::kSide>(p.rows, coord.at);
          own.columns = wave.columns.of_lane<Columns, Atom::kSide>(p.columns, coord.row);
          Sum sums[Rows][Columns];
          TRIHIP_UNROLL
          for (int i = 0; i < Rows * Columns; ++i) {
            sums[i / Columns][i % Columns] = acc[i / Columns][i % Columns][index];
          }
          if (!own.idle()) store(own, sums);
        });
      });
    });
  }
};

}  // namespace trihip
