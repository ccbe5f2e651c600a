// The kernel for every tiled product except those of Hopper's pipeline. It is called staged because
// the block's own threads stage A and B in shared memory. For each of its items, a block:
//
//   1. asks the tile scheduler for a tile of C and its range of k    tile_scheduler.hpp
//   2. runs a mainloop, which loads k-tiles and multiplies them      double_buffered.hpp, pingpong/
//   3. writes its accumulators over the k-tiles in shared memory     write_slab()
//   4. scales and stores them from there                             epilogue.hpp
//
// A piece of a split tile leaves its sums in the workspace instead, for reduce.hpp.
#pragma once

#include "epilogue.hpp"

namespace trihip {

// Takes a slab that has just been written to where it belongs. It does not depend on the mainloop,
// so kernels for different storage orders can share its code.
template <class Input, int Rows, int Columns, int SlabRows, int SlabColumns, int Threads>
struct SlabWriter {
  using AccType = AccumulatorOf<Input>;

  template <class Write>
  static TRIHIP_DEVICE void with_epilogue(const MatmulParams& p, const Tile& tile, char* slab,
                                          const Write& write) {
    with_stored_type<Input>(p.c.format, [&](auto output) TRIHIP_LAMBDA {
      write(Epilogue<decltype(output), SlabRows, SlabColumns, WholeBlock<Threads>, Columns>(
          p.c, tile, slab));
    });
  }

  static TRIHIP_SHARED void fill(const MatmulParams& p, Tile tile) {
    with_epilogue(p, tile, nullptr, [](const auto& epilogue) TRIHIP_LAMBDA { epilogue.fill(); });
  }

  static TRIHIP_SHARED void store(const MatmulParams& p, uint32_t item, uint32_t matrix, Tile tile,
                                  int first_row, char* slab) {
    if (is_piece(p.split, item)) {
      char* partials = partials_of(p.split, item, Rows * Columns * sizeof(AccType));
      return store_partials<AccType, SlabRows, SlabColumns, Threads, Columns>(partials, tile,
                                                                              first_row, slab);
    }
    // Or else every offset from the corner is worked out before the loop over slabs, and spills.
    tile.row = opaque_scalar(tile.row);
    tile.column = opaque_scalar(tile.column);
    if (has_scales(p)) {
      scale_slab<Input, SlabRows, SlabColumns, Threads>(reread(p), matrix, tile, first_row, slab);
    }
    if (has_addend(p)) {
      add_to_slab<Input, SlabRows, SlabColumns, Threads>(reread(p), matrix, tile, first_row, slab);
    }
    if (has_scales(p) || has_addend(p)) barrier();
    with_epilogue(reread(p), tile, slab,
                  [&](const auto& epilogue) TRIHIP_LAMBDA { epilogue.store_slab(first_row); });
  }
};

// Takes a mainloop for each storage order of A and B that it serves. They share one epilogue, which
// is half of a kernel's code.
template <class First, class... Others>
struct Staged {
  using Atom = typename First::Atom;
  using Input = typename First::Input;
  using AccType = AccumulatorOf<Input>;
  using Accumulators = typename First::Accumulators;
  static constexpr int kRows = First::kRows, kColumns = First::kColumns;
  static constexpr int kRowStep = First::kRowStep, kColumnStep = First::kColumnStep;
  static constexpr int kDown = First::kDown, kAcross = First::kAcross;
  static constexpr int kThreads = First::kThreads, kSharedBytes = First::kSharedBytes;

  // The epilogue divides a slab among the threads by powers of two.
  static constexpr int slab_columns(int columns) {
    return columns >= kColumns ? columns : slab_columns(2 * columns);
  }
  static constexpr int kSlabColumns = slab_columns(1);
  static constexpr int slab_rows(int rows) {
    const bool fits = rows * kSlabColumns * int(sizeof(AccType)) <= kSharedBytes;
    return fits ? rows : slab_rows(rows / 2);
  }
  // It starts from the largest power of two that divides the tile, so that every slab is whole.
  static constexpr int kSlabRows = slab_rows(kRows & -kRows);
  static_assert(kSlabRows >= kRowStep);
  using Writer = SlabWriter<Input, kRows, kColumns, kSlabRows, kSlabColumns, kThreads>;

