// The staged pipeline: global memory to registers to shared memory to an atom, double buffered.
//
// An atom is one wave-wide multiplication of kSide x kSide sums by kStepBytes of k. It gives:
//   Input, Sums                  the element type, and kSums accumulators a lane
//   Piece, kPieces, read()       what a lane reads of a factor
//   a_spot(), b_spot()           the row and byte at which it reads each piece
//   sum_spot()                   the row and column of each of its sums
//   multiply()
//   kLookAhead                   whether two sets of pieces fit in registers
#pragma once

#include "epilogue.hpp"
#include "feed.hpp"

namespace trihip {

template <class AtomType, int Rows, int Columns, int RowBytes, int WavesDown, int WavesAcross,
          bool AKMajor, bool BKMajor>
struct Staged {
  using Atom = AtomType;
  using Input = typename Atom::Input;
  using Sum = SumOf<Input>;
  static constexpr int kThreads = WavesDown * WavesAcross * Atom::kLanes;
  using APanel = Panel<sizeof(Input), Rows, RowBytes, kThreads, AKMajor>;
  using BPanel = Panel<sizeof(Input), Columns, RowBytes, kThreads, BKMajor>;
  static constexpr int kDepth = APanel::kDepth;
  static constexpr int kSlices = RowBytes / Atom::kStepBytes;
  static constexpr int kBufferBytes = APanel::kBytes + BPanel::kBytes;
  static constexpr int kSharedBytes = 2 * kBufferBytes;

  // Waves take atoms in turn, so one row of each wave's atoms is a run of whole rows of the tile.
  static constexpr int kRowStep = WavesDown * Atom::kSide, kColumnStep = WavesAcross * Atom::kSide;
  static constexpr int kDown = Rows / kRowStep, kAcross = Columns / kColumnStep;
  static constexpr int slab_rows(int rows) {
    return rows * Columns * int(sizeof(Sum)) <= kSharedBytes ? rows : slab_rows(rows / 2);
  }
  static constexpr int kSlabRows = slab_rows(Rows);
  static_assert(kSlabRows >= kRowStep);
  static_assert(!Atom::kLookAhead || kSlices % 2 == 0);

  using Sums = typename Atom::Sums[kDown][kAcross];
  using Fragment = typename Atom::Piece[Atom::kPieces];

  // One slice of k, for all of a wave's atoms.
  struct Fragments {
    Fragment a[kDown];
    Fragment b[kAcross];
  };

  // The tile's row and column at which a thread's first atom starts.
  static TRIHIP_CONSTEXPR Spot corner(uint32_t thread) {
    const uint32_t wave = thread / Atom::kLanes;
    return {int(wave / WavesAcross) * Atom::kSide, int(wave % WavesAcross) * Atom::kSide};
  }

  // Where a thread's pieces are in a buffer.
  class Reader {
   public:
    TRIHIP_CONSTEXPR explicit Reader(uint32_t thread) : a_(), b_() {
      for (int piece = 0; piece < Atom::kPieces; ++piece) {
        const Spot a = Atom::a_spot(thread % Atom::kLanes, piece);
        const Spot b = Atom::b_spot(thread % Atom::kLanes, piece);
        a_[piece] = APanel::offset({corner(thread).row + a.row, a.at});
        b_[piece] = BPanel::offset({corner(thread).at + b.row, b.at});
      }
    }
    TRIHIP_CONSTEXPR int a(int buffer, int slice, int atom, int piece) const {
      const int fixed = APanel::offset({atom * kRowStep, slice * Atom::kStepBytes});
      return combine(a_[piece] + buffer, fixed);
    }
    TRIHIP_CONSTEXPR int b(int buffer, int slice, int atom, int piece) const {
      const int fixed = BPanel::offset({atom * kColumnStep, slice * Atom::kStepBytes});
      return combine(b_[piece] + buffer, fixed) + APanel::kBytes;
    }

   private:
    int a_[Atom::kPieces];
    int b_[Atom::kPieces];
  };

  static TRIHIP_DEVICE void read(Fragments& to, const Reader& reader, const char* shared,
                                 int buffer, int slice) {
    TRIHIP_UNROLL
    for (int piece = 0; piece < Atom::kPieces; ++piece) {
      TRIHIP_UNROLL
      for (int j = 0; j < kAcross; ++j) {
        to.b[j][piece] = Atom::read(shared + reader.b(buffer, slice, j, piece));
      }
      TRIHIP_UNROLL
      for (int i = 0; i < kDown; ++i) {
        to.a[i][piece] = Atom::read(shared + reader.a(buffer, slice, i, piece));
      }
    }
  }

  static TRIHIP_DEVICE void multiply(Sums& sums, const Fragments& from) {
    TRIHIP_UNROLL
    for (int i = 0; i < kDown; ++i) {
      TRIHIP_UNROLL
      for (int j = 0; j < kAcross; ++j) Atom::multiply(sums[i][j], from.a[i], from.b[j]);
    }
  }

  // The steps at which a factor's fast path gives the right panel.
  static TRIHIP_DEVICE Span plain_steps(const Strip& strip, int last_vector_k, int k) {
    const Span stored = every_row_live(strip.factor.stored, strip.row, strip.rows, k);
    const int loadable = last_vector_k < 0 ? 0 : last_vector_k / kDepth + 1;
    return {steps_to(stored.begin), lesser(stored.end / kDepth, loadable)};
  }

  static TRIHIP_DEVICE int steps_to(int k) { return (uint32_t(k) + kDepth - 1) / kDepth; }

