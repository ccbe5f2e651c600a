// Finds one matrix of each operand in a batch.
#pragma once

#include "index.hpp"

namespace trihip {

// Moves each of `at`, an address or an offset, from its operand's first matrix to matrix `index`.
// There is one for each operand, in the order of the strides.
template <class Params, class... At>
TRIHIP_DEVICE void find_in_batch(const Params& p, uint64_t index, At&... at) {
  static_assert(sizeof...(At) * sizeof(int64_t) == sizeof p.batch_strides[0]);
  TRIHIP_NO_UNROLL
  for (uint32_t axis = 0; axis < uint32_t(p.batch.rank); ++axis) {
    const Division digit = divide(index, p.batch.sizes[axis]);
    int operand = 0;
    ((at += int64_t(digit.remainder) * p.batch_strides[axis][operand++]), ...);
    index = digit.quotient;
  }
}

// The addresses of two inputs and an output.
struct Matrices {
  const char* a;
  const char* b;
  char* c;
};

template <class Params>
TRIHIP_DEVICE Matrices find_matrices(const Params& p, uint64_t index, Matrices first) {
  find_in_batch(p, index, first.a, first.b, first.c);
  return first;
}

}  // namespace trihip
