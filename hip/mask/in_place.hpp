// Fills the dead parts of contiguous lines, 16 bytes at a time, at any alignment.
//
// Memory is written in bursts, and writing part of one means reading it first. Reads scattered
// through a stream of writes stall it, so the first items do all the bursts that are cut by an edge
// of the band or an end of a line, and the others only write.
#pragma once

#include "line.hpp"

namespace trihip {

constexpr int kBurstChunks = TRIHIP_BURST_BYTES / kChunkBytes;

template <int Size>
TRIHIP_DEVICE void mask_cut_bursts(const MaskParams& p, uint64_t item, const Chunk& fill) {
  constexpr int kWidth = kPerChunk<Size>, kBurst = kBurstChunks * kWidth;
  const MaskPoint line = locate(p, 1, item / kBurstChunks);
  const int64_t length = p.axes[0].size.value, lead = lead_of<Size>(line, TRIHIP_BURST_BYTES - 1);
  const int64_t cuts[] = {p.band.lo - line.diagonal, p.band.hi + 1 - line.diagonal, 0, length};

  TRIHIP_NO_UNROLL
  for (int i = p.axes[0].slope == 0 ? 2 : 0; i < 4; ++i) {
    const int64_t cut = i < 2 ? (i == 0 ? cuts[0] : cuts[1]) : (i == 2 ? cuts[2] : cuts[3]);
    const int past = int(cut + lead) & (kBurst - 1);
    if (past == 0 || (i < 2 && (cut <= 0 || cut >= length))) continue;

    const Window chunk = window(p, line, cut - past + int(item % kBurstChunks) * kWidth, kWidth);
    const uint32_t own = elements_in<Size>(chunk.inside, 0),
                   kept = elements_in<Size>(chunk.live, 0);
    if (own != kWholeChunk<Size>) {
      scatter_chunk<Size>(chunk.start.output, Size, own & ~kept, fill);
    } else if (i < 2 || kept != own) {
      const Chunk old = load_global<Chunk>(chunk.start.output);
      store_global(chunk.start.output, blend<Size>(kept, old, fill));
    }
  }
}

template <int Size, int Chunks>
TRIHIP_DEVICE void mask_in_place(const MaskParams& params) {
  constexpr int kWidth = kPerChunk<Size>, kBurst = kBurstChunks * kWidth;
  for_thread_items(params, [&](const MaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Chunk fill = chunk_of(p.fill);
    if (item < p.first_piece_item) {
      if (item < p.cut_items) mask_cut_bursts<Size>(p, item, fill);
      return;
    }
    const LinePiece piece = find_piece<Size, Chunks * kWidth>(p, item - p.first_piece_item);
    const auto whole_bursts = [](int begin, int end) TRIHIP_LAMBDA {
      return Span{(begin + kBurst - 1) & -kBurst, end & -kBurst};
    };
    const Span before = whole_bursts(piece.inside.begin, piece.live.begin);
    const Span after = whole_bursts(piece.live.end, piece.inside.end);
    if (before.empty() && after.empty()) return;
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const int x = (piece.lane + i * piece.lanes) * kWidth;
      if (before.holds(x) || after.holds(x)) {
        store_output(piece.start.output + x * Size, fill, p.nontemporal_stores);
      }
    }
  });
}

}  // namespace trihip
