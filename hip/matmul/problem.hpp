// What every matmul kernel needs to know of the problem.
#pragma once

#include "../chunk.hpp"
#include "../number.hpp"

namespace trihip {

struct Matrices {
  const char* a;
  const char* b;
  char* c;
};

TRIHIP_DEVICE Matrices find_matrices(const MatmulParams& p, uint64_t index) {
  Matrices at = {p.a.data, p.b.data, p.c.data};
  TRIHIP_NO_UNROLL
  for (uint32_t i = 0; i < p.batch_rank; ++i) {
    const BatchAxis& axis = p.batch[i];
    const Division digit = divide(index, axis.size);
    at.a += int64_t(digit.remainder) * axis.a_stride;
    at.b += int64_t(digit.remainder) * axis.b_stride;
    at.c += int64_t(digit.remainder) * axis.c_stride;
    index = digit.quotient;
  }
  return at;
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
template <class Sum>
TRIHIP_DEVICE Sum scale(const Product& c, Sum sum, Sum old) {
  using Raw = Bits<sizeof(Sum)>;
  const Sum alpha = bit_cast<Sum>(Raw(c.alpha)), beta = bit_cast<Sum>(Raw(c.beta));
  return multiply_add(beta, old, alpha * sum);
}

// Calls `body` with a value of the output's type: 16-bit inputs have two.
template <class Input, class Body>
TRIHIP_DEVICE void with_output_type(const Product& c, Body body) {
  if constexpr (sizeof(Input) == 2) {
    if (!c.wide) return body(Input{});
  }
  body(SumOf<Input>{});
}

}  // namespace trihip
