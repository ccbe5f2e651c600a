// Which part of an operand's k-tile each thread moves from global memory to LDS. A map gives:
//   kKMajor, kWidth        whether a load lies along k or along the rows, and its elements
//   kLoads, source()       a thread's loads, in kRuns runs of kRun consecutive k
//   kChunks, own_chunk()   the chunks of LDS that the thread answers for; its own wave wrote them
#pragma once

#include "k_major_layout.hpp"

namespace trihip {

// Threads fill LDS in order, a chunk each, which is the only order that a direct-to-LDS load has.
// The swizzle is applied to the addresses that they load from.
template <class LayoutType>
struct ChunkMap {
  using Layout = LayoutType;
  static constexpr bool kKMajor = Layout::kAlongK, kTransposes = false;
  static constexpr int kSize = Layout::kSize, kTileK = kKTileBytes / kSize;
  static constexpr int kLoadBytes = kChunkBytes, kWidth = kLoadBytes / kSize;
  static constexpr int kRoundBytes = kPingPongThreads * kChunkBytes;
  static constexpr int kChunks = Layout::kBytes / kRoundBytes;
  static_assert(kChunks * kRoundBytes == Layout::kBytes);
  static constexpr int kLoads = kChunks, kRuns = kChunks, kRun = 1;
  static constexpr int kStores = kChunks, kStoreBytes = kChunkBytes;

  static TRIHIP_CONSTEXPR int first_store(uint32_t thread) { return thread * kChunkBytes; }
  static TRIHIP_CONSTEXPR int store_offset(int first, int i) { return first + i * kRoundBytes; }

  static TRIHIP_CONSTEXPR Coord source(uint32_t thread, int i) {
    return Layout::coord_at(store_offset(first_store(thread), i));
  }
  static TRIHIP_CONSTEXPR Coord own_chunk(uint32_t thread, int i) { return source(thread, i); }
};

// For an operand that is not k-major, where LDS cannot transpose. A thread loads kWidth rows at
// each k of 8 bytes, transposes them in its registers, and stores 8 bytes in each row.
template <int Size, int Rows>
struct TransposingMap {
  using Layout = KMajorLayout<Size, Rows>;
  static constexpr bool kKMajor = false, kTransposes = true;
  static constexpr int kSize = Size, kTileK = kKTileBytes / Size;
  static constexpr int kWidth = Rows / 32, kLoadBytes = kWidth * Size;
  static constexpr int kStores = kWidth, kStoreBytes = 8;
  static constexpr int kLoads = kStoreBytes / Size, kRuns = 1, kRun = kLoads;
  static constexpr int kChunks = Rows / 64;
  static_assert(kWidth == 4 || kWidth == 8);

  // Wave w fills chunk w of every row. Sixteen lanes store together: they take both halves of that
  // chunk in eight rows, which the swizzle spreads over all the banks.
  static TRIHIP_CONSTEXPR Coord source(uint32_t thread, int i) {
    const int rows = thread % 8 + thread / 16 % 4 * 8, half = thread / 8 % 2;
    return {rows * kWidth, int(thread / 64) * kChunkBytes + half * kStoreBytes + i * Size};
  }

  static TRIHIP_CONSTEXPR int first_store(uint32_t thread) {
    return Layout::offset(source(thread, 0));
  }
  static TRIHIP_CONSTEXPR int store_offset(int first, int i) {
    return combine(first, Layout::offset({i, 0}));
  }

  static TRIHIP_CONSTEXPR Coord own_chunk(uint32_t thread, int i) {
    return {int(thread % 64) + 64 * i, int(thread / 64) * kChunkBytes};
  }
};

// Every thread makes as many loads as the others, so a panel has a multiple of 64 rows.
TRIHIP_CONSTEXPR int panel_rows(int rows) { return (rows + 63) / 64 * 64; }

}  // namespace trihip
