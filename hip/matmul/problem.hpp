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

// A band of a matrix whose sides are below 2^30. Its arithmetic takes a third of the instructions.
struct NarrowBand {
  int lo;
  int hi;
};

TRIHIP_DEVICE NarrowBand narrowed(const Band& band) { return {int(band.lo), int(band.hi)}; }

TRIHIP_DEVICE Span live_span(const NarrowBand& band, int diagonal, Span window) {
  const int begin = lesser(greater(band.lo - diagonal, window.begin), window.end);
  return {begin, lesser(greater(band.hi + 1 - diagonal, begin), window.end)};
}

// The k at which some of `rows` rows, from `row` on, are in the band.
template <class AnyBand, class Row>
TRIHIP_DEVICE Span any_row_live(const AnyBand& band, Row row, int rows, int k) {
  return live_span(AnyBand{band.lo, band.hi + rows - 1}, -row, {0, k});
}

// The k at which all of them are.
template <class AnyBand, class Row>
TRIHIP_DEVICE Span every_row_live(const AnyBand& band, Row row, int rows, int k) {
  return live_span(AnyBand{band.lo + rows - 1, band.hi}, -row, {0, k});
}

}  // namespace trihip
