// The warpgroup that fills the ring. It runs ahead across tiles, so loads overlap the epilogue.
#pragma once

#include "itinerary.hpp"
#include "realign.hpp"

namespace trihip {

template <class Shape>
class Producer {
  static constexpr int kSize = sizeof(typename Shape::Input), kDepth = Shape::kDepth;
  static constexpr int kABoxes = Shape::kABoxes, kBBoxes = Shape::kBBoxes;

 public:
  TRIHIP_DEVICE Producer(const MatmulParams& p, const TensorMaps& maps, char* shared)
      : p_(p), maps_(maps), ring_{shared_address(shared)} {}

  TRIHIP_DEVICE void run() {
    const bool leads = warp_index() == 0;
    if (warp_index() == 1 && elected()) {
      if (mapped(p_.a)) prefetch_map(maps_.a);
      if (mapped(p_.b)) prefetch_map(maps_.b);
      if (p_.c.mapped) prefetch_map(maps_.c);
    }
    if (!leads && !Shape::kRealigns) return;
    for_each_visit<Shape>(p_, [&](const Visit& visit) { feed(visit, leads); });
    if constexpr (Shape::kRealigns) wait_for_chunks();
    // A block must outlive the signals that the other of its pair sends it.
    for (int i = 0; is_paired<Shape>(p_) && i < Shape::kStages; ++i, ring_.advance()) {
      ring_.wait_until_emptied();
    }
  }

 private:
  TRIHIP_DEVICE bool mapped(const MatmulOperand& factor) const {
    return !Shape::kRealigns || factor.mapped;
  }

  // Boxes wholly past the edge are slow to fill with zeros, and feed only sums that are never
  // stored.
  template <int Boxes>
  TRIHIP_DEVICE int boxes_to_load(const MatmulOperand& factor, int rows_left) const {
    return mapped(factor) ? lesser((greater(rows_left, 0) + kBoxLines - 1) / kBoxLines, Boxes) : 0;
  }

  TRIHIP_DEVICE void feed(const Visit& visit, bool leads) {
    if (visit.steps.empty()) return;
    const TileIndex& index = visit.index;
    const BatchPlace a_place = place_in_batch(p_, index.matrix, 0);
    const BatchPlace b_place = place_in_batch(p_, index.matrix, 1);
    const int row = index.row * Shape::kRows, column = index.column * Shape::kColumns;
    const Matrices at = Shape::kRealigns ? find_matrices(p_, index.matrix) : Matrices{};
    const int a_count = boxes_to_load<kABoxes>(p_.a, int(p_.m.value) - row);
    const int b_count = boxes_to_load<kBBoxes>(p_.b, int(p_.n.value) - column);

    TRIHIP_NO_UNROLL
    for (int step = visit.steps.begin; step < visit.steps.end; ++step, ring_.advance()) {
      const int k = step * kDepth;
      const uint32_t a_boxes = ring_.shared + ring_.a_offset();
      const uint32_t b_boxes = ring_.shared + ring_.b_offset();
      ring_.wait_until_emptied();
      if (leads && elected()) {
        ring_.filled().arrive_expecting((a_count + b_count) * kBoxBytes);
        load<kABoxes, false>(p_.a, maps_.a, a_place, row, k, a_boxes, a_count);
        if (is_paired<Shape>(p_)) {
          load<kBBoxes, true>(p_.b, maps_.b, b_place, column, k, b_boxes, b_count);
        } else {
          load<kBBoxes, false>(p_.b, maps_.b, b_place, column, k, b_boxes, b_count);
        }
      }
      if constexpr (Shape::kRealigns) {
        const uint32_t tails = ring_.shared + ring_.tails_offset();
        bool stored = false;
        if (!p_.a.mapped) {
          stored = copy_skewed<kSize, kABoxes>(p_.a, at.a, {row, int(p_.m.value)}, {k, p_.k},
                                               a_boxes, tails);
        }
        if (!p_.b.mapped) {
          stored |= copy_skewed<kSize, kBBoxes>(p_.b, at.b, {column, int(p_.n.value)}, {k, p_.k},
                                                b_boxes, tails + kABoxes * kBoxTailBytes);
        }
        if (stored) {
          wait_for_chunks();
          ring_.filled().arrive();
        } else {
          ring_.filled().arrive_after_chunks();
        }
      }
    }
  }

  // The blocks of a pair take turns to load a shared box for both.
  template <int Boxes, bool Shared>
  TRIHIP_DEVICE void load(const MatmulOperand& factor, const TensorMap& map,
                          const BatchPlace& place, int row, int k, uint32_t boxes,
                          int count) const {
    TRIHIP_UNROLL
    for (int box = 0; box < Boxes; ++box) {
      if (box >= count || (Shared && (box + ring_.stage + block_index()) % 2 != 0)) continue;
      const int own = row + box * kBoxLines;
      load_box<Shared>(boxes + box * kBoxBytes, ring_.filled(), map, factor.k_major ? k : own,
                       factor.k_major ? own : k, place);
    }
  }

  const MatmulParams& p_;
  const TensorMaps& maps_;
  Ring<Shape> ring_;
};

}  // namespace trihip
