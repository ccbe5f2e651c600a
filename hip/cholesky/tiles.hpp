// Left-looking Cholesky at any side, in tiles of 64 x 64. A block keeps a tile's sums in registers
// from their first term to their last, so each element of L is written once.
//
// For tile (i, j) the mainloop runs along k, with a panel of the rows i and one of the rows j:
//
//   left of the tile   both panels are loaded from L, and multiplied into the sums
//   inside the tile    the first is loaded from A, less its sums. It is solved with the triangle in
//                      the second, or on the diagonal factored. Then it is stored, and multiplied.
//
// The tile needs those to its left in rows i and j, and tile (j, j). There are three ways to have
// them first. One block takes all of a matrix's tiles in turn; or a launch takes only tiles that do
// not need one another; or the launch is chained. Then each block draws a tile by ticket, as in
// solve/mailbox.hpp, and waits for each column of tiles just before it loads it. Blocks of later
// columns have summed all that they can by the time that their turn comes, which is the look-ahead.
#pragma once

#include "../arch/shared_base.hpp"
#include "../solve/mailbox.hpp"
#include "../solve/quotient.hpp"
#include "operands.hpp"
#include "panel.hpp"
#include "panel_walk.hpp"
#include "tile_sums.hpp"

namespace trihip {

// `Lanes` run in lockstep: a wave, or half of one.
template <class T, class Atom, int WavesDown, int WavesAcross, int Lanes>
class TiledCholesky {
  using AccType = AccumulatorOf<T>;
  using Real = RealOf<T>;
  // A thread holds a row of a panel beside its sums, so complex panels are narrower.
  static constexpr int kSide = TRIHIP_CHOLESKY_TILE, kDepth = kIsComplex<T> ? 8 : 16;
  using Panel = CholeskyPanel<AccType, kSide, kDepth>;
  using Sums = TileSums<Atom, kSide, WavesDown, WavesAcross>;
  using Walk = PanelWalk<kSide, kDepth, Sums::kThreads>;
  using Fetched = T[Walk::kCount];

  struct Shared {
    Panel own;    // of the rows i
    Panel other;  // of the rows j, conjugated
    Panel sums;
    Real pivots[kDepth];
    Real reciprocals[kDepth];
    uint32_t ticket;
    int32_t ready;
  };

 public:
  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const CholeskyParams& params, char* memory) {
    static_assert(Threads == Sums::kThreads && SharedBytes == sizeof(Shared));
    Shared& shared = *reinterpret_cast<Shared*>(pinned_shared(memory));
    for_block_items(params, [&](const CholeskyParams& p, uint64_t item) TRIHIP_LAMBDA {
      if (p.tickets) item = as_uniform(draw_ticket(p.tickets, shared.ticket));
      // Every matrix's first tile comes before any second one.
      const Division place = divide(item, p.matrices);
      const int tiles_down = (p.side + kSide - 1) / kSide;
      int j = p.first_column, i = j + p.first_tile + int(place.quotient) * p.tiles_per_item;
      TRIHIP_NO_UNROLL
      for (int left = p.tiles_per_item; left > 0; --left, ++i) {
        TRIHIP_NO_UNROLL
        while (i >= tiles_down) i -= tiles_down - ++j;
        TiledCholesky(reread(p), shared, place.remainder, i, j).factor_tile();
      }
    });
  }

 private:
  TRIHIP_DEVICE TiledCholesky(const CholeskyParams& p, Shared& shared, uint64_t matrix, int i,
                              int j)
      : p_(p),
        shared_(shared),
        at_(CholeskyOperands::of(p, matrix)),
        matrix_(matrix),
        top_(i * kSide),
        left_(j * kSide) {}

  // In a form that the compiler cannot see through. It would hold every address that follows from
  // the index through the mainloop, and spill.
  static TRIHIP_DEVICE int own_thread() {
    return uint32_t(pinned(opaque(thread_index()))) % Sums::kThreads;
  }

