// Finds one matrix of each operand in a batch.
#pragma once

#include "index.hpp"

namespace trihip {

struct Matrices {
  const char* a;
  const char* b;
  char* c;
};

// `at` has the addresses, or the offsets, of the first.
template <class At = Matrices>
TRIHIP_DEVICE At find_in_batch(const Batch& batch, At at, uint64_t index) {
  TRIHIP_NO_UNROLL
  for (uint32_t i = 0; i < uint32_t(batch.rank); ++i) {
    const BatchAxis& axis = batch.axes[i];
    const Division digit = divide(index, axis.size);
    at.a += int64_t(digit.remainder) * axis.a_stride;
    at.b += int64_t(digit.remainder) * axis.b_stride;
    at.c += int64_t(digit.remainder) * axis.c_stride;
    index = digit.quotient;
  }
  return at;
}

}  // namespace trihip
