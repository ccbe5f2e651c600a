// Forward substitution in registers, for systems of up to 128 rows.
//
// A task is a strip of columns of one X. Each lane group loads a slab of its rows from B, a lane to
// a column, and keeps it in registers until it is solved. At step s every group from s on puts its
// block of A's column s in shared memory, and starts to load the next. Group s solves its slab and
// shares it, and the groups below subtract its product with their block:
//
//             step 0      step 1      step 2
//   group 0   solve
//   group 1   subtract    solve
//   group 2   subtract    subtract    solve
//
// A small system needs few groups, so a thread block takes several tasks.
#pragma once

#include "../abi/solve.h"
#include "../batch.hpp"
#include "../chunk.hpp"
#include "../number.hpp"

namespace trihip {

template <class T, int PerLane>
class LaneGroupSolve {
  using AccType = AccumulatorOf<T>;
  static constexpr int kSize = sizeof(AccType), kWidth = kPerChunk<kSize>;
  // A group has two lanes for each of its rows, so that the groups of 128 rows are 256 threads. The
  // 16 rows are assumed. Complex128 has 8, which keeps the block's slabs within 32 KiB.
  static constexpr int kRows = kSize == 16 ? 8 : 16, kLanes = 2 * kRows;
  static constexpr int kColumns = kLanes * PerLane, kGroups = 128 / kRows;
  // A group's shared memory holds its solved slab. Until then it is a double buffer for blocks of
  // A.
  static constexpr int kSlabBytes = kRows * kColumns * kSize, kBlockBytes = kRows * kRows * kSize;
  static_assert(2 * kBlockBytes <= kSlabBytes);

 public:
  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const SolveParams& params, char* shared) {
    static_assert(Threads == kGroups * kLanes && SharedBytes == kGroups * kSlabBytes);
    for_block_items(params, [&](const SolveParams& p, uint64_t item)
                                TRIHIP_LAMBDA { LaneGroupSolve(p, item, shared).solve(); });
  }

 private:
  TRIHIP_DEVICE LaneGroupSolve(const SolveParams& p, uint64_t item, char* shared) : p_(p) {
    // Lower slabs have more work. The second half of the groups are numbered backward, so that each
    // SIMD gets both light and heavy ones.
    const uint32_t thread = opaque(thread_index()), place_in_block = thread / kLanes;
    const uint32_t group = place_in_block ^ (place_in_block >= kGroups / 2 ? kGroups / 2 - 1 : 0);
    const uint64_t task = (item * kGroups + group) >> p.groups_log2;
    const Division place = divide(lesser(task, p.tasks - 1), p.strips);
    lane_ = thread % kLanes;
    slab_ = group & ((1 << p.groups_log2) - 1);
    rows_ = task < p.tasks ? lesser(p.side - slab_ * kRows, int(kRows)) : 0;
    own_ = shared + group * kSlabBytes;
    at_ = find_matrices(p, place.quotient, {p.a.data, p.b.data, p.x.data});
    column_ = place.remainder * kColumns;
    at_.a += block_walk().start(p.a, slab_ * kRows, 0);
  }

  TRIHIP_DEVICE void solve() {
    AccType acc[kRows][PerLane];
    T block[kRows / 2];
    fetch_block(0, block);
    load_slab(acc);
    TRIHIP_NO_UNROLL
    for (int step = 0; step * kRows < p_.side; ++step) {
      const bool solves = rows_ > 0 && step == slab_, subtracts = rows_ > 0 && step < slab_;
      char* a = own_ + step % 2 * kBlockBytes;
      if (solves || subtracts) share_block(block, a);
      if (subtracts) fetch_block(step + 1, block);
      barrier();
      if (solves) substitute(acc, a);
      if (solves && p_.identity) clear_dead_half(acc);
      barrier();
      if (solves) share_slab(acc);
      barrier();
      if (subtracts) subtract(acc, a, own_ + (step - slab_) * kSlabBytes);
    }
    if (rows_ > 0) store_slab(acc);
    barrier();
  }

  static TRIHIP_DEVICE int slab_offset(int row, int column) {
    return (row * kColumns + (column ^ 2 * row)) * kSize;
  }

  // A block of A is stored by columns, with its chunks swizzled against bank conflicts.
  static TRIHIP_DEVICE int block_offset(int row, int k) {
    constexpr int kChunks = kRows / kWidth;
    return k * kRows * kSize + ((row * kSize) ^ k / (8 / kChunks) % kChunks * kChunkBytes);
  }

  // The elements that a lane moves, so that neighbouring lanes have neighbouring ones: element i
  // is at (row, column) + i * (down, across).
  struct Walk {
    int row;
    int column;
    int down;
    int across;

