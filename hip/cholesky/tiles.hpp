// Left-looking Cholesky at any side, in tiles of 64 x 64. A block keeps a tile's sums in registers
// from their first term to their last, so each element of L is written once.
//
// For tile (i, j) the sums start as minus A. Then k runs along a panel of the rows i, and one of
// the rows j, and the product of the two is added to the sums:
//
//   left of the tile   both panels are loaded from L
//   inside the tile    the first comes from the sums. It is solved with the triangle in the second,
//                      or on the diagonal factored, and stored.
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
    Sums sums(own_thread());
    start(sums);
    // The columns before this one are known to be finished.
    int ready = p_.tickets ? p_.first_column * kSide : left_ + kSide;
    TRIHIP_NO_UNROLL
    for (int k = p_.first_term * kSide; k < left_; k = ready) {
      if (k >= ready) ready = wait_for_column(k);
      add_terms(sums, k, lesser(ready, left_));
    }
    if (ready <= left_ && !on_diagonal()) wait_for_column(left_);
    solve(sums);

    barrier_with_global();
    if (p_.tickets && thread_index() == 0) {
      release_to_card();
      store_coherent<uint32_t>(progress_of(top_), left_ / kSide);
    }
  }

  // Loads the tile of A, and meanwhile fills the mirror image of the tile of L.
  TRIHIP_DEVICE void start(Sums& sums) const {
    const CholeskyParams& p = reread(p_);
    const Coord own = sums.origin();
    const int row = top_ + own.row, column = left_ + own.at;
    const char* a = at_.a + offset_in(p.a, row, column);
    T given[Sums::kCount];
    TRIHIP_UNROLL
    for (int n = 0; n < Sums::kCount; ++n) {
      const Coord by = Sums::offset(n);
      given[n] = T{};
      if (by.row < p.side - row && by.at - by.row <= row - column) {
        given[n] = load_global<T>(a + offset_in(p.a, by.row, by.at));
      }
    }
    if (p.fills) fill_image();
    TRIHIP_UNROLL
    for (int n = 0; n < Sums::kCount; ++n) {
      sums.set(n, -conjugate_if(p.a.conjugate, widen(p.format, given[n])));
    }
  }

  // A thread has one place along the image's lines, and takes every few of them.
  TRIHIP_DEVICE void fill_image() const {
    constexpr int kLines = Sums::kThreads / kSide;
    const CholeskyParams& p = reread(p_);
    const int thread = own_thread(), place = thread % kSide, first = thread / kSide;
    // Element (r, c) of the image is in the dead half if r < c + reach.
    const int columns = lesser(p.side - top_, int(kSide)), reach = top_ - left_;
    const bool by_rows = p.l.by_rows;
    const Span lines = by_rows ? Span{0, place < columns ? lesser(place + reach, int(kSide)) : 0}
                               : Span{place + 1 - reach, columns};
    const int64_t step = kLines * (by_rows ? p.l.row_stride : p.l.column_stride);
    char* to =
        at_.l + offset_in(p.l, left_ + (by_rows ? first : place), top_ + (by_rows ? place : first));
    TRIHIP_NO_UNROLL
    for (int line = first; line < lines.end; line += 4 * kLines) {
      TRIHIP_UNROLL
      for (int i = 0; i < 4; ++i, to += step) {
        if (lines.holds(line + i * kLines)) store_global(to, fill_value<T>(p));
      }
    }
  }

  // The mainloop, over finished columns left of the tile.
  TRIHIP_DEVICE void add_terms(Sums& sums, int begin, int end) const {
    const CholeskyParams& p = reread(p_);
    const Walk walk(p.l.by_rows, own_thread());
    const int64_t step = walk.step(p.l.row_stride, p.l.column_stride);
    const char* own_at = at_.l + offset_in(p.l, top_ + walk.row, begin + walk.column);
    const int64_t apart = (left_ - top_) * p.l.row_stride;
    const Span own_live = {0, walk.live(top_, begin, p.side).end},
               other_live = {0, walk.live(left_, begin, p.side).end};
    const bool is_needed = sums.is_needed(0, p.side - top_, on_diagonal());
    Fetched own, other;
    const auto fetch = [&]() TRIHIP_LAMBDA {
      load_walk(own, own_at, step, own_live, T{});
      load_walk(other, own_at + apart, step, other_live, T{});
      own_at += kDepth * p.l.column_stride;
    };
    fetch();
    TRIHIP_NO_UNROLL
    for (int k = begin; k < end; k += kDepth) {
      barrier();
      walk.for_each(shared_.own,
                    [&](int i, AccType& to) TRIHIP_LAMBDA { to = widen(p.format, own[i]); });
      share_other(walk, other);
      if (k + kDepth < end) fetch();
      barrier();
      if (is_needed) sums.add_product(shared_.own, shared_.other);
    }
  }

  // Turns the sums into L, a panel at a time.
  TRIHIP_DEVICE void solve(Sums& sums) const {
    const int end = lesser(left_ + kSide, p_.side);
    Fetched other = {};
    if (!on_diagonal()) fetch_triangle(other, left_);
    TRIHIP_NO_UNROLL
    for (int k = left_; k < end; k += kDepth) {
      const int next = k + kDepth;
      barrier();
      sums.share(shared_.own, k - left_);
      if (!on_diagonal()) {
        share_other(Walk(p_.l.by_rows, own_thread()), other);
        if (next < end) fetch_triangle(other, next);
      }
      barrier();
      solve_panel(k);
      store_panel(k);
      if (next < end && sums.is_needed(next - left_, p_.side - top_, on_diagonal())) {
        sums.add_product(shared_.own, shared_.other);
      }
    }
  }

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

  // A panel of tile (j, j).
  TRIHIP_DEVICE void fetch_triangle(Fetched& to, int k) const {
    const CholeskyParams& p = reread(p_);
    const Walk walk(p.l.by_rows, own_thread());
    load_walk(to, at_.l + offset_in(p.l, left_ + walk.row, k + walk.column),
              walk.step(p.l.row_stride, p.l.column_stride), walk.live(left_, k, p.side), T{});
  }

  TRIHIP_DEVICE void share_other(const Walk& walk, const Fetched& other) const {
    walk.for_each(shared_.other, [&](int i, AccType& to) TRIHIP_LAMBDA {
      to = conjugate_if(true, widen(p_.format, other[i]));
    });
  }

  // Turns the panel of sums into that of L, with a thread for each row. On the diagonal that is the
  // other panel too.
  TRIHIP_DEVICE void solve_panel(int k) const {
    const int row = own_thread(), first = k - left_, lane = row - first;
    // On the diagonal, the lanes that have the triangle factor it, and solve their other rows too.
    const int first_waiting = on_diagonal() ? (first / Lanes + 1) * Lanes : 0;
    const int top_row = lane_group() * Lanes;
    const bool has_row = top_row < kSide && top_row >= first_waiting - Lanes;
    const bool has_pivot = uint32_t(lane) < kDepth;
    PanelRow<AccType, Panel> own = {};
    Root<Real> root = {};
    if (has_row) {
      // Taken from zero, a sum of zero gives no negative zero.
      TRIHIP_UNROLL
      for (int c = 0; c < kDepth; ++c) own.x[c] = AccType(0) + -shared_.own.at[c][row];
      if (top_row < first_waiting) {
        own.factor(shared_.other, first, shared_.pivots, lane, kDepth);
        root = Root<Real>::of(shared_.pivots[uint32_t(lane) % kDepth]);
      }
    }
    if (first_waiting < kSide) {
      if (has_pivot) {
        shared_.reciprocals[lane] =
            on_diagonal() ? root.reciprocal
                          : Root<Real>::reciprocal_of(real_part(shared_.other.at[lane][row]));
      }
      barrier();
      if (has_row && top_row >= first_waiting) {
        own.substitute(shared_.other, first, shared_.reciprocals);
      }
    }
    if (has_row) {
      TRIHIP_UNROLL
      for (int c = 0; c < kDepth; ++c) shared_.own.at[c][row] = own.x[c];
      if (on_diagonal() && has_pivot) shared_.own.at[lane][row] = root.value;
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
    const int failed = shared_.own.first_failure(k - left_, lesser(p_.side - k, int(kDepth)));
    if (k > 0 && !failed) return;
    char* info = CholeskyOperands::of(reread(p_), matrix_).info;
    if (k == 0 || load_global<int32_t>(info) == 0) store_global(info, int32_t(k + failed));
  }

  TRIHIP_DEVICE void store_panel(int k) const {
    const CholeskyParams& p = reread(p_);
    const Walk walk(p.l.by_rows, own_thread());
    AccType values[Walk::kCount];
    walk.for_each(shared_.own, [&](int i, AccType& from) TRIHIP_LAMBDA { values[i] = from; });
    char* to = at_.l + offset_in(p.l, top_ + walk.row, k + walk.column);
    const int64_t step = walk.step(p.l.row_stride, p.l.column_stride);
    const Span live = walk.live(top_, k, p.side);
    TRIHIP_UNROLL
    for (int i = 0; i < Walk::kCount; ++i, to += step) {
      if (live.holds(i)) store_global(to, narrow<T>(p.format, values[i]));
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
