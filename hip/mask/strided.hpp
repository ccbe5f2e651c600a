// Masks by single elements, and so takes any strides. Neighbouring threads take neighbouring
// elements along the output's fastest axis. Each loads its live elements, waits once, and stores
// them or the fill value.
#pragma once

#include "line.hpp"

namespace trihip {

template <int Size, int Elements>
TRIHIP_DEVICE void mask_strided(const MaskParams& params) {
  for_thread_items(params, [&](const MaskParams& p, uint64_t item) TRIHIP_LAMBDA {
    const MaskAxis& along = p.axes[0];
    LinePiece piece = find_piece<Size, Elements>(p, item);
    piece.start.advance(along, piece.lane);
    const int64_t input_step = along.input_stride * piece.lanes;
    const int64_t output_step = along.output_stride * piece.lanes;

    Loaded<Size> values[Elements];
    load_together(values, false, [&](auto) TRIHIP_LAMBDA {
      const char* input = piece.start.input;
      TRIHIP_UNROLL
      for (int i = 0; i < Elements; ++i, input += input_step) {
        values[i] = unloaded<Size>(chunk_of(p.fill));
        if (!p.in_place && piece.live.holds(piece.lane + i * piece.lanes)) {
          values[i] = load_global<Bits<Size>>(input);
        }
      }
    });
    TRIHIP_UNROLL
    for (int i = 0; i < Elements; ++i) {
      const int x = piece.lane + i * piece.lanes;
      if (piece.inside.holds(x) && !(p.in_place && piece.live.holds(x))) {
        store_global(piece.start.output + i * output_step, Bits<Size>(values[i]));
      }
    }
  });
}

}  // namespace trihip
