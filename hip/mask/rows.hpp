// Copies and masks lines that are contiguous in both operands, 16 bytes at a time, at any
// alignment.
#pragma once

#include "line.hpp"

namespace trihip {

// A chunk cut by an end of the line or an edge of the band is done by elements, one a lane.
template <int Size>
TRIHIP_DEVICE void mask_cut_chunks(const LinePiece& piece, const Chunk& fill) {
  constexpr uint32_t kWidth = kPerChunk<Size>;
  const Span inside = piece.inside, live = piece.live;
  if ((inside.begin | inside.end | live.begin | live.end) % kWidth == 0) return;
  TRIHIP_NO_UNROLL
  for (uint32_t i = piece.lane; i < 4 * kWidth; i += piece.lanes) {
    const uint32_t which = i / kWidth;
    const uint32_t cut =
        which < 2 ? (which == 0 ? live.begin : live.end) : (which == 2 ? inside.begin : inside.end);
    const int x = cut - cut % kWidth + i % kWidth;
    if (cut % kWidth == 0 || !inside.holds(x)) continue;
    Bits<Size> value = element<Size>(fill, 0);
    if (live.holds(x)) value = load_global<Bits<Size>>(piece.start.input + x * Size);
    store_global(piece.start.output + x * Size, value);
  }
}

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
    load_chunks<Size>(chunks, piece.start.input + first * Size, step * Size, copied);
    mask_cut_chunks<Size>(piece, fill);
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const int x = first + i * step;
      if (copied(i) || before.holds(x, kWidth) || after.holds(x, kWidth)) {
        store_global(piece.start.output + x * Size, chunks[i]);
      }
    }
  });
}

}  // namespace trihip
