// The mainloop of the largest 16- and 8-bit tiles on gfx942 and gfx950, for one storage order.
//
// The eight waves form two groups, with one wave of each on every SIMD. A k-tile takes up to four
// turns, and a turn has a memory phase and a compute phase, each ended by a barrier. The second
// group passes one more barrier at the start, so it always runs one phase behind: while one wave of
// a SIMD multiplies, the other reads its next fragments and moves the next k-tile.
//
//   waves 0-3   memory 0 | compute 0 | memory 1  | compute 1 | memory 2  | compute 2 | memory 3 ...
//   waves 4-7            | memory 0  | compute 0 | memory 1  | compute 1 | memory 2  | compute 2 ..
//
// For 256 x 256 on gfx942, the memory phases of k-tile n are:
//
//   turn   reads from LDS                         for k-tile n + 1
//   0      B's first k-slice, a quarter of A      load B into registers
//   1      B's second k-slice, a quarter of A     load A into registers
//   2      the rest of A                          store B over the B of k-tile n
//   3                                             store A over the A of k-tile n
#pragma once

#include "edges.hpp"

namespace trihip {

// The order in which a tile takes its k-tiles. Where rows are a large power of two apart, blocks
// that all started at the same k would all ask the same few memory channels. So neighbouring tiles
// start at different k-tiles and wrap round. The start depends on the tile and not on its block,
// which keeps the order of the sum, and so its bits, the same at every fold.
class StaggeredOrder {
 public:
  TRIHIP_DEVICE StaggeredOrder(const MatmulParams& p, const TileIndex& index, Span k_tiles)
      : end_(k_tiles.end), count_(k_tiles.end - k_tiles.begin) {
    const int stagger = (p.schedule.transposed ? index.row : index.column) & p.stagger_mask;
    start_ = k_tiles.begin + (stagger < count_ ? stagger : 0);
  }

  TRIHIP_DEVICE int count() const { return count_; }

  // Loads run ahead with no branch, so past the end this repeats the last k-tile.
  TRIHIP_DEVICE int operator[](int i) const {
    const int k_tile = start_ + lesser(i, count_ - 1);
    return k_tile < end_ ? k_tile : k_tile - count_;
  }

 private:
  int start_;
  int end_;
  int count_;
};

template <class Timetable, template <class, bool, bool> class LoaderOf, bool AKMajor, bool BKMajor>
struct PingPong : Timetable {
  using Atom = typename Timetable::Atom;
  using Input = typename Atom::Input;
  using Loader = LoaderOf<Timetable, AKMajor, BKMajor>;
  using AMap = typename Loader::AMap;
  using BMap = typename Loader::BMap;
  using ALayout = typename AMap::Layout;
  using BLayout = typename BMap::Layout;
  using Timetable::kAcross, Timetable::kDown, Timetable::kPasses, Timetable::kTurns;
  static constexpr int kThreads = kPingPongThreads, kTileK = AMap::kTileK;
  static constexpr int kBufferBytes = ALayout::kBytes + BLayout::kBytes;
  static constexpr int kSharedBytes = Timetable::kBuffers * kBufferBytes;

  using Accumulators = typename Atom::Accumulators[kDown][kAcross];

  // Only those that have been read and not yet multiplied take registers.
  struct Fragments {
    Chunk a[kPasses];
    Chunk b[kAcross][Timetable::kKSlices];
  };

  static TRIHIP_DEVICE bool serves(const MatmulParams& p) {
    return p.a.k_major == AKMajor && p.b.k_major == BKMajor;
  }

  // The tile's row and column at which a thread's first atom starts.
  static TRIHIP_CONSTEXPR Coord corner(uint32_t thread) {
    const uint32_t wave = thread / Atom::kLanes, across = Timetable::kWavesAcross;
    return {int(wave / across) * Atom::kSide, int(wave % across) * Atom::kSide};
  }

  // Where a thread reads its first fragment of a panel, given its wave's first row there.
  template <class Layout>
  static TRIHIP_CONSTEXPR int first_read(uint32_t thread, int row) {
    const Coord lane = Layout::lane_coord(thread % Atom::kLanes);
    return Layout::offset({row + lane.row, lane.at});
  }

  template <int Turn>
  static TRIHIP_DEVICE void read_fragments(Fragments& to, const char* shared, int a_first,
                                           int b_first) {
    constexpr int kFirstB = Timetable::b_read_before(Turn),
                  kFirstA = Timetable::a_read_before(Turn);
    unrolled<(Timetable::b_read_before(Turn + 1) - kFirstB) * kAcross>([&](int i) TRIHIP_LAMBDA {
      const int k_slice = kFirstB + i / kAcross, atom = i % kAcross;
      const Coord corner = {atom * Timetable::kColumnStep, k_slice * kKSliceBytes};
      to.b[atom][k_slice] = BLayout::read(shared + ALayout::kBytes, b_first, corner);
    });
    unrolled<Timetable::a_read_before(Turn + 1) - kFirstA>([&](int i) TRIHIP_LAMBDA {
      const int pass = kFirstA + i;
      const Coord corner = {Timetable::row_of(pass) * Timetable::kRowStep,
                            Timetable::k_slice_of(pass) * kKSliceBytes};
      to.a[pass] = ALayout::read(shared, a_first, corner);
    });
  }

