// Masks the diagonal of a triangular operand, in the boxes of one stage.
#pragma once

#include "../k_tile_mask.hpp"
#include "../panel.hpp"
#include "realign.hpp"

namespace trihip {

// `ks` runs from the k-tile's start to the matrix's end. The Threads are the consumers, which
// follow the producer in the block. With AsShifted, each warp masks the lines that it has just
// realigned, so no barrier is needed between the two.
template <class Input, int Rows, int Threads, bool AsShifted>
TRIHIP_DEVICE void mask_boxes(const MatmulOperand& operand, int row, Span ks, char* boxes) {
  constexpr int kWidth = kPerChunk<sizeof(Input)>, kTileK = kLineChunks * kWidth;
  constexpr int kLineStep = (AsShifted ? 32 : Threads) / kLineChunks;
  constexpr int kConsumerGroups = Threads / kWarpgroupThreads,
                kInBox = kShiftedLines * kLineChunks / 32;
  constexpr int kCount = AsShifted
                             ? (Rows / kBoxLines + kConsumerGroups - 1) / kConsumerGroups * kInBox
                             : Rows / kLineStep;
  const int corner = ks.begin - row;
  const Span stored = live_span(narrowed(operand.stored), corner, {1 - Rows, kTileK});
  if (stored.holds(1 - Rows, Rows + kTileK - 1)) return;
  const Span reach = live_span(narrowed(operand.reach), corner, {1 - Rows, kTileK});

  const int thread = opaque(thread_index()) - kWarpgroupThreads;
  const int first_line =
      AsShifted ? first_shifted_line() + thread % 32 / kLineChunks : thread / kLineChunks;
  const int along = thread % kLineChunks * kWidth;
  // How far the thread's chunk i is below its first line.
  const auto lines_to = [&](uint32_t i) TRIHIP_LAMBDA -> uint32_t {
    const uint32_t box = i / kInBox * kConsumerGroups + thread / kWarpgroupThreads;
    return AsShifted ? box * kBoxLines + i % kInBox * kLineStep : i * kLineStep;
  };
  const int first_offset = box_offset(first_line, thread % kLineChunks);
  const auto chunk_at = [&](uint32_t lines) TRIHIP_LAMBDA {
    return boxes + (first_offset ^ lines % 8 * kChunkBytes) + lines * kLineBytes;
  };
  // The row and k at which the chunk starts that is `lines` below the thread's first.
  const auto coord = [&](int lines) TRIHIP_LAMBDA {
    const int in_box = first_line + lines % kBoxLines, box_row = lines / kBoxLines * kBoxLines;
    return operand.k_major ? Coord{box_row + in_box, along} : Coord{box_row + along, in_box};
  };

  // Most chunks are all live, and are left alone, or all dead, and are zeroed unread. The few that
  // the diagonal crosses are noted in `mixed`, for a loop that is not unrolled.
  uint32_t mixed = 0;
  TRIHIP_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (AsShifted && lines_to(i) >= Rows) break;
    const Coord at = coord(lines_to(i));
    const int lowest = at.at - at.row - (operand.k_major ? 0 : kWidth - 1);
    const bool dead = lowest >= reach.end || lowest + kWidth <= reach.begin;
    if (dead) store_shared(chunk_at(lines_to(i)), Chunk{});
    mixed |= uint32_t(!dead && !stored.holds(lowest, kWidth)) << i;
  }
  const KTileMask<Input> mask = {stored, reach, {0, ks.end - ks.begin}, operand.format};
  TRIHIP_NO_UNROLL
  for (; mixed != 0; mixed &= mixed - 1) {
    const uint32_t lines = lines_to(lowest_bit(mixed));
    mask.apply(chunk_at(lines), coord(lines).row, coord(lines).at, operand.k_major);
  }
}

}  // namespace trihip
