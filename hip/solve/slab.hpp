// A slab of X in the registers of a lane group, a lane to a column, and its arithmetic with square
// blocks of A that are in shared memory.
#pragma once

#include "../chunk.hpp"
#include "pivot.hpp"

namespace trihip {

template <class AccType, int PerLane>
struct SolveSlab {
  static constexpr int kSize = sizeof(AccType), kWidth = kPerChunk<kSize>;
  // A group has two lanes for each of its rows, so that the groups of 128 rows are 256 threads. The
  // 16 rows are assumed. Complex128 has 8, which keeps a thread block's slabs within 32 KiB.
  static constexpr int kRows = kSize == 16 ? 8 : 16, kLanes = 2 * kRows;
  static constexpr int kColumns = kLanes * PerLane;
  static constexpr int kBytes = kRows * kColumns * kSize, kBlockBytes = kRows * kRows * kSize;

  // Sixteen bytes of shared memory. Read as a Chunk, clang reads the halves of an f64 twice.
  struct alignas(kChunkBytes) Run {
    AccType at[kWidth];

    static TRIHIP_DEVICE Run load(const char* address) {
      return *reinterpret_cast<const Run*>(address);
    }
  };

  // Column j of a lane is j * kLanes after its first.
  AccType acc[kRows][PerLane];

  // Of an element of a slab in shared memory.
  static TRIHIP_DEVICE int offset(int row, int column) {
    return (row * kColumns + (column ^ 2 * row)) * kSize;
  }

  // A block of A is stored by columns, with its chunks swizzled against bank conflicts.
  static TRIHIP_DEVICE int block_offset(int row, int k) {
    constexpr int kChunks = kRows / kWidth;
    return k * kRows * kSize + ((row * kSize) ^ k / (8 / kChunks) % kChunks * kChunkBytes);
  }

  template <class Body>
  static TRIHIP_DEVICE void for_each(const Body& body) {
    TRIHIP_UNROLL
    for (int i = 0; i < kRows * PerLane; ++i) body(i % kRows, i / kRows);
  }

  TRIHIP_DEVICE void share(char* slab, int lane) const {
    for_each([&](int row, int j) TRIHIP_LAMBDA {
      store_shared(slab + offset(row, lane) + j * kLanes * kSize, AccType(acc[row][j]));
    });
  }

  TRIHIP_DEVICE void load(const char* slab, int lane) {
    for_each([&](int row, int j) TRIHIP_LAMBDA {
      acc[row][j] = load_shared<AccType>(slab + offset(row, lane) + j * kLanes * kSize);
    });
  }

  // Lane k puts the reciprocal of the block's pivot k in shared memory.
  static TRIHIP_DEVICE void share_reciprocals(const char* a, char* reciprocals, int lane) {
    if (lane >= kRows) return;
    const AccType pivot = load_shared<AccType>(a + block_offset(lane, lane));
    store_shared(reciprocals + lane * kSize, Pivot<AccType>::of(pivot).reciprocal);
  }

