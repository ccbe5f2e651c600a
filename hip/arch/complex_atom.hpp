// A complex atom from a real one whose pieces lie along k. Taken as real, a piece has twice the k.
// The real parts are its products with A conjugated, and the imaginary parts those with the two
// parts of each element of B swapped.
#pragma once

#include "../chunk.hpp"
#include "../number.hpp"

namespace trihip {

template <class Real>
struct ComplexAtom : Real {
  using Input = Complex<typename Real::Input>;
  static constexpr int kAccRun = Real::kAccRun > 1 ? kPerChunk<sizeof(Input)> : 1;
  static_assert(Real::kAlongK && Real::kPieces == 1);

  struct Accumulators {
    typename Real::Accumulators real, imaginary;

    TRIHIP_DEVICE Input operator[](int index) const { return {real[index], imaginary[index]}; }
  };

  static TRIHIP_DEVICE void multiply(Accumulators& acc, const Chunk* a, const Chunk* b, int part) {
    const Chunk conjugated = conjugate_all<Input>(true, *a);
    Chunk swapped;
    TRIHIP_UNROLL
    for (int w = 0; w < 4; ++w) swapped.word[w] = b->word[w ^ sizeof(Input) / 8];
    Real::multiply(acc.real, &conjugated, b, part);
    Real::multiply(acc.imaginary, a, &swapped, part);
  }
};

}  // namespace trihip
