// Forward substitution in registers, for many right-hand sides and for inverses.
//
// A task is a strip of columns of one X, which is solved 128 rows at a time. Each lane group loads
// a slab of those rows from B, a lane to a column, and keeps it in registers until it is solved. At
// step s every group from s on puts its block of A's column s in shared memory, and starts to load
// the next. Group s solves its slab and shares it, and the groups below subtract its product with
// their block:
//
//             step 0      step 1      step 2
//   group 0   solve
//   group 1   subtract    solve
//   group 2   subtract    subtract    solve
//
// A small system needs few groups, so a thread block takes several tasks. In a system of over 128
// rows, the steps start with the slabs that earlier passes solved, which are read back from X. So a
// sum stays in its register from its first term to its last.
#pragma once

#include "../arch/coherent.hpp"
#include "slab_tile.hpp"
#include "system.hpp"

namespace trihip {

template <class T, int PerLane>
class LaneGroupSolve {
  using AccType = AccumulatorOf<T>;
  using Slab = SolveSlab<AccType, PerLane>;
  using Tile = SlabTile<AccType, PerLane>;
  static constexpr int kSize = Slab::kSize, kRows = Slab::kRows, kLanes = Slab::kLanes;
  static constexpr int kColumns = Slab::kColumns, kPassRows = 128;
  static constexpr int kGroups = kPassRows / kRows, kThreads = kGroups * kLanes;
  // A thread's elements of a slab that is read back.
  static constexpr int kReadBack = (kRows * kColumns + kThreads - 1) / kThreads;
  // A group's shared memory holds its solved slab. Until then it is a double buffer for blocks of
  // A. In a step that reads back, the blocks lie together instead, and the slab after them.
  static_assert(2 * Slab::kBlockBytes <= Slab::kBytes);
  static constexpr int kReadBackOffset = kGroups * Slab::kBlockBytes;

 public:
  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const SolveParams& params, char* shared) {
    static_assert(Threads == kThreads && SharedBytes == kGroups * Slab::kBytes);
    for_block_items(params, [&](const SolveParams& p, uint64_t item) TRIHIP_LAMBDA {
      TRIHIP_NO_UNROLL
      for (int top = 0; top < p.side; top += kPassRows) {
        // The two halves of a pass share no register, so each works out its own addresses.
        const bool has_terms =
            top > 0 && LaneGroupSolve(reread(p), item, top, shared).sum_earlier_terms(top / kRows);
        LaneGroupSolve(reread(p), item, top, shared).solve(top / kRows, has_terms);
        top + kPassRows < p.side ? barrier_with_global() : barrier();
      }
    });
  }

 private:
  TRIHIP_DEVICE LaneGroupSolve(const SolveParams& p, uint64_t item, int top, char* shared)
      : p_(p), shared_(shared) {
    // Lower slabs have more work. The second half of the groups are numbered backward, so that each
    // SIMD gets both light and heavy ones.
    const uint32_t thread = opaque(thread_index()), place_in_block = thread / kLanes;
    group_ = place_in_block ^ (place_in_block >= kGroups / 2 ? kGroups / 2 - 1 : 0);
    const uint64_t task = (item * kGroups + group_) >> p.groups_log2;
    const Division place = divide(lesser(task, p.tasks - 1), p.strips);
    lane_ = thread % kLanes;
    slab_ = top / kRows + (group_ & ((1 << p.groups_log2) - 1));
    rows_ = task < p.tasks ? lesser(p.side - slab_ * kRows, int(kRows)) : 0;
    item_ = item;
    at_ = find_matrices(p, place.quotient, {p.a.data, p.b.data, p.x.data});
    column_ = place.remainder * kColumns;
    at_.a += block_walk().start(p.a, slab_ * kRows, 0);
  }

  // The slabs in which the strip has terms. In an inverse they start at its first column, and end
  // with the rows that this launch solves. Those bounds matter only where a thread block has one
  // task.
  TRIHIP_DEVICE Span live_slabs() const {
    const int side = inverts() ? opaque_uniform(solved_rows(p_, column_)) : p_.side;
    return {inverts() ? int(opaque_uniform(first_live())) : 0, (side + kRows - 1) / kRows};
  }

