// Shared memory: a ring of stages that the producer fills and the consumers empty.
#pragma once

#include "../../arch/async.hpp"
#include "../../arch/wgmma.hpp"
#include "../../chunk.hpp"

namespace trihip {

// Operands move in boxes: swizzled lines, along whichever axis is contiguous in global memory.
constexpr int kBoxLines = TRIHIP_BOX_LINES, kLineBytes = TRIHIP_BOX_LINE_BYTES;
constexpr int kBoxBytes = kBoxLines * kLineBytes, kLineChunks = kLineBytes / kChunkBytes;

TRIHIP_CONSTEXPR int box_offset(int line, int chunk) {
  return line * kLineBytes + (chunk ^ (line & 7)) * kChunkBytes;
}

// A block computes Rows x Columns, with a consumer warpgroup for each box of A. If it Realigns, a
// factor need not have a tensor map.
template <class InputType, int Rows, int Columns, int Stages, bool Realigns>
struct HopperShape {
  using Input = InputType;
  static constexpr int kRows = Rows, kColumns = Columns, kGroups = Rows / kBoxLines,
                       kStages = Stages;
  static constexpr int kOutboxes = 2;  // boxes for each consumer's results
  static constexpr bool kRealigns = Realigns;
  static constexpr int kDepth = kLineBytes / sizeof(Input);
  static constexpr int kABoxes = Rows / kBoxLines, kBBoxes = Columns / kBoxLines;

  static constexpr int kStageBytes = (kABoxes + kBBoxes) * kBoxBytes;
  static constexpr int kTailBytes = Realigns ? kStageBytes / kLineChunks : 0;

  static constexpr int kOutboxesAt = Stages * kStageBytes;
  static constexpr int kTailsAt = kOutboxesAt + kGroups * kOutboxes * kBoxBytes;
  static constexpr int kSignalsAt = kTailsAt + Stages * kTailBytes;
  static constexpr int kSharedBytes = kSignalsAt + 2 * Stages * Signal::kBytes;
};

template <class Shape>
TRIHIP_DEVICE bool is_paired(const MatmulParams& p) {
  return !Shape::kRealigns && p.clustered;
}

// One thread's place in the ring.
template <class Shape>
struct Ring {
  uint32_t shared;
  int stage = 0;
  uint32_t lap = 0;

  TRIHIP_DEVICE int a_offset() const { return stage * Shape::kStageBytes; }
  TRIHIP_DEVICE int b_offset() const { return a_offset() + Shape::kABoxes * kBoxBytes; }
  TRIHIP_DEVICE int tails_offset() const { return Shape::kTailsAt + stage * Shape::kTailBytes; }
  TRIHIP_DEVICE Signal filled() const {
    return {shared + Shape::kSignalsAt + stage * Signal::kBytes};
  }
  TRIHIP_DEVICE Signal emptied() const {
    return {filled().address + Shape::kStages * Signal::kBytes};
  }

  TRIHIP_DEVICE void wait_until_filled() const { filled().wait(lap); }
  // A new signal counts the lap before the first as done.
  TRIHIP_DEVICE void wait_until_emptied() const { emptied().wait(lap ^ 1); }

  TRIHIP_DEVICE void advance() {
    if (++stage == Shape::kStages) stage = 0, lap ^= 1;
  }

  static TRIHIP_DEVICE void set_up(uint32_t shared, bool paired) {
    if (thread_index() < Shape::kStages) {
      const Ring ring = {shared, int(thread_index())};
      ring.filled().set_up(Shape::kRealigns ? 1 + kGroupThreads : 1);
      constexpr int kConsumers = Shape::kGroups * kGroupThreads;
      ring.emptied().set_up(Shape::kRealigns ? kConsumers : kConsumers / 32 << paired);
      publish_shared();
    }
    paired ? pair_barrier() : barrier();
  }
};

// Barrier 0 is the whole block's, and each consumer has one of those that follow.
constexpr int kConsumersBarrier = 1;

}  // namespace trihip
