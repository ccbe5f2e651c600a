// The layout in shared memory of a panel, which is one operand's part of a k-tile: Rows rows by
// RowBytes bytes of k. tests/bank_conflicts.cpp checks the swizzles.
#pragma once

#include "../chunk.hpp"

namespace trihip {

// A row, and a position along it: a byte of k in a panel, or a column in a tile of accumulators.
struct Coord {
  int row;
  int at;
};

// Maps 0 to 7 onto 0 2 4 6 1 3 5 7. Shared memory's 32 banks of 4 bytes are eight groups of 16
// bytes, and this sends any two or four neighbouring indices to different pairs of groups.
TRIHIP_CONSTEXPR int spread(int index) { return (index & 3) << 1 | (index >> 2 & 1); }

// The bits of an offset that choose among eight 16-byte bank groups.
constexpr int kBankGroupBits = 0x70;

// Adds a compile-time offset to a lane's swizzled offset, where their coordinates share no bit. The
// swizzles are linear over XOR and touch only the bank group's bits. So those cost one XOR, and the
// rest of `fixed` becomes the instruction's immediate offset.
TRIHIP_CONSTEXPR int combine(int varying, int fixed) {
  return (varying ^ (fixed & kBankGroupBits)) + (fixed & ~kBankGroupBits);
}

// KMajor says whether chunks of global memory lie along k, and AlongK whether the atom wants those
// of shared memory to. Where they differ, the loader transposes in registers.
template <int Size, int Rows, int RowBytes, int Threads, bool KMajor, bool AlongK>
struct Panel {
  static constexpr int kSize = Size, kRows = Rows, kThreads = Threads;
  static constexpr bool kKMajor = KMajor, kAlongK = AlongK, kTransposes = KMajor != AlongK;
  static constexpr int kBytes = Rows * RowBytes;
  static constexpr int kTileK = RowBytes / Size;
  static constexpr int kWidth = kPerChunk<Size>;
  static constexpr int kUnits = RowBytes / kChunkBytes;
  static constexpr int kChunks = kBytes / kChunkBytes / Threads;  // for each thread
  static_assert(kChunks * Threads * kChunkBytes == kBytes);

  // A thread transposes kRun chunks of consecutive k at a time, and kLanes threads load a line.
  static constexpr int kRun = AlongK && !KMajor ? lesser(kChunks, kWidth) : 1,
                       kRuns = kChunks / kRun;
  static constexpr int kLanes = lesser(Rows / kWidth, 8);
  static constexpr int kStores = kTransposes ? kRuns * kWidth : kChunks;
  static constexpr int kStoreBytes = kTransposes ? kRun * Size : kChunkBytes;

  // The panel holds every row's first chunk, or first element, then every row's second, so a
  // fragment is read from consecutive addresses. An XOR swizzle permutes each eight chunks, so that
  // the loader's stores have no bank conflicts either.
  static TRIHIP_CONSTEXPR int offset(Coord coord) {
    const int unit = coord.at / kChunkBytes;
    if (!AlongK) {
      const int k = coord.at / Size, reversed = (unit & 1) << 2 | (unit & 2) | (unit >> 2 & 1);
      const int swap = Size == 8 ? reversed ^ (k & 1) << 1 : reversed;
      return (k * Rows + coord.row) * Size ^ swap * kChunkBytes;
    }
    const int group = KMajor ? 0 : coord.row / greater(int(kWidth), 8) % lesser(int(kWidth), 8);
    const int swap = kLanes < 8 && !KMajor ? group ^ (unit & 1) << 2 : group ^ spread(unit);
    return (unit * Rows + (coord.row ^ swap)) * kChunkBytes + coord.at % kChunkBytes;
  }

  // Where the first element of a thread's i-th chunk belongs.
  static TRIHIP_CONSTEXPR Coord source(uint32_t thread, int i) {
    if (KMajor || !AlongK) {
      const uint32_t chunk = thread + i * Threads;
      if (!KMajor)
        return {int(chunk % (Rows / kWidth)) * kWidth, int(chunk / (Rows / kWidth)) * Size};
      return {int(chunk / kUnits), int(chunk % kUnits) * kChunkBytes};
    }
    constexpr uint32_t kPerLine = kTileK / kRun;
    const uint32_t block = thread + i / kRun * Threads;
    const uint32_t chunk = block / (kLanes * kPerLine) * kLanes + block % kLanes;
    return {int(chunk) * kWidth, (int(block / kLanes % kPerLine) * kRun + i % kRun) * Size};
  }

  // The i-th store of a thread whose first goes to `first`.
  static TRIHIP_CONSTEXPR int store_offset(int first, int i) {
    if (!kTransposes) return combine(first, offset(source(0, i)));
    const Coord run = source(0, i / kWidth * kRun);
    const int own = i % kWidth;
    return combine(first,
                   offset({run.row + (KMajor ? 0 : own), run.at + (KMajor ? own * Size : 0)}));
  }
};

}  // namespace trihip
