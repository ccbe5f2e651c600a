// What every solving kernel asks of its parameters.
#pragma once

#include "../abi/solve.h"
#include "../batch.hpp"
#include "../number.hpp"

namespace trihip {

TRIHIP_DEVICE int64_t offset_in(const SolveMatrix& matrix, int64_t row, int64_t column) {
  return row * matrix.row_stride + column * matrix.column_stride;
}

template <class T>
TRIHIP_DEVICE AccumulatorOf<T> load_element(const SolveMatrix& matrix, const char* address) {
  return conjugate_if(matrix.conjugate, widen(load_global<T>(address)));
}

TRIHIP_DEVICE char* sums_at(const SolveParams& p, uint64_t matrix, int64_t row, int64_t column) {
  return p.sums.data + matrix * p.sums_stride + offset_in(p.sums, row, column);
}

// An element of B, with the terms that earlier launches have taken from it. `b` is its matrix.
template <class T>
TRIHIP_DEVICE AccumulatorOf<T> load_right_side(const SolveParams& p, const char* b, uint64_t matrix,
                                               int64_t row, int64_t column) {
  AccumulatorOf<T> value = 0;
  if (p.reads_b) value = load_element<T>(p.b, b + offset_in(p.b, row, column));
  if constexpr (kIsFloat16<T>) {
    if (p.reads_sums) value += load_global<F32>(sums_at(p, matrix, row, column));
  }
  return value;
}

// The row after the last that this launch solves in `column`.
TRIHIP_DEVICE int solved_rows(const SolveParams& p, int64_t column) {
  return p.identity ? lesser((int(column) | (p.inverse_block - 1)) + 1, p.side) : p.side;
}

// Loads the values that are in `read`, from addresses `step` apart. The others get `absent`.
template <class T, int Count>
TRIHIP_DEVICE void load_walk(T (&values)[Count], const char* source, int64_t step, Span read,
                             T absent) {
  if (read.holds(0, Count)) {
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i, source += step) values[i] = load_global<T>(source);
  } else {
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i, source += step) {
      values[i] = absent;
      if (read.holds(i)) values[i] = load_global<T>(source);
    }
  }
}

}  // namespace trihip
