// The warpgroup that fills the stages. Its first warp issues A's TMA loads and its second B's: with
// small tiles one warp could not issue both as fast as they arrive. The other two prepare the
// mbarriers and the tensor maps, and then exit unless an operand must be realigned. The producer
// runs ahead across tiles, so the next tile's loads overlap the consumers' epilogue.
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
      : p_(p),
        maps_(maps),
        // Or the compiler reads a special register for the address again in every k-tile.
        state_{uint32_t(from_lane(shared_address(shared), 0))},
        warp_(warp_index()),
        operand_(warp_ == 0 ? p.a : p.b),
        box_bytes_(box_bytes()) {}

  TRIHIP_DEVICE void run() {
    const bool clustered = is_clustered<Shape>(p_);
    if (warp_ == 2 && elect_one()) PipelineState<Shape>::init(state_.shared, clustered);
    if (warp_ == 3 && elect_one()) {
      if (uses_tma(p_.a)) prefetch_tensor_map(maps_.a);
      if (uses_tma(p_.b)) prefetch_tensor_map(maps_.b);
      if (p_.c.uses_tma) prefetch_tensor_map(maps_.c);
    }
    if (!issues_tma() && !Shape::kRealigns) return PipelineState<Shape>::wait_for_init(clustered);
    for_each_work_tile<Shape>(p_, [&](const WorkTile& work) TRIHIP_LAMBDA { load_tile(work); });
    if constexpr (Shape::kRealigns) cp_async_wait_all();
    // The other block's consumers arrive on this block's empty mbarriers. So it must not exit, and
    // give up its shared memory, until they have released every stage.
    TRIHIP_NO_UNROLL
    for (int i = 0; clustered && i < Shape::kStages; ++i, state_.advance()) state_.wait_empty();
  }

 private:
  TRIHIP_DEVICE bool issues_tma() const { return warp_ < 2; }

  static TRIHIP_DEVICE bool uses_tma(const MatmulOperand& operand) {
    return !Shape::kRealigns || operand.uses_tma;
  }

  TRIHIP_DEVICE int rows() const { return warp_ == 0 ? p_.m.value : p_.n.value; }

  // A k-major operand with fewer rows than a box has a tensor map with shorter boxes, for the same
  // reason as below.
  TRIHIP_DEVICE int box_bytes() const {
    return operand_.k_major ? lesser(rows(), kBoxLines) * kLineBytes : kBoxBytes;
  }

  // Boxes that lie wholly past a ragged edge are not loaded. TMA is slow to fill them with zeros,
  // and they only reach accumulators that are never stored.
  TRIHIP_DEVICE int boxes_to_load(int row) const {
    const int boxes = (greater(rows() - row, 0) + kBoxLines - 1u) / kBoxLines;
    return uses_tma(operand_) ? lesser(boxes, warp_ == 0 ? int(kABoxes) : int(kBBoxes)) : 0;
  }

  // Nor are those with no live element in the k-tile at `k`, which the consumers zero unread.
  TRIHIP_DEVICE Span live_boxes(int row, int k, int count) const {
    const NarrowBand stored = narrowed(operand_.stored);
    const Span rows =
        live_span(NarrowBand{-stored.hi, kTileK - 1 - stored.lo}, row - k, {0, count * kBoxLines});
    return rows.empty() ? Span{0, 0}
                        : Span{int(uint32_t(rows.begin) / kBoxLines),
                               int((rows.end + kBoxLines - 1u) / kBoxLines)};
  }

  TRIHIP_DEVICE void load_tile(const WorkTile& work) {
    if (work.k_tiles.empty()) return;
    const TileIndex& index = work.index;
    const int row = warp_ == 0 ? index.row * Shape::kRows : index.column * Shape::kColumns;
    const int count = boxes_to_load(row);
    const BatchCoord batch = batch_coord(p_, index.matrix, warp_ != 0);
    const Matrices at = Shape::kRealigns ? find_matrices(p_, index.matrix) : Matrices{};
    const bool k_major = operand_.k_major;

    TRIHIP_NO_UNROLL
    for (int k_tile = work.k_tiles.begin; k_tile < work.k_tiles.end; ++k_tile, state_.advance()) {
      const int k = k_tile * kTileK;
      const Span live = work.interior.holds(k_tile) ? Span{0, count} : live_boxes(row, k, count);
      state_.wait_empty();
      if ((issues_tma() || !Shape::kRealigns) && elect_one()) load(batch, k_major, row, k, live);
      if constexpr (Shape::kRealigns) copy_unaligned(index, at, k);
    }
  }

  TRIHIP_DEVICE void load(const BatchCoord& batch, bool k_major, int row, int k, Span live) const {
    const TensorMap& map = warp_ == 0 ? maps_.a : maps_.b;
    const uint32_t boxes = state_.shared + (warp_ == 0 ? state_.a_offset() : state_.b_offset());
    const auto load_box = [&](int box, auto multicast) TRIHIP_LAMBDA {
      const int own = row + box * kBoxLines;
      tma_load<decltype(multicast)() != 0>(boxes + box * kBoxBytes, state_.full_barrier(), map,
                                           k_major ? k : own, k_major ? own : k, batch);
    };
    state_.full_barrier().arrive_expect_tx((live.end - live.begin) * box_bytes_);
    if (warp_ != 0 && is_clustered<Shape>(p_)) {
      // Both blocks of a cluster need the same boxes of B, so each multicasts every other one.
      const int first = live.begin + (live.begin + state_.stage + block_index()) % 2;
      TRIHIP_NO_UNROLL
      for (int box = first; box < live.end; box += 2) load_box(box, Fixed<true>());
    } else {
      TRIHIP_NO_UNROLL
      for (int box = live.begin; box < live.end; ++box) load_box(box, Fixed<false>());
    }
  }

  TRIHIP_DEVICE void copy_unaligned(const TileIndex& index, const Matrices& at, int k) const {
    const uint32_t tails = state_.shared + state_.tails_offset();
    bool stored = false;
    if (!p_.a.uses_tma) {
      stored = copy_skewed<kSize, kABoxes>(p_.a, at.a, {index.row * Shape::kRows, int(p_.m.value)},
                                           {k, p_.k}, state_.shared + state_.a_offset(), tails);
    }
    if (!p_.b.uses_tma) {
      stored |= copy_skewed<kSize, kBBoxes>(
          p_.b, at.b, {index.column * Shape::kColumns, int(p_.n.value)}, {k, p_.k},
          state_.shared + state_.b_offset(), tails + kABoxes * kBoxTailBytes);
    }
    if (stored) {
      cp_async_wait_all();
      state_.full_barrier().arrive();
    } else {
      state_.full_barrier().cp_async_arrive();
    }
  }

  const MatmulParams& p_;
  const TensorMaps& maps_;
  PipelineState<Shape> state_;
  int warp_;
  // The one whose TMA loads this warp issues.
  const MatmulOperand& operand_;
  int box_bytes_;
};

}  // namespace trihip
