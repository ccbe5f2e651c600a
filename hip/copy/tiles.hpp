// Copies a square tile at a time, for a source whose lines cross the output's. A block loads
// 16-byte chunks along the source's lines and writes them, transposed, to shared memory. After a
// barrier it reads them back along the output's lines and stores them. A pass that fills, or whose
// lines run with the output's, skips shared memory.
//
// If two blocks wrote parts of one 32-byte sector, the cache would have to read it first. So each
// line of a tile is moved back to start on a sector of the output. The elements that this brings in
// from before the tile are loaded too, into a margin:
//
//   | margin | tile                      |   a line of shared memory
//        | stored                    |       moved back by this line's lead
#pragma once

#include "../transpose.hpp"
#include "lines.hpp"

namespace trihip {

// Turns an item's row and column into its tile's. False if it has none.
TRIHIP_DEVICE bool find_in_triangle(const TileTriangle& triangle, int64_t& row, int64_t& column) {
  const int64_t length = triangle.first_length + row, from_bottom = triangle.rows - 1 - row;
  if (column >= length) {
    if (from_bottom == row) return false;
    row = from_bottom, column -= length;
  }
  if (column >= triangle.columns) return false;
  if (triangle.turned) row = triangle.rows - 1 - row, column = triangle.columns - 1 - column;
  return true;
}

template <int Size, int Tile, int Threads>
class TileCopy {
  static constexpr int kWidth = kPerChunk<Size>, kMargin = TRIHIP_SECTOR_BYTES / Size;
  static constexpr int kAcross = Tile / kWidth;  // chunks in a line
  // A thread transposes as many lines at once as fill a word.
  static constexpr int kRun = greater(4 / Size, 1), kRunBytes = kRun * Size;
  // Padding against bank conflicts. One more word, or element, in each line puts a column in
  // different banks. But the threads that hold one line of the source write lines that are kWidth
  // apart, so a gap after every kWidth lines spreads those over the 128 bytes of banks too.
  static constexpr int kPitch = (kMargin + Tile) * Size + kRunBytes;
  static constexpr int kGap = kWidth == 1 ? 0 : greater(128 / kAcross, int(kRunBytes));
  static constexpr int kStep = Threads / kAcross * kRun;
  static constexpr int kLanes = lesser(int(kAcross), 8);  // that store one line
  static_assert(Tile * kAcross % (4 * Threads) == 0);

 public:
  template <int SharedBytes>
  static TRIHIP_DEVICE void run(const CopyParams& params, char* shared) {
    static_assert(Tile * kPitch + kAcross * kGap <= SharedBytes);
    for_block_items(params, [&](const CopyParams& p, uint64_t item) TRIHIP_LAMBDA {
      const Division along = divide(item, p.pieces[0]), down = divide(along.quotient, p.pieces[1]);
      int64_t row = down.remainder, column = along.remainder;
      if (p.triangle.rows != 0 && !find_in_triangle(p.triangle, row, column)) return;
      const Offsets offsets = find_offsets(p, down.quotient);
      for_passes(p, [&](const CopyPass& pass) TRIHIP_LAMBDA {
        const int64_t top = (pass.opposite ? column : row) * Tile;
        const int64_t left = (pass.opposite ? row : column) * Tile;
        const int height = clamp(reread(p).lines - top, 0, Tile);
        const int margin = reread(p).align_mask / Size;
        const Span diagonals = live_span(pass.band, left - top, {1 - height - margin, Tile});
        if (height == 0 || diagonals.empty()) return;
        const TileCopy tile = {p, pass, offsets, top, left, height, opaque(thread_index())};
        const bool whole = height == Tile && left >= margin && left + Tile <= p.output.width &&
                           diagonals.holds(1 - Tile - margin, 2 * Tile - 1 + margin);
        if (whole && tile.copy_whole(shared, margin)) return;
        if (pass.kind != TRIHIP_PASS_CROSSES) return tile.follow_cut();
        tile.load_cut(shared, diagonals, margin);
        barrier();
        tile.store_cut(shared);
        barrier();
      });
    });
  }