  template <class Order, class... Rest>
  static TRIHIP_DEVICE void accumulate(Accumulators& acc, const MatmulParams& p,
                                       const TileIndex& index, const Tile& tile, char* shared) {
    if constexpr (sizeof...(Rest) > 0) {
      if (!Order::serves(p)) return accumulate<Rest...>(acc, p, index, tile, shared);
    }
    Order::accumulate(acc, p, index, tile, shared);
  }

  // Where a thread's accumulator goes in the slab.
  static TRIHIP_CONSTEXPR int acc_offset(uint32_t thread, int down, int across, int index) {
    const Coord lane = Atom::acc_coord(thread % Atom::kLanes, 0), own = Atom::acc_coord(0, index);
    const Coord first = {First::corner(thread).row + lane.row, First::corner(thread).at + lane.at};
    const Coord fixed = {down * kRowStep + own.row, across * kColumnStep + own.at};
    return combine(slab_offset<AccType, kSlabColumns>(first),
                   slab_offset<AccType, kSlabColumns>(fixed));
  }

  static TRIHIP_DEVICE void write_slab(const Accumulators& acc, int first_row, char* slab) {
    constexpr int kRun = Atom::kAccRun;
    const uint32_t thread = opaque(thread_index());
    TRIHIP_UNROLL
    for (int i = 0; i < kDown; ++i) {
      if (i * kRowStep / kSlabRows * kSlabRows != first_row) continue;
      TRIHIP_UNROLL
      for (int j = 0; j < kAcross; ++j) {
        TRIHIP_UNROLL
        for (int first = 0; first < Atom::kAccumulators; first += kRun) {
          Chunk run = {};
          TRIHIP_UNROLL
          for (int e = 0; e < kRun; ++e) {
            const AccType sum = acc[i][j][first + e];
            put_element<sizeof(AccType)>(run, e, bit_cast<Bits<sizeof(AccType)>>(sum));
          }
          store_shared(slab + acc_offset(thread, i % (kSlabRows / kRowStep), j, first),
                       element<kRun * sizeof(AccType)>(run, 0));
        }
      }
    }
  }

  static TRIHIP_DEVICE void store(const Accumulators& acc, const MatmulParams& p, uint32_t item,
                                  const TileIndex& index, char* shared) {
    const Tile tile = open_tile(p, index, kRows, kColumns);
    TRIHIP_NO_UNROLL
    for (int first_row = 0; first_row < tile.rows; first_row += kSlabRows) {
      barrier();
      write_slab(acc, first_row, shared);
      barrier();
      Writer::store(reread(p), item, index.matrix, tile, first_row, shared);
    }
    barrier();
  }

  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const MatmulParams& params, char* shared) {
    static_assert(Threads == kThreads && SharedBytes == kSharedBytes);
    launch_dependents();  // split-K's second
    for_block_items(params, [&](const MatmulParams& p, uint32_t item) TRIHIP_LAMBDA {
      const TileIndex index = find_item(p, item);
      Tile tile = open_tile(p, index, kRows, kColumns);
      if (!tile.dead()) {
        tile.k_range = share_of(p.split, item, tile.k_range, First::kTileK);
        Accumulators acc = {};
        if (!tile.k_range.empty()) accumulate<First, Others...>(acc, p, index, tile, shared);
        store(acc, reread(p), item, index, shared);
      } else if (p.c.rest == TRIHIP_REST_FILL && !is_piece(p.split, item)) {
        Writer::fill(p, tile);
      }
    });
  }
};

}  // namespace trihip