  // The pass whose first slab is `top`. If it `has_terms`, each group's shared memory has their
  // sums.
  TRIHIP_DEVICE void solve(int top, bool has_terms) {
    const auto [begin, end] = live_slabs();
    const bool solves = !inverts() || (begin < top + kGroups && top < end);
    Slab x;
    T block[kRows / 2];
    fetch_block(top, block);
    load_slab(x, has_terms);
    substitute(x, block, {top, solves ? lesser(top + kGroups, end) : top});
    if (!solves) {
      if constexpr (kIsFloat16<T>) {
        if (top >= end) return store_sums(x);
      }
      x.share(own(), opaque(lane_));
      barrier();
    }
    if (rows_ > 0) store_slab(x);
  }

  // Takes the steps of the slabs before `top`, which earlier passes solved, and leaves minus the
  // sum of their terms in each group's shared memory. False if there are none.
  TRIHIP_DEVICE bool sum_earlier_terms(int top) const {
    const Span steps = live_slabs() & Span{0, top};
    if (steps.empty()) return false;

    // The whole thread block reads a slab back. Complex128's has fewer elements than there are
    // threads.
    const Walk x_walk = earlier_walk(), a_walk = block_walk();
    const bool reads_back = thread_index() < kRows * kColumns;
    const int room = reads_back ? columns() - x_walk.column : 0;
    const Span x_read = {0, p_.x.by_rows ? (room > 0 ? kReadBack : 0)
                                         : (room + kThreads / kRows - 1) / (kThreads / kRows)};
    const Span a_read = {0, rows_inside(a_walk)};
    const char* x_source = at_.c + x_walk.start(p_.x, steps.begin * kRows, column_);
    const char* a_source = at_.a + steps.begin * kRows * p_.a.column_stride;
    const int a_offset = first_offset(a_walk),
              x_offset = Tile::solved_offset(x_walk.row, x_walk.column);
    const int64_t x_step = x_walk.step(p_.x), a_step = a_walk.step(p_.a);
    T block[kRows / 2], earlier[kReadBack];
    const auto fetch = [&]() TRIHIP_LAMBDA {
      load_walk(block, a_source, a_step, a_read, narrow<T>(0));
      load_walk(earlier, x_source, x_step, x_read, narrow<T>(0));
      a_source += kRows * p_.a.column_stride;
      x_source += kRows * p_.x.row_stride;
    };

    fetch();
    Tile tile(lane_);
    char *a = shared_ + group_ * Slab::kBlockBytes, *solved = shared_ + kReadBackOffset;
    TRIHIP_NO_UNROLL
    for (int step = steps.begin; step < steps.end; ++step) {
      share_block(block, a, opaque(a_offset));
      TRIHIP_UNROLL
      for (int i = 0; i < kReadBack; ++i) {
        const int offset = x_offset + i * Tile::solved_offset(x_walk.down, x_walk.across);
        if (reads_back) store_shared(solved + offset, widen(earlier[i]));
      }
      if (step + 1 < steps.end) fetch();
      barrier();
      // Written as one branch with two arms, this makes clang keep two copies of the tile.
      const bool masks = meets_diagonal(step);
      if (masks) tile.subtract_live(a, solved, int(column_) - step * kRows);
      if (opaque(!masks && rows_ > 0)) tile.subtract(a, solved);
      barrier();
    }
    tile.share(own());
    barrier();
    return true;
  }