  // The fast path, for a tile that is all live and inside the matrix. It tests no chunk's bounds,
  // which for small elements would take longer than moving it. Returns false, having done nothing,
  // if the lines are not evenly spaced, or if a 16-byte load could leave the operand.
  TRIHIP_DEVICE bool copy_whole(char* shared, int margin) const {
    const NearLines output = near_lines(p.output, top, Tile, offsets.output + left * Size);
    if (!output.exact) return false;
    if (pass.kind == TRIHIP_PASS_FILLS) {
      store_whole(output, [&](int, int, int) TRIHIP_LAMBDA { return chunk_of(pass.flipped); });
      return true;
    }
    const bool crosses = pass.kind == TRIHIP_PASS_CROSSES;
    const int before = crosses ? -margin & -kRun : 0, count = Tile - before;
    const NearLines source = near_lines(pass.source, crosses ? left + before : top, count,
                                        offsets.input + (crosses ? top : left) * Size);
    const uint64_t last = source[count - 1];
    if (!source.exact || lesser(source.first, last) < p.input_begin + 3 * kChunkBytes ||
        greater(source.first, last) + Tile * Size + kChunkBytes > p.input_end) {
      return false;
    }
    if (!crosses) return follow_whole(source, output), true;
    const auto fetch_line = [&](int x, const auto& start) TRIHIP_LAMBDA {
      start(source[x - before] + source_column() * Size);
    };
    // Ten loads in flight are assumed to fit the registers, or five that take two chunks each.
    if (Fetch<Size>::kShifts && source.aligned()) {
      load<Fetch<kChunkBytes>, 10, true>(shared, {before, Tile}, fetch_line);
    } else {
      load<Fetch<Size>, Fetch<Size>::kShifts ? 5 : 10, true>(shared, {before, Tile}, fetch_line);
    }
    barrier();
    store_whole(output, [&](int y, int x, int lead)
                            TRIHIP_LAMBDA { return read_chunk(shared, y, x, lead); });
    barrier();
    return true;
  }

  TRIHIP_DEVICE void follow_whole(const NearLines& source, const NearLines& output) const {
    constexpr int kLines = Threads / kAcross, kInFlight = kCountsLoads ? Tile / kLines : 4;
    const int byte = thread % kAcross * kChunkBytes;
    TRIHIP_NO_UNROLL
    for (int y = thread / kAcross; y < Tile; y += kInFlight * kLines) {
      Fetch<Size> fetches[kInFlight];
      fetch_together<false>(
          fetches, p, reread(p).nontemporal_loads, [&](const auto& start) TRIHIP_LAMBDA {
            const int own = afresh(y);
            TRIHIP_UNROLL
            for (int i = 0; i < kInFlight; ++i) {
              const int lead_bytes = uint32_t(output[own + i * kLines]) & p.align_mask;
              start(fetches[i], source[own + i * kLines] + (byte - lead_bytes));
            }
          });
      TRIHIP_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        const uint64_t start = output[y + i * kLines] & ~uint64_t(p.align_mask);
        store_output(as_pointer(start + byte), apply<Size>(pass, fetches[i].finish()),
                     p.nontemporal_stores);
      }
    }
  }

  // chunk_at(y, x, lead) gives the chunk that is x elements into a line moved back by `lead`.
  template <class ChunkAt>
  TRIHIP_DEVICE void store_whole(const NearLines& output, const ChunkAt& chunk_at) const {
    TRIHIP_NO_UNROLL
    for (int y = thread / kLanes; y < Tile; y += Threads / kLanes) {
      const uint32_t lead_bytes = uint32_t(output[y]) & p.align_mask;
      TRIHIP_UNROLL
      for (int i = 0; i < kAcross / kLanes; ++i) {
        const int x = (thread % kLanes + i * kLanes) * kWidth;
        store_output(as_pointer(output[y] - lead_bytes + x * Size),
                     chunk_at(y, x, lead_bytes / Size), p.nontemporal_stores);
      }
    }
  }

  // The functions named `cut` are for tiles that the diagonal or a ragged edge crosses.
  TRIHIP_DEVICE void follow_cut() const {
    constexpr int kChunks = kAcross >= 16 ? 4 : 2, kShare = kAcross / kChunks;
    TRIHIP_NO_UNROLL
    for (int y = thread / kShare; y < height; y += Threads / kShare) {
      copy_piece<Size, kChunks, false>(p, pass, offsets, top + y, left, thread % kShare, kShare);
    }
  }

