// Masks an input whose fastest axis (1, y) is not the output's (0, x). A block loads a square tile
// along y into shared memory. After a barrier it reads the tile back along x and stores it, so both
// sides are coalesced. A dead tile is filled without a load or a barrier.
#pragma once

#include "line.hpp"

namespace trihip {

// Positions and diagonals count from the corner.
struct MaskTile {
  MaskPoint corner;
  Span inside;  // along x
  int height;
  int x_slope;
  int y_slope;
  Span live;  // diagonals

  TRIHIP_DEVICE Span live_along_x(int y) const {
    if (x_slope != 0) return inside & Span{live.begin - y * y_slope, live.end - y * y_slope};
    return live.holds(y * y_slope) ? inside : Span{};
  }
};

// The tile takes in Margin more elements before its corner along x.
template <int Tile, int Margin>
TRIHIP_DEVICE MaskTile find_mask_tile(const MaskParams& p, uint64_t item) {
  const MaskAxis &x = p.axes[0], &y = p.axes[1];
  const Division x_tile = divide(item, p.pieces[0]);
  const Division y_tile = divide(x_tile.quotient, p.pieces[1]);
  const int64_t left = x_tile.remainder * Tile, top = y_tile.remainder * Tile;
  MaskPoint corner = locate(p, 2, y_tile.quotient);
  corner.advance(x, left);
  corner.advance(y, top);
  const int x_slope = int(x.slope), y_slope = int(y.slope);
  const Span diagonals = {lesser(y_slope, 0) * (Tile - 1) - x_slope * Margin,
                          (x_slope + greater(y_slope, 0)) * (Tile - 1) + 1};
  return {corner,
          {clamp(-left, -Margin, 0), clamp(x.size.value - left, -Margin, Tile)},
          clamp(y.size.value - top, 0, Tile),
          x_slope,
          y_slope,
          live_span(p.band, corner.diagonal, diagonals)};
}

// One more word, or element, in each row puts the elements of a column in different banks.
template <int Size, int Width>
constexpr int kTransposePitch = Width * Size + greater(Size, 4);

// Moves single elements: takes any strides. Each row of the tile is moved back to start on a sector
// of the output, so that no two blocks write parts of one. The margin holds what that uncovers.
template <int Size, int Tile, int Threads, int SharedBytes>
TRIHIP_DEVICE void mask_transpose(const MaskParams& params, char* shared) {
  constexpr int kMargin = TRIHIP_SECTOR_BYTES / Size,
                kPitch = kTransposePitch<Size, kMargin + Tile>;
  constexpr int kLines = Threads / Tile, kStores = Tile / kLines;
  constexpr int kLoads = (kMargin + Tile + kLines - 1) / kLines;
  // Smaller elements come here only with strides that leave gaps, and then they need the cache.
  constexpr bool kStreams = Size >= 8;
  static_assert(Tile * kPitch == SharedBytes);

  for_block_items(params, [&](const MaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const uint32_t thread = opaque(thread_index());
    const MaskAxis &x = p.axes[0], &y = p.axes[1];
    const int lane = thread % Tile, line = thread / Tile;
    const MaskTile tile = find_mask_tile<Tile, kMargin>(p, item);
    const Chunk fill = chunk_of(p.fill);
    if (!tile.live.empty()) {
      Span wanted = tile.live_along_x(lane) & Span{-int(p.align_mask / Size), Tile};
      if (lane >= tile.height) wanted = {};
      const char* input =
          tile.corner.input + lane * y.input_stride + (line - kMargin) * x.input_stride;
      Loaded<Size> values[kLoads];
      load_together(values, kStreams && p.nontemporal_loads, [&](auto policy) TRIHIP_LAMBDA {
        TRIHIP_UNROLL
        for (int i = 0; i < kLoads; ++i, input += kLines * x.input_stride) {
          values[i] = unloaded<Size>(fill);
          if (wanted.holds(line - kMargin + i * kLines)) {
            values[i] = policy.template load<Bits<Size>>(input);
          }
        }
      });
      TRIHIP_UNROLL
      for (int i = 0; i < kLoads; ++i) {
        const int column = line + i * kLines;
        if (column < kMargin + Tile)
          store_shared(shared + lane * kPitch + column * Size, Bits<Size>(values[i]));
      }
      barrier();
    }
    char* output = tile.corner.output + lane * x.output_stride + line * y.output_stride;
    TRIHIP_UNROLL
    for (int i = 0; i < kStores; ++i, output += kLines * y.output_stride) {
      const int row = line + i * kLines;
      const int back = (uint32_t(reinterpret_cast<uintptr_t>(output)) - lane * Size) & p.align_mask;
      Bits<Size> value = element<Size>(fill, 0);
      if (!tile.live.empty()) {
        value = load_shared<Bits<Size>>(shared + row * kPitch + (kMargin + lane) * Size - back);
      }
      if (row < tile.height && tile.inside.holds(lane - back / Size))
        store_output(output - back, value, kStreams && p.nontemporal_stores);
    }
    if (!tile.live.empty()) barrier();
  });
}

// Moves 16 bytes at a time, for elements of up to four bytes. The input is contiguous along y and
// the output along x, both aligned as the platform needs.
template <int Size, int Tile, int Threads, int SharedBytes>
TRIHIP_DEVICE void mask_transpose_chunks(const MaskParams& params, char* shared) {
  constexpr int kPitch = kTransposePitch<Size, Tile>, kWidth = kPerChunk<Size>;
  constexpr int kAcross = Tile / kWidth, kLines = Threads / kAcross, kChunks = Tile / kLines;
  constexpr uint32_t kWhole = kWholeChunk<Size>;
  static_assert(Tile * kPitch == SharedBytes);

  for_block_items(params, [&](const MaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const uint32_t thread = opaque(thread_index());
    const int first = thread % kAcross * kWidth, line = thread / kAcross;
    const MaskTile tile = find_mask_tile<Tile, 0>(p, item);
    Chunk chunks[kChunks] = {};
    if (!tile.live.empty()) {
      const uint32_t inside = elements_in<Size>({0, tile.height}, first);
      // Calls load(chunk, address) for each chunk that lies inside along x.
      const auto each = [&](const auto& load) TRIHIP_LAMBDA {
        TRIHIP_UNROLL
        for (int i = 0; i < kChunks; ++i) {
          const int x = line + i * kLines;
          const char* input = tile.corner.input + x * p.axes[0].input_stride + first * Size;
          if (x < tile.inside.end) load(chunks[i], input);
        }
      };
      // Elements have to be waited for to be packed, so where loads are counted the chunks that the
      // ragged edge cuts come last.
      load_together(chunks, p.nontemporal_loads, [&](auto policy) TRIHIP_LAMBDA {
        each([&](Chunk& chunk, const char* input) TRIHIP_LAMBDA {
          if (kCountsLoads && inside != kWhole) return;
          chunk = inside == kWhole ? policy.template load<Chunk, kChunkAlignment<Size>>(input)
                                   : gather_chunk<Size>(input, Size, inside);
        });
      });
      if (kCountsLoads && inside != kWhole && inside != 0) {
        each([&](Chunk& chunk, const char* input) TRIHIP_LAMBDA {
          Gather<Size> elements;
          TRIHIP_UNROLL
          for (int i = 0; i < kWidth; ++i) {
            if (inside >> i & 1) elements.start(i, input + i * Size);
          }
          chunk = elements.finish();
        });
      }
      TRIHIP_UNROLL
      for (int i = 0; i < kChunks * kWidth; ++i) {
        const int x = line + i / kWidth * kLines, y = first + i % kWidth;
        store_shared(shared + y * kPitch + x * Size, element<Size>(chunks[i / kWidth], i % kWidth));
      }
      barrier();
      TRIHIP_UNROLL
      for (int i = 0; i < kChunks * 4; ++i) {
        const char* row = shared + (line + i / 4 * kLines) * kPitch;
        chunks[i / 4].word[i % 4] = load_shared<uint32_t>(row + first * Size + i % 4 * 4);
      }
      barrier();
    }
    const uint32_t inside = elements_in<Size>(tile.inside, first);
    TRIHIP_UNROLL
    for (int i = 0; i < kChunks; ++i) {
      const int y = line + i * kLines;
      char* output = tile.corner.output + y * p.axes[1].output_stride + first * Size;
      const Chunk masked =
          blend<Size>(elements_in<Size>(tile.live_along_x(y), first), chunks[i], chunk_of(p.fill));
      if (y >= tile.height) continue;
      if (inside == kWhole) {
        store_output<Chunk, kChunkAlignment<Size>>(output, masked, p.nontemporal_stores);
      } else {
        scatter_chunk<Size>(output, Size, inside, masked);
      }
    }
  });
}

}  // namespace trihip