  static TRIHIP_DEVICE void accumulate(Sums& sums, const MatmulParams& p, const Tile& tile,
                                       char* shared) {
    const uint32_t thread = opaque(thread_index());
    const Strip a = {p.a, tile.at.a + tile.row * p.a.row_stride, tile.row, tile.rows};
    const Strip b = {p.b, tile.at.b + tile.column * p.b.row_stride, tile.column, tile.columns};
    Feed<APanel> a_feed(a, thread);
    Feed<BPanel> b_feed(b, thread);
    const Reader reader(thread);
    const Span steps = {tile.depth.begin / kDepth, steps_to(tile.depth.end)};
    const Span a_plain = plain_steps(a, a_feed.last_k(), p.k);
    const Span b_plain = plain_steps(b, b_feed.last_k(), p.k);
    const Span plain = a_plain & b_plain;

    const auto start = [&](int step) TRIHIP_LAMBDA {
      return lesser(lesser(step, steps.end - 1) * kDepth, int(p.last_step_k));
    };
    const auto load = [&](int step) TRIHIP_LAMBDA {
      a_feed.load(start(step));
      b_feed.load(start(step));
    };
    // Stores the loaded step, and starts loading the one after it.
    const auto stage = [&](int step, int buffer) TRIHIP_LAMBDA {
      a_feed.store(shared, buffer);
      b_feed.store(shared + APanel::kBytes, buffer);
      load(step + 1);
    };
    const auto mend = [&](int step, int buffer) TRIHIP_LAMBDA {
      const int k = start(step), repeated = step * kDepth - k;
      char *a_panel = shared + buffer, *b_panel = a_panel + APanel::kBytes;
      barrier();
      if (k > a_feed.last_k() || k > b_feed.last_k()) {
        if (k > a_feed.last_k()) gather<APanel>(a, k, p.k, a_panel);
        if (k > b_feed.last_k()) gather<BPanel>(b, k, p.k, b_panel);
        barrier();
      }
      if (!a_plain.holds(step)) repair<APanel, Input>(a, k, repeated, p.k, a_panel);
      if (!b_plain.holds(step)) repair<BPanel, Input>(b, k, repeated, p.k, b_panel);
    };

    load(steps.begin);
    stage(steps.begin, 0);
    // With look-ahead, a step's last slice is multiplied after the next barrier, while that
    // step's first is being read.
    Fragments fragments[Atom::kLookAhead ? 2 : 1] = {};
    int buffer = 0, step = steps.begin;
    TRIHIP_NO_UNROLL
    do {
      if (__builtin_expect(!plain.holds(step), 0)) mend(step, buffer);
      barrier();
      ++step;
      TRIHIP_UNROLL
      for (int slice = 0; slice < kSlices; ++slice) {
        read(fragments[Atom::kLookAhead ? slice % 2 : 0], reader, shared, buffer, slice);
        if (slice == 0) stage(step, kBufferBytes - buffer);
        multiply(sums, fragments[Atom::kLookAhead ? 1 - slice % 2 : 0]);
      }
      buffer = kBufferBytes - buffer;
    } while (step < steps.end);
    if constexpr (Atom::kLookAhead) multiply(sums, fragments[1]);
  }

  // Where a thread's sum goes in the slab.
  static TRIHIP_CONSTEXPR int sum_offset(uint32_t thread, int down, int across, int index) {
    const Spot lane = Atom::sum_spot(thread % Atom::kLanes, 0), own = Atom::sum_spot(0, index);
    const Spot first = {corner(thread).row + lane.row, corner(thread).at + lane.at};
    const Spot fixed = {down * kRowStep + own.row, across * kColumnStep + own.at};
    return combine(slab_offset<Sum, Columns>(first), slab_offset<Sum, Columns>(fixed));
  }

  static TRIHIP_DEVICE void write_slab(const Sums& sums, int first_row, char* slab) {
    constexpr int kRun = Atom::kSumRun;
    const uint32_t thread = opaque(thread_index());
    TRIHIP_UNROLL
    for (int i = 0; i < kDown; ++i) {
      if (i * kRowStep / kSlabRows * kSlabRows != first_row) continue;
      TRIHIP_UNROLL
      for (int j = 0; j < kAcross; ++j) {
        TRIHIP_UNROLL
        for (int first = 0; first < Atom::kSums; first += kRun) {
          Chunk run = {};
          TRIHIP_UNROLL
          for (int e = 0; e < kRun; ++e) {
            const Sum sum = sums[i][j][first + e];
            put_element<sizeof(Sum)>(run, e, bit_cast<Bits<sizeof(Sum)>>(sum));
          }
          store_shared(slab + sum_offset(thread, i % (kSlabRows / kRowStep), j, first),
                       element<kRun * sizeof(Sum)>(run, 0));
        }
      }
    }
  }

  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const MatmulParams& p, char* shared) {
    static_assert(Threads == kThreads && SharedBytes == kSharedBytes);
    for_block_items(p.fold, [&](uint64_t item) TRIHIP_LAMBDA {
      const Tile tile = open_tile<Rows, Columns>(p, item);
      const auto epilogue = [&](auto output) TRIHIP_LAMBDA {
        return Epilogue<decltype(output), kSlabRows, Columns, kThreads>(p.c, tile, shared);
      };
      if (tile.dead()) {
        if (p.c.rest != TRIHIP_REST_FILL) return;
        with_output_type<Input>(p.c, [&](auto output) TRIHIP_LAMBDA { epilogue(output).fill(); });
        return;
      }

      Sums sums = {};
      if (!tile.depth.empty()) accumulate(sums, p, tile, shared);
      TRIHIP_NO_UNROLL
      for (int first_row = 0; first_row < tile.rows; first_row += kSlabRows) {
        barrier();
        write_slab(sums, first_row, shared);
        barrier();
        with_output_type<Input>(
            p.c, [&](auto output) TRIHIP_LAMBDA { epilogue(output).store_slab(first_row); });
      }
      barrier();
    });
  }
};

}  // namespace trihip
