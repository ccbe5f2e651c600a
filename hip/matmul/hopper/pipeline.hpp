// Hopper's pipeline: persistent blocks, in which a producer warpgroup drives the copy engine and
// consumer warpgroups multiply straight from shared memory.
#pragma once

#include "outbox.hpp"
#include "producer.hpp"
#include "repair.hpp"

namespace trihip {

template <class Shape>
class Consumer {
  using Input = typename Shape::Input;
  using Sums = typename Outbox<Shape>::Sums;
  static constexpr int kThreads = Shape::kGroups * kGroupThreads, kDepth = Shape::kDepth;

 public:
  TRIHIP_DEVICE Consumer(const MatmulParams& p, char* shared)
      : p_(p),
        shared_(shared),
        ring_{shared_address(shared)},
        group_(warp_index() / 4 - 1),
        tells_(Shape::kRealigns || thread_index() % 32 <= is_paired<Shape>(p)),
        writer_(Shape::kRealigns ? ring_.shared
                                 : in_block(ring_.shared, tells_ ? thread_index() % 32 : 0)) {}

  TRIHIP_DEVICE void run(const TensorMap& output) {
    Outbox<Shape> outbox(p_, output, shared_, group_);
    for_each_visit<Shape>(p_, [&](const Visit& visit) {
      Sums sums = {};
      if (!visit.steps.empty()) accumulate(sums, visit);
      outbox.write(sums, visit.index);
    });
    outbox.finish();
  }

 private:
  TRIHIP_DEVICE void accumulate(Sums& sums, const Visit& visit) {
    const Matrices at = Shape::kRealigns ? find_matrices(p_, visit.index.matrix) : Matrices{};
    const int a_skew = skew_of(p_.a, at.a, shifted_line()),
              b_skew = skew_of(p_.b, at.b, shifted_line());
    const Span steps = visit.steps, plain = visit.plain;
    multiplying_ = {0};
    settle_all(sums);
    TRIHIP_NO_UNROLL
    for (int step = steps.begin, run; step < steps.end; step += run) {
      ring_.wait_until_filled();
      if constexpr (Shape::kRealigns) realign(a_skew, b_skew);
      if (!plain.holds(step)) repair(visit.index, step * kDepth);
      if (Shape::kRealigns || !plain.holds(step)) {
        publish_shared();
        team_barrier<kThreads>(kConsumersBarrier);
      }
      run = Shape::kRealigns || !plain.holds(step) ? 1 : lesser(plain.end, steps.end) - step;
      if constexpr (sizeof(Input) == 1) {
        multiply_run<true, true>(sums, run);
      } else if (p_.a.k_major) {
        p_.b.k_major ? multiply_run<true, true>(sums, run) : multiply_run<true, false>(sums, run);
      } else {
        p_.b.k_major ? multiply_run<false, true>(sums, run) : multiply_run<false, false>(sums, run);
      }
    }
    wait_for_products<0>();
    release();
    settle_all(sums);
  }

  // The main loop. Its first stage is ready, and the others need only arrive.
  template <bool AKMajor, bool BKMajor>
  TRIHIP_DEVICE void multiply_run(Sums& sums, int steps) {
    TRIHIP_NO_UNROLL
    while (true) {
      multiply<AKMajor, BKMajor>(sums);
      wait_for_products<1>();
      release();
      multiplying_ = Ring<Shape>{writer_, ring_.stage}.emptied();
      ring_.advance();
      if (--steps == 0) return;
      ring_.wait_until_filled();
    }
  }

  // Each warp tells every block that writes to the stage, from a lane for each. Where threads have
  // shifted the stage, each tells for itself: a race checker follows no other order.
  TRIHIP_DEVICE void release() const {
    if (!tells_ || multiplying_.address == 0) return;
    Shape::kRealigns ? multiplying_.arrive() : multiplying_.arrive_in_cluster();
  }

  static TRIHIP_DEVICE void settle_all(Sums& sums) {
    TRIHIP_UNROLL
    for (auto& sum : sums) settle(sum);
  }

  template <bool AKMajor, bool BKMajor>
  TRIHIP_DEVICE void multiply(Sums& sums) const {
    const uint32_t own = ring_.a_offset() + group_ * kBoxBytes;
    const uint64_t a = describe_boxes(ring_.shared + own, kBoxBytes);
    const uint64_t b = describe_boxes(ring_.shared + ring_.b_offset(), kBoxBytes);
    constexpr int kAlong = kWgmmaStepBytes, kAcross = kWgmmaStepBytes / sizeof(Input) * kLineBytes;
    begin_products();
    unrolled<kLineBytes / kWgmmaStepBytes>([&](int slice) {
      add_product<Input, Shape::kColumns, AKMajor, BKMajor>(
          sums, a + slice * (AKMajor ? kAlong : kAcross) / kChunkBytes,
          b + slice * (BKMajor ? kAlong : kAcross) / kChunkBytes);
    });
    end_products();
  }

  TRIHIP_DEVICE void realign(int a_skew, int b_skew) const {
    const int end = Shape::kABoxes + (p_.b.mapped ? 0 : Shape::kBBoxes);
    TRIHIP_NO_UNROLL
    for (int box = group_ + (p_.a.mapped ? Shape::kABoxes : 0); box < end; box += Shape::kGroups) {
      shift_box(box < Shape::kABoxes ? a_skew : b_skew,
                shared_ + ring_.a_offset() + box * kBoxBytes,
                shared_ + ring_.tails_offset() + box * kBoxTailBytes);
    }
  }

  // The copy engine cannot mask, so a step that a diagonal crosses is put right where it landed,
  // while the step before is still being multiplied.
  TRIHIP_DEVICE void repair(const TileIndex& index, int k) const {
    constexpr bool kShifted = Shape::kRealigns;
    if constexpr (kShifted) warp_barrier();
    repair_boxes<Input, Shape::kRows, kThreads, kShifted>(p_.a, index.row * Shape::kRows, {k, p_.k},
                                                          shared_ + ring_.a_offset());
    repair_boxes<Input, Shape::kColumns, kThreads, kShifted>(p_.b, index.column * Shape::kColumns,
                                                             {k, p_.k}, shared_ + ring_.b_offset());
  }

  const MatmulParams& p_;
  char* shared_;
  Ring<Shape> ring_;
  int group_;
  bool tells_;
  uint32_t writer_;
  Signal multiplying_;  // ends the stage that the matrix cores may still be reading
};

template <class Shape, int Threads, int SharedBytes, int Resident>
TRIHIP_DEVICE void matmul_hopper(const MatmulParams& p, const TensorMaps& maps, char* shared) {
  static_assert(Threads == (1 + Shape::kGroups) * kGroupThreads);
  static_assert(SharedBytes == Shape::kSharedBytes);
  // The block starts with equal shares of registers, and the producer gives up part of its own.
  constexpr int kShare = 65536 / (Threads * Resident) / 8 * 8;
  constexpr int kProducers = Shape::kRealigns ? 72 : 56;
  constexpr int kConsumers = kShare + (kShare - kProducers) / Shape::kGroups / 8 * 8;
  constexpr bool kTrades = kShare < 256 && kShare > kProducers;

  Ring<Shape>::set_up(shared_address(shared), is_paired<Shape>(p));
  if (warp_index() < kGroupThreads / 32) {
    if constexpr (kTrades) shrink_registers<kProducers>();
    Producer<Shape>(p, maps, shared).run();
  } else {
    if constexpr (kTrades) grow_registers<kConsumers>();
    Consumer<Shape>(p, shared).run(maps.c);
  }
}

}  // namespace trihip