    TRIHIP_DEVICE int64_t start(const SolveMatrix& matrix, int top, int64_t left) const {
      return (top + row) * matrix.row_stride + (left + column) * matrix.column_stride;
    }
    TRIHIP_DEVICE int64_t step(const SolveMatrix& matrix) const {
      return down * matrix.row_stride + across * matrix.column_stride;
    }
  };

  TRIHIP_DEVICE Walk block_walk() const {
    const uint32_t lane = opaque(lane_);
    const int near = lane % kRows, far = lane / kRows;
    return p_.a.by_rows ? Walk{far, near, 2, 0} : Walk{near, far, 0, 2};
  }

  TRIHIP_DEVICE Walk slab_walk(const SolveMatrix& matrix) const {
    const uint32_t lane = opaque(lane_);
    return matrix.by_rows ? Walk{0, int(lane), 1, 0}
                          : Walk{int(lane % kRows), int(lane / kRows), 0, 2};
  }

  // How many elements of a slab's walk, moved `right`, lie inside the matrix.
  TRIHIP_DEVICE int inside(const Walk& walk, int right) const {
    const int columns = clamp(p_.columns - column_, 0, kColumns) - right - walk.column;
    if (walk.down != 0) return columns > 0 ? rows_ : 0;
    return walk.row < rows_ ? (columns + 1) >> 1 : 0;
  }

