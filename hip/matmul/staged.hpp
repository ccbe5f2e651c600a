// A kernel of the staged pipeline: it takes tiles, sums each, and hands the sums to the epilogue.
#pragma once

#include "epilogue.hpp"

namespace trihip {

// Takes the mainloop of one tile for each storage order that it serves. They share the epilogue.
template <class First, class... Others>
struct Staged {
  using Atom = typename First::Atom;
  using Input = typename First::Input;
  using Sum = SumOf<Input>;
  using Sums = typename First::Sums;
  static constexpr int kRows = First::kRows, kColumns = First::kColumns;
  static constexpr int kRowStep = First::kRowStep, kColumnStep = First::kColumnStep;
  static constexpr int kDown = First::kDown, kAcross = First::kAcross;
  static constexpr int kThreads = First::kThreads, kSharedBytes = First::kSharedBytes;

  // The epilogue divides a slab among the threads by powers of two.
  static constexpr int kSlabColumns = kColumns == 192 ? 256 : kColumns;
  static constexpr int slab_rows(int rows) {
    const bool fits = rows * kSlabColumns * int(sizeof(Sum)) <= kSharedBytes;
    return fits ? rows : slab_rows(rows / 2);
  }
  // It starts from the largest power of two that divides the tile, so that every slab is whole.
  static constexpr int kSlabRows = slab_rows(kRows & -kRows);
  static_assert(kSlabRows >= kRowStep);

  template <class Order, class... Rest>
  static TRIHIP_DEVICE void accumulate(Sums& sums, const MatmulParams& p, const TileIndex& index,
                                       const Tile& tile, char* shared) {
    if constexpr (sizeof...(Rest) > 0) {
      if (!Order::serves(p)) return accumulate<Rest...>(sums, p, index, tile, shared);
    }
    Order::accumulate(sums, p, index, tile, shared);
  }

  // Where a thread's sum goes in the slab.
  static TRIHIP_CONSTEXPR int sum_offset(uint32_t thread, int down, int across, int index) {
    const Spot lane = Atom::sum_spot(thread % Atom::kLanes, 0), own = Atom::sum_spot(0, index);
    const Spot first = {First::corner(thread).row + lane.row, First::corner(thread).at + lane.at};
    const Spot fixed = {down * kRowStep + own.row, across * kColumnStep + own.at};
    return combine(slab_offset<Sum, kSlabColumns>(first), slab_offset<Sum, kSlabColumns>(fixed));
  }

  static TRIHIP_DEVICE void write_slab(const Sums& sums, int first_row, char* slab) {
    constexpr int kRun = Atom::kSumRun;
    const uint32_t thread = opaque(thread_index());
    TRIHIP_UNROLL
    for (int i = 0; i < kDown; ++i) {
      if (i * kRowStep / kSlabRows * kSlabRows != first_row) continue;
      TRIHIP_UNROLL
      for (int j = 0; j < kAcross; ++j) {
        TRIHIP_UNROLL
        for (int first = 0; first < Atom::kSums; first += kRun) {
          Chunk run = {};
          TRIHIP_UNROLL
          for (int e = 0; e < kRun; ++e) {
            const Sum sum = sums[i][j][first + e];
            put_element<sizeof(Sum)>(run, e, bit_cast<Bits<sizeof(Sum)>>(sum));
          }
          store_shared(slab + sum_offset(thread, i % (kSlabRows / kRowStep), j, first),
                       element<kRun * sizeof(Sum)>(run, 0));
        }
      }
    }
  }

  template <class Write>
  static TRIHIP_DEVICE void with_epilogue(const MatmulParams& p, const Tile& tile, char* shared,
                                          Write write) {
    with_output_type<Input>(p.c, [&](auto output) TRIHIP_LAMBDA {
      write(Epilogue<decltype(output), kSlabRows, kSlabColumns, WholeBlock<kThreads>, kColumns>(
          p.c, tile, shared));
    });
  }

  static TRIHIP_DEVICE void store(const Sums& sums, const MatmulParams& p, const TileIndex& index,
                                  char* shared) {
    const Tile tile = open_tile(p, index, kRows, kColumns);
    TRIHIP_NO_UNROLL
    for (int first_row = 0; first_row < tile.rows; first_row += kSlabRows) {
      barrier();
      write_slab(sums, first_row, shared);
      barrier();
      with_epilogue(reread(p), tile, shared,
                    [&](const auto& epilogue) TRIHIP_LAMBDA { epilogue.store_slab(first_row); });
    }
    barrier();
  }

  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const MatmulParams& params, char* shared) {
    static_assert(Threads == kThreads && SharedBytes == kSharedBytes);
    for_block_items(params, [&](const MatmulParams& p, uint64_t item) TRIHIP_LAMBDA {
      const TileIndex index = find_tile(p.schedule, item, p.fold.items);
      const Tile tile = open_tile(p, index, kRows, kColumns);
      if (!tile.dead()) {
        Sums sums = {};
        if (!tile.depth.empty()) accumulate<First, Others...>(sums, p, index, tile, shared);
        store(sums, reread(p), index, shared);
      } else if (p.c.rest == TRIHIP_REST_FILL) {
        with_epilogue(p, tile, shared, [](const auto& epilogue) TRIHIP_LAMBDA { epilogue.fill(); });
      }
    });
  }
};

}  // namespace trihip