  // The barrier that ends a memory phase also waits for its reads and writes of LDS.
  template <int Turn>
  static TRIHIP_DEVICE void compute_phase(Accumulators& acc, const Fragments& from) {
    constexpr int kFirst = Timetable::first_pass(Turn), kParts = Atom::kInstructions;
    keep_order();
    barrier();
    set_priority<0>();
    keep_order();
    constexpr int kCount =
        (Timetable::first_pass(Turn + 1) - kFirst) / Atom::kPieces * kParts * kAcross;
    static_assert(kFirst % Atom::kPieces == 0);
    unrolled<kCount>([&](int i) TRIHIP_LAMBDA {
      const int pass = kFirst + i / (kParts * kAcross) * Atom::kPieces, atom = i % kAcross;
      Atom::multiply(acc[Timetable::row_of(pass)][atom], &from.a[pass],
                     &from.b[atom][Timetable::k_slice_of(pass)], i / kAcross % kParts);
    });
    keep_order();
  }

  // The wave that multiplies has an instruction ready at every cycle. Without the higher priority,
  // the other's few vector instructions would wait behind it.
  static TRIHIP_DEVICE void begin_memory_phase() {
    set_priority<1>();
    barrier();
    keep_order();
  }

  // A k-tile on its way to LDS: where in k it starts, and the offset of its buffer.
  struct Fetch {
    int k;
    int buffer;
  };

  static TRIHIP_DEVICE int buffer_after(int buffer) {
    return Timetable::kBuffers == 1 || buffer == kSharedBytes - kBufferBytes
               ? 0
               : buffer + kBufferBytes;
  }

  // The loader's part of a turn. It works up to two k-tiles ahead.
  template <int Turn>
  static TRIHIP_DEVICE void move(Loader& loader, Fetch next, Fetch after, char* shared) {
    loader.template advance<Turn - kTurns>(next.k, shared + next.buffer);
    loader.template advance<Turn - 2 * kTurns>(after.k, shared + after.buffer);
    if constexpr (Turn == kTurns - 1) loader.wait_for_next();
  }

  template <class Body>
  static TRIHIP_DEVICE void for_each_turn(const Body& body) {
    call_with_each(typename Below<kTurns>::List{}, body);
  }

  // Worked out at each use, since the loop leaves no scalar register to keep it in.
  static TRIHIP_DEVICE bool in_second_group() {
    return opaque_uniform(opaque(thread_index())) >= kThreads / 2;
  }

  static TRIHIP_DEVICE void correct_k_tile(const MatmulParams& p, const TileIndex& index,
                                           int k_tile, char* buffer) {
    constexpr int kRows = Timetable::kRows, kColumns = Timetable::kColumns;
    const int k = lesser(k_tile * kTileK, int(p.last_k_tile_start)), repeated = k_tile * kTileK - k;
    const auto views = [&]() TRIHIP_LAMBDA {
      return OperandViews(p, open_tile(p, index, kRows, kColumns));
    };
    const int64_t row = int64_t(opaque_uniform(index.row)) * kRows;
    correct_panel<AMap, Input>(p.a, row, clamp(p.m.value - row, 0, kRows), k, repeated, p.k, buffer,
                               [&]() TRIHIP_LAMBDA { return views().a; });
    const int64_t column = int64_t(opaque_uniform(index.column)) * kColumns;
    correct_panel<BMap, Input>(p.b, column, clamp(p.n.value - column, 0, kColumns), k, repeated,
                               p.k, buffer + ALayout::kBytes,
                               [&]() TRIHIP_LAMBDA { return views().b; });
  }

  static TRIHIP_DEVICE void accumulate(Accumulators& acc, const MatmulParams& p,
                                       const TileIndex& index, const Tile& tile, char* shared) {
    const uint32_t thread = opaque(thread_index());
    const int a_first = first_read<ALayout>(thread, corner(thread).row);
    const int b_first = first_read<BLayout>(thread, corner(thread).at);
    const OperandViews views(p, tile);
    Loader loader(views, thread);
    const Span interior =
        interior_k_tiles<AMap>(views.a, p.k) & interior_k_tiles<BMap>(views.b, p.k);
    const StaggeredOrder order(
        p, index, {tile.k_range.begin / kTileK, k_tiles_to_cover<kTileK>(tile.k_range.end)});
    const int last_k = p.last_k_tile_start;
    const auto k_of = [&](int i) TRIHIP_LAMBDA { return lesser(order[i] * kTileK, last_k); };

    // The loader does what it would have done during the two k-tiles before the first.
    Fetch next = {k_of(0), 0}, after = {k_of(1), buffer_after(0)};
    for_each_turn([&](auto turn) TRIHIP_LAMBDA {
      loader.template advance<turn - 2 * kTurns>(next.k, shared);
    });
    for_each_turn([&](auto turn) TRIHIP_LAMBDA { move<turn>(loader, next, after, shared); });
    if (in_second_group()) barrier();

    // The loop is cut after a k-tile's last memory phase, where the next k-tile can be corrected.
    // So it opens with the last compute phase of the k-tile before, which at first multiplies
    // zeros.
    Fragments fragments = {};
    int done = 0;
    TRIHIP_NO_UNROLL
    do {
      if (!interior.holds(order[done]))
        correct_k_tile(reread(p), index, order[done], shared + next.buffer);
      TRIHIP_NO_UNROLL
      do {
        const int buffer = next.buffer;
        next = after;
        after = {k_of(done + 2), buffer_after(after.buffer)};
        for_each_turn([&](auto turn) TRIHIP_LAMBDA {
          compute_phase<(turn + kTurns - 1) % kTurns>(acc, fragments);
          begin_memory_phase();
          read_fragments<turn>(fragments, shared, a_first + buffer, b_first + buffer);
          move<turn>(loader, next, after, shared);
        });
        ++done;
      } while ((done < order.count()) & (order[done] >= interior.begin) &
               (order[done] < interior.end));
    } while (done < order.count());
    compute_phase<kTurns - 1>(acc, fragments);
    loader.drain();
    if (!in_second_group()) barrier();
  }
};

}  // namespace trihip