  // NVIDIA's compiler makes a second copy of code that exchanges values, unless it knows that a
  // whole warp takes the branch.
  static TRIHIP_DEVICE int lane_group() {
    return kScalarAddresses ? own_thread() / Lanes : wave_index<Lanes>();
  }

  TRIHIP_DEVICE bool on_diagonal() const { return top_ == left_; }

  TRIHIP_DEVICE void factor_tile() const {
    const int begin = p_.first_term * kSide, end = lesser(left_ + kSide, p_.side);
    // The columns before this one are known to be finished.
    int ready = p_.tickets ? p_.first_column * kSide : end;
    Sums sums(own_thread());
    Fetched own = {}, other = {};
    // A turn starts to load the next panels. The first turn does nothing else.
    TRIHIP_NO_UNROLL
    for (int k = begin - kDepth; k < end; k += kDepth) {
      const int next = k + kDepth;
      if (k >= begin) {
        barrier();
        share(own, other, k);
        if (k >= left_) sums.share(shared_.sums, k - left_);
      }
      if (next < end) {
        if (next >= ready && loads_other(next)) ready = wait_for_column(next);
        fetch(own, other, next);
      }
      if (k < begin) continue;
      barrier();
      if (k >= left_) {
        solve_panel(k);
        store_panel(k);
      }
      if (next < end && sums.is_needed(next - left_, p_.side - top_, on_diagonal())) {
        sums.add_product(shared_.own, shared_.other);
      }
    }

    barrier_with_global();
    if (p_.tickets && thread_index() == 0) {
      release_to_card();
      store_coherent<uint32_t>(progress_of(top_), left_ / kSide);
    }
  }

  // Inside a tile on the diagonal, the second panel is the first once that is factored.
  TRIHIP_DEVICE bool loads_other(int k) const { return k < left_ || !on_diagonal(); }

  TRIHIP_DEVICE char* progress_of(int row) const {
    const CholeskyParams& p = reread(p_);
    const int tiles_down = (p.side + kSide - 1) / kSide;
    return p.progress + (matrix_ * tiles_down + row / kSide) * sizeof(int32_t);
  }

  // Waits until column k can be loaded, and gives the first that may not be ready.
  TRIHIP_DEVICE int wait_for_column(int k) const {
    if (thread_index() == 0) {
      const auto finished = [&](int row) TRIHIP_LAMBDA {
        return (int32_t(load_coherent<uint32_t>(progress_of(row))) + 1) * kSide;
      };
      int ready;
      for (;;) {
        const int own = finished(top_), other = finished(left_);
        ready = own >= left_ ? other : lesser(own, other);
        if (ready > k) break;
        // The further a tile is from its turn the longer it sleeps, up to 2 microseconds, so that
        // its looks do not queue in front of those that the factorisation is waiting for.
        sleep_for(lesser((top_ - k) / kSide - 1, 8));
      }
      acquire_from_card();
      shared_.ready = ready;
    }
    barrier_with_global();
    return as_uniform(shared_.ready);
  }

  TRIHIP_DEVICE void fetch(Fetched& own, Fetched& other, int k) const {
    const int thread = own_thread();
    const CholeskyParams& p = reread(p_);
    const auto load = [&](Fetched& to, const SolveMatrix& matrix, const char* data,
                          int top) TRIHIP_LAMBDA {
      const Walk walk(matrix.by_rows, thread);
      load_walk(to, data + offset_in(matrix, top + walk.row, k + walk.column),
                walk.step(matrix.row_stride, matrix.column_stride), walk.live(top, k, p.side), T{});
    };
    load(own, k < left_ ? p.l : p.a, k < left_ ? at_.l : at_.a, top_);
    if (loads_other(k)) load(other, p.l, at_.l, left_);
  }

  TRIHIP_DEVICE void share(const Fetched& own, const Fetched& other, int k) const {
    const int thread = own_thread();
    const CholeskyParams& p = reread(p_);
    const SolveMatrix& source = k < left_ ? p.l : p.a;
    Walk(source.by_rows, thread).for_each(shared_.own, [&](int i, AccType& to) TRIHIP_LAMBDA {
      to = conjugate_if(source.conjugate, widen(p.format, own[i]));
    });
    if (!loads_other(k)) return;
    Walk(p.l.by_rows, thread).for_each(shared_.other, [&](int i, AccType& to) TRIHIP_LAMBDA {
      to = conjugate_if(true, widen(p.format, other[i]));
    });
  }

