// Masks an input whose fastest axis (1, y) is not the output's (0, x), through shared memory.
#pragma once

#include "line.hpp"

namespace trihip {

struct MaskTile {
  MaskPoint corner;
  int width;
  int height;
  int x_slope;
  int y_slope;
  Span live;  // diagonals, counted from the corner

  // The elements of the chunk at (x, y) that are live, along x.
  template <int Size>
  TRIHIP_DEVICE uint32_t live_along_x(int x, int y) const {
    if (x_slope != 0) return elements_in<Size>(live, x + y * y_slope);
    return live.holds(y * y_slope) ? kWholeChunk<Size> : 0;
  }
};

template <int Tile>
TRIHIP_DEVICE MaskTile find_mask_tile(const MaskParams& p, uint64_t item) {
  const MaskAxis &x = p.axes[0], &y = p.axes[1];
  const Division x_tile = divide(item, p.pieces[0]);
  const Division y_tile = divide(x_tile.quotient, p.pieces[1]);
  MaskPoint corner = locate(p, 2, y_tile.quotient);
  corner.advance(x, x_tile.remainder * Tile);
  corner.advance(y, y_tile.remainder * Tile);
  const int x_slope = int(x.slope), y_slope = int(y.slope);
  const Span diagonals = {lesser(y_slope, 0) * (Tile - 1),
                          (x_slope + greater(y_slope, 0)) * (Tile - 1) + 1};
  return {corner,
          clamp(x.size.value - x_tile.remainder * Tile, 0, Tile),
          clamp(y.size.value - y_tile.remainder * Tile, 0, Tile),
          x_slope,
          y_slope,
          live_span(p.band, corner.diagonal, diagonals)};
}

// One more word, or element, in each row puts the elements of a column in different banks.
template <int Size, int Tile>
constexpr int kTransposePitch = Tile * Size + greater(Size, 4);

// Moves single elements: takes any strides.
template <int Size, int Tile, int Threads, int SharedBytes>
TRIHIP_DEVICE void mask_transpose(const MaskParams& params, char* shared) {
  constexpr int kPitch = kTransposePitch<Size, Tile>;
  constexpr int kLines = Threads / Tile, kElements = Tile / kLines;
  static_assert(Tile * kPitch == SharedBytes);

  for_block_items(params, [&](const MaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const uint32_t thread = opaque(thread_index());
    const MaskAxis &x = p.axes[0], &y = p.axes[1];
    const int lane = thread % Tile, line = thread / Tile;
    const MaskTile tile = find_mask_tile<Tile>(p, item);
    Bits<Size> values[kElements];
    TRIHIP_UNROLL
    for (int i = 0; i < kElements; ++i) values[i] = element<Size>(chunk_of(p.fill), 0);
    if (!tile.live.empty()) {
      const char* input = tile.corner.input + lane * y.input_stride + line * x.input_stride;
      TRIHIP_UNROLL
      for (int i = 0; i < kElements; ++i) {
        const int column = line + i * kLines;
        if (lane < tile.height && column < tile.width &&
            tile.live.holds(column * tile.x_slope + lane * tile.y_slope)) {
          values[i] = load_global<Bits<Size>>(input);
        }
        input += kLines * x.input_stride;
      }
      TRIHIP_UNROLL
      for (int i = 0; i < kElements; ++i) {
        store_shared(shared + lane * kPitch + (line + i * kLines) * Size, values[i]);
      }
      barrier();
      TRIHIP_UNROLL
      for (int i = 0; i < kElements; ++i) {
        values[i] = load_shared<Bits<Size>>(shared + (line + i * kLines) * kPitch + lane * Size);
      }
      barrier();
    }
    char* output = tile.corner.output + lane * x.output_stride + line * y.output_stride;
    TRIHIP_UNROLL
    for (int i = 0; i < kElements; ++i) {
      if (lane < tile.width && line + i * kLines < tile.height) store_global(output, values[i]);
      output += kLines * y.output_stride;
    }
  });
}

// Moves 16 bytes at a time, for elements of one or two bytes. The input is contiguous along y and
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
    const MaskTile tile = find_mask_tile<Tile>(p, item);
    Chunk chunks[kChunks] = {};
    if (!tile.live.empty()) {
      const uint32_t inside = elements_in<Size>({0, tile.height}, first);
      TRIHIP_UNROLL
      for (int i = 0; i < kChunks; ++i) {
        const int x = line + i * kLines;
        const char* input = tile.corner.input + x * p.axes[0].input_stride + first * Size;
        if (x >= tile.width) continue;
        chunks[i] = inside == kWhole ? load_global<Chunk, kChunkAlignment<Size>>(input)
                                     : gather_chunk<Size>(input, Size, inside);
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
    const uint32_t inside = elements_in<Size>({0, tile.width}, first);
    TRIHIP_UNROLL
    for (int i = 0; i < kChunks; ++i) {
      const int y = line + i * kLines;
      char* output = tile.corner.output + y * p.axes[1].output_stride + first * Size;
      const Chunk masked =
          blend<Size>(tile.live_along_x<Size>(first, y), chunks[i], chunk_of(p.fill));
      if (y >= tile.height) continue;
      if (inside == kWhole) {
        store_global<Chunk, kChunkAlignment<Size>>(output, masked);
      } else {
        scatter_chunk<Size>(output, Size, inside, masked);
      }
    }
  });
}

}  // namespace trihip
