// The shared memory of Hopper's kernel: a ring of stages, each holding one k-tile, that the
// producer fills and the consumers empty.
//
//   | stage 0: A's boxes, B's boxes | stage 1 | ... | store buffers | tails | mbarriers |
//
// Each stage has a full and an empty mbarrier. Only a realigning kernel has tails.
#pragma once

#include "../../arch/async.hpp"
#include "../../arch/wgmma.hpp"
#include "../../chunk.hpp"

namespace trihip {

// TMA moves boxes of 64 swizzled lines, which lie along whichever axis is contiguous in global
// memory.
constexpr int kBoxLines = TRIHIP_BOX_LINES, kLineBytes = TRIHIP_BOX_LINE_BYTES;
constexpr int kBoxBytes = kBoxLines * kLineBytes, kLineChunks = kLineBytes / kChunkBytes;

TRIHIP_CONSTEXPR int box_offset(int line, int chunk) {
  return line * kLineBytes + (chunk ^ (line & 7)) * kChunkBytes;
}

// A block computes Rows x Columns, with a consumer warpgroup for each box of A. If it Realigns, an
// operand need not have a tensor map.
template <class InputType, int Rows, int Columns, int Stages, bool Realigns>
struct HopperShape {
  using Input = InputType;
  static constexpr int kRows = Rows, kColumns = Columns, kConsumerGroups = Rows / kBoxLines,
                       kStages = Stages;
  // Boxes for each consumer's results. Two are what a slab of 64 x 64 accumulators takes.
  static constexpr int kStoreBuffers = 2;
  static constexpr bool kRealigns = Realigns;
  static constexpr int kTileK = kLineBytes / sizeof(Input);
  static constexpr int kABoxes = Rows / kBoxLines, kBBoxes = Columns / kBoxLines;

  static constexpr int kStageBytes = (kABoxes + kBBoxes) * kBoxBytes;
  static constexpr int kTailBytes = Realigns ? kStageBytes / kLineChunks : 0;

  static constexpr int kStoreBuffersAt = Stages * kStageBytes;
  static constexpr int kTailsAt = kStoreBuffersAt + kConsumerGroups * kStoreBuffers * kBoxBytes;
  static constexpr int kMbarriersAt = kTailsAt + Stages * kTailBytes;
  static constexpr int kSharedBytes = kMbarriersAt + 2 * Stages * Mbarrier::kBytes;
};

template <class Shape>
TRIHIP_DEVICE bool is_clustered(const MatmulParams& p) {
  return !Shape::kRealigns && p.clustered;
}

// One thread's place in the ring: a stage, and the phase of its mbarriers, which flips each time
// round.
template <class Shape>
struct PipelineState {
  uint32_t shared;
  int stage = 0;
  uint32_t phase = 0;

  TRIHIP_DEVICE int a_offset() const { return stage * Shape::kStageBytes; }
  TRIHIP_DEVICE int b_offset() const { return a_offset() + Shape::kABoxes * kBoxBytes; }
  TRIHIP_DEVICE int tails_offset() const { return Shape::kTailsAt + stage * Shape::kTailBytes; }
  TRIHIP_DEVICE Mbarrier full_barrier() const {
    return {shared + Shape::kMbarriersAt + stage * Mbarrier::kBytes};
  }
  TRIHIP_DEVICE Mbarrier empty_barrier() const {
    return {full_barrier().address + Shape::kStages * Mbarrier::kBytes};
  }

  TRIHIP_DEVICE void wait_full() const { full_barrier().wait(phase); }
  // The producer waits for the phase before its own. A new mbarrier counts that as complete, so the
  // first time round every stage is free.
  TRIHIP_DEVICE void wait_empty() const { empty_barrier().wait(phase ^ 1); }

  TRIHIP_DEVICE void advance() {
    if (++stage == Shape::kStages) stage = 0, phase ^= 1;
  }

  // By one thread.
  static TRIHIP_DEVICE void init(uint32_t shared, bool clustered) {
    TRIHIP_UNROLL
    for (int stage = 0; stage < Shape::kStages; ++stage) {
      const PipelineState state = {shared, stage};
      // The two threads that issue TMA arrive on a full mbarrier, and a lane of each of the
      // cluster's consumer warps on an empty one. In a realigning kernel every thread arrives.
      state.full_barrier().init(Shape::kRealigns ? 2 + kWarpgroupThreads : 2);
      constexpr int kConsumers = Shape::kConsumerGroups * kWarpgroupThreads;
      state.empty_barrier().init(Shape::kRealigns ? kConsumers : kConsumers / 32 << clustered);
    }
    fence_proxy_async();
  }

  // Every warp calls this once, before it uses an mbarrier.
  static TRIHIP_DEVICE void wait_for_init(bool clustered) {
    clustered ? cluster_sync() : barrier_from_any_branch();
  }
};

// Named barriers: 0 is the whole block's, 1 is shared by the consumers, and each consumer warpgroup
// has one of those that follow.
constexpr int kConsumersBarrier = 1;

}  // namespace trihip
