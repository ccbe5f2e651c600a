// A slab is a run of whole rows of a tile's accumulators, in shared memory. Each atom spreads its
// accumulators over the lanes in its own way. From a slab, one piece of code serves them all.
#pragma once

#include "output.hpp"
#include "panel.hpp"
#include "tile_scheduler.hpp"

namespace trihip {

// The chunks of each row are swizzled, so that a column is spread over the banks.
template <class AccType, int Columns>
TRIHIP_CONSTEXPR int slab_offset(Coord coord) {
  constexpr int kSize = sizeof(AccType);
  return coord.row * Columns * kSize + ((coord.at * kSize) ^ spread(coord.row) * kChunkBytes);
}

// A thread's place as a block passes over a slab: one chunk in every kRowStep rows.
template <class AccType, int Columns, int Threads>
struct SlabPasses {
  static constexpr int kWidth = kPerChunk<sizeof(AccType)>;
  static constexpr int kAcross = Columns / kWidth, kRowStep = Threads / kAcross;
  uint32_t thread = opaque(thread_index());
  int first_row = thread / kAcross;
  int column = thread % kAcross * kWidth;
};

// Multiplies a slab by the row and column scales, in place.
template <class Input, int SlabRows, int Columns, int Threads>
TRIHIP_DEVICE void scale_slab(const MatmulParams& p, uint64_t matrix, const Tile& tile,
                              int first_row, char* slab) {
  using AccType = AccumulatorOf<Input>;
  using Passes = SlabPasses<AccType, Columns, Threads>;
  // Four loads of a row's scale at once are assumed to hide their latency.
  constexpr int kSize = sizeof(AccType), kStep = Passes::kRowStep;
  constexpr int kInFlight = lesser(SlabRows / kStep, 4);
  const Passes own;
  const Scales<Input> scales(p, matrix);
  AccType of_columns[Passes::kWidth], of_rows[kInFlight];
  scales.of_columns(of_columns, [&](int i) TRIHIP_LAMBDA {
    return tile.column + lesser(own.column + i, tile.columns - 1);
  });
  TRIHIP_NO_UNROLL
  for (int row = own.first_row; row < SlabRows; row += kInFlight * kStep) {
    scales.of_rows(of_rows, [&](int i) TRIHIP_LAMBDA {
      return tile.row + lesser(first_row + row + i * kStep, tile.rows - 1);
    });
    TRIHIP_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      char* address = slab + slab_offset<AccType, Columns>({row + i * kStep, own.column});
      const Chunk sums = load_shared<Chunk>(address);
      Chunk scaled = {};
      TRIHIP_UNROLL
      for (int j = 0; j < Passes::kWidth; ++j) {
        const AccType value =
            scales.apply(bit_cast<AccType>(element<kSize>(sums, j)), of_rows[i], of_columns[j]);
        put_element<kSize>(scaled, j, bit_cast<Bits<kSize>>(value));
      }
      store_shared(address, scaled);
    }
  }
}

// Adds the addend to a slab, in place. A thread has the same chunks as in scale_slab().
template <class Input, int SlabRows, int Columns, int Threads>
TRIHIP_DEVICE void add_to_slab(const MatmulParams& p, uint64_t matrix, const Tile& tile,
                               int first_row, char* slab) {
  using AccType = AccumulatorOf<Input>;
  using Passes = SlabPasses<AccType, Columns, Threads>;
  // The other slabs' accumulators leave registers for two rows' loads at once.
  constexpr int kSize = sizeof(AccType), kStep = Passes::kRowStep, kWidth = Passes::kWidth;
  constexpr int kInFlight = lesser(SlabRows / kStep, 2);
  const Passes own;
  const Addend<Input> addend(p, matrix, tile.row + first_row, tile.column);
  TRIHIP_NO_UNROLL
  for (int row = own.first_row; row < SlabRows; row += kInFlight * kStep) {
    const auto place = [&](int i) TRIHIP_LAMBDA { return Coord{row + i * kStep, own.column}; };
    AccType sums[kInFlight * kWidth];
    TRIHIP_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      const Chunk run = load_shared<Chunk>(slab + slab_offset<AccType, Columns>(place(i)));
      TRIHIP_UNROLL
      for (int j = 0; j < kWidth; ++j) {
        sums[i * kWidth + j] = bit_cast<AccType>(element<kSize>(run, j));
      }
    }
    addend.template add_to<kWidth, kInFlight * kWidth>(sums, tile.rows - first_row, tile.columns,
                                                       place);
    TRIHIP_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      Chunk run = {};
      TRIHIP_UNROLL
      for (int j = 0; j < kWidth; ++j) {
        put_element<kSize>(run, j, bit_cast<Bits<kSize>>(sums[i * kWidth + j]));
      }
      store_shared(slab + slab_offset<AccType, Columns>(place(i)), run);
    }
  }
}

// Copies a slab of a split tile to `partials`, which has rows of TileColumns.
template <class AccType, int SlabRows, int Columns, int Threads, int TileColumns>
TRIHIP_DEVICE void store_partials(char* partials, const Tile& tile, int first_row,
                                  const char* slab) {
  const SlabPasses<AccType, Columns, Threads> own;
  const int rows = own.column < tile.columns ? lesser(tile.rows - first_row, SlabRows) : 0;
  TRIHIP_NO_UNROLL
  for (int row = own.first_row; row < rows; row += own.kRowStep) {
    store_global(partials + ((first_row + row) * TileColumns + own.column) * sizeof(AccType),
                 load_shared<Chunk>(slab + slab_offset<AccType, Columns>({row, own.column})));
  }
}

}  // namespace trihip
