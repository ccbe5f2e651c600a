// Address maps of one factor's panel: Rows rows by RowBytes bytes of k, in shared memory.
#pragma once

#include "../chunk.hpp"

namespace trihip {

// A place in a panel, or in a tile of sums: a row, and a byte or column within it.
struct Coord {
  int row;
  int at;
};

// 0 2 4 6 1 3 5 7: both two and four neighbours land in different pairs of bank groups.
TRIHIP_CONSTEXPR int spread(int index) { return (index & 3) << 1 | (index >> 2 & 1); }

// The bits of an offset that choose among eight 16-byte bank groups.
constexpr int kBankGroupBits = 0x70;

// The offset of the sum of two spots that share no bit. The swizzles are linear over XOR, so a
// constant `fixed` costs at most one XOR, and the rest goes in the instruction.
TRIHIP_CONSTEXPR int combine(int varying, int fixed) {
  return (varying ^ (fixed & kBankGroupBits)) + (fixed & ~kBankGroupBits);
}

// The atom says whether chunks of shared memory lie along k or along the rows. A factor that is
// stored the other way is transposed on its way in.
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

  // Every row's first chunk, or first element, then every row's second, so a fragment is read from
  // consecutive addresses. Chunks are swapped within eights to keep lanes off each other's banks.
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
