// What every matmul kernel needs to know of the problem. A is taken as M x K and B as N x K, so
// both operands have rows and k, and the same code serves both.
#pragma once

#include "../abi/matmul.h"
#include "../batch.hpp"
#include "../chunk.hpp"
#include "../number.hpp"

namespace trihip {

TRIHIP_DEVICE Matrices find_matrices(const MatmulParams& p, uint64_t index) {
  return find_matrices(p, index, {p.a.data, p.b.data, p.c.data});
}

// The k at which some of `rows` rows, from `row` on, are in the band.
TRIHIP_DEVICE Span any_row_live(const Band& band, int64_t row, int rows, int k) {
  return live_span({band.lo, band.hi + rows - 1}, -row, {0, k});
}

// The k at which all of them are.
TRIHIP_DEVICE Span every_row_live(const Band& band, int64_t row, int rows, int k) {
  return live_span({band.lo + rows - 1, band.hi}, -row, {0, k});
}

// alpha * sum + beta * old. `old` is zero where it is not read.
template <class AccType>
TRIHIP_DEVICE AccType scale(const MatmulOutput& c, AccType sum, AccType old) {
  const AccType alpha = bit_cast<AccType>(element<sizeof(AccType)>(chunk_of(c.alpha), 0));
  const AccType beta = bit_cast<AccType>(element<sizeof(AccType)>(chunk_of(c.beta), 0));
  return multiply_add(beta, old, alpha * sum);
}

// The same, for an element that may be on C's main diagonal.
template <class AccType>
TRIHIP_DEVICE AccType scale(const MatmulOutput& c, AccType sum, AccType old, bool on_diagonal) {
  if constexpr (kIsComplex<AccType>) {
    if (c.real_diagonal && on_diagonal) return scale(c, sum, AccType(old.real)).real;
  }
  return scale(c, sum, old);
}

// What the mirror image of an element holds.
template <class T>
TRIHIP_DEVICE T mirrored(const MatmulOutput& c, T value, bool on_diagonal) {
  return conjugate_if(c.conjugates && !on_diagonal, value);
}

// Calls `body` with a value of C's type. That is the accumulator's type, except that a product of
// 16-bit floats may also be stored in its inputs' type.
template <class Input, class Body>
TRIHIP_DEVICE void with_output_type(const MatmulOutput& c, Body body) {
  if constexpr (kIsFloat16<Input>) {
    if (!c.wide) return body(Input{});
  }
  body(AccumulatorOf<Input>{});
}

}  // namespace trihip
