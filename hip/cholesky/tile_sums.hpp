// A tile's accumulators, spread over a block's waves, for any atom of the products.
#pragma once

#include "../arch/wave.hpp"
#include "../matmul/panel.hpp"

namespace trihip {

template <class Atom, int Side, int WavesDown, int WavesAcross>
class TileSums {
  using AccType = typename Atom::Input;
  static constexpr int kSize = sizeof(AccType), kWidth = kPerChunk<kSize>;
  // Of one wave.
  static constexpr int kRows = Side / WavesDown, kColumns = Side / WavesAcross;
  static constexpr int kDown = kRows / Atom::kSide, kAcross = kColumns / Atom::kSide;
  // The k of one k-slice, and of one turn of the loop over a panel.
  static constexpr int kSlice = Atom::kKSliceBytes / kSize, kTurn = 8;
  static_assert(Atom::kPieces == 1 && kTurn % kSlice == 0);

 public:
  static constexpr int kThreads = WavesDown * WavesAcross * Atom::kLanes;
  // Of one thread.
  static constexpr int kCount = kDown * kAcross * Atom::kAccumulators;

  TRIHIP_DEVICE explicit TileSums(uint32_t thread) : lane_(thread % Atom::kLanes) {
    const uint32_t wave = wave_index<Atom::kLanes>();
    top_ = wave % WavesDown * kRows;
    left_ = wave / WavesDown * kColumns;
  }

  // Where in the tile the thread's first element is, and where its n-th is from there.
  TRIHIP_DEVICE Coord origin() const {
    const Coord own = Atom::acc_coord(uint32_t(opaque(lane_)) % Atom::kLanes, 0);
    return {top_ + own.row, left_ + own.at};
  }
  static TRIHIP_CONSTEXPR Coord offset(int n) {
    const Coord own = Atom::acc_coord(0, n % Atom::kAccumulators);
    const int atom = n / Atom::kAccumulators;
    return {atom % kDown * Atom::kSide + own.row, atom / kDown * Atom::kSide + own.at};
  }

  TRIHIP_DEVICE void set(int n, AccType value) {
    const int atom = n / Atom::kAccumulators;
    acc_[atom % kDown][atom / kDown][n % Atom::kAccumulators] = value;
  }

  // Whether this wave has an element that is needed: from column `first` on, in the first `rows`
  // rows, and in a tile on the diagonal not above that.
  TRIHIP_DEVICE bool is_needed(int first, int rows, bool on_diagonal) const {
    const int leftmost = greater(left_, first), bottom = lesser(top_ + kRows, rows);
    return leftmost < left_ + kColumns && top_ < bottom && !(on_diagonal && bottom <= leftmost);
  }

  // Adds the product of `a` and the transpose of `b`.
  template <class Panel>
  TRIHIP_DEVICE void add_product(const Panel& a, const Panel& b) {
    TRIHIP_NO_UNROLL
    for (int first = 0; first < Panel::kColumns; first += kTurn) {
      TRIHIP_UNROLL
      for (int slice = 0; slice < kTurn / kSlice; ++slice) {
        typename Atom::Piece down[kDown], across[kAcross];
        TRIHIP_UNROLL
        for (int i = 0; i < kDown; ++i) {
          down[i] = read(a, top_ + i * Atom::kSide, first, slice, Atom::a_coord(lane_, 0));
        }
        TRIHIP_UNROLL
        for (int j = 0; j < kAcross; ++j) {
          across[j] = read(b, left_ + j * Atom::kSide, first, slice, Atom::b_coord(lane_, 0));
        }
        TRIHIP_UNROLL
        for (int step = 0; step < Atom::kInstructions * kDown * kAcross; ++step) {
          const int i = step / kAcross % kDown, j = step % kAcross;
          Atom::multiply(acc_[i][j], down + i, across + j, step / (kDown * kAcross));
        }
      }
    }
  }

  // Puts the columns from `first` on in `panel`, as many as it has.
  template <class Panel>
  TRIHIP_DEVICE void share(Panel& panel, int first) const {
    if (first < left_ || first >= left_ + kColumns) return;
    const Coord own = origin();
    TRIHIP_UNROLL
    for (int n = 0; n < kCount; ++n) {
      const int atom = n / Atom::kAccumulators;
      // No atom's lanes and accumulators share a bit of the column, so a panel is told by each
      // apart.
      const int near = offset(n).at % Panel::kColumns, far = offset(n).at - near;
      if ((own.at & -Panel::kColumns) + far == first) {
        panel.at[uint32_t(own.at) % Panel::kColumns + near][own.row + offset(n).row] =
            acc_[atom % kDown][atom / kDown][n % Atom::kAccumulators];
      }
    }
  }

 private:
  // A panel's chunks lie along the rows. A piece that lies along k is put together from elements,
  // which costs nothing where an instruction takes only one from each lane.
  template <class Panel>
  static TRIHIP_DEVICE typename Atom::Piece read(const Panel& panel, int top, int first, int slice,
                                                 Coord own) {
    const int row = top + own.row, k = own.at / kSize;
    if constexpr (Atom::kAlongK && kWidth > 1) {
      Chunk piece = {};
      TRIHIP_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        const AccType* element = &panel.at[first + slice * kSlice + k + i][row];
        put_element<kSize>(piece, i,
                           load_shared<Bits<kSize>>(reinterpret_cast<const char*>(element)));
      }
      return piece;
    } else {
      // The k-slices of a turn are interleaved. Lanes that differ in k then read columns that are
      // two apart, whose banks differ.
      const int column = first + slice + k * (kTurn / kSlice);
      return Atom::read(reinterpret_cast<const char*>(&panel.at[column][row]));
    }
  }

  typename Atom::Accumulators acc_[kDown][kAcross] = {};
  int lane_;
  int top_;
  int left_;
};

}  // namespace trihip
