// Hopper's pipeline: persistent blocks, in which a producer warpgroup drives the copy engine and
// consumer warpgroups multiply straight from shared memory.
#pragma once

#include "mask_diagonal.hpp"
#include "producer.hpp"
#include "tma_epilogue.hpp"

namespace trihip {

template <class Shape>
class Consumer {
  using Input = typename Shape::Input;
  using Accumulators = typename TmaEpilogue<Shape>::Accumulators;
  static constexpr int kThreads = Shape::kConsumerGroups * kWarpgroupThreads,
                       kTileK = Shape::kTileK;

 public:
  TRIHIP_DEVICE Consumer(const MatmulParams& p, char* shared)
      : p_(p),
        shared_(shared),
        state_{shared_address(shared)},
        group_(warp_index() / 4 - 1),
        releases_(Shape::kRealigns || thread_index() % 32 <= is_clustered<Shape>(p)),
        producer_shared_(
            Shape::kRealigns
                ? state_.shared
                : map_to_cluster_block(state_.shared, releases_ ? thread_index() % 32 : 0)) {}

  TRIHIP_DEVICE void run(const TensorMap& output) {
    TmaEpilogue<Shape> epilogue(p_, output, shared_, group_);
    for_each_work_tile<Shape>(p_, [&](const WorkTile& work) {
      Accumulators acc = {};
      if (!work.k_tiles.empty()) accumulate(acc, work);
      epilogue.write(acc, work.index);
    });
    epilogue.finish();
  }

 private:
  TRIHIP_DEVICE void accumulate(Accumulators& acc, const WorkTile& work) {
    const Matrices at = Shape::kRealigns ? find_matrices(p_, work.index.matrix) : Matrices{};
    const int a_skew = skew_of(p_.a, at.a, shifted_line()),
              b_skew = skew_of(p_.b, at.b, shifted_line());
    const Span k_tiles = work.k_tiles, interior = work.interior;
    pending_release_ = {0};
    fence_accumulators(acc);
    TRIHIP_NO_UNROLL
    for (int k_tile = k_tiles.begin, run; k_tile < k_tiles.end; k_tile += run) {
      state_.wait_full();
      if constexpr (Shape::kRealigns) realign(a_skew, b_skew);
      if (!interior.holds(k_tile)) mask_diagonal(work.index, k_tile * kTileK);
      if (Shape::kRealigns || !interior.holds(k_tile)) {
        fence_proxy_async();
        named_barrier<kThreads>(kConsumersBarrier);
      }
      run = Shape::kRealigns || !interior.holds(k_tile)
                ? 1
                : lesser(interior.end, k_tiles.end) - k_tile;
      if constexpr (sizeof(Input) == 1) {
        multiply_run<true, true>(acc, run);
      } else if (p_.a.k_major) {
        p_.b.k_major ? multiply_run<true, true>(acc, run) : multiply_run<true, false>(acc, run);
      } else {
        p_.b.k_major ? multiply_run<false, true>(acc, run) : multiply_run<false, false>(acc, run);
      }
    }
    wgmma_wait<0>();
    release();
    fence_accumulators(acc);
  }

  // The main loop. Its first stage is ready, and the others need only arrive.
  template <bool AKMajor, bool BKMajor>
  TRIHIP_DEVICE void multiply_run(Accumulators& acc, int k_tiles) {
    TRIHIP_NO_UNROLL
    while (true) {
      multiply<AKMajor, BKMajor>(acc);
      wgmma_wait<1>();
      release();
      pending_release_ = PipelineState<Shape>{producer_shared_, state_.stage}.empty_barrier();
      state_.advance();
      if (--k_tiles == 0) return;
      state_.wait_full();
    }
  }

  // Each warp tells every block that writes to the stage, from a lane for each. Where threads have
  // shifted the stage, each tells for itself: a race checker follows no other order.
  TRIHIP_DEVICE void release() const {
    if (!releases_ || pending_release_.address == 0) return;
    Shape::kRealigns ? pending_release_.arrive() : pending_release_.arrive_in_cluster();
  }