  // The steps of this pass's own slabs.
  TRIHIP_DEVICE void substitute(Slab& x, T (&block)[kRows / 2], Span steps) const {
    TRIHIP_NO_UNROLL
    for (int step = steps.begin; step < steps.end; ++step) {
      const bool owns = rows_ > 0 && step == slab_, is_below = rows_ > 0 && step < slab_;
      char* a = own() + step % 2 * Slab::kBlockBytes;
      if (owns || is_below) share_block(block, a, first_offset(block_walk()));
      if (is_below) fetch_block(step + 1, block);
      barrier();
      const bool solves = owns && step >= first_live();
      char* reciprocals = own() + (step + 1) % 2 * Slab::kBlockBytes;
      if (!p_.unit) {
        if (solves) Slab::share_reciprocals(a, reciprocals, opaque(lane_));
        barrier();
      }
      if (solves) {
        x.substitute(a, reciprocals, p_.unit, inverts() ? diagonal(slab_) : -kColumns);
        if (inverts()) x.clear_dead_half(diagonal(slab_));
        // The group has no further block. Saying so lends those registers to the substitution.
        TRIHIP_UNROLL
        for (int i = 0; i < kRows / 2; ++i) block[i] = narrow<T>(0);
      }
      barrier();
      if (owns) x.share(own(), opaque(lane_));
      barrier();
      if (is_below && step >= first_live()) {
        const char* solved = own() + (step - slab_) * Slab::kBytes;
        x.subtract(a, solved, opaque(lane_));
        if (meets_diagonal(step)) {
          x.redo_subtract(a, solved, opaque(lane_), diagonal(slab_), diagonal(step));
        }
      }
    }
  }

  // Whether a live slab of the strip has elements above an inverse's diagonal.
  TRIHIP_DEVICE bool meets_diagonal(int slab) const {
    return inverts() && slab < first_live() + kColumns / kRows;
  }

  // Only the narrow strips invert, as they skip more of the dead half.
  TRIHIP_DEVICE bool inverts() const { return PerLane == 1 && p_.identity; }

  // The first slab in which the strip is not all zeros.
  TRIHIP_DEVICE int first_live() const { return inverts() ? uint32_t(column_) / kRows : 0; }

  TRIHIP_DEVICE char* own() const { return shared_ + group_ * Slab::kBytes; }

  // The row of a slab in which the lane's first column meets the diagonal.
  TRIHIP_DEVICE int diagonal(int slab) const { return int(column_) + opaque(lane_) - slab * kRows; }

  // Of the strip, inside X.
  TRIHIP_DEVICE int columns() const { return clamp(p_.columns - column_, 0, kColumns); }

  // The elements that a lane moves, so that neighbouring lanes have neighbouring ones: element i
  // is at (row, column) + i * (down, across).
  struct Walk {
    int row;
    int column;
    int down;
    int across;

    TRIHIP_DEVICE int64_t start(const SolveMatrix& matrix, int top, int64_t left) const {
      return offset_in(matrix, top + row, left + column);
    }
    TRIHIP_DEVICE int64_t step(const SolveMatrix& matrix) const {
      return offset_in(matrix, down, across);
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

  TRIHIP_DEVICE Walk earlier_walk() const {
    const uint32_t thread = opaque(thread_index());
    return p_.x.by_rows
               ? Walk{int(thread / kColumns), int(thread % kColumns), kThreads / kColumns, 0}
               : Walk{int(thread % kRows), int(thread / kRows), 0, kThreads / kRows};
  }

  // How many elements of a slab's walk, moved `right`, lie inside the matrix.
  TRIHIP_DEVICE int inside(const Walk& walk, int right) const {
    const int room = columns() - right - walk.column;
    if (walk.down != 0) return room > 0 ? rows_ : 0;
    return walk.row < rows_ ? (room + 1) >> 1 : 0;
  }

  // How many elements of a block's walk lie in rows of the system.
  TRIHIP_DEVICE int rows_inside(const Walk& walk) const {
    const int rows = rows_ - walk.row;
    return walk.down != 0 ? (rows + 1) >> 1 : (rows > 0 ? kRows / 2 : 0);
  }

  // The elements that are not loaded are one. Only rows and columns past the end use them.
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
    const char* source = at_.a + step * kRows * p_.a.column_stride;
    load_walk(block, source, walk.step(p_.a), read, narrow<T>(1));
  }

  // Of a lane's first element of a block, in shared memory.
  static TRIHIP_DEVICE int first_offset(const Walk& walk) {
    return Slab::block_offset(walk.row, walk.column);
  }

  TRIHIP_DEVICE void share_block(const T (&block)[kRows / 2], char* a, int first) const {
    const auto share = [&](int down, int across) TRIHIP_LAMBDA {
      // A lane's first element and its steps share no bit, and the swizzle is linear over XOR.
      TRIHIP_UNROLL
      for (int i = 0; i < kRows / 2; ++i) {
        store_shared(a + (first ^ Slab::block_offset(i * down, i * across)),
                     conjugate_if(p_.a.conjugate, widen(block[i])));
      }
    };
    p_.a.by_rows ? share(2, 0) : share(0, 2);
  }

