// The second launch of split-K: adds up the pieces of the split tiles, and finishes their elements.
//
// A block takes a patch of one tile, and a thread one chunk of it. Where the patch is small,
// several threads share a chunk: each adds every few pieces, and they then add their sums in pairs,
// through shared memory. The order depends on the plan alone, so every run gives the same bits.
// Then all the threads share out the elements, each of which takes hundreds of cycles to finish.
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
    const auto start_of = [&](uint32_t chunk) TRIHIP_LAMBDA {
      const uint32_t down = chunk >> r.across_log2, across = chunk - (down << r.across_log2);
      return Coord{int((uint32_t(patch.quotient) << r.down_log2) + down),
                   int((uint32_t(patch.remainder) << r.across_log2) + across) * kWidth};
    };
    const Coord own = start_of(thread & ((1u << chunks_log2) - 1));
    const int row = own.row, column = own.at;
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
    barrier();
    TRIHIP_NO_UNROLL
    for (uint32_t i = thread; i < uint32_t(kWidth) << chunks_log2; i += Threads) {
      const Coord first = start_of(i / kWidth);
      const int at = first.at + i % kWidth;
      if (first.row >= tile.rows || at >= tile.columns) continue;
      store_element<Input>(reread(r).product, index.matrix, tile.at.c, tile.row + first.row,
                           tile.column + at, load_shared<AccType>(shared + i * kSize));
    }
    barrier();
  });
}

}  // namespace trihip
