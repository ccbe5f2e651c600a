// The layout in LDS of an operand that is not k-major, for gfx950's transposing reads. It has the
// same members as KMajorLayout.
#pragma once

#include "timetable.hpp"

namespace trihip {

// As in global memory, there is one line for each k. The lines are cut into blocks of rows, so that
// a block's line is at most 128 bytes.
template <int Size, int Rows>
struct MnMajorLayout {
  static constexpr bool kAlongK = false;
  static constexpr int kSize = Size, kRows = Rows, kBytes = Rows * kKTileBytes;
  static constexpr int kReads = 2, kReadBytes = 8;
  static constexpr int kLineBytes = Rows * Size % 128 == 0 ? 128 : 64;
  static constexpr int kBlockRows = kLineBytes / Size, kBlockBytes = kBlockRows * kKTileBytes;

  // One read takes 16 rows from each of this many lines, for each 16 lanes.
  static constexpr int kLines = kReadBytes / Size;

  // Half a wave is served at once, from 256 bytes of banks. It reads two runs of kLines lines, with
  // one run's gap between them. Each line gets its own share of the banks.
  static TRIHIP_CONSTEXPR int swizzle(int k) {
    const int line = k % kLines + k / (2 * kLines) % 2 * kLines;
    return line / (256 / kLineBytes) * 16 * Size;
  }

  static TRIHIP_CONSTEXPR int offset(Coord coord) {
    const int k = coord.at / Size, byte = coord.row % kBlockRows * Size;
    return coord.row / kBlockRows * kBlockBytes + k * kLineBytes + (byte ^ swizzle(k));
  }

  static TRIHIP_CONSTEXPR Coord coord_at(uint32_t offset) {
    const int k = offset % kBlockBytes / kLineBytes, byte = offset % kLineBytes ^ swizzle(k);
    return {int(offset / kBlockBytes) * kBlockRows + byte / Size, k * Size};
  }

  static TRIHIP_CONSTEXPR Coord lane_coord(int lane) {
    const int element = lane % 16 * kLines;
    return {element % 16, lane / 16 * kChunkBytes + element / 16 * Size};
  }

  static TRIHIP_CONSTEXPR int read_offset(int first, Coord corner, int half) {
    return combine(first, offset({corner.row, corner.at + half * kReadBytes}));
  }

  // Gives each lane the same 16 bytes of k as KMajorLayout does.
  static TRIHIP_DEVICE Chunk read(const char* panel, int first, Coord corner) {
    Chunk chunk = {};
    TRIHIP_UNROLL
    for (int half = 0; half < kReads; ++half) {
      const char* address = panel + read_offset(first, corner, half);
      put_element<kReadBytes>(chunk, half, load_shared_transposed<Size>(address));
    }
    return chunk;
  }
};

}  // namespace trihip
