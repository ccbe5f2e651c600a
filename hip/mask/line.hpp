// A mask's operands as lines along axis 0, the output's fastest.
#pragma once

#include "../chunk.hpp"

namespace trihip {

struct MaskPoint {
  const char* input;
  char* output;
  int64_t diagonal;

  TRIHIP_DEVICE void advance(const MaskAxis& axis, int64_t steps) {
    input += steps * axis.input_stride;
    output += steps * axis.output_stride;
    diagonal += steps * axis.slope;
  }
};

// The point whose coordinates on the axes from `first_axis` up are the digits of `index`.
TRIHIP_DEVICE MaskPoint locate(const MaskParams& p, uint32_t first_axis, uint64_t index) {
  MaskPoint point = {p.input, p.output, 0};
  uint32_t axis = first_axis;
  TRIHIP_NO_UNROLL
  for (; axis + 1 < p.rank; ++axis) {
    const Division digit = divide(index, p.axes[axis].size);
    point.advance(p.axes[axis], digit.remainder);
    index = digit.quotient;
  }
  point.advance(p.axes[axis], index);
  return point;
}

// The piece of a line that a few neighbouring threads share. Positions count from `start`.
struct LinePiece {
  MaskPoint start;
  Span inside;
  Span live;
  int lane;
  int lanes;
};

template <int Size, int PerThread>
TRIHIP_DEVICE LinePiece find_piece(const MaskParams& p, uint64_t item) {
  const MaskAxis& along = p.axes[0];
  const int lanes = 1 << p.lanes_log2;
  const int width = lanes * PerThread;
  const Division piece = divide(item >> p.lanes_log2, p.pieces[0]);
  MaskPoint start = locate(p, 1, piece.quotient);
  const uint32_t lead = (uint32_t(reinterpret_cast<uintptr_t>(start.output)) & p.align_mask) / Size;
  const int64_t first = int64_t(piece.remainder * uint32_t(width)) - lead;
  start.advance(along, first);

  const Span inside = {clamp(-first, 0, width), clamp(along.size.value - first, 0, width)};
  const Span live = along.slope != 0                  ? live_span(p.band, start.diagonal, inside)
                    : is_live(p.band, start.diagonal) ? inside
                                                      : Span{inside.end, inside.end};
  return {start, inside, live, int(item) & (lanes - 1), lanes};
}

}  // namespace trihip
