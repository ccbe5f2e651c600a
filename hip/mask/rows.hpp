// Copies and masks lines that are contiguous in both operands, at any alignment. Up to 32
// neighbouring threads share a piece of a line, in 16-byte chunks that are aligned to the output. A
// thread loads its live chunks, waits once, and stores them. It fills its dead chunks without
// loading them.
#pragma once

#include "line.hpp"

namespace trihip {

// A chunk cut by an end of the line or an edge of the band is done by elements, one a lane. A piece
// has four such cuts, so these elements are numbered up to four chunks' worth.
template <int Size>
struct CutElements {
  static constexpr uint32_t kWidth = kPerChunk<Size>, kCount = 4 * kWidth;
  const LinePiece& piece;
  const Chunk& fill;

  TRIHIP_DEVICE bool any() const {
    const Span inside = piece.inside, live = piece.live;
    return (inside.begin | inside.end | live.begin | live.end) % kWidth != 0;
  }

  // Calls body(x) with the position of element i, if there is such an element.
  template <class Body>
  TRIHIP_DEVICE void with_element(uint32_t i, const Body& body) const {
    const Span inside = piece.inside, live = piece.live;
    const uint32_t which = i / kWidth;
    const uint32_t cut =
        which < 2 ? (which == 0 ? live.begin : live.end) : (which == 2 ? inside.begin : inside.end);
    const int x = cut - cut % kWidth + i % kWidth;
    if (cut % kWidth == 0 || !inside.holds(x)) return;
    body(x);
  }

  TRIHIP_DEVICE Loaded<Size> load(int x) const {
    Loaded<Size> value = unloaded<Size>(fill);
    if (piece.live.holds(x)) value = load_global<Bits<Size>>(piece.start.input + x * Size);
    return value;
  }

  TRIHIP_DEVICE void store(int x, Loaded<Size> value) const {
    store_global(piece.start.output + x * Size, Bits<Size>(value));
  }

  // Does this lane's elements from `first` on, one after another.
  TRIHIP_DEVICE void mask_from(uint32_t first) const {
    if (!any()) return;
    TRIHIP_NO_UNROLL
    for (uint32_t i = first; i < kCount; i += piece.lanes) {
      with_element(i, [&](int x) TRIHIP_LAMBDA { store(x, load(x)); });
    }
  }
};

template <int Size, int Chunks>
TRIHIP_DEVICE void mask_rows(const MaskParams& params) {
  constexpr int kWidth = kPerChunk<Size>;
  for_thread_items(params, [&](const MaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Chunk fill = chunk_of(p.fill);
    const LinePiece piece = find_piece<Size, Chunks * kWidth>(p, item);
    const Span before = {piece.inside.begin, piece.live.begin};
    const Span after = {piece.live.end, piece.inside.end};

    const int first = piece.lane * kWidth, step = piece.lanes * kWidth;
    const auto copied = [&](int i)
                            TRIHIP_LAMBDA { return piece.live.holds(first + i * step, kWidth); };
    Chunk chunks[Chunks];
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) chunks[i] = fill;

    // Where loads are counted, a lane's first cut element travels with its chunks, and shares
    // their one wait. Few lanes have a second.
    const CutElements<Size> cuts = {piece, fill};
    int cut_x = -1;
    Loaded<Size> cut_value = unloaded<Size>(fill);
    if (kCountsLoads && cuts.any() && uint32_t(piece.lane) < cuts.kCount) {
      cuts.with_element(piece.lane,
                        [&](int x) TRIHIP_LAMBDA { cut_x = x, cut_value = cuts.load(x); });
    }
    load_chunks<Size>(chunks, piece.start.input + first * Size, step * Size, p.nontemporal_loads,
                      copied);
    wait_for_load(cut_value);
    if constexpr (!kCountsLoads) cuts.mask_from(piece.lane);
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const int x = first + i * step;
      if (copied(i) || before.holds(x, kWidth) || after.holds(x, kWidth)) {
        store_output(piece.start.output + x * Size, chunks[i], p.nontemporal_stores);
      }
    }
    if (cut_x >= 0) cuts.store(cut_x, cut_value);
    if constexpr (kCountsLoads) cuts.mask_from(piece.lane + piece.lanes);
  });
}

}  // namespace trihip