  // Turns the panel of A into that of L, with a thread for each row.
  TRIHIP_DEVICE void solve_panel(int k) const {
    const int row = own_thread(), first = k - left_, lane = row - first;
    // On the diagonal, the lanes that have the triangle factor it, and solve their other rows too.
    const int first_waiting = on_diagonal() ? (first / Lanes + 1) * Lanes : 0;
    const int top_row = lane_group() * Lanes;
    const bool has_row = top_row < kSide && top_row >= first_waiting - Lanes;
    PanelRow<AccType, Panel> own = {};
    if (has_row) {
      TRIHIP_UNROLL
      for (int c = 0; c < kDepth; ++c) {
        own.x[c] = shared_.own.at[c][row] + -shared_.sums.at[c][row];
        if (c == kDepth / 2 - 1) keep_order();
      }
      if (top_row < first_waiting) own.factor(shared_.other, first, shared_.pivots, lane, kDepth);
    }
    if (first_waiting < kSide) {
      if (uint32_t(lane) < kDepth) {
        shared_.reciprocals[lane] =
            Root<Real>::reciprocal_of(real_part(shared_.other.at[lane][row]));
      }
      barrier();
      if (has_row && top_row >= first_waiting) {
        own.substitute(shared_.other, first, shared_.reciprocals);
      }
    }
    if (has_row) {
      TRIHIP_UNROLL
      for (int c = 0; c < kDepth; ++c) shared_.own.at[c][row] = own.x[c];
      if (on_diagonal() && lane >= kDepth) {
        TRIHIP_UNROLL
        for (int c = 0; c < kDepth; ++c) shared_.other.at[c][row] = conjugate_if(true, own.x[c]);
      }
    }
    barrier();
    if (on_diagonal() && p_.info && row == Sums::kThreads - 1) report(k);
  }

  // The first panel sets `info`, and a later one changes it only for the first failure.
  TRIHIP_DEVICE void report(int k) const {
    const int failed = shared_.other.first_failure(k - left_, lesser(p_.side - k, int(kDepth)));
    if (k > 0 && !failed) return;
    char* info = CholeskyOperands::of(reread(p_), matrix_).info;
    if (k == 0 || load_global<int32_t>(info) == 0) store_global(info, int32_t(k + failed));
  }

  // Stores the panel of L, and fills its mirror image.
  TRIHIP_DEVICE void store_panel(int k) const {
    const CholeskyParams& p = reread(p_);
    const SolveMatrix& l = p.l;
    const int thread = own_thread();
    const Walk walk(l.by_rows, thread), image(!l.by_rows, thread);
    AccType values[Walk::kCount];
    walk.for_each(shared_.own, [&](int i, AccType& from) TRIHIP_LAMBDA { values[i] = from; });
    store_walk(at_.l + offset_in(l, top_ + walk.row, k + walk.column),
               walk.step(l.row_stride, l.column_stride), walk.live(top_, k, p.side),
               [&](int i) TRIHIP_LAMBDA { return narrow<T>(p.format, values[i]); });
    if (!p.fills) return;
    store_walk(at_.l + offset_in(l, k + image.column, top_ + image.row),
               image.step(l.column_stride, l.row_stride), image.live(top_, k, p.side, 1),
               [&](int) TRIHIP_LAMBDA { return fill_value<T>(p); });
  }

  template <class Value>
  static TRIHIP_DEVICE void store_walk(char* to, int64_t step, Span live, const Value& value) {
    TRIHIP_UNROLL
    for (int i = 0; i < Walk::kCount; ++i, to += step) {
      if (live.holds(i)) store_global(to, value(i));
    }
  }

  const CholeskyParams& p_;
  Shared& shared_;
  CholeskyOperands at_;
  uint64_t matrix_;
  int top_;
  int left_;
};

}  // namespace trihip
