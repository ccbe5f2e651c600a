// Masks an input whose fastest axis (1, y) is not the output's (0, x), through shared memory.
#pragma once

#include "line.hpp"

namespace trihip {

template <int Size, int Tile, int Threads, int SharedBytes>
TRIHIP_DEVICE void mask_transpose(const MaskParams& p, char* shared) {
  // One more word, or element, in each row puts the elements of a column in different banks.
  constexpr int kPitch = Tile * Size + greater(Size, 4);
  constexpr int kLines = Threads / Tile, kElements = Tile / kLines;
  static_assert(Tile * kPitch == SharedBytes);
  const MaskAxis &x = p.axes[0], &y = p.axes[1];
  const int lane = thread_index() % Tile, line = thread_index() / Tile;
  const int x_slope = int(x.slope), y_slope = int(y.slope);

  for_block_items(p.fold, [&](uint64_t item) TRIHIP_LAMBDA {
    const Division x_tile = divide(item, p.pieces[0]);
    const Division y_tile = divide(x_tile.quotient, p.pieces[1]);
    MaskPoint corner = locate(p, 2, y_tile.quotient);
    corner.advance(x, x_tile.remainder * Tile);
    corner.advance(y, y_tile.remainder * Tile);
    const int width = clamp(x.size.value - x_tile.remainder * Tile, 0, Tile);
    const int height = clamp(y.size.value - y_tile.remainder * Tile, 0, Tile);
    const Span diagonals = {lesser(y_slope, 0) * (Tile - 1),
                            (x_slope + greater(y_slope, 0)) * (Tile - 1) + 1};
    const Span live = live_span(p.band, corner.diagonal, diagonals);

    Bits<Size> values[kElements];
    TRIHIP_UNROLL
    for (int i = 0; i < kElements; ++i) values[i] = element<Size>(chunk_of(p.fill), 0);
    if (!live.empty()) {
      const char* input = corner.input + lane * y.input_stride + line * x.input_stride;
      TRIHIP_UNROLL
      for (int i = 0; i < kElements; ++i) {
        const int column = line + i * kLines;
        if (lane < height && column < width && live.holds(column * x_slope + lane * y_slope)) {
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
    char* output = corner.output + lane * x.output_stride + line * y.output_stride;
    TRIHIP_UNROLL
    for (int i = 0; i < kElements; ++i) {
      if (lane < width && line + i * kLines < height) store_global(output, values[i]);
      output += kLines * y.output_stride;
    }
  });
}

}  // namespace trihip
