// The warpgroup that fills the stages. One thread issues all the TMA loads, and the other warps
// exit unless an operand must be realigned. It runs ahead across tiles, so the next tile's loads
// overlap the consumers' epilogue.
#pragma once

#include "persistent_scheduler.hpp"
#include "realign.hpp"

namespace trihip {

template <class Shape>
class Producer {
  static constexpr int kSize = sizeof(typename Shape::Input), kTileK = Shape::kTileK;
  static constexpr int kABoxes = Shape::kABoxes, kBBoxes = Shape::kBBoxes;

 public:
  TRIHIP_DEVICE Producer(const MatmulParams& p, const TensorMaps& maps, char* shared)
      : p_(p), maps_(maps), state_{shared_address(shared)} {}

  TRIHIP_DEVICE void run() {
    const bool is_leader = warp_index() == 0;
    if (warp_index() == 1 && elect_one()) {
      if (uses_tma(p_.a)) prefetch_tensor_map(maps_.a);
      if (uses_tma(p_.b)) prefetch_tensor_map(maps_.b);
      if (p_.c.uses_tma) prefetch_tensor_map(maps_.c);
    }
    if (!is_leader && !Shape::kRealigns) return;
    for_each_work_tile<Shape>(
        p_, [&](const WorkTile& work) TRIHIP_LAMBDA { load_tile(work, is_leader); });
    if constexpr (Shape::kRealigns) cp_async_wait_all();
    // The other block's consumers arrive on this block's empty mbarriers. So it must not exit, and
    // give up its shared memory, until they have released every stage.
    for (int i = 0; is_clustered<Shape>(p_) && i < Shape::kStages; ++i, state_.advance()) {
      state_.wait_empty();
    }
  }

 private:
  TRIHIP_DEVICE bool uses_tma(const MatmulOperand& operand) const {
    return !Shape::kRealigns || operand.uses_tma;
  }

  // Boxes that lie wholly past a ragged edge are not loaded. TMA is slow to fill them with zeros,
  // and they only reach accumulators that are never stored.
  template <int Boxes>
  TRIHIP_DEVICE int boxes_to_load(const MatmulOperand& operand, int rows_left) const {
    return uses_tma(operand) ? lesser((greater(rows_left, 0) + kBoxLines - 1) / kBoxLines, Boxes)
                             : 0;
  }

  // Nor are those with no live element in the k-tile at `k`, which the consumers zero unread.
  static TRIHIP_DEVICE Span live_boxes(const MatmulOperand& operand, int row, int k, int count) {
    const Band& stored = operand.stored;
    const Span rows =
        live_span({-stored.hi, kTileK - 1 - stored.lo}, row - k, {0, count * kBoxLines});
    return rows.empty() ? Span{0, 0}
                        : Span{rows.begin / kBoxLines, (rows.end + kBoxLines - 1) / kBoxLines};
  }

  TRIHIP_DEVICE void load_tile(const WorkTile& work, bool is_leader) {
    if (work.k_tiles.empty()) return;
    const TileIndex& index = work.index;
    const BatchCoord a_batch = batch_coord(p_, index.matrix, 0);
    const BatchCoord b_batch = batch_coord(p_, index.matrix, 1);
    const int row = index.row * Shape::kRows, column = index.column * Shape::kColumns;
    const Matrices at = Shape::kRealigns ? find_matrices(p_, index.matrix) : Matrices{};
    const int a_count = boxes_to_load<kABoxes>(p_.a, int(p_.m.value) - row);
    const int b_count = boxes_to_load<kBBoxes>(p_.b, int(p_.n.value) - column);

    TRIHIP_NO_UNROLL
    for (int k_tile = work.k_tiles.begin; k_tile < work.k_tiles.end; ++k_tile, state_.advance()) {
      const int k = k_tile * kTileK;
      const uint32_t a_boxes = state_.shared + state_.a_offset();
      const uint32_t b_boxes = state_.shared + state_.b_offset();
      Span a_live = {0, a_count}, b_live = {0, b_count};
      if (!work.interior.holds(k_tile)) {
        a_live = live_boxes(p_.a, row, k, a_count), b_live = live_boxes(p_.b, column, k, b_count);
      }
      state_.wait_empty();
      if (is_leader && elect_one()) {
        state_.full_barrier().arrive_expect_tx(
            (a_live.end - a_live.begin + b_live.end - b_live.begin) * kBoxBytes);
        load<kABoxes, false>(p_.a, maps_.a, a_batch, row, k, a_boxes, a_live);
        if (is_clustered<Shape>(p_)) {
          load<kBBoxes, true>(p_.b, maps_.b, b_batch, column, k, b_boxes, b_live);
        } else {
          load<kBBoxes, false>(p_.b, maps_.b, b_batch, column, k, b_boxes, b_live);
        }
      }
      if constexpr (Shape::kRealigns) {
        const uint32_t tails = state_.shared + state_.tails_offset();
        bool stored = false;
        if (!p_.a.uses_tma) {
          stored = copy_skewed<kSize, kABoxes>(p_.a, at.a, {row, int(p_.m.value)}, {k, p_.k},
                                               a_boxes, tails);
        }
        if (!p_.b.uses_tma) {
          stored |= copy_skewed<kSize, kBBoxes>(p_.b, at.b, {column, int(p_.n.value)}, {k, p_.k},
                                                b_boxes, tails + kABoxes * kBoxTailBytes);
        }
        if (stored) {
          cp_async_wait_all();
          state_.full_barrier().arrive();
        } else {
          state_.full_barrier().cp_async_arrive();
        }
      }
    }
  }

  // Both blocks of a cluster need the same boxes of B, so each multicasts every other one.
  template <int Boxes, bool Multicast>
  TRIHIP_DEVICE void load(const MatmulOperand& operand, const TensorMap& map,
                          const BatchCoord& batch, int row, int k, uint32_t boxes,
                          Span live) const {
    TRIHIP_UNROLL
    for (int box = 0; box < Boxes; ++box) {
      if (!live.holds(box) || (Multicast && (box + state_.stage + block_index()) % 2 != 0))
        continue;
      const int own = row + box * kBoxLines;
      tma_load<Multicast>(boxes + box * kBoxBytes, state_.full_barrier(), map,
                          operand.k_major ? k : own, operand.k_major ? own : k, batch);
    }
  }

  const MatmulParams& p_;
  const TensorMaps& maps_;
  PipelineState<Shape> state_;
};

}  // namespace trihip
