// Adds up the k-lanes' sums in shared memory, in an order that depends on the plan alone.
#pragma once

#include "place.hpp"

namespace trihip {

// A block's sums in shared memory. Each k-lane has a slot for each element of the tile, and the
// elements are numbered in the order that they have in C.
template <class Sum, int Threads, int PerThread>
class SharedSums {
  static constexpr uint32_t kSlots = Threads * PerThread;

 public:
  TRIHIP_DEVICE SharedSums(const ThinParams& p, char* shared)
      : shared_(shared),
        lanes_(1u << p.k_lanes_log2),
        pitch_(kSlots >> p.k_lanes_log2),
        swizzle_(p.swizzle) {}

  // The lanes' slots are a power of two apart, and the swizzle moves those of one wave to different
  // banks.
  TRIHIP_DEVICE char* slot(uint32_t lane, uint32_t element) const {
    return shared_ + (lane * pitch_ + (element ^ (lane * swizzle_ & (pitch_ - 1)))) * sizeof(Sum);
  }

  template <int Rows, int Columns>
  TRIHIP_DEVICE void put(const ThinParams& p, const ThinPlace& place,
                         const Sum (&sums)[Rows][Columns]) const {
    const ThinSpan &rows = place.rows, &columns = place.columns;
    const uint32_t first =
        place.matrix_lane * uint32_t(p.lines.value) * uint32_t(p.line_length.value) +
        (rows.first - rows.tile_first) * p.rows.slot_step +
        (columns.first - columns.tile_first) * p.columns.slot_step;
    const uint32_t down = rows.step * p.rows.slot_step, across = columns.step * p.columns.slot_step;
    TRIHIP_UNROLL
    for (int row = 0; row < Rows; ++row) {
      if (row > 0 && row >= rows.count) break;
      TRIHIP_UNROLL
      for (int column = 0; column < Columns; ++column) {
        if (column > 0 && column >= columns.count) continue;
        store_shared(slot(place.k_lane, first + row * down + column * across), sums[row][column]);
      }
    }
  }

  // Adds lanes together, with every thread's help, until fewer than `PerThread` are left.
  TRIHIP_DEVICE void shrink(uint32_t thread, uint32_t lanes_log2) {
    const uint32_t lane = (thread << lanes_log2) / kSlots, element = thread & (pitch_ - 1);
    TRIHIP_NO_UNROLL
    while (lanes_ >= PerThread) {
      const uint32_t fewer = lanes_ / PerThread;
      if (lane < fewer) {
        // Four loads at a time share one wait.
        Sum sum = 0;
        TRIHIP_NO_UNROLL
        for (uint32_t next = lane; next < lanes_; next += 4 * fewer) {
          const auto at = [&](int i) TRIHIP_LAMBDA { return load(next + i * fewer, element); };
          sum = plus(sum, plus(plus(at(0), at(1)), plus(at(2), at(3))));
        }
        store_shared(slot(lane, element), sum);
      }
      lanes_ = fewer;
      barrier();
    }
  }

  template <int Count>
  TRIHIP_DEVICE void totals(const uint32_t (&elements)[Count], Sum (&sums)[Count]) const {
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i) sums[i] = load(0, elements[i]);
    TRIHIP_NO_UNROLL
    for (uint32_t lane = 1; lane < lanes_; ++lane) {
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i) sums[i] = plus(sums[i], load(lane, elements[i]));
    }
  }

 private:
  static_assert(PerThread >= 4);

  TRIHIP_DEVICE Sum load(uint32_t lane, uint32_t element) const {
    return load_shared<Sum>(slot(lane, element));
  }

  static TRIHIP_DEVICE Sum plus(Sum left, Sum right) {
    if constexpr (kIsComplex<Sum>) {
      return {left.real + right.real, left.imaginary + right.imaginary};
    } else {
      return left + right;
    }
  }

  char* const shared_;
  uint32_t lanes_;
  const uint32_t pitch_;
  const uint32_t swizzle_;
};

}  // namespace trihip
