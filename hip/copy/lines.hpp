// Copies and fills contiguous lines, 16 bytes at a time, at any alignment. Up to 32 neighbouring
// threads share a piece of a line. For each pass, a thread loads all its chunks, waits once, and
// stores them. Chunks are aligned to the output, so only those at a line's ends or at the diagonal
// are stored by elements.
#pragma once

#include "fetch.hpp"

namespace trihip {

// A stretch of a line of the output, moved back to start at an aligned address.
struct Stretch {
  uint64_t address;
  int64_t first;
  int lead;
  Span live;
};

template <int Size>
TRIHIP_DEVICE Stretch find_stretch(const CopyParams& p, const CopyPass& pass, uint64_t offset,
                                   int64_t line, int64_t first, int width) {
  const uint64_t start = line_address(p.output, line) + offset;
  const int lead = (uint32_t(start) & p.align_mask) / Size;
  first -= lead;
  const Span inside = {clamp(-first, 0, width), clamp(p.output.width - first, 0, width)};
  return {start + first * Size, first, lead, live_span(pass.band, first - line, inside)};
}

// Stores the live elements of the chunk that starts `x` elements into a stretch.
template <int Size>
TRIHIP_DEVICE void store_live(const Stretch& stretch, int x, const Chunk& chunk, bool nontemporal) {
  char* output = as_pointer(stretch.address + x * Size);
  if (stretch.live.holds(x, kPerChunk<Size>)) return store_output(output, chunk, nontemporal);
  if constexpr (Size < kChunkBytes) {
    const Span cut = stretch.live & Span{x, x + kPerChunk<Size>};
    TRIHIP_NO_UNROLL
    for (int byte = (cut.begin - x) * Size; byte < (cut.end - x) * Size; byte += Size) {
      // Clang would vectorize this loop, rare as it is, at the price of twenty registers.
      byte = afresh(byte);
      const uint64_t half = byte < 8 ? element<8>(chunk, 0) : element<8>(chunk, 1);
      store_global(output + byte, Bits<Size>(half >> byte % 8 * 8));
    }
  }
}

// One lane's share of the piece of a line that starts at `first`, for a pass whose source does not
// cross the output. Without `Streams` it makes no nontemporal access, whatever the plan says.
template <int Size, int Chunks, bool Streams>
TRIHIP_DEVICE void copy_piece(const CopyParams& p, const CopyPass& pass, const Offsets& offsets,
                              int64_t line, int64_t first, int lane, int lanes) {
  constexpr int kWidth = kPerChunk<Size>;
  const int step = lanes * kWidth;
  const Stretch stretch = find_stretch<Size>(p, pass, offsets.output, line, first, Chunks * step);
  if (stretch.live.empty()) return;
  const bool fills = pass.kind == TRIHIP_PASS_FILLS;
  Fetch<Size> fetches[Chunks];
  if (!fills) {
    const uint64_t source = line_address(pass.source, line) + offsets.input + stretch.first * Size;
    fetch_together<true>(fetches, p, Streams && p.nontemporal_loads,
                         [&](const auto& start) TRIHIP_LAMBDA {
                           TRIHIP_UNROLL
                           for (int i = 0, x = afresh(lane) * kWidth; i < Chunks; ++i, x += step) {
                             if (x + kWidth > stretch.live.begin && x < stretch.live.end) {
                               start(fetches[i], source + x * Size);
                             }
                           }
                         });
  }
  TRIHIP_UNROLL
  for (int i = 0, x = afresh(lane) * kWidth; i < Chunks; ++i, x += step) {
    Chunk chunk = chunk_of(pass.flipped);
    if (!fills) chunk = apply<Size>(pass, fetches[i].finish());
    store_live<Size>(stretch, x, chunk, Streams && p.nontemporal_stores);
  }
}

template <int Size, int Chunks>
TRIHIP_DEVICE void copy_lines(const CopyParams& params) {
  for_thread_items(params, [&](const CopyParams& p, uint64_t item) TRIHIP_LAMBDA {
    const int lanes = 1 << p.lanes_log2, width = lanes * Chunks * kPerChunk<Size>;
    const Division along = divide(item >> p.lanes_log2, p.pieces[0]);
    const Division down = divide(along.quotient, p.pieces[1]);
    const int64_t line = down.remainder, first = along.remainder * uint32_t(width);
    const Offsets offsets = find_offsets(p, down.quotient);
    for_passes(p, [&](const CopyPass& pass) TRIHIP_LAMBDA {
      const int64_t diagonal = first - line;
      if (diagonal + width <= pass.band.lo || diagonal - p.align_mask / Size > pass.band.hi) return;
      copy_piece<Size, Chunks, true>(p, pass, offsets, line, first, int(item) & (lanes - 1), lanes);
    });
  });
}

}  // namespace trihip
