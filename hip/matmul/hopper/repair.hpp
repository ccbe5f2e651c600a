// Masks a triangular factor's boxes in shared memory.
#pragma once

#include "../cut.hpp"
#include "../panel.hpp"
#include "ring.hpp"

namespace trihip {

// `ks` runs from the step's start to the matrix's end. The Threads are the block's last.
template <class Input, int Rows, int Threads>
TRIHIP_DEVICE void repair_boxes(const Factor& factor, int row, Span ks, char* boxes) {
  constexpr int kWidth = kPerChunk<sizeof(Input)>, kDepth = kLineChunks * kWidth;
  constexpr int kLineStep = Threads / kLineChunks;
  const int corner = ks.begin - row;
  const Span stored = live_span(factor.stored, corner, {1 - Rows, kDepth});
  if (stored.holds(1 - Rows, Rows + kDepth - 1)) return;
  const Span reach = live_span(factor.reach, corner, {1 - Rows, kDepth});

  const int thread = opaque(thread_index()) - kGroupThreads, first_line = thread / kLineChunks;
  const int along = thread % kLineChunks * kWidth;
  boxes += box_offset(first_line, thread % kLineChunks);
  // The row and k at which the chunk starts that is `lines` below the thread's first.
  const auto spot = [&](int lines) {
    const int in_box = first_line + lines % kBoxLines, box_row = lines / kBoxLines * kBoxLines;
    return factor.k_major ? Spot{box_row + in_box, along} : Spot{box_row + along, in_box};
  };

  // Most chunks are all live or all dead, and cost little. A thread has few of the others.
  uint32_t mixed = 0;
  TRIHIP_UNROLL
  for (int i = 0; i < Rows / kLineStep; ++i) {
    const Spot at = spot(i * kLineStep);
    const int lowest = at.at - at.row - (factor.k_major ? 0 : kWidth - 1);
    const bool dead = lowest >= reach.end || lowest + kWidth <= reach.begin;
    if (dead) store_shared(boxes + i * kLineStep * kLineBytes, Chunk{});
    mixed |= uint32_t(!dead && !stored.holds(lowest, kWidth)) << i;
  }
  const Cut<Input> cut = {stored, reach, {0, ks.end - ks.begin}};
  TRIHIP_NO_UNROLL
  for (; mixed != 0; mixed &= mixed - 1) {
    const uint32_t lines = lowest_bit(mixed) * kLineStep;
    cut.repair(boxes + lines * kLineBytes, spot(lines).row, spot(lines).at, factor.k_major);
  }
}

}  // namespace trihip
