// The staged pipeline's loop over k, for one storage order of A and B: global memory to registers
// to shared memory to an atom, double buffered.
//
// An atom is one wave-wide multiplication of kSide x kSide sums by kKSliceBytes of k. It gives:
//   Input, Sums                  the element type, and kAccumulators accumulators a lane
//   Piece, kPieces, read()       what a lane reads of a factor
//   kAlongK                      whether a piece lies along k, or along the rows
//   a_coord(), b_coord()           the row and byte at which it reads each piece
//   acc_coord()                   the row and column of each of its sums
//   multiply(), kInstructions    one of the parts of the multiplication
//   kLookAhead                   how many rows of atoms reading may run ahead of multiplying
#pragma once

#include "loader.hpp"

namespace trihip {

template <class AtomType, int Rows, int Columns, int RowBytes, int WavesDown, int WavesAcross,
          bool AKMajor, bool BKMajor, bool ByElements>
struct DoubleBufferedMainloop {
  using Atom = AtomType;
  using Input = typename Atom::Input;
  static constexpr int kRows = Rows, kColumns = Columns;
  static constexpr int kThreads = WavesDown * WavesAcross * Atom::kLanes;
  using APanel = Panel<sizeof(Input), Rows, RowBytes, kThreads, AKMajor, Atom::kAlongK>;
  using BPanel = Panel<sizeof(Input), Columns, RowBytes, kThreads, BKMajor, Atom::kAlongK>;
  static constexpr int kAlignment = ByElements ? sizeof(Input) : kChunkAlignment<sizeof(Input)>;
  using ALoader = PanelLoader<APanel, Input, kAlignment>;
  using BLoader = PanelLoader<BPanel, Input, kAlignment>;
  static constexpr int kTileK = APanel::kTileK;
  static constexpr int kKSlices = RowBytes / Atom::kKSliceBytes;
  static constexpr int kBufferBytes = APanel::kBytes + BPanel::kBytes;
  static constexpr int kSharedBytes = 2 * kBufferBytes;

  // Waves take atoms in turn, so one row of each wave's atoms is a run of whole rows of the tile.
  static constexpr int kRowStep = WavesDown * Atom::kSide, kColumnStep = WavesAcross * Atom::kSide;
  static constexpr int kDown = Rows / kRowStep, kAcross = Columns / kColumnStep;

  using Accumulators = typename Atom::Accumulators[kDown][kAcross];
  using Fragment = typename Atom::Piece[Atom::kPieces];

  // A step is multiplied a pass at a time: one row of a wave's atoms, by one slice of k. Only a few
  // of these fragments are in registers at once.
  static constexpr int kPasses = kKSlices * kDown;
  static_assert(kKSlices > 1);
  static constexpr int kAhead = lesser(int(Atom::kLookAhead), int(kDown));
  struct Fragments {
    Fragment a[kPasses];
    Fragment b[kKSlices][kAcross];
  };

  // The tile's row and column at which a thread's first atom starts.
  static TRIHIP_CONSTEXPR Coord corner(uint32_t thread) {
    const uint32_t wave = thread / Atom::kLanes;
    return {int(wave / WavesAcross) * Atom::kSide, int(wave % WavesAcross) * Atom::kSide};
  }

