// Causal products of f16 and bf16 on the matrix cores, 32 tokens at a time, in one pass.
//
// With G the running sum of the log decays in a chunk, and Γ[i][j] = exp(G[i] - G[j]) for j <= i:
//
//   V' = V, or for the delta rule the solution of
//        (I + strict_lower(β K Kᵀ ⊙ Γ)) V' = β (V - exp(G) K S)
//   O  = scale (exp(G) Q S + (Q Kᵀ ⊙ Γ) V')
//   S  ← exp(G[last]) S + Kᵀ (exp(G[last] - G) V')
//
// Four consumer waves keep S in registers. Four producer waves do the rest beside them, so that
// each SIMD has one of each. A chunk has two phases, with a barrier before each:
//
//   consumers                      producers
//   Q S and K S                    transpose V, and on AMD K; Q Kᵀ, K Kᵀ and the inverses
//   V', O and the new S            store the next Q, K and decays; load the chunk after
//
// What a phase reads was written in the one before, so shared memory holds only one chunk.
#pragma once

#include "../arch/dependent_launch.hpp"
#include "../arch/wave.hpp"
#include "consumer.hpp"
#include "producer.hpp"

namespace trihip::causal {

template <class Atom, class Shape>
TRIHIP_SHARED void run_chunks(const CausalParams& params, char* shared, Shape shape) {
  const int own_wave = wave_index<Atom::kLanes>();
  wait_for_previous_launch();
  for_block_items(params, [&](const CausalParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Segment s = find_segment(p, item);
    if (s.is_idle) return;
    const int wave = opaque_uniform(own_wave), lane = lanes::index<Atom::kLanes>();
    if (wave < kConsumers) {
      Consumer<Atom, Shape>(shape, shared, wave, lane).run(p, s, item);
    } else {
      Producer<Atom, Shape>(shape, shared, uint32_t(wave - kConsumers) % kProducers, lane)
          .run(p, s);
    }
    barrier();
  });
}

template <class Atom, int Boxes, int ValueBoxes, bool Delta, bool AnyStrides, int Threads,
          int SharedBytes>
TRIHIP_DEVICE void chunked(const CausalParams& params, char* shared) {
  using Shape = Either<kUnrolls, FixedShape<Boxes, ValueBoxes, Delta, AnyStrides>, AnyShape>;
  static_assert(Threads == (kConsumers + kProducers) * Atom::kLanes);
  static_assert(SharedBytes == Places<Shape>{Shape(Boxes, ValueBoxes, Delta)}.end());
  run_chunks<Atom>(params, shared, Shape(Boxes, ValueBoxes, Delta));
}

}  // namespace trihip::causal
