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

// A block computes Rows x Columns with Groups consumer warpgroups, each of which has Outboxes boxes
// for its results. The Cluster blocks of a cluster lie one below another and share B's loads.
template <class InputType, int Rows, int Columns, int Groups, int Stages, int Outboxes, int Cluster,
          bool Realigns>
struct HopperShape {
  using Input = InputType;
  static constexpr int kRows = Rows, kColumns = Columns, kGroups = Groups, kStages = Stages;
  static constexpr int kOutboxes = Outboxes, kCluster = Cluster;
  static constexpr bool kRealigns = Realigns;
  static constexpr int kDepth = kLineBytes / sizeof(Input);
  static constexpr int kABoxes = Rows / kBoxLines, kBBoxes = Columns / kBoxLines;
  static constexpr int kDown = kABoxes / Groups;  // boxes of A for each consumer
  static constexpr int kStageBytes = (kABoxes + kBBoxes) * kBoxBytes;
  static constexpr int kTailBytes = Realigns ? kStageBytes / kLineChunks : 0;

  static constexpr int kOutboxesAt = Stages * kStageBytes;
  static constexpr int kTailsAt = kOutboxesAt + Groups * Outboxes * kBoxBytes;
  static constexpr int kSignalsAt = kTailsAt + Stages * kTailBytes;
  static constexpr int kSharedBytes = kSignalsAt + 2 * Stages * Signal::kBytes;
  static_assert(kBBoxes % Cluster == 0 && (!Realigns || Cluster == 1));
};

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

  // Each consumer warp tells every block that writes to this stage.
  TRIHIP_DEVICE void release() const {
    const int lane = thread_index() % 32;
    if (lane >= Shape::kCluster) return;
    Shape::kCluster == 1 ? emptied().arrive() : emptied().arrive_in(lane);
  }

  TRIHIP_DEVICE void advance() {
    if (++stage == Shape::kStages) stage = 0, lap ^= 1;
  }

  static TRIHIP_DEVICE void set_up(uint32_t shared) {
    if (thread_index() < Shape::kStages) {
      const Ring ring = {shared, int(thread_index())};
      ring.filled().set_up(Shape::kRealigns ? 1 + kGroupThreads : 1);
      ring.emptied().set_up(Shape::kGroups * kGroupThreads / 32 * Shape::kCluster);
      publish_shared();
    }
    Shape::kCluster == 1 ? barrier() : cluster_barrier();
  }
};

// The names of the barriers that part of a block meets at. 0 is the whole block's.
constexpr int kConsumersBarrier = 1, kFirstGroupBarrier = 2;

}  // namespace trihip
