// What every matmul kernel needs to know of the problem. A is taken as M x K and B as N x K, so
// both operands have rows and k, and the same code serves both.
#pragma once

#include "../abi/matmul.h"
#include "../batch.hpp"
#include "../chunk.hpp"
#include "formats.hpp"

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

}  // namespace trihip
