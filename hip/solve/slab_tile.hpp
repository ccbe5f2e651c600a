// A slab of X with a small rectangle in each lane, for long runs of products with nothing to solve.
// A lane that has a column reads 17 values from shared memory for 16 multiplications, and one that
// has a square reads 8.
#pragma once

#include "slab.hpp"

namespace trihip {

template <class AccType, int PerLane>
class SlabTile {
  using Slab = SolveSlab<AccType, PerLane>;
  using Run = typename Slab::Run;
  static constexpr int kSize = Slab::kSize, kWidth = Slab::kWidth;
  static constexpr int kColumns = 4, kRows = Slab::kRows * PerLane / kColumns;
  static constexpr int kLanesAcross = Slab::kColumns / kColumns;

 public:
  // Of an element of a solved slab, as subtract() reads it. A chunk of padding after each row
  // spreads a column over the banks.
  static TRIHIP_CONSTEXPR int solved_offset(int row, int column) {
    return (row * (Slab::kColumns + kWidth) + column) * kSize;
  }

  // It starts as zeros.
  TRIHIP_DEVICE explicit SlabTile(uint32_t lane)
      : top_(lane / kLanesAcross * kRows), left_(lane % kLanesAcross * kWidth) {}

  TRIHIP_DEVICE void share(char* slab) const {
    const int top = opaque(top_);
    for_each([&](int i, int j) TRIHIP_LAMBDA {
      store_shared(slab + Slab::offset(top + i, column(j)), AccType(acc_[i][j]));
    });
  }

  // Subtracts the product of a block of A and a solved slab.
  TRIHIP_DEVICE void subtract(const char* a, const char* solved) {
    // The swizzle of a block repeats every eight columns.
    TRIHIP_NO_UNROLL
    for (int first = 0; first < Slab::kRows; first += 8) {
      unrolled<8>([&](int k) TRIHIP_LAMBDA {
        eliminate(a + first * Slab::kRows * kSize, solved + solved_offset(first, 0), k,
                  [](int) TRIHIP_LAMBDA { return true; });
        // Otherwise clang reads the whole block of A first, and runs out of registers.
        if (kOrderIsFree && (k % 2 == 1 || kSize > 4)) {
          for_each([&](int i, int j) TRIHIP_LAMBDA { acc_[i][j] = opaque_value(acc_[i][j]); });
          keep_order();
        }
      });
    }
  }

  // The same for a slab of an inverse whose first column meets the diagonal in row `diagonal`. The
  // zeros above take no part, so that they do not spread a NaN of A.
  TRIHIP_DEVICE void subtract_live(const char* a, const char* solved, int diagonal) {
    TRIHIP_NO_UNROLL
    for (int k = 0; k < Slab::kRows; ++k) {
      eliminate(a, solved, k, [&](int j) TRIHIP_LAMBDA { return k >= diagonal + column(j); });
    }
  }

 private:
  // Neighbouring lanes have neighbouring chunks.
  TRIHIP_DEVICE int column(int j) const {
    return left_ + j / kWidth * kLanesAcross * kWidth + j % kWidth;
  }

  template <class Body>
  static TRIHIP_DEVICE void for_each(const Body& body) {
    TRIHIP_UNROLL
    for (int i = 0; i < kRows * kColumns; ++i) body(i / kColumns, i % kColumns);
  }

  template <class IsLive>
  TRIHIP_DEVICE void eliminate(const char* a, const char* solved, int k, const IsLive& is_live) {
    Run down[kRows / kWidth], across[kColumns / kWidth];
    TRIHIP_UNROLL
    for (int i = 0; i < kRows; i += kWidth) {
      down[i / kWidth] = Run::load(a + (top_ * kSize ^ Slab::block_offset(i, k)));
    }
    TRIHIP_UNROLL
    for (int j = 0; j < kColumns; j += kWidth) {
      across[j / kWidth] = Run::load(solved + solved_offset(k, column(j)));
    }
    for_each([&](int i, int j) TRIHIP_LAMBDA {
      const AccType less = multiply_add(-down[i / kWidth].at[i % kWidth],
                                        across[j / kWidth].at[j % kWidth], acc_[i][j]);
      if (is_live(j)) acc_[i][j] = less;
    });
  }

  AccType acc_[kRows][kColumns] = {};
  int top_;
  int left_;
};

}  // namespace trihip
