// The second launch of split-K: adds up the pieces of the split tiles, and finishes their elements.
//
// A block takes a patch of one tile, and a thread one chunk of it. Where the patch is small,
// several threads share a chunk: each adds every few pieces, and they then add their sums in pairs,
// through shared memory. The order depends on the plan alone, so every run gives the same bits.
#pragma once

#include "output.hpp"
#include "tile_scheduler.hpp"

namespace trihip {

template <class AccType>
TRIHIP_DEVICE Chunk add_chunks(const Chunk& left, const Chunk& right) {
  if constexpr (kIsComplex<AccType>) {
    return add_chunks<typename AccType::Part>(left, right);
  } else {
    constexpr int kSize = sizeof(AccType);
    Chunk sum = {};
    TRIHIP_UNROLL
    for (int i = 0; i < kPerChunk<kSize>; ++i) {
      const AccType own =
          bit_cast<AccType>(element<kSize>(left, i)) + bit_cast<AccType>(element<kSize>(right, i));
      put_element<kSize>(sum, i, bit_cast<Bits<kSize>>(own));
    }
    return sum;
  }
}

// Adds the chunks at `first` + piece * `stride`, for every `step`th piece from `piece` on.
template <class AccType>
TRIHIP_DEVICE Chunk add_pieces(const char* first, int64_t stride, int piece, int step, int pieces) {
  // Eight loads at once are assumed to hide their latency.
  constexpr int kInFlight = 8;
  Chunk sum = {};
  TRIHIP_NO_UNROLL
  for (; piece < pieces; piece += kInFlight * step) {
    Chunk loaded[kInFlight] = {};
    TRIHIP_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      const int own = piece + i * step;
      if (own < pieces) loaded[i] = load_global<Chunk>(first + own * stride);
    }
    TRIHIP_UNROLL
    for (const Chunk& chunk : loaded) sum = add_chunks<AccType>(sum, chunk);
  }
  return sum;
}

template <class Input, int Threads>
TRIHIP_DEVICE void matmul_reduce(const ReduceParams& params, char* shared) {
  using AccType = AccumulatorOf<Input>;
  constexpr int kSize = sizeof(AccType), kWidth = kPerChunk<kSize>;
  for_block_items(params, [&](const ReduceParams& r, uint64_t item) TRIHIP_LAMBDA {
    const MatmulParams& p = r.product;
    const Division slot = divide(item, r.patches);
    const Division patch = divide(slot.remainder, r.patches_across);
    const TileIndex index = find_item(p, p.split.whole_tiles + slot.quotient);
    const Tile tile = open_tile(p, index, r.tile_rows, r.tile_columns);

    const uint32_t thread = thread_index(), chunks_log2 = r.across_log2 + r.down_log2;
    const uint32_t own = thread & ((1u << chunks_log2) - 1), down = own >> r.across_log2;
    const int row = int(patch.quotient << r.down_log2) + down;
    const int column =
        (int(patch.remainder << r.across_log2) + own - (down << r.across_log2)) * kWidth;
    const int count = row < tile.rows ? lesser(tile.columns - column, kWidth) : 0;

    wait_for_previous_launch();
    // A chunk with no live element may never have been written.
    Chunk sum = {};
    if (!(tile.diagonals & Span{column - row, column - row + count}).empty()) {
      const int64_t tile_bytes = int64_t(r.tile_rows) * r.tile_columns * kSize;
      const char* first = p.split.partials + slot.quotient * tile_bytes +
                          (int64_t(row) * r.tile_columns + column) * kSize;
      sum = add_pieces<AccType>(first, p.split.tiles.value * tile_bytes, thread >> chunks_log2,
                                Threads >> chunks_log2, int(p.split.pieces.value));
    }
    char* place = shared + thread * kChunkBytes;
    store_shared(place, sum);
    TRIHIP_NO_UNROLL
    for (uint32_t half = Threads / 2; half >> chunks_log2 != 0; half /= 2) {
      barrier();
      if (thread >= half) continue;
      sum = add_chunks<AccType>(sum, load_shared<Chunk>(place + half * kChunkBytes));
      store_shared(place, sum);
    }
    TRIHIP_NO_UNROLL
    for (int i = 0; i < (thread == own ? count : 0); ++i) {
      store_element<Input>(reread(r).product, index.matrix, tile.at.c, tile.row + row,
                           tile.column + column + i, load_shared<AccType>(place + i * kSize));
    }
    barrier();
  });
}

}  // namespace trihip
