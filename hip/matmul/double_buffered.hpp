// The double-buffered mainloop, for one storage order of A and B. Every wave both loads and
// multiplies. Between one barrier and the next, three k-tiles are under way:
//
//   k-tile n       one shared buffer -> fragments -> matrix instructions
//   k-tile n + 1   registers -> the other shared buffer
//   k-tile n + 2   global memory -> registers
//
// A k-tile is multiplied a k-slice at a time, by atoms. An atom (in arch/) is one wave-wide
// multiplication of kSide x kSide accumulators by one k-slice of kKSliceBytes. It gives:
//   Input, Accumulators          the element type, and a lane's kAccumulators accumulators
//   Piece, kPieces, read()       a lane's fragment of an operand, as kPieces reads of shared memory
//   kAlongK                      whether a piece lies along k, or along the rows
//   a_coord(), b_coord()         the row and byte at which a lane reads each piece
//   acc_coord(), kAccRun         each accumulator's row and column, and how many are neighbours
//   multiply(), kInstructions    issues one of the kInstructions parts of the multiplication
//   kLookAhead                   by how many passes reading may run ahead of multiplying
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

  // A pass multiplies one row of a wave's atoms by one k-slice. Fragments has room for every pass
  // of a k-tile, but only those that have been read and not yet multiplied take registers.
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

  // A slot is the gap beside one round of matrix instructions, in which reads and moves are issued.
  // With Count things spread evenly over the first Slots slots, this many come before `slot`.
  template <int Count, int Slots>
  static TRIHIP_CONSTEXPR int before(int slot) {
    return lesser((slot * Count + Slots - 1) / Slots, Count);
  }

  // Calls `body` with each of the things that fall in this slot.
  template <int Count, int Slots, class Body>
  static TRIHIP_DEVICE void share(int slot, const Body& body) {
    const int first = before<Count, Slots>(slot), end = before<Count, Slots>(slot + 1);
    unrolled<(Count + Slots - 1) / Slots>([&](int i) TRIHIP_LAMBDA {
      if (first + i < end) body(first + i);
    });
  }

  // Multiplies the k-tile in `buffer`, and calls move(i) for each of the loaders' Moves in between.
  // Each slot reads fragments, multiplies those that were read kAhead passes earlier, and makes its
  // share of the moves. So the last kAhead passes are left for the next call, where they keep the
  // matrix cores busy while its first reads are on their way.
  template <int Moves, class Move>
  static TRIHIP_DEVICE void multiply_k_tile(Accumulators& acc, Fragments& held,
                                            const Reader& reader, const char* shared, int buffer,
                                            const Move& move) {
    // B's fragments for a k-slice are read during that k-slice's first passes.
    constexpr int kBPasses = greater(int(kAhead), 1);
    const auto read_b = [&](int pass) TRIHIP_LAMBDA {
      share<kAcross, kBPasses>(pass % kDown, [&](int j) TRIHIP_LAMBDA {
        unrolled<Atom::kPieces>([&](int piece) TRIHIP_LAMBDA {
          held.b[pass / kDown][j][piece] =
              Atom::read(shared + reader.b(buffer, pass / kDown, j, piece));
        });
      });
    };
    // The moves take only the first 9/16 of the slots, so that their stores have landed by the time
    // the wave reaches the barrier, and never the last slot. The fraction is assumed.
    constexpr int kParts = Atom::kInstructions, kSlots = kPasses * kParts;
    constexpr int kMoveSlots = lesser((9 * kSlots + 15) / 16, kSlots - 1);
    // With a look-ahead of four the moves start one slot later, so that the first reads do not
    // queue behind a store. The threshold is assumed.
    constexpr int kFirstMove = kAhead >= 4;
    // Left alone, compilers bunch the moves together, and the matrix cores idle meanwhile.
    // keep_order() prevents that. It is free on AMD, but costs an instruction on NVIDIA, which is
    // assumed to pay only in a k-tile of 16 passes or more.
    constexpr bool kWorthOrdering = kAhead > 0 && kPasses >= 16;
    unrolled<kSlots>([&](auto slot) TRIHIP_LAMBDA {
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

  // The passes that the last multiply_k_tile() left.
  static TRIHIP_DEVICE void multiply_last_passes(Accumulators& acc, const Fragments& held) {
    unrolled<kAhead * Atom::kInstructions>([&](int i) TRIHIP_LAMBDA {
      multiply(Across(), acc, held, kPasses - kAhead + i / Atom::kInstructions,
               i % Atom::kInstructions);
    });
  }

  static TRIHIP_DEVICE bool serves(const MatmulParams& p) {
    return p.a.k_major == AKMajor && p.b.k_major == BKMajor;
  }

  // Corrects a k-tile that is not interior, after the loaders have stored it. It gathers a panel
  // that they could not load, and then masks the diagonal and the end of k. The last k-tile may be
  // moved back to end at K, and then its first `repeated` k have been counted already.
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
    // Gives the moves that store `k_tile` from the registers into a buffer, and load the one after
    // it. Past the end they load the last k-tile again, so that they need no branch.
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
      // The inner loop takes this k-tile and the interior ones that follow it, and so holds no code
      // for edges.
      const int run_end = interior.holds(k_tile + 1) ? lesser(interior.end, k_tiles.end) : 0;
      TRIHIP_NO_UNROLL
      do {
        barrier();
        const int other = kBufferBytes - buffer;
        multiply_k_tile<kMoves>(acc, fragments, reader, shared, buffer, stage(++k_tile, other));
        buffer = other;
      } while (k_tile < run_end);
    } while (k_tile < k_tiles.end);
    multiply_last_passes(acc, fragments);
  }
};

}  // namespace trihip