  // Solves with the lower triangle of the block `a`, by the reciprocals of its pivots. Where they
  // will not do, a column is solved again with divisions. `diagonal` is an inverse's, as below, and
  // otherwise -kColumns.
  TRIHIP_DEVICE void substitute(const char* a, const char* reciprocals, bool unit, int diagonal) {
    // A real reciprocal is known beforehand to be unusable. A complex one is found out afterward.
    constexpr bool kComplex = kIsComplex<AccType>;
    const SolveSlab before = *this;
    bool unusable = false;
    if constexpr (!kComplex) unusable = !unit && has_nan(reciprocals);
    // A branch in each row would keep its loads from overlapping the rows before.
    if (unit) {
      unrolled<kRows>([&](int k) TRIHIP_LAMBDA { eliminate(a, k, k + 1, acc[k]); });
    } else if (!unusable) {
      unrolled<kRows>([&](int k) TRIHIP_LAMBDA {
        const Pivot<AccType> pivot = {load_shared<AccType>(a + block_offset(k, k)),
                                      load_shared<AccType>(reciprocals + k * kSize)};
        TRIHIP_UNROLL
        for (int j = 0; j < PerLane; ++j) {
          if constexpr (kComplex) {
            acc[k][j] = pivot.quick_quotient(acc[k][j]);
          } else {
            acc[k][j] = pivot.real_quotient(acc[k][j]);
          }
        }
        eliminate(a, k, k + 1, acc[k]);
      });
    }

    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j, diagonal += kLanes) {
      // Substitution carries a NaN down to the last row.
      const bool spoiled = (kComplex || diagonal > 0) && !is_finite(acc[kRows - 1][j]);
      if (!unusable && !spoiled) continue;
      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row) {
        if (kComplex) acc[row][j] = before.acc[row][j];
        if (diagonal > 0) acc[row][j] = AccType(row == diagonal);
      }
      substitute_by_division(a, unit, j, greater(diagonal, 0),
                             diagonal > 0 ? AccType(1) : AccType(acc[0][j]));
    }
  }

  // Subtracts the product of the block `a` and a slab that has been solved and shared.
  TRIHIP_DEVICE void subtract(const char* a, const char* solved, int lane) {
    // The swizzle of a block repeats every eight columns.
    TRIHIP_NO_UNROLL
    for (int first = 0; first < kRows; first += 8) {
      unrolled<8>([&](int k) TRIHIP_LAMBDA {
        AccType x[PerLane];
        TRIHIP_UNROLL
        for (int j = 0; j < PerLane; ++j) {
          x[j] = load_shared<AccType>(solved + offset(first + k, lane) + j * kLanes * kSize);
        }
        eliminate(a + first * kRows * kSize, k, 0, x);
      });
    }
  }

  // The functions below are for inverses. `diagonal` is the row of this slab, inside it or not, in
  // which the lane's first column meets the diagonal.

  TRIHIP_DEVICE void set_to_identity(int diagonal) {
    for_each([&](int row, int j)
                 TRIHIP_LAMBDA { acc[row][j] = AccType(row == diagonal + j * kLanes); });
  }

  // Above its diagonal an inverse is zero, whatever the signs of the pivots.
  TRIHIP_DEVICE void clear_dead_half(int diagonal) {
    for_each([&](int row, int j) TRIHIP_LAMBDA {
      if (row < diagonal + j * kLanes) acc[row][j] = 0;
    });
  }

  // Those zeros must not meet an infinity, a NaN or a zero pivot of A, on which their column does
  // not depend. Masking every term would slow every call, so a column that may have met one is
  // worked out again: by substitute() itself, and after subtract() by this. The column's live terms
  // start at `first_k` of the block, so before the block it was still the identity's.
  TRIHIP_DEVICE void redo_subtract(const char* a, const char* solved, int lane, int diagonal,
                                   int first_k) {
    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j, lane += kLanes, diagonal += kLanes, first_k += kLanes) {
      AccType all = acc[0][j];
      TRIHIP_UNROLL
      for (int row = 1; row < kRows; ++row) all = all + acc[row][j];
      if (first_k <= 0 || is_finite(all)) continue;

      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row) acc[row][j] = AccType(row == diagonal);
      TRIHIP_NO_UNROLL
      for (int k = first_k; k < kRows; ++k) {
        const AccType x = load_shared<AccType>(solved + offset(k, lane));
        TRIHIP_UNROLL
        for (int row = 0; row < kRows; ++row) {
          acc[row][j] =
              multiply_add(-load_shared<AccType>(a + block_offset(row, k)), x, acc[row][j]);
        }
      }
    }
  }

 private:
  static TRIHIP_DEVICE bool has_nan(const char* values) {
    AccType all = 0;
    TRIHIP_UNROLL
    for (int k = 0; k < kRows; ++k)
      all += Run::load(values + k / kWidth * kChunkBytes).at[k % kWidth];
    return all != all;
  }

  // Solves column j from row `first` on, whose sum is `x`. It is rarely needed, so it is a short
  // loop.
  TRIHIP_DEVICE void substitute_by_division(const char* a, bool unit, int j, int first, AccType x) {
    TRIHIP_NO_UNROLL
    for (int k = first; k < kRows; ++k) {
      if (!unit) x = quotient(x, load_shared<AccType>(a + block_offset(k, k)));
      AccType next = x;
      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const AccType coefficient = load_shared<AccType>(a + block_offset(row, k));
        const AccType less = multiply_add(-coefficient, x, acc[row][j]);
        if (row == k) acc[row][j] = x;
        if (row > k) acc[row][j] = less;
        if (row == k + 1) next = less;
      }
      x = next;
    }
  }

  // Subtracts column k of a block, times x, from the rows from `first` on.
  TRIHIP_DEVICE void eliminate(const char* a, int k, int first, const AccType (&x)[PerLane]) {
    TRIHIP_UNROLL
    for (int top = 0; top < kRows; top += kWidth) {
      if (top + kWidth <= first) continue;
      const Run column = Run::load(a + block_offset(top, k));
      TRIHIP_UNROLL
      for (int i = 0; i < kWidth * PerLane; ++i) {
        const int row = top + i / PerLane, j = i % PerLane;
        const AccType coefficient = column.at[i / PerLane];
        if (row >= first) acc[row][j] = multiply_add(-coefficient, x[j], acc[row][j]);
      }
    }
    // This fences the arithmetic after every second column. Otherwise clang reads the whole block
    // of A before it multiplies, and runs out of registers.
    if (kOrderIsFree && k % 2 == 1) {
      for_each([&](int row, int j) TRIHIP_LAMBDA {
        if (row >= first) acc[row][j] = opaque_value(acc[row][j]);
      });
      keep_order();
    }
  }
};

}  // namespace trihip