  TRIHIP_DEVICE void load_cut(char* shared, Span diagonals, int margin) const {
    const int y = source_column();
    const Span inside = {clamp(-left, -margin, 0), clamp(p.output.width - left, -margin, Tile)};
    const Span wanted = inside & Span{diagonals.begin + y, diagonals.end + y + kWidth - 1};
    const uint64_t offset = offsets.input + (top + y) * Size;
    if (y >= height) return;
    const auto fetch_line = [&](int x, const auto& start) TRIHIP_LAMBDA {
      if (wanted.holds(x)) start(line_address(pass.source, left + x) + offset);
    };
    load<Fetch<Size>, 4, false>(shared, {inside.begin & -kRun, wanted.end}, fetch_line);
  }

  TRIHIP_DEVICE void store_cut(const char* shared) const {
    TRIHIP_NO_UNROLL
    for (int y = thread / kLanes; y < height; y += Threads / kLanes) {
      const Stretch stretch = find_stretch<Size>(p, pass, offsets.output, top + y, left, Tile);
      TRIHIP_UNROLL
      for (int i = 0; i < kAcross / kLanes; ++i) {
        const int x = (thread % kLanes + i * kLanes) * kWidth;
        store_live<Size>(stretch, x, read_chunk(shared, y, x, stretch.lead), false);
      }
    }
  }

  TRIHIP_DEVICE int source_column() const { return thread % kAcross * kWidth; }

  static TRIHIP_DEVICE int line_offset(uint32_t y) { return y * kPitch + y / kWidth * kGap; }

  // Line x of the source becomes column x of shared memory. fetch_line(x, start) calls
  // start(address) if this thread wants its chunk of that line.
  template <class Loader, int InFlight, bool Whole, class FetchLine>
  TRIHIP_DEVICE void load(char* shared, Span lines, const FetchLine& fetch_line) const {
    constexpr int kRuns = lesser(InFlight / kRun, (kMargin + Tile + kStep - 1) / kStep);
    shared += line_offset(source_column()) + kMargin * Size;
    TRIHIP_NO_UNROLL
    for (int first = thread / kAcross * kRun + lines.begin; first < lines.end;
         first += kRuns * kStep) {
      Loader fetches[kRuns * kRun];
      fetch_together<!Whole>(
          fetches, p, Whole && reread(p).nontemporal_loads, [&](const auto& start) TRIHIP_LAMBDA {
            const int own = afresh(first);
            TRIHIP_UNROLL
            for (int i = 0; i < kRuns * kRun; ++i) {
              const int x = own + i / kRun * kStep;
              if (x < lines.end) {
                fetch_line(x + i % kRun,
                           [&](uint64_t address) TRIHIP_LAMBDA { start(fetches[i], address); });
              }
            }
          });
      TRIHIP_UNROLL
      for (int run = 0; run < kRuns; ++run) {
        const int x = first + run * kStep;
        if (x >= lines.end) break;
        Chunk chunks[kRun];
        TRIHIP_UNROLL
        for (int i = 0; i < kRun; ++i) chunks[i] = fetches[run * kRun + i].finish();
        TRIHIP_UNROLL
        for (int i = 0; i < kWidth; ++i) {
          store_shared(shared + i * kPitch + x * Size, transpose<Size, kRun>(chunks, i));
        }
      }
    }
  }

  TRIHIP_DEVICE Chunk read_chunk(const char* shared, int y, int x, int lead) const {
    const int start = (kMargin - lead) * Size;
    const char* first = shared + line_offset(y) + (start & -kRunBytes) + x * Size;
    if constexpr (Size < 4) {
      uint32_t words[5];
      TRIHIP_UNROLL
      for (int w = 0; w < 5; ++w) words[w] = load_shared<uint32_t>(first + 4 * w);
      return shift_words<Size>(words, start);
    } else {
      Chunk chunk = {};
      TRIHIP_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        put_element<Size>(chunk, i, load_shared<Bits<Size>>(first + i * Size));
      }
      return apply<Size>(pass, chunk);
    }
  }

  const CopyParams& p;
  const CopyPass& pass;
  Offsets offsets;
  int64_t top;
  int64_t left;
  int height;
  uint32_t thread;
};

}  // namespace trihip
