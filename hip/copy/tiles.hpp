// Copies a square tile at a time, through shared memory where the source's lines cross the
// output's. Each line of a tile is moved back to start on a sector of the output, so that no two
// blocks write parts of one; a margin before the tile holds what that uncovers.
#pragma once

#include "../transpose.hpp"
#include "lines.hpp"

namespace trihip {

template <int Size, int Tile, int Threads>
class TileCopy {
  static constexpr int kWidth = kPerChunk<Size>, kMargin = TRIHIP_SECTOR_BYTES / Size;
  static constexpr int kAcross = Tile / kWidth;  // chunks in a line
  // A thread transposes as many lines at once as fill a word.
  static constexpr int kRun = greater(4 / Size, 1), kRunBytes = kRun * Size;
  // One more word, or element, in each line puts a column in different banks.
  static constexpr int kPitch = (kMargin + Tile) * Size + kRunBytes;

 public:
  template <int SharedBytes>
  static TRIHIP_DEVICE void run(const CopyParams& params, char* shared) {
    static_assert(Tile * kPitch == SharedBytes);
    for_block_items(params, [&](const CopyParams& p, uint64_t item) TRIHIP_LAMBDA {
      const Division along = divide(item, p.pieces[0]), down = divide(along.quotient, p.pieces[1]);
      const Offsets offsets = find_offsets(p, down.quotient);
      for_passes(p, [&](const CopyPass& pass) TRIHIP_LAMBDA {
        const int64_t top = (pass.opposite ? along : down).remainder * Tile;
        const int64_t left = (pass.opposite ? down : along).remainder * Tile;
        const int height = clamp(p.lines - top, 0, Tile), margin = p.align_mask / Size;
        const Span diagonals = live_span(pass.band, left - top, {1 - height - margin, Tile});
        if (height == 0 || diagonals.empty()) return;
        const TileCopy tile = {p, pass, offsets, top, left, height, opaque(thread_index())};
        if (pass.kind != TRIHIP_PASS_CROSSES) return tile.follow();
        tile.load(shared, diagonals, margin);
        barrier();
        tile.store(shared);
        barrier();
      });
    });
  }

  TRIHIP_DEVICE void follow() const {
    constexpr int kChunks = kAcross >= 16 ? 4 : 2, kLanes = kAcross / kChunks;
    TRIHIP_NO_UNROLL
    for (int y = thread / kLanes; y < height; y += Threads / kLanes) {
      copy_piece<Size, kChunks>(p, pass, offsets, top + y, left, thread % kLanes, kLanes);
    }
  }

  // Line x of the source becomes column x of shared memory.
  TRIHIP_DEVICE void load(char* shared, Span diagonals, int margin) const {
    constexpr int kStep = Threads / kAcross * kRun, kRuns = 4 / kRun;
    const int y = thread % kAcross * kWidth;
    const Span inside = {clamp(-left, -margin, 0), clamp(p.output.width - left, -margin, Tile)};
    const Span wanted = inside & Span{diagonals.begin + y, diagonals.end + y + kWidth - 1};
    const uint64_t offset = offsets.input + (top + y) * Size;
    if (y >= height) return;
    TRIHIP_NO_UNROLL
    for (int first = thread / kAcross * kRun + (inside.begin & -kRun); first < wanted.end;
         first += kRuns * kStep) {
      Fetch<Size> fetches[kRuns * kRun];
      TRIHIP_UNROLL
      for (int i = 0; i < kRuns * kRun; ++i) {
        const int x = first + i / kRun * kStep + i % kRun;
        if (wanted.holds(x)) fetches[i].start(p, line_address(pass.source, left + x) + offset);
      }
      TRIHIP_UNROLL
      for (int run = 0; run < kRuns; ++run) {
        const int x = first + run * kStep;
        if (x >= wanted.end) break;
        Chunk chunks[kRun];
        TRIHIP_UNROLL
        for (int i = 0; i < kRun; ++i) chunks[i] = fetches[run * kRun + i].finish();
        TRIHIP_UNROLL
        for (int i = 0; i < kWidth; ++i) {
          store_shared(shared + (y + i) * kPitch + (kMargin + x) * Size,
                       transpose<Size, kRun>(chunks, i));
        }
      }
    }
  }

  TRIHIP_DEVICE void store(const char* shared) const {
    constexpr int kLanes = lesser(int(kAcross), 8);
    TRIHIP_NO_UNROLL
    for (int y = thread / kLanes; y < height; y += Threads / kLanes) {
      const Stretch stretch = find_stretch<Size>(p, pass, offsets.output, top + y, left, Tile);
      const int start = (kMargin - stretch.lead) * Size;
      TRIHIP_UNROLL
      for (int i = 0; i < kAcross / kLanes; ++i) {
        const int x = (thread % kLanes + i * kLanes) * kWidth;
        const char* first = shared + y * kPitch + (start & -kRunBytes) + x * Size;
        store_live<Size>(stretch, x, apply<Size>(pass, read_chunk(first, start)));
      }
    }
  }

  static TRIHIP_DEVICE Chunk read_chunk(const char* first, int skew) {
    if constexpr (Size < 4) {
      uint32_t words[5];
      TRIHIP_UNROLL
      for (int w = 0; w < 5; ++w) words[w] = load_shared<uint32_t>(first + 4 * w);
      return shift_words<Size>(words, skew);
    } else {
      Chunk chunk = {};
      TRIHIP_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        put_element<Size>(chunk, i, load_shared<Bits<Size>>(first + i * Size));
      }
      return chunk;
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
