// Masks densely packed matrices as one run of 16-byte chunks, so that short rows waste no lanes.
#pragma once

#include "../chunk.hpp"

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

template <int Size, int Chunks, int Lanes>
TRIHIP_DEVICE void mask_flat(const FlatMaskParams& params) {
  constexpr int kWidth = kPerChunk<Size>, kStep = Lanes * kWidth;
  constexpr uint32_t kWhole = kWholeChunk<Size>;
  for_thread_items(params, [&](const FlatMaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Chunk fill = chunk_of(p.fill);
    const uint64_t start = (item / Lanes * (Lanes * Chunks) + item % Lanes) * kWidth;
    const uint32_t position = uint32_t(divide(start + p.phase, p.area).remainder);
    const int64_t first = int64_t(start) - p.lead;
    const Span inside = {clamp(-first, 0, kWidth), clamp(p.elements - first, 0, Chunks * kStep)};
    const char* input = p.input + first * Size;
    char* output = p.output + first * Size;

    uint32_t live[Chunks];
    Chunk chunks[Chunks];
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const uint32_t later = position + i * kStep;
      live[i] =
          live_elements<Size>(p, later - divide_small(later, p.area) * uint32_t(p.area.value));
      chunks[i] = fill;
    }
    const auto written = [&](int i) TRIHIP_LAMBDA {
      return inside.holds(i * kStep, kWidth) && !(p.in_place && live[i] == kWhole);
    };
    load_chunks<Size>(chunks, input, kStep * Size,
                      [&](int i) TRIHIP_LAMBDA { return written(i) && live[i] != 0; });
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      if (written(i))
        store_global(output + i * kStep * Size, blend<Size>(live[i], chunks[i], fill));
    }

    // Only the first and the last chunk of the whole run can be cut.
    if (inside.begin == 0 && inside.end == Chunks * kStep) return;
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i) {
      const uint32_t cut = elements_in<Size>(inside, i * kStep);
      if (cut == 0 || cut == kWhole) continue;
      const Chunk kept = gather_chunk<Size>(input + i * kStep * Size, Size, cut & live[i]);
      scatter_chunk<Size>(output + i * kStep * Size, Size, cut, blend<Size>(live[i], kept, fill));
    }
  });
}

}  // namespace trihip