  static TRIHIP_DEVICE void fence_accumulators(Accumulators& acc) {
    TRIHIP_UNROLL
    for (auto& sum : acc) fence_operand(sum);
  }

  template <bool AKMajor, bool BKMajor>
  TRIHIP_DEVICE void multiply(Accumulators& acc) const {
    const uint32_t own = state_.a_offset() + group_ * kBoxBytes;
    const uint64_t a = wgmma_descriptor(state_.shared + own, kBoxBytes);
    const uint64_t b = wgmma_descriptor(state_.shared + state_.b_offset(), kBoxBytes);
    constexpr int kAlong = kWgmmaKSliceBytes,
                  kAcross = kWgmmaKSliceBytes / sizeof(Input) * kLineBytes;
    wgmma_fence();
    unrolled<kLineBytes / kWgmmaKSliceBytes>([&](int k_slice) {
      wgmma<Input, Shape::kColumns, AKMajor, BKMajor>(
          acc, a + k_slice * (AKMajor ? kAlong : kAcross) / kChunkBytes,
          b + k_slice * (BKMajor ? kAlong : kAcross) / kChunkBytes);
    });
    wgmma_commit();
  }

  TRIHIP_DEVICE void realign(int a_skew, int b_skew) const {
    const int end = Shape::kABoxes + (p_.b.uses_tma ? 0 : Shape::kBBoxes);
    TRIHIP_NO_UNROLL
    for (int box = group_ + (p_.a.uses_tma ? Shape::kABoxes : 0); box < end;
         box += Shape::kConsumerGroups) {
      shift_box(box < Shape::kABoxes ? a_skew : b_skew,
                shared_ + state_.a_offset() + box * kBoxBytes,
                shared_ + state_.tails_offset() + box * kBoxTailBytes);
    }
  }

  // The copy engine cannot mask, so a step that a diagonal crosses is put right where it landed,
  // while the step before is still being multiplied.
  TRIHIP_DEVICE void mask_diagonal(const TileIndex& index, int k) const {
    constexpr bool kShifted = Shape::kRealigns;
    if constexpr (kShifted) warp_barrier();
    mask_boxes<Input, Shape::kRows, kThreads, kShifted>(p_.a, index.row * Shape::kRows, {k, p_.k},
                                                        shared_ + state_.a_offset());
    mask_boxes<Input, Shape::kColumns, kThreads, kShifted>(p_.b, index.column * Shape::kColumns,
                                                           {k, p_.k}, shared_ + state_.b_offset());
  }

  const MatmulParams& p_;
  char* shared_;
  PipelineState<Shape> state_;
  int group_;
  bool releases_;
  uint32_t producer_shared_;
  Mbarrier pending_release_;  // ends the stage that the matrix cores may still be reading
};

template <class Shape, int Threads, int SharedBytes, int Resident>
TRIHIP_DEVICE void matmul_hopper(const MatmulParams& p, const TensorMaps& maps, char* shared) {
  static_assert(Threads == (1 + Shape::kConsumerGroups) * kWarpgroupThreads);
  static_assert(SharedBytes == Shape::kSharedBytes);
  // The block starts with equal shares of registers, and the producer gives up part of its own.
  constexpr int kShare = 65536 / (Threads * Resident) / 8 * 8;
  constexpr int kProducerRegisters = Shape::kRealigns ? 72 : 56;
  constexpr int kConsumerRegisters =
      kShare + (kShare - kProducerRegisters) / Shape::kConsumerGroups / 8 * 8;
  constexpr bool kTrades = kShare < 256 && kShare > kProducerRegisters;

  PipelineState<Shape>::init(shared_address(shared), is_clustered<Shape>(p));
  if (warp_index() < kWarpgroupThreads / 32) {
    if constexpr (kTrades) shrink_registers<kProducerRegisters>();
    Producer<Shape>(p, maps, shared).run();
  } else {
    if constexpr (kTrades) grow_registers<kConsumerRegisters>();
    Consumer<Shape>(p, shared).run(maps.c);
  }
}

}  // namespace trihip
