// One lane's share of an operand's k-tile, in the form that matrix instructions take: `Pieces`
// chunks of consecutive k from each of `Rows` rows. It is loaded as thread_fragment.hpp describes.
#pragma once

#include "place.hpp"

namespace trihip {

template <class Input, class Atom, int Rows, int Pieces>
class WaveFragment {
  static constexpr int kSize = sizeof(Input), kPerPiece = kPerChunk<kSize>;
  // Wider elements of neighbouring lanes make wide enough loads by themselves.
  static constexpr bool kHasRowRuns = kSize == 2 && Rows > 1;

 public:
  static constexpr int kTileK = Pieces / Atom::kPieces * Atom::kKSliceBytes / kSize;
  Chunk pieces[Rows][Pieces];

  // `line` is the start of the k-tile in the first of the lane's `rows` rows. The k-tile has
  // `length` values of k.
  struct Source {
    const ThinSide& side;
    const char* line;
    int k_stride;
    int rows;
    int length;
    uint32_t lane;
  };

  // How a wave with `rows` rows in all can load a k-tile.
  static TRIHIP_DEVICE uint32_t loads_for(const ThinSide& side, int rows, int length) {
    if (kPerPiece > 1 && side.loads == TRIHIP_THIN_K_RUNS && length % kPerPiece == 0) {
      return TRIHIP_THIN_K_RUNS;
    }
    const bool row_runs = kHasRowRuns && side.loads == TRIHIP_THIN_ROW_RUNS && rows % Rows == 0;
    return row_runs ? TRIHIP_THIN_ROW_RUNS : TRIHIP_THIN_ELEMENTS;
  }

  TRIHIP_DEVICE void start(const Source& from, uint32_t loads) {
    if (loads == TRIHIP_THIN_ELEMENTS) return gather(from);
    if constexpr (kHasRowRuns) {
      if (loads == TRIHIP_THIN_ROW_RUNS) return start_row_runs(from);
    }
    TRIHIP_UNROLL
    for (int piece = 0; piece < Pieces; ++piece) {
      const int k = lesser(first_k(from.lane, piece), from.length - kPerPiece);
      for_rows<Rows>(from.side, from.line + k * kSize, from.rows,
                     [&](int row, const char* address) TRIHIP_LAMBDA {
                       pieces[row][piece] = load_global<Chunk, kChunkAlignment<kSize>>(address);
                     });
    }
  }

  // Loads the elements singly. Packing them means waiting for them.
  TRIHIP_DEVICE void gather(const Source& from) {
    for_each_piece([&](int row, int piece) TRIHIP_LAMBDA { pieces[row][piece] = {}; });
    for_k(from, [&](int k, const char* at_k) TRIHIP_LAMBDA {
      for_rows<Rows>(from.side, at_k, from.rows, [&](int row, const char* address) TRIHIP_LAMBDA {
        put_element<kSize>(pieces[row][k / kPerPiece], k % kPerPiece,
                           load_global<Bits<kSize>>(address));
      });
    });
  }

  // Turns runs along the rows into pieces along k, and conjugates.
  TRIHIP_DEVICE void finish(const MatmulOperand& operand, uint32_t loads) {
    if constexpr (kHasRowRuns) {
      if (loads != TRIHIP_THIN_ROW_RUNS) return;
      WaveFragment runs = *this;
      for_each_piece([&](int row, int piece) TRIHIP_LAMBDA {
        TRIHIP_UNROLL
        for (int w = 0; w < 4; ++w) {
          const int k = piece * kPerPiece + 2 * w;
          pieces[row][piece].word[w] = pick_bytes(runs.run_word(k, row), runs.run_word(k + 1, row),
                                                  row % 2 == 0 ? 0x5410 : 0x7632);
        }
      });
    }
    for_each_piece([&](int row, int piece) TRIHIP_LAMBDA {
      pieces[row][piece] = conjugate_all<Input>(operand.conjugate, pieces[row][piece]);
    });
  }

  // Puts zeros for the k from `length` on.
  TRIHIP_DEVICE void cut(uint32_t lane, int length) {
    for_each_piece([&](int row, int piece) TRIHIP_LAMBDA {
      const uint32_t inside = elements_in<kSize>({0, length}, first_k(lane, piece));
      pieces[row][piece] = blend<kSize>(inside, pieces[row][piece], {});
    });
  }

  // Puts zeros for the elements outside the operand's band. The k-tile is the `length` values from
  // `k` on. The planner gives these kernels no unit diagonal.
  TRIHIP_DEVICE void mask(const ThinSide& side, const ThinSpan& rows, uint32_t lane, int k,
                          int length) {
    for_each_piece([&](int row, int piece) TRIHIP_LAMBDA {
      const int own = opaque(rows.first) + row * rows.step;
      const Span live = k_between(side.stored, own, own, k + length);
      const Span in_tile = {greater(live.begin, k) - k, greater(live.end, k) - k};
      const uint32_t set = elements_in<kSize>(in_tile, first_k(lane, piece));
      pieces[row][piece] = blend<kSize>(set, pieces[row][piece], {});
    });
  }

 private:
  static TRIHIP_DEVICE int first_k(uint32_t lane, int piece) {
    const int bytes =
        piece / Atom::kPieces * Atom::kKSliceBytes + Atom::a_coord(lane, piece % Atom::kPieces).at;
    return bytes / kSize;
  }

  template <class Body>
  static TRIHIP_DEVICE void for_each_piece(const Body& body) {
    TRIHIP_UNROLL
    for (int i = 0; i < Rows * Pieces; ++i) body(i / Pieces, i % Pieces);
  }

  // Calls body(i, its address in the first row) for the lane's i-th k.
  template <class Body>
  static TRIHIP_DEVICE void for_k(const Source& from, const Body& body) {
    TRIHIP_UNROLL
    for (int i = 0; i < Pieces * kPerPiece; ++i) {
      const int k = lesser(first_k(from.lane, i / kPerPiece) + i % kPerPiece, from.length - 1);
      body(i, advance(from.line, k, from.k_stride));
    }
  }

  // Until finish(), the runs lie one after another in the pieces' registers.
  TRIHIP_DEVICE uint32_t& run_word(int k, int row) {
    const int index = (k * Rows + row) / 2;
    return pieces[index / 4 / Pieces][index / 4 % Pieces].word[index % 4];
  }

  TRIHIP_DEVICE void start_row_runs(const Source& from) {
    constexpr int kBytes = Rows * kSize, kAlignment = kUnalignedChunks ? kSize : kBytes;
    for_k(from, [&](int k, const char* address) TRIHIP_LAMBDA {
      Chunk run = {};
      put_element<kBytes>(run, 0, load_global<Bits<kBytes>, kAlignment>(address));
      TRIHIP_UNROLL
      for (int row = 0; row < Rows; row += 2) run_word(k, row) = run.word[row / 2];
    });
  }
};

}  // namespace trihip
