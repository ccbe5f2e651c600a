// Forward substitution for a few right-hand sides (trsv), at any side. It reads A once.
//
// A task is a strip of up to `Columns` columns of one X, and is cut into blocks of `Rows` rows. For
// a row block, the threads take its tiles of A from left to right. A tile is loaded in the order of
// its storage, and passes through shared memory to the threads that multiply it: one for each row
// and each share of k. The last tile is the triangle, which is solved where it lies.
//
//   row block 0   solve
//   row block 1   subtract   solve
//   row block 2   subtract   subtract   solve
//
// A thread block takes all of a task's row blocks in turn, and reads back what it stored in X. In a
// chained launch it takes one, and waits for the others' unknowns in a mailbox. All row blocks then
// read A at once, and only the triangles follow one another.
#pragma once

#include "../arch/shared_base.hpp"
#include "mailbox.hpp"
#include "system.hpp"
#include "triangle.hpp"

namespace trihip {

template <class T, int Rows, int Columns>
class RowBlockSolve {
  using AccType = AccumulatorOf<T>;
  // A thread's elements of a tile.
  static constexpr int kDepth = Rows / Columns;
  // On an H200 steps of 8 rows solve a large system 1.4 times as fast as steps of 4, but they take
  // twice the registers. The small row blocks are for batches, which need many waves.
  static constexpr int kStep = Rows / 8;

  struct alignas(kChunkBytes) Shared {
    SharedTriangle<AccType, Rows, kStep> tile;
    AccType x[Columns][Rows];
    AccType partial_sums[Columns][Columns][Rows];  // by share of k, then by column
    uint32_t ticket;
  };

 public:
  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const SolveParams& params, char* memory) {
    static_assert(Threads == Rows * Columns && SharedBytes == sizeof(Shared));
    Shared& shared = *reinterpret_cast<Shared*>(pinned_shared(memory));
    for_block_items(params, [&](const SolveParams& p, uint64_t task) TRIHIP_LAMBDA {
      Span blocks = {0, (p.side + Rows - 1) / Rows};
      if (p.chained) {
        // Every task's first row block comes before any second one.
        const Division place = divide(draw_ticket(p.chain.tickets, shared.ticket), p.chain.tasks);
        blocks = {int(place.quotient), int(place.quotient) + 1};
        task = place.remainder;
      }
      RowBlockSolve(p, task, shared).solve(blocks);
    });
  }

 private:
  TRIHIP_DEVICE RowBlockSolve(const SolveParams& p, uint64_t task, Shared& shared)
      : p_(p), shared_(shared) {
    const uint32_t thread = opaque(thread_index());
    const Division place = divide(task, p.strips);
    near_ = thread % Rows;
    far_ = thread / Rows;
    matrix_ = place.quotient;
    at_ = find_matrices(p, matrix_, {p.a.data, p.b.data, p.x.data});
    first_column_ = place.remainder * Columns;
    columns_ = clamp(p.columns - first_column_, 0, Columns);
  }

  TRIHIP_DEVICE void solve(Span blocks) {
    // A thread owns one element of each row block of X, in row `near_` and column `far_`.
    const bool active = far_ < columns_;
    T next_tile[kDepth];
    fetch_tile(blocks.begin, 0, next_tile);
    TRIHIP_NO_UNROLL
    for (int block = blocks.begin; block < blocks.end; ++block) {
      const int row = block * Rows + near_;
      AccType sum = 0, pivot = 1, partial_sums[Columns] = {};
      if (active && row < p_.side) sum = load_right_side<T>(p_, at_.b, matrix_, row, column());
      if (far_ == 0 && row < p_.side && !p_.unit) {
        pivot = load_element<T>(p_.a, at_.a + offset_in(p_.a, row, row));
      }

      // Turn t multiplies tile t - 1, shares tile t, and starts to load tile t + 1. So the triangle
      // is ready before the last unknowns are waited for.
      Mail<AccType> next_x = {};
      TRIHIP_NO_UNROLL
      for (int t = 0; t <= block; ++t) {
        AccType a[kDepth];
        if (t > 0) {
          TRIHIP_UNROLL
          for (int i = 0; i < kDepth; ++i) a[i] = shared_.tile.a[far_ * kDepth + i][near_];
        }
        barrier();
        share_tile(next_tile);
        Mail<AccType> x = next_x;
        const bool is_last = t == block;
        if (active && !is_last) next_x = fetch_x(t);
        if (block + is_last < blocks.end)
          fetch_tile(block + is_last, is_last ? 0 : t + 1, next_tile);
        if (is_last && far_ == 0) shared_.tile.pivots[near_] = Pivot<AccType>::of(pivot);
        if (active && t > 0) shared_.x[far_][near_] = finish_x(x, t - 1, block - t);
        barrier();
        if (t > 0) subtract(a, partial_sums);
      }

      if (block > 0) sum = add_shares(sum, partial_sums);
      const int rows = lesser(p_.side - block * Rows, Rows);
      const AccType x = shared_.tile.solve(sum, near_, rows, active, shared_.x[far_]);
      if (active && near_ < rows) {
        if (p_.chain.in_x) {
          Mail<T>::post(x_address(block), narrow<T>(x));
        } else {
          if (p_.chained) Mail<AccType>::post(mail_slot(block), x);
          store_global(x_address(block), narrow<T>(x));
        }
      }
    }
  }

