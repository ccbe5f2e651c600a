// The mainloop for a type that the card cannot multiply: fp8 of a form that its matrix cores lack,
// which becomes bf16, and 16-bit integers, which become i32. Both conversions are exact.
//
// A thread loads runs of k an element at a time, so one kernel serves any strides. It loads k-tile
// n + 1 before k-tile n is multiplied, and afterwards widens it into the other shared buffer.
#pragma once

#include "double_buffered.hpp"

namespace trihip {

template <class Panel, class Stored, class Wide>
class WideningLoader {
  static constexpr int kWidth = Panel::kWidth;
  static_assert(Panel::kAlongK);

 public:
  TRIHIP_DEVICE WideningLoader(const OperandView& view, uint32_t thread) : view_(view) {
    TRIHIP_UNROLL
    for (int i = 0; i < Panel::kChunks; ++i) {
      // Neighbouring threads load neighbouring addresses.
      const uint32_t chunk = thread + i * Panel::kThreads;
      own_[i] = view.operand.k_major
                    ? Coord{int(chunk / Panel::kUnits), int(chunk % Panel::kUnits) * kWidth}
                    : Coord{int(chunk % Panel::kRows), int(chunk / Panel::kRows) * kWidth};
      rows_[i] = view.data + lesser(own_[i].row, view.rows - 1) * view.operand.row_stride;
    }
  }

  // Past the end of k it repeats the last element, which mask() zeroes.
  TRIHIP_DEVICE void load(int k, int k_end) {
    const int64_t stride = view_.operand.k_stride;
    TRIHIP_UNROLL
    for (int i = 0; i < Panel::kChunks; ++i) {
      const int first = k + lesser(own_[i].at, k_end - 1 - k);
      const char* address = rows_[i] + first * stride;
      TRIHIP_UNROLL
      for (int j = 0; j < kWidth; ++j) {
        held_[i][j] = load_global<Bits<sizeof(Stored)>>(address);
        address += j < k_end - 1 - first ? stride : 0;
      }
    }
  }

  TRIHIP_DEVICE void store(char* panel) const {
    TRIHIP_UNROLL
    for (int i = 0; i < Panel::kChunks; ++i) {
      const auto wide = [&](int j) TRIHIP_LAMBDA {
        const Stored stored = bit_cast<Stored>(Bits<sizeof(Stored)>(held_[i][j]));
        return bit_cast<uint32_t>(widen(view_.operand.format, stored));
      };
      Chunk chunk;
      TRIHIP_UNROLL
      for (int w = 0; w < 4; ++w) {
        // The upper half of an f32 holds all of an fp8.
        chunk.word[w] =
            kSame<Wide, BF16> ? pick_bytes(wide(2 * w), wide(2 * w + 1), 0x7632) : wide(w);
      }
      store_shared(address(panel, i), chunk);
    }
  }

  // A thread masks the chunks that it has just stored, so no barrier comes between.
  TRIHIP_DEVICE void mask(const MatmulOperand& operand, int k, int k_end, char* panel) const {
    const Span diagonals = {-Panel::kRows, Panel::kTileK};
    const KTileMask<Wide> mask = {live_span(operand.stored, k - view_.row, diagonals),
                                  live_span(operand.reach, k - view_.row, diagonals),
                                  {0, k_end - k},
                                  TRIHIP_FORMAT_WIDE};
    TRIHIP_UNROLL
    for (int i = 0; i < Panel::kChunks; ++i)
      mask.apply(address(panel, i), own_[i].row, own_[i].at, true);
  }

 private:
  TRIHIP_DEVICE char* address(char* panel, int i) const {
    return panel + Panel::offset({own_[i].row, own_[i].at * Panel::kSize});
  }

  const OperandView& view_;
  Coord own_[Panel::kChunks];  // a row, and the first k
  const char* rows_[Panel::kChunks];
  uint32_t held_[Panel::kChunks][kWidth];
};

// Multiplies as the double-buffered mainloop `Wide` does.
template <class Stored, class Wide>
struct WideningMainloop : Wide {
  using Input = Stored;
  using Wide::kTileK;

  static TRIHIP_DEVICE void accumulate(typename Wide::Accumulators& acc, const MatmulParams& p,
                                       const TileIndex&, const Tile& tile, char* shared) {
    const uint32_t thread = opaque(thread_index());
    const OperandViews views(p, tile);
    WideningLoader<typename Wide::APanel, Stored, typename Wide::Input> a(views.a, thread);
    WideningLoader<typename Wide::BPanel, Stored, typename Wide::Input> b(views.b, thread);
    const typename Wide::Reader reader(thread);
    const Span stored = every_row_live(p.a.stored, tile.row, tile.rows, p.k) &
                        every_row_live(p.b.stored, tile.column, tile.columns, p.k);
    const int last_k = (tile.k_range.end - 1) & -kTileK;

    int k = tile.k_range.begin & -kTileK;
    a.load(k, p.k), b.load(k, p.k);
    typename Wide::Fragments fragments = {};
    TRIHIP_NO_UNROLL
    for (int buffer = 0;; buffer = Wide::kBufferBytes - buffer, k += kTileK) {
      char *a_panel = shared + buffer, *b_panel = a_panel + Wide::APanel::kBytes;
      a.store(a_panel), b.store(b_panel);
      if (k < stored.begin || stored.end - k < kTileK) {
        a.mask(reread(p).a, k, p.k, a_panel), b.mask(reread(p).b, k, p.k, b_panel);
      }
      // After the last k-tile it loads that one again, which needs no branch.
      const int next = k < last_k ? k + kTileK : k;
      a.load(next, p.k), b.load(next, p.k);
      barrier();
      Wide::template multiply_k_tile<1>(acc, fragments, reader, shared, buffer,
                                        [](int) TRIHIP_LAMBDA {});
      if (k == last_k) break;
    }
    Wide::multiply_last_passes(acc, fragments);
  }
};

}  // namespace trihip