  TRIHIP_DEVICE void load_slab(Slab& x, bool has_terms) const {
    if (inverts()) {
      // A slab with earlier terms is below the strip's diagonal.
      if (!has_terms) return x.set_to_identity(diagonal(slab_));
      x.load(own(), opaque(lane_));
      return barrier();
    }
    const Walk walk = slab_walk(p_.b);
    T values[PerLane][kRows];
    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j) {
      const char* source = at_.b + walk.start(p_.b, slab_ * kRows, column_ + j * kLanes);
      const int count = kIsFloat16<T> && !p_.reads_b ? 0 : inside(walk, j * kLanes);
      load_walk(values[j], source, walk.step(p_.b), {0, count}, narrow<T>(0));
    }
    Slab::for_each([&](int i, int j) TRIHIP_LAMBDA {
      x.acc[i][j] = conjugate_if(p_.b.conjugate, widen(values[j][i]));
    });
    if (has_terms) {
      Slab::for_each([&](int i, int j) TRIHIP_LAMBDA {
        const int offset = Slab::offset(walk.row + i * walk.down, walk.column + i * walk.across);
        x.acc[i][j] = x.acc[i][j] + load_shared<AccType>(own() + offset + j * kLanes * kSize);
      });
      barrier();
    }
    if (!p_.b.by_rows) {
      Slab::for_each([&](int i, int j) TRIHIP_LAMBDA {
        const int offset = Slab::offset(walk.row, walk.column + 2 * i) + j * kLanes * kSize;
        store_shared(own() + offset, x.acc[i][j]);
      });
      barrier();
      x.load(own(), lane_);
      barrier();
    }
    if constexpr (kIsFloat16<T>) {
      if (p_.reads_sums) add_sums(x);
    }
  }

  // The lane's column j of the slab, in the sums.
  TRIHIP_DEVICE char* sums(int j) const {
    const uint64_t task = (item_ * kGroups + group_) >> p_.groups_log2;
    const uint64_t matrix = divide(task, p_.strips).quotient;
    return sums_at(p_, matrix, slab_ * kRows, column_ + lane_ + j * kLanes);
  }

  TRIHIP_DEVICE void add_sums(Slab& x) const {
    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j) {
      F32 values[kRows];
      const Span read = {0, lane_ + j * kLanes < columns() ? rows_ : 0};
      load_walk(values, sums(j), p_.sums.row_stride, read, 0.0f);
      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row) x.acc[row][j] += values[row];
    }
  }

  // A strip that has sums below it is whole.
  TRIHIP_DEVICE void store_sums(const Slab& x) const {
    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j) {
      char* target = sums(j);
      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row, target += p_.sums.row_stride) {
        if (row < rows_) store_global(target, x.acc[row][j]);
      }
    }
  }

  // The slab must have been shared.
  TRIHIP_DEVICE void store_slab(Slab& x) const {
    const Walk walk = slab_walk(p_.x);
    if (!p_.x.by_rows) {
      Slab::for_each([&](int i, int j) TRIHIP_LAMBDA {
        const int offset = Slab::offset(walk.row, walk.column + 2 * i) + j * kLanes * kSize;
        x.acc[i][j] = load_shared<AccType>(own() + offset);
      });
    }
    TRIHIP_UNROLL
    for (int j = 0; j < PerLane; ++j) {
      char* target = at_.c + walk.start(p_.x, slab_ * kRows, column_ + j * kLanes);
      const int count = inside(walk, j * kLanes);
      TRIHIP_UNROLL
      for (int i = 0; i < kRows; ++i, target += walk.step(p_.x)) {
        if (i < count) store_global(target, narrow<T>(x.acc[i][j]));
      }
    }
  }

  const SolveParams& p_;
  char* shared_;
  Matrices at_;
  uint64_t item_;
  int64_t column_;
  int group_;
  int lane_;
  int slab_;  // counted from the system's first row
  int rows_;  // of the slab, inside the system
};

}  // namespace trihip
