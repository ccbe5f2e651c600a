// Hopper's warp-specialized kernel. Blocks are persistent: each takes tile after tile.
//
//   producer warpgroup                        consumer warpgroups, one for each 64 rows
//   ------------------                        -----------------------------------------
//   for each k-tile:                          for each k-tile:
//     wait on the stage's empty mbarrier        wait on the stage's full mbarrier
//     TMA-load A and B into the stage           mask the diagonal, if it crosses this k-tile
//     (their bytes complete the full one)       issue wgmma, straight from the stage
//                                               arrive on the previous stage's empty mbarrier
//   go on to the next tile at once            store the tile: tma_epilogue.hpp
//
// stages.hpp lays out shared memory. An operand that TMA cannot address is loaded by realign.hpp.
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
    for_each_work_tile<Shape>(p_, [&](const WorkTile& work) TRIHIP_LAMBDA {
      Accumulators acc = {};
      if (!work.k_tiles.empty()) accumulate(acc, work);
      epilogue.write(acc, work);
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
      if constexpr (kIsFloat16<Input>) {
        p_.a.format == TRIHIP_FORMAT_F16 ? multiply_in_order<F16>(acc, run)
                                         : multiply_in_order<BF16>(acc, run);
      } else if constexpr (kIsFloat8<Input>) {
        is_e5m2(p_.a.format) ? promote_run<FLOAT8_E5M2>(acc, run)
                             : promote_run<FLOAT8_E4M3FN>(acc, run);
      } else {
        multiply_run<Input, true, true>(acc, run);
      }
    }
    wgmma_wait<0>();
    release();
    fence_accumulators(acc);
  }

  template <class T>
  TRIHIP_DEVICE void multiply_in_order(Accumulators& acc, int k_tiles) {
    if (p_.a.k_major) {
      p_.b.k_major ? multiply_run<T, true, true>(acc, k_tiles)
                   : multiply_run<T, true, false>(acc, k_tiles);
    } else {
      p_.b.k_major ? multiply_run<T, false, true>(acc, k_tiles)
                   : multiply_run<T, false, false>(acc, k_tiles);
    }
  }

  // The mainloop, over k-tiles that need no more than to arrive. The caller has waited for the
  // first. One group of wgmma stays in flight, so each turn releases the stage of the turn before.
  template <class T, bool AKMajor, bool BKMajor>
  TRIHIP_DEVICE void multiply_run(Accumulators& acc, int k_tiles) {
    TRIHIP_NO_UNROLL
    while (true) {
      multiply<T, AKMajor, BKMajor, true>(acc, 0);
      wgmma_wait<1>();
      release();
      pending_release_ = empty_barrier();
      state_.advance();
      if (--k_tiles == 0) return;
      state_.wait_full();
    }
  }

  // The mainloop for fp8, whose wgmma keeps only about 14 bits of a sum. So each k-tile's products
  // start from zero, and are then promoted: added to the accumulators in f32. The registers hold
  // 128 columns of them. While one consumer adds, the other has the tensor cores.
  template <class T>
  TRIHIP_DEVICE void promote_run(Accumulators& acc, int k_tiles) {
    constexpr int kColumns = 128, kParts = Shape::kColumns / kColumns;
    static_assert(kParts * kColumns == Shape::kColumns);
    F32 products[kColumns / 2];
    TRIHIP_NO_UNROLL
    while (true) {
      unrolled<kParts>([&](int part) TRIHIP_LAMBDA {
        fence_accumulators(products);
        multiply<T, true, true, false>(products, part * kColumns);
        wgmma_wait<0>();
        fence_accumulators(products);
        if (part == kParts - 1 && releases_) empty_barrier().arrive_in_cluster();
        TRIHIP_UNROLL
        for (int i = 0; i < kColumns / 2; ++i) acc[part * kColumns / 2 + i] += products[i];
      });
      state_.advance();
      if (--k_tiles == 0) return;
      state_.wait_full();
    }
  }

  TRIHIP_DEVICE Mbarrier empty_barrier() const {
    return PipelineState<Shape>{producer_shared_, state_.stage}.empty_barrier();
  }

  // Hands the stage that wgmma has finished reading back to the producers. In a cluster both
  // blocks' producers write to it, so lane i of each warp arrives on the empty mbarrier of block i.
  //
  // In a realigning kernel every thread has written to the stage, and each arrives for itself.
  // NVIDIA's race checker does not see one lane's arrival as ordering the other lanes' accesses.
  TRIHIP_DEVICE void release() const {
    if (!releases_ || pending_release_.address == 0) return;
    Shape::kRealigns ? pending_release_.arrive() : pending_release_.arrive_in_cluster();
  }

  template <class Sums>
  static TRIHIP_DEVICE void fence_accumulators(Sums& acc) {
    TRIHIP_UNROLL
    for (auto& sum : acc) fence_operand(sum);
  }

  // Multiplies a k-tile into as many of the tile's columns as `acc` holds.
  template <class T, bool AKMajor, bool BKMajor, bool Adds, int Count>
  TRIHIP_DEVICE void multiply(AccumulatorOf<T> (&acc)[Count], int first_column) const {
    const uint32_t own = state_.a_offset() + group_ * kBoxBytes;
    const uint64_t a = wgmma_descriptor(state_.shared + own, kBoxBytes);
    const uint64_t b =
        wgmma_descriptor(state_.shared + state_.b_offset() + first_column * kLineBytes, kBoxBytes);
    constexpr int kAlong = kWgmmaKSliceBytes,
                  kAcross = kWgmmaKSliceBytes / sizeof(Input) * kLineBytes;
    wgmma_fence();
    unrolled<kLineBytes / kWgmmaKSliceBytes>([&](auto k_slice) TRIHIP_LAMBDA {
      wgmma<T, 2 * Count, AKMajor, BKMajor, Adds || decltype(k_slice)() != 0>(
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

  // TMA cannot mask, so a k-tile that a diagonal crosses is masked in its stage, while wgmma is
  // still multiplying the k-tile before.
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
  // Whether this thread arrives on empty mbarriers, and the shared memory that holds them.
  bool releases_;
  uint32_t producer_shared_;
  // The empty mbarrier of the stage that wgmma may still be reading. Address 0 means none.
  Mbarrier pending_release_;
};

template <class Shape, int Threads, int SharedBytes, int Resident>
TRIHIP_DEVICE void matmul_hopper(const MatmulParams& p, const TensorMaps& maps, char* shared) {
  static_assert(Threads == (1 + Shape::kConsumerGroups) * kWarpgroupThreads);
  static_assert(SharedBytes == Shape::kSharedBytes);
  // An SM has 65536 registers, which it gives out in eights for each thread. All threads start with
  // equal shares. Then the producer gives up what it does not need, for the consumers'
  // accumulators. Its need is assumed, and is larger if it computes addresses to realign.
  constexpr int kShare = 65536 / (Threads * Resident) / 8 * 8;
  constexpr int kProducerRegisters = Shape::kRealigns ? 72 : 56;
  constexpr int kConsumerRegisters =
      kShare + (kShare - kProducerRegisters) / Shape::kConsumerGroups / 8 * 8;
  constexpr bool kTrades = kShare < 256 && kShare > kProducerRegisters;

  launch_dependents();  // split-K's second
  if (warp_index() < kWarpgroupThreads / 32) {
    if constexpr (kTrades) shrink_registers<kProducerRegisters>();
    Producer<Shape>(p, maps, shared).run();
  } else {
    if constexpr (kTrades) grow_registers<kConsumerRegisters>();
    Consumer<Shape>(p, shared).run(maps.c);
  }
}

}  // namespace trihip