  // Where a thread's pieces are in a buffer.
  class Reader {
   public:
    TRIHIP_CONSTEXPR explicit Reader(uint32_t thread) : a_(), b_() {
      for (int piece = 0; piece < Atom::kPieces; ++piece) {
        const Coord a = Atom::a_coord(thread % Atom::kLanes, piece);
        const Coord b = Atom::b_coord(thread % Atom::kLanes, piece);
        a_[piece] = APanel::offset({corner(thread).row + a.row, a.at});
        b_[piece] = BPanel::offset({corner(thread).at + b.row, b.at});
      }
    }
    TRIHIP_CONSTEXPR int a(int buffer, int k_slice, int atom, int piece) const {
      const int fixed = APanel::offset({atom * kRowStep, k_slice * Atom::kKSliceBytes});
      return combine(a_[piece] + buffer, fixed);
    }
    TRIHIP_CONSTEXPR int b(int buffer, int k_slice, int atom, int piece) const {
      const int fixed = BPanel::offset({atom * kColumnStep, k_slice * Atom::kKSliceBytes});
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
  static TRIHIP_DEVICE void multiply(Integers<J...>, Accumulators& acc, const Fragments& from,
                                     int pass, int part) {
    (Atom::multiply(acc[pass % kDown][J], from.a[pass], from.b[pass / kDown][J], part), ...);
  }

  template <int... Piece>
  static TRIHIP_DEVICE void read_a(Integers<Piece...>, Fragments& to, const Reader& reader,
                                   const char* shared, int buffer, int pass) {
    const int k_slice = pass / kDown, atom = pass % kDown;
    ((to.a[pass][Piece] = Atom::read(shared + reader.a(buffer, k_slice, atom, Piece))), ...);
  }

  // Of Count things that are spread over the first Beats, those before this beat.
  template <int Count, int Slots>
  static TRIHIP_CONSTEXPR int before(int slot) {
    return lesser((slot * Count + Slots - 1) / Slots, Count);
  }

  // Calls `body` with this beat's share of them.
  template <int Count, int Slots, class Body>
  static TRIHIP_DEVICE void share(int slot, const Body& body) {
    const int first = before<Count, Slots>(slot), end = before<Count, Slots>(slot + 1);
    unrolled<(Count + Slots - 1) / Slots>([&](int i) TRIHIP_LAMBDA {
      if (first + i < end) body(first + i);
    });
  }

  // Multiplies one buffer, with move(i) for each of Moves woven in. The last kAhead passes are left
  // for the next step, which multiplies them while it waits for its first reads.
  template <int Moves, class Move>
  static TRIHIP_DEVICE void multiply_k_tile(Accumulators& acc, Fragments& held,
                                            const Reader& reader, const char* shared, int buffer,
                                            const Move& move) {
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
    constexpr int kParts = Atom::kInstructions, kMoveSlots = (9 * kPasses * kParts + 15) / 16;
    // With this many passes in hand, the first beat is better left to the reads.
    constexpr int kFirstMove = kAhead >= 4;
    // Left alone, compilers bunch the moves, and the matrix cores idle meanwhile. Where holding the
    // order has a price, only a long step repays it.
    constexpr bool kWorthOrdering = kAhead > 0 && kPasses >= 16;
    unrolled<kPasses * kParts>([&](auto slot) TRIHIP_LAMBDA {
      const int pass = slot / kParts, part = slot % kParts;
      if (part == 0) {
        if (pass % kDown < kBPasses) read_b(pass);
        if (kAhead > 0 || pass == 0) read_a(Pieces(), held, reader, shared, buffer, pass);
        if (kAhead == 0 && pass + 1 < kPasses)
          read_a(Pieces(), held, reader, shared, buffer, pass + 1);
      }
      if constexpr (kOrderIsFree) keep_order();
      multiply(Across(), acc, held, (pass + kPasses - kAhead) % kPasses, part);
      const int move_slot = slot - kFirstMove;
      if (kOrderIsFree || (kWorthOrdering && move_slot >= 0 && move_slot <= kMoveSlots))
        keep_order();
      if (move_slot >= 0 &&
          before<Moves, kMoveSlots>(move_slot) < before<Moves, kMoveSlots>(move_slot + 1)) {
        share<Moves, kMoveSlots>(move_slot, move);
      }
    });
  }

  static TRIHIP_DEVICE bool serves(const MatmulParams& p) {
    return p.a.k_major == AKMajor && p.b.k_major == BKMajor;
  }

  // Puts right the panels of a step that is not plain.
  static TRIHIP_DEVICE void correct_k_tile(const MatmulParams& p, const TileIndex& index,
                                           int k_tile, char* a_panel) {
    const OperandViews views(p, open_tile(p, index, Rows, Columns));
    const OperandView &a = views.a, &b = views.b;
    const int k = lesser(k_tile * kTileK, int(p.last_k_tile_start)), repeated = k_tile * kTileK - k;
    const bool gather_a = k > last_vector_k<APanel>(a), gather_b = k > last_vector_k<BPanel>(b);
    char* b_panel = a_panel + APanel::kBytes;
    barrier();
    if (gather_a) gather<APanel, Input>(a, k, p.k, a_panel);
    if (gather_b) gather<BPanel, Input>(b, k, p.k, b_panel);
    const auto needs_mask = [&](const OperandView& view) TRIHIP_LAMBDA {
      const Span stored = every_row_live(view.operand.stored, view.row, view.rows, p.k);
      return repeated > 0 || !stored.holds(k, lesser(int(kTileK), p.k - k));
    };
    if ((gather_a && needs_mask(a)) || (gather_b && needs_mask(b))) barrier();
    if (needs_mask(a)) mask_panel<APanel, Input>(a, k, repeated, p.k, a_panel);
    if (needs_mask(b)) mask_panel<BPanel, Input>(b, k, repeated, p.k, b_panel);
  }

  static TRIHIP_DEVICE void accumulate(Accumulators& acc, const MatmulParams& p,
                                       const TileIndex& index, const Tile& tile, char* shared) {
    const uint32_t thread = opaque(thread_index());
    const OperandViews views(p, tile);
    ALoader a_loader(views.a, thread);
    BLoader b_loader(views.b, thread);
    Reader reader(thread);
    reader.pin();
    const Span k_tiles = {tile.k_range.begin / kTileK, k_tiles_to_cover<kTileK>(tile.k_range.end)};
    const Span interior =
        interior_k_tiles<APanel>(views.a, p.k) & interior_k_tiles<BPanel>(views.b, p.k);
    const uint32_t last_k = lesser((k_tiles.end - 1) * kTileK, int(p.last_k_tile_start));

    constexpr int kAMoves = ALoader::kMoves, kMoves = kAMoves + BLoader::kMoves;
    // Stores the loaded step in a buffer, and loads the one after it.
    const auto stage = [&](uint32_t k_tile, int buffer) TRIHIP_LAMBDA {
      const int k = lesser((k_tile + 1) * kTileK, last_k);
      return [&, buffer, k](int i) TRIHIP_LAMBDA {
        if (i < kAMoves) return a_loader.move(i, shared, buffer, k);
        b_loader.move(i - kAMoves, shared + APanel::kBytes, buffer, k);
      };
    };

    a_loader.load(lesser<uint32_t>(k_tiles.begin * kTileK, last_k));
    b_loader.load(lesser<uint32_t>(k_tiles.begin * kTileK, last_k));
    unrolled<kMoves>(stage(k_tiles.begin, 0));
    Fragments fragments = {};
    int buffer = 0, k_tile = k_tiles.begin;
    TRIHIP_NO_UNROLL
    do {
      if (!interior.holds(k_tile)) correct_k_tile(reread(p), index, k_tile, shared + buffer);
      // The main loop takes this step, and the plain ones that follow it.
      const int run_end = interior.holds(k_tile + 1) ? lesser(interior.end, k_tiles.end) : 0;
      TRIHIP_NO_UNROLL
      do {
        barrier();
        const int other = kBufferBytes - buffer;
        multiply_k_tile<kMoves>(acc, fragments, reader, shared, buffer, stage(++k_tile, other));
        buffer = other;
      } while (k_tile < run_end);
    } while (k_tile < k_tiles.end);
    unrolled<kAhead * Atom::kInstructions>([&](int i) TRIHIP_LAMBDA {
      multiply(Across(), acc, fragments, kPasses - kAhead + i / Atom::kInstructions,
               i % Atom::kInstructions);
    });
  }
};

}  // namespace trihip
