// What becomes of a finished sum: alpha * (sum * row scale * column scale) + beta * old, rounded
// once to C's type. epilogue.hpp does this for a tile, and store_element() for one element.
#pragma once

#include "../arch/dependent_launch.hpp"
#include "problem.hpp"

namespace trihip {

// A complex factor with no imaginary part multiplies as a real number does. The full formula would
// take zero times an infinite part, and make the other part NaN.
template <class T>
TRIHIP_DEVICE T times(T factor, T value) {
  if constexpr (kIsComplex<T>) {
    if (factor.imaginary == 0) return {factor.real * value.real, factor.real * value.imaginary};
  }
  return factor * value;
}

template <class T>
TRIHIP_DEVICE T times_plus(T factor, T value, T sum) {
  if constexpr (kIsComplex<T>) {
    if (factor.imaginary == 0) {
      return {multiply_add(factor.real, value.real, sum.real),
              multiply_add(factor.real, value.imaginary, sum.imaginary)};
    }
  }
  return multiply_add(factor, value, sum);
}

// alpha * sum + beta * old. `old` is zero where it is not read.
template <class AccType>
TRIHIP_DEVICE AccType scale(const MatmulOutput& c, AccType sum, AccType old, bool on_diagonal) {
  const AccType alpha = bit_cast<AccType>(element<sizeof(AccType)>(chunk_of(c.alpha), 0));
  const AccType beta = bit_cast<AccType>(element<sizeof(AccType)>(chunk_of(c.beta), 0));
  if constexpr (kIsComplex<AccType>) {
    const bool is_real = c.real_diagonal && on_diagonal;
    const AccType value = times_plus(beta, is_real ? AccType(old.real) : old, times(alpha, sum));
    return is_real ? AccType(value.real) : value;
  } else {
    return multiply_add(beta, old, alpha * sum);
  }
}

// What the mirror image of an element holds.
template <class T>
TRIHIP_DEVICE T mirrored(const MatmulOutput& c, T value, bool on_diagonal) {
  return conjugate_if(c.conjugates && !on_diagonal, value);
}

TRIHIP_DEVICE bool has_scales(const MatmulParams& p) {
  return p.row_scale.data != nullptr || p.column_scale.data != nullptr;
}

// The row and column scales of one matrix. One that is absent reads as ones.
template <class Input>
class Scales {
  using AccType = AccumulatorOf<Input>;

 public:
  TRIHIP_DEVICE Scales(const MatmulParams& p, uint64_t matrix) : p_(p) {
    const struct {
      const Batch& batch;
      decltype((p.scale_strides)) batch_strides;
    } own = {p.batch, p.scale_strides};
    find_in_batch(own, matrix, row_offset_, column_offset_);
  }

  // Loads the scale of row index(i) into values[i].
  template <int Count, class Index>
  TRIHIP_DEVICE void of_rows(AccType (&values)[Count], const Index& index) const {
    load(p_.row_scale, row_offset_, values, index);
  }

  template <int Count, class Index>
  TRIHIP_DEVICE void of_columns(AccType (&values)[Count], const Index& index) const {
    load(p_.column_scale, column_offset_, values, index);
  }

  static TRIHIP_DEVICE AccType apply(AccType sum, AccType of_row, AccType of_column) {
    return times(of_column, times(of_row, sum));
  }

 private:
  template <int Count, class Index>
  static TRIHIP_DEVICE void load(const MatmulScale& scale, int64_t offset, AccType (&values)[Count],
                                 const Index& index) {
    TRIHIP_UNROLL
    for (AccType& value : values) value = 1;
    if (scale.data == nullptr) return;
    with_stored_type<Input>(scale.format, [&](auto stored) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i) {
        stored = load_global<decltype(stored)>(scale.data + offset + index(i) * scale.stride);
        values[i] = conjugate_if(scale.conjugate, widen(scale.format, stored));
      }
    });
  }

  const MatmulParams& p_;
  int64_t row_offset_ = 0;
  int64_t column_offset_ = 0;
};

// Finishes one element of the matrix at `c_matrix`, and its mirror image. A dead element ignores
// its sum.
template <class Input>
TRIHIP_DEVICE void store_element(const MatmulParams& p, uint64_t matrix, char* c_matrix,
                                 int64_t row, int64_t column, AccumulatorOf<Input> sum) {
  const MatmulOutput& c = p.c;
  const bool live = is_live(c.band, column - row);
  if (has_scales(p)) {
    const Scales<Input> scales(p, matrix);
    AccumulatorOf<Input> of_row[1], of_column[1];
    scales.of_rows(of_row, [&](int) TRIHIP_LAMBDA { return row; });
    scales.of_columns(of_column, [&](int) TRIHIP_LAMBDA { return column; });
    sum = scales.apply(sum, of_row[0], of_column[0]);
  }
  with_stored_type<Input>(c.format, [&](auto value) TRIHIP_LAMBDA {
    using Output = decltype(value);
    char* own = c_matrix + row * c.row_stride + column * c.column_stride;
    if (live) {
      if (c.reads_old) value = load_global<Output>(own);
      value = narrow<Output>(c.format, scale(c, sum, widen(c.format, value), row == column));
      store_global(own, value);
      if (c.rest == TRIHIP_REST_MIRROR) {
        store_global(c_matrix + column * c.row_stride + row * c.column_stride,
                     mirrored(c, value, row == column));
      }
    } else if (c.rest == TRIHIP_REST_FILL) {
      store_global(own, element<sizeof(Output)>(chunk_of(c.fill), 0));
    }
  });
}

}  // namespace trihip
