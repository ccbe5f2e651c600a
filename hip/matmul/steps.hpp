// The staged pipeline's loop over k, for one storage order of A and B: global memory to registers
// to shared memory to an atom, double buffered.
//
// An atom is one wave-wide multiplication of kSide x kSide sums by kStepBytes of k. It gives:
//   Input, Sums                  the element type, and kSums accumulators a lane
//   Piece, kPieces, read()       what a lane reads of a factor
//   kAlongK                      whether a piece lies along k, or along the rows
//   a_spot(), b_spot()           the row and byte at which it reads each piece
//   sum_spot()                   the row and column of each of its sums
//   multiply(), kInstructions    one of the parts of the multiplication
//   kLookAhead                   how many rows of atoms reading may run ahead of multiplying
#pragma once

#include "feed.hpp"

namespace trihip {

template <class AtomType, int Rows, int Columns, int RowBytes, int WavesDown, int WavesAcross,
          bool AKMajor, bool BKMajor, bool ByElements>
struct Steps {
  using Atom = AtomType;
  using Input = typename Atom::Input;
  static constexpr int kRows = Rows, kColumns = Columns;
  static constexpr int kThreads = WavesDown * WavesAcross * Atom::kLanes;
  using APanel = Panel<sizeof(Input), Rows, RowBytes, kThreads, AKMajor, Atom::kAlongK>;
  using BPanel = Panel<sizeof(Input), Columns, RowBytes, kThreads, BKMajor, Atom::kAlongK>;
  static constexpr int kAlignment = ByElements ? sizeof(Input) : kChunkAlignment<sizeof(Input)>;
  using AFeed = Feed<APanel, Input, kAlignment>;
  using BFeed = Feed<BPanel, Input, kAlignment>;
  static constexpr int kDepth = APanel::kDepth;
  static constexpr int kSlices = RowBytes / Atom::kStepBytes;
  static constexpr int kBufferBytes = APanel::kBytes + BPanel::kBytes;
  static constexpr int kSharedBytes = 2 * kBufferBytes;

  // Waves take atoms in turn, so one row of each wave's atoms is a run of whole rows of the tile.
  static constexpr int kRowStep = WavesDown * Atom::kSide, kColumnStep = WavesAcross * Atom::kSide;
  static constexpr int kDown = Rows / kRowStep, kAcross = Columns / kColumnStep;

  using Sums = typename Atom::Sums[kDown][kAcross];
  using Fragment = typename Atom::Piece[Atom::kPieces];

  // A step is multiplied a pass at a time: one row of a wave's atoms, by one slice of k. Only a few
  // of these fragments are in registers at once.
  static constexpr int kPasses = kSlices * kDown;
  static_assert(kSlices > 1);
  static constexpr int kAhead = lesser(int(Atom::kLookAhead), int(kDown));
  struct Fragments {
    Fragment a[kPasses];
    Fragment b[kSlices][kAcross];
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

    TRIHIP_DEVICE void pin() {
      for (int& offset : a_) offset = pinned(offset);
      for (int& offset : b_) offset = pinned(offset);
    }

   private:
    int a_[Atom::kPieces];
    int b_[Atom::kPieces];
  };

  // These are inlined hundreds of times, where a pack compiles far faster than a loop or a lambda.
  using Pieces = typename Below<Atom::kPieces>::List;
  using Across = typename Below<kAcross>::List;

  template <int... J>
  static TRIHIP_DEVICE void multiply(Integers<J...>, Sums& sums, const Fragments& from, int pass,
                                     int part) {
    (Atom::multiply(sums[pass % kDown][J], from.a[pass], from.b[pass / kDown][J], part), ...);
  }

  template <int... Piece>
  static TRIHIP_DEVICE void read_a(Integers<Piece...>, Fragments& to, const Reader& reader,
                                   const char* shared, int buffer, int pass) {
    const int slice = pass / kDown, atom = pass % kDown;
    ((to.a[pass][Piece] = Atom::read(shared + reader.a(buffer, slice, atom, Piece))), ...);
  }

  // Of Count things that are spread over the first Beats, those before this beat.
  template <int Count, int Beats>
  static TRIHIP_CONSTEXPR int before(int beat) {
    return lesser((beat * Count + Beats - 1) / Beats, Count);
  }

  // Calls `body` with this beat's share of them.
  template <int Count, int Beats, class Body>
  static TRIHIP_DEVICE void share(int beat, const Body& body) {
    const int first = before<Count, Beats>(beat), end = before<Count, Beats>(beat + 1);
    unrolled<(Count + Beats - 1) / Beats>([&](int i) TRIHIP_LAMBDA {
      if (first + i < end) body(first + i);
    });
  }

