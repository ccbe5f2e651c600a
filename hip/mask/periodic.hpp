// Masks densely packed matrices that are small or narrow, 16 bytes at a time, as hip/periods.hpp
// deals them out. A thread works out which elements of its chunk are live. Then it loads that chunk
// of a few periods, blends in the fill value, stores them, and goes on to the next few.
#pragma once

#include "../abi/mask.h"
#include "../periods.hpp"
#include "../traffic.hpp"

namespace trihip {

// Of up to 32 elements, from element `first` of a run on: bit i is set if element i is dead.
TRIHIP_DEVICE uint32_t dead_elements(const PeriodicMaskParams& p, int64_t first, int count) {
  int begin = clamp(-first, 0, count);
  const Division place = divide(divide(first + begin, p.area).remainder, p.columns);
  int64_t row = place.quotient, row_start = begin - int64_t(place.remainder);
  const auto below = [](int end) TRIHIP_LAMBDA { return uint32_t((uint64_t(1) << end) - 1); };
  uint32_t dead = below(count) - below(begin);
  TRIHIP_NO_UNROLL
  while (begin < count) {
    const Span own = {begin, clamp(row_start + p.columns.value, 0, count)};
    const Span live = live_span(p.band, -row_start - row, own);
    dead -= below(live.end) - below(live.begin);
    begin = own.end, row_start = own.end, row = row + 1 == p.rows ? 0 : row + 1;
  }
  return dead;
}

template <int Size, int Chunks>
TRIHIP_DEVICE void mask_repeats(const PeriodicMaskParams& p, const char* input, char* output,
                                const Repeats& repeats) {
  constexpr int kWidth = kPerChunk<Size>;
  const Chunk fill = chunk_of(p.fill);
  const int64_t first = repeats.first;
  // In place, a live chunk is rewritten if its sector has a dead element. The cache would have to
  // read and merge a sector that was written in part, which takes up to two thirds longer.
  const int before = (uint32_t(reinterpret_cast<uintptr_t>(output)) & p.rewrite_mask) / Size;
  const uint32_t dead = dead_elements(p, first - before, (p.rewrite_mask + 1) / Size);
  if (p.in_place && dead == 0) return;
  const uint32_t live = ~dead >> before & kWholeChunk<Size>;

  const Span inside = {clamp(-first, 0, kWidth), clamp(p.periods.length - first, 0, kWidth)};
  if (!inside.holds(0, kWidth)) {
    // An end of the run cuts this chunk. Unrolled, the loop would take the most registers.
    TRIHIP_NO_UNROLL
    for (int i = inside.begin; i < inside.end; i = afresh(i + 1)) {
      Loaded<Size> value = unloaded<Size>(fill);
      if (live >> i & 1) {
        if (p.in_place) continue;
        value = load_global<Bits<Size>>(input + i * Size);
        wait_for_load(value);
      }
      store_global(output + i * Size, Bits<Size>(value));
    }
    return;
  }

  TRIHIP_NO_UNROLL
  for (int left = repeats.count; left > 0; left -= Chunks) {
    const int step = afresh(uint32_t(p.periods.lanes.value) * kChunkBytes);
    Chunk chunks[Chunks] = {};
    load_chunks<Size>(chunks, input, step, p.nontemporal_loads,
                      [&](int i) TRIHIP_LAMBDA { return live != 0 && i < left; });
    TRIHIP_UNROLL
    for (int i = 0; i < Chunks; ++i, output += step) {
      if (i < left) store_output(output, blend<Size>(live, chunks[i], fill), p.nontemporal_stores);
    }
    input += Chunks * step;
  }
}

template <int Size, int Chunks>
TRIHIP_DEVICE void mask_periodic(const PeriodicMaskParams& params) {
  using Params = PeriodicMaskParams;
  struct Run {
    int64_t offset;
    uint64_t start;
  };
  for_repeats<Size, kPerChunk<Size>>(
      params,
      [](const Params& p, RunIndex index) TRIHIP_LAMBDA {
        const int64_t offset = index.group * p.periods.length * Size;
        return Run{offset, reinterpret_cast<uintptr_t>(p.output + offset)};
      },
      [](const Params& p, const Run& run, const Repeats& repeats) TRIHIP_LAMBDA {
        const int64_t offset = run.offset + repeats.first * Size;
        mask_repeats<Size, Chunks>(p, p.input + offset, p.output + offset, repeats);
      });
}

}  // namespace trihip
