// Moves one operand's k-tiles from global memory, through registers, to its panel in shared memory,
// and corrects the k-tiles that cannot simply be copied.
#pragma once

#include "../transpose.hpp"
#include "k_tile_mask.hpp"
#include "operand_view.hpp"

namespace trihip {

// The fast path. A branch would stop its loads and stores from being interleaved with the matrix
// instructions, so it has none. At a k-tile that cannot be loaded 16 bytes at a time it moves bytes
// that are safe to read, and gather() overwrites them.
template <class Panel, class Input, int Alignment>
class PanelLoader {
  static constexpr int kSize = Panel::kSize, kRun = Panel::kRun;

 public:
  static constexpr int kMoves = Panel::kStores + Panel::kChunks;

  TRIHIP_DEVICE PanelLoader(const OperandView& view, uint32_t thread)
      : cursor_(global_layout_of<Panel>(view), thread),
        last_k_(last_vector_k<Panel>(view)),
        first_store_(pinned(Panel::offset(Panel::source(thread, 0)))),
        conjugates_(view.operand.conjugate) {}

  TRIHIP_DEVICE void load(int k) {
    unrolled<Panel::kChunks>([&](int chunk) TRIHIP_LAMBDA { load(k, chunk); });
  }

  // A move is one store to shared memory or one load from global memory. In order, the kMoves store
  // the k-tile that the registers hold, and refill each register from the k-tile at `k` as soon as
  // it is free.
  TRIHIP_DEVICE void move(int index, char* shared, int panel, int k) {
    constexpr int kStores = Panel::kStores / Panel::kRuns;
    const int run = index / (kStores + kRun), own = index % (kStores + kRun);
    if (own >= kStores) return load(k, run * kRun + own - kStores);
    char* address = shared + Panel::store_offset(first_store_ + panel, run * kStores + own);
    if constexpr (!Panel::kTransposes) {
      store_shared(address, conjugate_all<Input>(conjugates_, held_[run]));
    } else {
      const auto column = transpose<kSize, kRun>(held_ + run * kRun, own);
      store_shared(address, conjugate_all<Input>(conjugates_, column));
    }
  }

 private:
  TRIHIP_DEVICE void load(int k, int chunk) {
    held_[chunk] = load_once<Alignment>(cursor_.address(lesser(k, last_k_), chunk));
  }

  Cursor<Panel> cursor_;
  int last_k_;
  int first_store_;
  bool conjugates_;
  Chunk held_[Panel::kChunks];
};

// Fills a panel element by element: any strides, any alignment. Zeros pad it past `k_end`.
template <class Panel, class Input>
TRIHIP_SHARED void gather(const OperandView& view, int k, int k_end, char* panel) {
  using Element = Bits<Panel::kSize>;
  constexpr uint32_t kAcross = Panel::kKMajor ? Panel::kTileK : Panel::kRows;
  constexpr int kLines = Panel::kThreads / kAcross;
  constexpr int kElements = Panel::kChunks * Panel::kWidth;
  // Assumed: up to eight loads, in up to eight registers, fit beside the accumulators.
  constexpr int kInFlight = lesser(kElements, lesser(32 / Panel::kSize, 8));
  static_assert(kLines >= 1);
  const uint32_t thread = opaque(thread_index());
  const auto coord = [&](int i) TRIHIP_LAMBDA {
    const int across = thread % kAcross, line = thread / kAcross + i * kLines;
    return Panel::kKMajor ? Coord{line, across} : Coord{across, line};
  };
  const MatmulOperand& operand = view.operand;
  const int64_t step = kLines * (Panel::kKMajor ? operand.row_stride : operand.k_stride);
  const char* source =
      view.data + coord(0).row * operand.row_stride + (int64_t(k) + coord(0).at) * operand.k_stride;

  TRIHIP_NO_UNROLL
  for (int first = 0; first < kElements; first += kInFlight) {
    Element values[kInFlight] = {};
    TRIHIP_UNROLL
    for (int i = 0; i < kInFlight; ++i, source += step) {
      const Coord from = coord(first + i);
      if (from.row < view.rows && from.at < k_end - k) values[i] = load_global<Element>(source);
    }
    TRIHIP_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      const Coord to = coord(first + i);
      store_shared(panel + Panel::offset({to.row, to.at * Panel::kSize}),
                   conjugate_all<Input>(operand.conjugate, values[i]));
    }
  }
}

// Masks the diagonal and the end of k in a panel that starts at `k`. Its first `repeated` k were
// counted by the k-tile before, and are zeroed too.
template <class Panel, class Input>
TRIHIP_SHARED void mask_panel(const OperandView& view, int k, int repeated, int k_end,
                              char* panel) {
  constexpr uint32_t kDown = Panel::kAlongK ? Panel::kRows : Panel::kRows / Panel::kWidth;
  const Span diagonals = {-Panel::kRows, Panel::kTileK};
  const KTileMask<Input> mask = {live_span(view.operand.stored, k - view.row, diagonals),
                                 live_span(view.operand.reach, k - view.row, diagonals),
                                 {repeated, k_end - k},
                                 view.operand.format};
  const uint32_t thread = opaque(thread_index());
  TRIHIP_NO_UNROLL
  for (int i = 0; i < Panel::kChunks; ++i) {
    const uint32_t chunk = thread + i * Panel::kThreads;
    const int row = chunk % kDown * (Panel::kAlongK ? 1 : Panel::kWidth);
    const int own_k = chunk / kDown * (Panel::kAlongK ? Panel::kWidth : 1);
    mask.apply(panel + Panel::offset({row, own_k * Panel::kSize}), row, own_k, Panel::kAlongK);
  }
}

}  // namespace trihip