  // Multiplies one buffer, with move(i) for each of Moves woven in. The last kAhead passes are left
  // for the next step, which multiplies them while it waits for its first reads.
  template <int Moves, class Move>
  static TRIHIP_DEVICE void multiply_step(Sums& sums, Fragments& held, const Reader& reader,
                                          const char* shared, int buffer, const Move& move) {
    // A slice of B is read during its first passes.
    constexpr int kBPasses = greater(int(kAhead), 1);
    const auto read_b = [&](int pass) TRIHIP_LAMBDA {
      share<kAcross, kBPasses>(pass % kDown, [&](int j) TRIHIP_LAMBDA {
        unrolled<Atom::kPieces>([&](int piece) TRIHIP_LAMBDA {
          held.b[pass / kDown][j][piece] =
              Atom::read(shared + reader.b(buffer, pass / kDown, j, piece));
        });
      });
    };
    // The moves end early, so that the stores are done before the barrier.
    constexpr int kParts = Atom::kInstructions, kMoveBeats = (9 * kPasses * kParts + 15) / 16;
    // With this many passes in hand, the first beat is better left to the reads.
    constexpr int kFirstMove = kAhead >= 4;
    // Left alone, compilers bunch the moves, and the matrix cores idle meanwhile. Where holding the
    // order has a price, only a long step repays it.
    constexpr bool kWorthOrdering = kAhead > 0 && kPasses >= 16;
    unrolled<kPasses * kParts>([&](auto beat) TRIHIP_LAMBDA {
      const int pass = beat / kParts, part = beat % kParts;
      if (part == 0) {
        if (pass % kDown < kBPasses) read_b(pass);
        if (kAhead > 0 || pass == 0) read_a(Pieces(), held, reader, shared, buffer, pass);
        if (kAhead == 0 && pass + 1 < kPasses)
          read_a(Pieces(), held, reader, shared, buffer, pass + 1);
      }
      if constexpr (kOrderIsFree) keep_order();
      multiply(Across(), sums, held, (pass + kPasses - kAhead) % kPasses, part);
      const int turn = beat - kFirstMove;
      if (kOrderIsFree || (kWorthOrdering && turn >= 0 && turn <= kMoveBeats)) keep_order();
      if (turn >= 0 && before<Moves, kMoveBeats>(turn) < before<Moves, kMoveBeats>(turn + 1)) {
        share<Moves, kMoveBeats>(turn, move);
      }
    });
  }

  static TRIHIP_DEVICE bool serves(const MatmulParams& p) {
    return p.a.k_major == AKMajor && p.b.k_major == BKMajor;
  }

  // Puts right the panels of a step that is not plain.
  static TRIHIP_DEVICE void mend(const MatmulParams& p, const TileIndex& index, int step,
                                 char* a_panel) {
    const Strips strips(p, open_tile(p, index, Rows, Columns));
    const Strip &a = strips.a, &b = strips.b;
    const int k = lesser(step * kDepth, int(p.last_step_k)), repeated = step * kDepth - k;
    const bool gather_a = k > last_vector_k<APanel>(a), gather_b = k > last_vector_k<BPanel>(b);
    char* b_panel = a_panel + APanel::kBytes;
    barrier();
    if (gather_a) gather<APanel, Input>(a, k, p.k, a_panel);
    if (gather_b) gather<BPanel, Input>(b, k, p.k, b_panel);
    const auto spoilt = [&](const Strip& strip) TRIHIP_LAMBDA {
      const Span stored = every_row_live(strip.factor.stored, strip.row, strip.rows, p.k);
      return repeated > 0 || !stored.holds(k, lesser(int(kDepth), p.k - k));
    };
    if ((gather_a && spoilt(a)) || (gather_b && spoilt(b))) barrier();
    if (spoilt(a)) repair<APanel, Input>(a, k, repeated, p.k, a_panel);
    if (spoilt(b)) repair<BPanel, Input>(b, k, repeated, p.k, b_panel);
  }

  static TRIHIP_DEVICE void accumulate(Sums& sums, const MatmulParams& p, const TileIndex& index,
                                       const Tile& tile, char* shared) {
    const uint32_t thread = opaque(thread_index());
    const Strips strips(p, tile);
    AFeed a_feed(strips.a, thread);
    BFeed b_feed(strips.b, thread);
    Reader reader(thread);
    reader.pin();
    const Span steps = {tile.depth.begin / kDepth, steps_to<kDepth>(tile.depth.end)};
    const Span plain = plain_steps<APanel>(strips.a, p.k) & plain_steps<BPanel>(strips.b, p.k);
    const uint32_t last_k = lesser((steps.end - 1) * kDepth, int(p.last_step_k));

    constexpr int kAMoves = AFeed::kMoves, kMoves = kAMoves + BFeed::kMoves;
    // Stores the loaded step in a buffer, and loads the one after it.
    const auto stage = [&](uint32_t step, int buffer) TRIHIP_LAMBDA {
      const int k = lesser((step + 1) * kDepth, last_k);
      return [&, buffer, k](int i) TRIHIP_LAMBDA {
        if (i < kAMoves) return a_feed.move(i, shared, buffer, k);
        b_feed.move(i - kAMoves, shared + APanel::kBytes, buffer, k);
      };
    };

    a_feed.load(lesser<uint32_t>(steps.begin * kDepth, last_k));
    b_feed.load(lesser<uint32_t>(steps.begin * kDepth, last_k));
    unrolled<kMoves>(stage(steps.begin, 0));
    Fragments fragments = {};
    int buffer = 0, step = steps.begin;
    TRIHIP_NO_UNROLL
    do {
      if (!plain.holds(step)) mend(reread(p), index, step, shared + buffer);
      // The main loop takes this step, and the plain ones that follow it.
      const int run_end = plain.holds(step + 1) ? lesser(plain.end, steps.end) : 0;
      TRIHIP_NO_UNROLL
      do {
        barrier();
        const int other = kBufferBytes - buffer;
        multiply_step<kMoves>(sums, fragments, reader, shared, buffer, stage(++step, other));
        buffer = other;
      } while (step < run_end);
    } while (step < steps.end);
    unrolled<kAhead * Atom::kInstructions>([&](int i) TRIHIP_LAMBDA {
      multiply(Across(), sums, fragments, kPasses - kAhead + i / Atom::kInstructions,
               i % Atom::kInstructions);
    });
  }
};

}  // namespace trihip
