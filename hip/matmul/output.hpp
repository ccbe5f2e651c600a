// What becomes of a finished sum: alpha * (sum * row scale * column scale) + beta * old, rounded
// once to C's type. `old` is C's own value, or the addend's. epilogue.hpp does this for a tile, and
// store_element() for one element.
#pragma once

#include "../arch/dependent_launch.hpp"
#include "panel.hpp"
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

// alpha * sum + beta * old, with the alpha and beta of `scalars`. `old` is zero where it is not
// read.
template <class AccType, class Scalars>
TRIHIP_DEVICE AccType scale(const MatmulOutput& c, const Scalars& scalars, AccType sum, AccType old,
                            bool on_diagonal) {
  const AccType alpha = bit_cast<AccType>(element<sizeof(AccType)>(chunk_of(scalars.alpha), 0));
  const AccType beta = bit_cast<AccType>(element<sizeof(AccType)>(chunk_of(scalars.beta), 0));
  if constexpr (kIsComplex<AccType>) {
    const bool is_real = c.real_diagonal && on_diagonal;
    const AccType value = times_plus(beta, is_real ? AccType(old.real) : old, times(alpha, sum));
    return is_real ? AccType(value.real) : value;
  } else {
    return multiply_add(beta, old, alpha * sum);
  }
}

template <class AccType>
TRIHIP_DEVICE AccType scale(const MatmulOutput& c, AccType sum, AccType old, bool on_diagonal) {
  return scale(c, c, sum, old, on_diagonal);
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

TRIHIP_DEVICE bool has_addend(const MatmulParams& p) { return p.addend.data != nullptr; }

// The addend under one tile of C. Sums take it in before the epilogue, as they do their scales, so
// the code that stores them is the same with an addend as without.
template <class Input>
class Addend {
  using AccType = AccumulatorOf<Input>;

 public:
  TRIHIP_DEVICE Addend(const MatmulParams& p, uint64_t matrix, int64_t row, int64_t column)
      : p_(p), corner_(p.addend.data), diagonal_(row - column) {
    const struct {
      const Batch& batch;
      decltype((p.addend.batch_strides)) batch_strides;
    } own = {p.batch, p.addend.batch_strides};
    find_in_batch(own, matrix, corner_);
    corner_ += row * p.addend.row_stride + column * p.addend.column_stride;
  }

  // The sums come in runs of neighbours, and run i starts at place(i), a row and a column of the
  // tile. Past its `rows` and `columns` the last is read again, so no load is conditional.
  template <int Run, int Count, class Place>
  TRIHIP_DEVICE void add_to(AccType* sums, int rows, int columns, const Place& place) const {
    const MatmulAddend& own = p_.addend;
    const auto address = [&](int row, int column) TRIHIP_LAMBDA {
      return corner_ + lesser(row, rows - 1) * own.row_stride + column * own.column_stride;
    };
    with_stored_type<Input>(p_.c.format, [&](auto stored) TRIHIP_LAMBDA {
      using Output = decltype(stored);
      constexpr int kSize = sizeof(Output);
      constexpr bool kHasRuns = kIsFloat16<Output> && Run > 1;
      Chunk runs[Count / Run] = {};
      if (kHasRuns && own.in_runs) {
        constexpr int kBytes = kHasRuns ? Run * kSize : kSize;
        TRIHIP_UNROLL
        for (int i = 0; i < Count / Run; ++i) {
          const char* first = address(place(i).row, lesser(place(i).at, columns - Run));
          put_element<kBytes>(runs[i], 0, load_global<Bits<kBytes>>(first));
        }
      } else {
        TRIHIP_UNROLL
        for (int i = 0; i < Count; ++i) {
          const int column = lesser(place(i / Run).at + i % Run, columns - 1);
          put_element<kSize>(runs[i / Run], i % Run,
                             load_global<Bits<kSize>>(address(place(i / Run).row, column)));
        }
      }
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i) {
        stored = bit_cast<Output>(element<kSize>(runs[i / Run], i % Run));
        sums[i] = scale(p_.c, own, sums[i], conjugate_if(own.conjugate, widen(p_.c.format, stored)),
                        place(i / Run).at + i % Run - place(i / Run).row == diagonal_);
      }
    });
  }

 private:
  const MatmulParams& p_;
  const char* corner_;
  int64_t diagonal_;  // the column - row, in the tile, of C's main diagonal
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
  if (has_addend(p) && live) {
    const Addend<Input> addend(p, matrix, row, column);
    addend.template add_to<1, 1>(&sum, 1, 1, [](int) TRIHIP_LAMBDA { return Coord{0, 0}; });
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