  // Loads the elements of a walk that are in `read`. The others are one, which only rows and
  // columns past the end, and a unit diagonal, ever use.
  template <int Count>
  static TRIHIP_DEVICE void load_walk(T (&values)[Count], const char* source, int64_t step,
                                      Span read) {
    if (read.holds(0, Count)) {
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i, source += step) values[i] = load_global<T>(source);
    } else {
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i, source += step) {
        values[i] = narrow<T>(1);
        if (read.holds(i)) values[i] = load_global<T>(source);
      }
    }
  }

  TRIHIP_DEVICE void fetch_block(int step, T (&block)[kRows / 2]) const {
    const Walk walk = block_walk();
    Span read = {0, kRows / 2};
    if (step == slab_ || rows_ < kRows) {
      const int below = (slab_ - step) * kRows + walk.row - walk.column - int(p_.unit);
      const int rows = rows_ - walk.row;
      // The i at which the row is inside, and the element is stored.
      read = walk.down != 0 ? Span{(1 - below) >> 1, (rows + 1) >> 1}
                            : Span{0, rows > 0 ? (below >> 1) + 1 : 0};
    }
    load_walk(block, at_.a + step * kRows * p_.a.column_stride, walk.step(p_.a), read);
  }

  TRIHIP_DEVICE void share_block(const T (&block)[kRows / 2], char* a) const {
    const Walk walk = block_walk();
    const auto share = [&](int down, int across) TRIHIP_LAMBDA {
      // A lane's first element and its steps share no bit, and the swizzle is linear over XOR.
      const int first = block_offset(walk.row, walk.column);
      TRIHIP_UNROLL
      for (int i = 0; i < kRows / 2; ++i) {
        store_shared(a + (first ^ block_offset(i * down, i * across)),
                     conjugate_if(p_.a.conjugate, widen(block[i])));
      }
    };
    p_.a.by_rows ? share(2, 0) : share(0, 2);
  }

  template <class Body>
  static TRIHIP_DEVICE void for_each_acc(const Body& body) {
    TRIHIP_UNROLL
    for (int i = 0; i < kRows * PerLane; ++i) body(i % kRows, i / kRows);
  }

  // The inverse's column whose diagonal is in this slab's first row, counted from the lane's first.
  TRIHIP_DEVICE int diagonal_column() const { return slab_ * kRows - int(column_) - lane_; }

  TRIHIP_DEVICE void load_slab(AccType (&acc)[kRows][PerLane]) const {
    if (p_.identity) {
      return for_each_acc([&](int row, int j) TRIHIP_LAMBDA {
        acc[row][j] = AccType(diagonal_column() + row == j * kLanes);
      });
    }
    const Walk walk = slab_walk(p_.b);
    T values[PerLane][kRows];
    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j) {
      const char* source = at_.b + walk.start(p_.b, slab_ * kRows, column_ + j * kLanes);
      load_walk(values[j], source, walk.step(p_.b), {0, inside(walk, j * kLanes)});
    }
    for_each_acc([&](int i, int j) TRIHIP_LAMBDA {
      acc[i][j] = conjugate_if(p_.b.conjugate, widen(values[j][i]));
    });
    if (p_.b.by_rows) return;
    for_each_acc([&](int i, int j) TRIHIP_LAMBDA {
      store_shared(own_ + slab_offset(walk.row, walk.column + 2 * i) + j * kLanes * kSize,
                   acc[i][j]);
    });
    barrier();
    for_each_acc([&](int row, int j) TRIHIP_LAMBDA {
      acc[row][j] = load_shared<AccType>(own_ + slab_offset(row, lane_) + j * kLanes * kSize);
    });
    barrier();
  }

  // Subtracts column k of a block, times x, from the rows from `first` on.
  static TRIHIP_DEVICE void eliminate(AccType (&acc)[kRows][PerLane], const char* a, int k,
                                      int first, const AccType (&x)[PerLane]) {
    TRIHIP_UNROLL
    for (int top = 0; top < kRows; top += kWidth) {
      if (top + kWidth <= first) continue;
      const Chunk column = load_shared<Chunk>(a + block_offset(top, k));
      TRIHIP_UNROLL
      for (int i = 0; i < kWidth * PerLane; ++i) {
        const int row = top + i / PerLane, j = i % PerLane;
        const AccType coefficient = bit_cast<AccType>(element<kSize>(column, i / PerLane));
        if (row >= first) acc[row][j] = multiply_add(-coefficient, x[j], acc[row][j]);
      }
    }
    // This fences the arithmetic after every second column. Otherwise clang reads the whole block
    // of A before it multiplies, and runs out of registers.
    if (kOrderIsFree && k % 2 == 1) {
      for_each_acc([&](int row, int j) TRIHIP_LAMBDA {
        if (row >= first) acc[row][j] = opaque_value(acc[row][j]);
      });
      keep_order();
    }
  }

  TRIHIP_DEVICE void substitute(AccType (&acc)[kRows][PerLane], const char* a) const {
    unrolled<kRows>([&](int k) TRIHIP_LAMBDA {
      if (!p_.unit) {
        const AccType pivot = load_shared<AccType>(a + block_offset(k, k));
        TRIHIP_UNROLL
        for (int j = 0; j < PerLane; ++j) acc[k][j] = acc[k][j] / pivot;
      }
      eliminate(acc, a, k, k + 1, acc[k]);
    });
  }

  TRIHIP_DEVICE void subtract(AccType (&acc)[kRows][PerLane], const char* a,
                              const char* slab) const {
    const int lane = opaque(lane_);
    // The swizzle of a block repeats every eight columns.
    TRIHIP_NO_UNROLL
    for (int first = 0; first < kRows; first += 8) {
      unrolled<8>([&](int k) TRIHIP_LAMBDA {
        AccType x[PerLane];
        TRIHIP_UNROLL
        for (int j = 0; j < PerLane; ++j) {
          x[j] = load_shared<AccType>(slab + slab_offset(first + k, lane) + j * kLanes * kSize);
        }
        eliminate(acc, a + first * kRows * kSize, k, 0, x);
      });
    }
  }

  // Above its diagonal an inverse is zero, whatever the signs of the pivots.
  TRIHIP_DEVICE void clear_dead_half(AccType (&acc)[kRows][PerLane]) const {
    const int zeros = -int(opaque(diagonal_column()));
    for_each_acc([&](int row, int j) TRIHIP_LAMBDA {
      if (row < zeros + j * kLanes) acc[row][j] = 0;
    });
  }

  TRIHIP_DEVICE void share_slab(const AccType (&acc)[kRows][PerLane]) const {
    const int lane = opaque(lane_);
    for_each_acc([&](int row, int j) TRIHIP_LAMBDA {
      store_shared(own_ + slab_offset(row, lane) + j * kLanes * kSize, AccType(acc[row][j]));
    });
  }

  TRIHIP_DEVICE void store_slab(AccType (&acc)[kRows][PerLane]) const {
    const Walk walk = slab_walk(p_.x);
    if (!p_.x.by_rows) {
      for_each_acc([&](int i, int j) TRIHIP_LAMBDA {
        const int offset = slab_offset(walk.row, walk.column + 2 * i) + j * kLanes * kSize;
        acc[i][j] = load_shared<AccType>(own_ + offset);
      });
    }
    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j) {
      char* target = at_.c + walk.start(p_.x, slab_ * kRows, column_ + j * kLanes);
      const int count = inside(walk, j * kLanes);
      TRIHIP_UNROLL
      for (int i = 0; i < kRows; ++i, target += walk.step(p_.x)) {
        if (i < count) store_global(target, narrow<T>(acc[i][j]));
      }
    }
  }

  const SolveParams& p_;
  Matrices at_;
  int64_t column_;
  char* own_;
  int lane_;
  int slab_;
  int rows_;  // of the slab, inside the system
};

}  // namespace trihip