  // Element i of a thread is at `near_` along the tile's lines, in line `far_ + i * Columns`. Those
  // that are not below A's diagonal, or are past its end, are not read.
  TRIHIP_DEVICE void fetch_tile(int block, int t, T (&values)[kDepth]) const {
    // Held through the loop, the multiples of its strides would fill AMD's scalar registers.
    const SolveMatrix& a = reread(p_).a;
    const int rows = p_.side - block * Rows, reach = t == block ? 0 : Rows;
    // How many of the thread's lines come before this one.
    const auto before = [&](int line) TRIHIP_LAMBDA {
      return int(uint32_t(greater(line - far_ + Columns - 1, 0)) / Columns);
    };
    const Span read = a.by_rows ? Span{before(near_ + 1 - reach), before(rows)}
                                : Span{0, near_ < rows ? before(near_ + reach) : 0};
    const int row = block * Rows + (a.by_rows ? far_ : near_);
    const int k = t * Rows + (a.by_rows ? near_ : far_);
    load_walk(values, at_.a + offset_in(a, row, k),
              Columns * (a.by_rows ? a.row_stride : a.column_stride), read, narrow<T>(0));
  }

  TRIHIP_DEVICE void share_tile(const T (&values)[kDepth]) const {
    const auto share = [&](bool by_rows) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int i = 0; i < kDepth; ++i) {
        const int line = far_ + i * Columns;
        (by_rows ? shared_.tile.a[near_][line] : shared_.tile.a[line][near_]) =
            conjugate_if(p_.a.conjugate, widen(values[i]));
      }
    };
    p_.a.by_rows ? share(true) : share(false);
  }

  TRIHIP_DEVICE int64_t column() const { return first_column_ + far_; }

  TRIHIP_DEVICE char* x_address(int block) const {
    return at_.c + offset_in(p_.x, block * Rows + near_, column());
  }

  TRIHIP_DEVICE char* mail_slot(int block) const {
    return p_.chain.mail + (matrix_ * p_.columns + column()) * p_.chain.column_stride +
           (block * Rows + near_) * sizeof(AccType);
  }

  // Whether unknowns come from X, in its type. Unless the launch is chained, the thread that needs
  // one is the thread that stored it.
  TRIHIP_DEVICE bool reads_x() const { return !p_.chained || p_.chain.in_x; }

  // Starts to load the thread's unknown of an earlier row block.
  TRIHIP_DEVICE Mail<AccType> fetch_x(int block) const {
    if constexpr (kIsFloat16<T>) {
      if (reads_x()) return {{Mail<T>::peek(x_address(block)).words[0]}};
    }
    return Mail<AccType>::peek(reads_x() ? x_address(block) : mail_slot(block));
  }

  // `slack` row blocks lie between that one and this. The more there are the longer this one
  // sleeps, so that its looks do not queue in front of those of the block whose turn is next. The
  // limit of 2 microseconds is about one row block's turn on an H200.
  TRIHIP_DEVICE AccType finish_x(Mail<AccType> x, int block, int slack) const {
    const int quarters = lesser(slack, 8);
    if constexpr (kIsFloat16<T>) {
      if (reads_x()) {
        Mail<T> rounded = {{uint16_t(x.words[0])}};
        if (p_.chained) rounded.wait(x_address(block), quarters);
        return widen(bit_cast<T>(rounded));
      }
    }
    if (p_.chained) x.wait(reads_x() ? x_address(block) : mail_slot(block), quarters);
    return bit_cast<AccType>(x);
  }

  TRIHIP_DEVICE void subtract(const AccType (&a)[kDepth], AccType (&sums)[Columns]) const {
    TRIHIP_UNROLL
    for (int j = 0; j < Columns; ++j) {
      if (j >= columns_) continue;
      TRIHIP_UNROLL
      for (int i = 0; i < kDepth; ++i) {
        sums[j] = multiply_add(-a[i], shared_.x[j][far_ * kDepth + i], sums[j]);
      }
    }
  }

  // Adds each share of k to the thread's own element.
  TRIHIP_DEVICE AccType add_shares(AccType sum, const AccType (&partial_sums)[Columns]) const {
    TRIHIP_UNROLL
    for (int j = 0; j < Columns; ++j) shared_.partial_sums[far_][j][near_] = partial_sums[j];
    barrier();
    TRIHIP_UNROLL
    for (int share = 0; share < Columns; ++share) {
      sum = sum + shared_.partial_sums[share][far_][near_];
    }
    return sum;
  }

  const SolveParams& p_;
  Shared& shared_;
  Matrices at_;
  uint64_t matrix_;
  int64_t first_column_;
  int columns_;  // of the strip, inside X
  int near_;     // the thread's index, modulo Rows
  int far_;      // and over Rows
};

}  // namespace trihip
