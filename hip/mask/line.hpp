// A mask's operands as lines along axis 0, the output's fastest.
#pragma once

#include "../abi/mask.h"
#include "../traffic.hpp"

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

// A stretch of a line. Positions count from `start`, which may lie before the line's own.
struct Window {
  MaskPoint start;
  Span inside;
  Span live;
};

TRIHIP_DEVICE Window window(const MaskParams& p, MaskPoint line, int64_t first, int width) {
  const MaskAxis& along = p.axes[0];
  line.advance(along, first);
  const Span inside = {clamp(-first, 0, width), clamp(along.size.value - first, 0, width)};
  const Span live = along.slope != 0                 ? live_span(p.band, line.diagonal, inside)
                    : is_live(p.band, line.diagonal) ? inside
                                                     : Span{inside.end, inside.end};
  return {line, inside, live};
}

// The elements from the last aligned output address to the line's start.
template <int Size>
TRIHIP_DEVICE uint32_t lead_of(const MaskPoint& line, uint32_t align_mask) {
  return (uint32_t(reinterpret_cast<uintptr_t>(line.output)) & align_mask) / Size;
}

// The piece of a line that a few neighbouring threads share.
struct LinePiece : Window {
  int lane;
  int lanes;
};

template <int Size, int PerThread>
TRIHIP_DEVICE LinePiece find_piece(const MaskParams& p, uint64_t item) {
  const int lanes = 1 << p.lanes_log2;
  const int width = lanes * PerThread;
  const Division piece = divide(item >> p.lanes_log2, p.pieces[0]);
  const MaskPoint line = locate(p, 1, piece.quotient);
  const int64_t first = piece.remainder * uint32_t(width) - lead_of<Size>(line, p.align_mask);
  return {window(p, line, first, width), int(item) & (lanes - 1), lanes};
}

}  // namespace trihip
