// Masks densely packed matrices as one run of 16-byte chunks, so that short rows waste no lanes. A
// wave takes consecutive chunks. Each thread works out which elements of its chunks are live, loads
// the chunks that have any, blends in the fill value, and stores them. With Gathers the input has
// strides of its own, and the live elements are loaded one by one.
#pragma once

#include "../abi/mask.h"
#include "../traffic.hpp"

namespace trihip {

// The live elements of the chunk that starts `position` elements into a matrix. It may run on
// through several rows, and into the next matrices.
template <int Size>
TRIHIP_DEVICE uint32_t live_elements(const FlatMaskParams& p, uint32_t position) {
  const int columns = int(p.columns.value);
  int row = divide_small(position, p.columns);
  uint32_t live = 0;
  int column = position - row * columns;
  TRIHIP_NO_UNROLL
  do {
    live |= elements_in<Size>(Span{row + p.lo, row + p.hi + 1} & Span{0, columns}, column);
    row = row + 1 == p.rows ? 0 : row + 1;
    column -= columns;
  } while (column > -kPerChunk<Size>);
  return live;
}

// Starts to load the elements in `set` of the same chunk from an input with strides of its own.
template <int Size>
TRIHIP_DEVICE Gather<Size> gather_elements(const FlatMaskParams& p, uint64_t matrix,
                                           uint32_t position, uint32_t set) {
  const int columns = int(p.columns.value);
  const int64_t across = p.input_strides[0], down = p.input_strides[1];
  const int64_t to_next_row = down - (columns - 1) * across;
  const int64_t to_next_matrix = to_next_row + p.input_strides[2] - p.rows * down;
  int row = divide_small(position, p.columns), column = position - row * columns;
  const char* input = p.input + matrix * p.input_strides[2] + row * down + column * across;
  Gather<Size> chunk;
  TRIHIP_UNROLL
  for (int i = 0; i < kPerChunk<Size>; ++i) {
    if (set >> i & 1) chunk.start(i, input);
    const bool row_ends = ++column == columns, matrix_ends = row_ends && ++row == p.rows;
    input += matrix_ends ? to_next_matrix : row_ends ? to_next_row : across;
    column = row_ends ? 0 : column;
    row = matrix_ends ? 0 : row;
  }
  return chunk;
}

template <int Size, int Chunks, int Lanes, bool Gathers>
TRIHIP_DEVICE void mask_flat(const FlatMaskParams& params) {
  constexpr int kWidth = kPerChunk<Size>, kStep = Lanes * kWidth;
  constexpr uint32_t kWhole = kWholeChunk<Size>;
  for_thread_items(params, [&](const FlatMaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Chunk fill = chunk_of(p.fill);
    const uint64_t start = (item / Lanes * (Lanes * Chunks) + item % Lanes) * kWidth;
    const Division place = divide(start + p.phase, p.area);
    const int64_t first = int64_t(start) - p.lead;
    const Span inside = {clamp(-first, 0, kWidth), clamp(p.elements - first, 0, Chunks * kStep)};
    const char* input = p.input + first * Size;
    char* output = p.output + first * Size;

    uint32_t live[Chunks];
    Chunk chunks[Chunks];
    Gather<Size> gathers[Chunks];
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const uint32_t later = uint32_t(place.remainder) + i * kStep;
      const uint32_t matrices = divide_small(later, p.area);
      const uint32_t position = later - matrices * uint32_t(p.area.value);
      live[i] = live_elements<Size>(p, position);
      chunks[i] = fill;
      if constexpr (Gathers) {
        const uint32_t wanted = afresh(live[i] & elements_in<Size>(inside, i * kStep));
        gathers[i] = gather_elements<Size>(p, place.quotient + matrices, position, wanted);
      }
    }
    const auto written = [&](int i) TRIHIP_LAMBDA {
      return inside.holds(i * kStep, kWidth) && !(p.in_place && live[i] == kWhole);
    };
    if constexpr (Gathers) {
      TRIHIP_UNROLL
      for (int i = 0; i < Chunks; ++i) chunks[i] = gathers[i].finish();
    } else {
      load_chunks<Size>(chunks, input, kStep * Size, p.nontemporal_loads,
                        [&](int i) TRIHIP_LAMBDA { return written(i) && live[i] != 0; });
    }
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      if (written(i)) {
        store_output(output + i * kStep * Size, blend<Size>(live[i], chunks[i], fill),
                     p.nontemporal_stores);
      }
    }

    // Only the first and the last chunk of the whole run can be cut.
    if (inside.begin == 0 && inside.end == Chunks * kStep) return;
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const uint32_t cut = elements_in<Size>(inside, i * kStep);
      if (cut == 0 || cut == kWhole) continue;
      if (!Gathers) chunks[i] = gather_chunk<Size>(input + i * kStep * Size, Size, cut & live[i]);
      scatter_chunk<Size>(output + i * kStep * Size, Size, cut,
                          blend<Size>(live[i], chunks[i], fill));
    }
  });
}

}  // namespace trihip
