// Copies with one thread for each element of the output, which loads it from the pass whose band
// holds it, and stores it. It takes any strides, and wastes no thread on a small matrix.
#pragma once

#include "address.hpp"

namespace trihip {

template <int Size>
TRIHIP_DEVICE void copy_elements(const CopyParams& params) {
  for_thread_items(params, [&](const CopyParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Division along = divide(item, p.pieces[0]), down = divide(along.quotient, p.pieces[1]);
    const int64_t line = down.remainder, at = along.remainder;
    const Offsets offsets = find_offsets(p, down.quotient);
    for_passes(p, [&](const CopyPass& pass) TRIHIP_LAMBDA {
      if (!is_live(pass.band, at - line)) return;
      Chunk value = chunk_of(pass.flipped);
      if (pass.kind != TRIHIP_PASS_FILLS) {
        const uint64_t source = source_address(pass, line, at);
        Loaded<Size> loaded = load_global<Bits<Size>>(as_pointer(source + offsets.input));
        // The wait belongs inside this branch. After it, a pass that fills would wait too, and on
        // gfx9 that means waiting for the previous pass's store.
        wait_for_load(loaded);
        value = {};
        put_element<Size>(value, 0, loaded);
        value = apply<Size>(pass, value);
      }
      store_global(as_pointer(element_address(p.output, line, at) + offsets.output),
                   element<Size>(value, 0));
    });
  });
}

}  // namespace trihip
