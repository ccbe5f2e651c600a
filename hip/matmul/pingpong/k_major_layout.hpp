// How one operand's k-tile lies in LDS, and how a wave reads a fragment of it: 16 rows by one
// k-slice. A Coord here is a row and a byte of k. tests/bank_conflicts.cpp checks the swizzles.
#pragma once

#include "timetable.hpp"

namespace trihip {

// One line of 128 bytes for each row, with the line's eight chunks permuted.
template <int Size, int Rows>
struct KMajorLayout {
  static constexpr bool kAlongK = true;
  static constexpr int kSize = Size, kRows = Rows, kBytes = Rows * kKTileBytes;
  static constexpr int kReads = 1, kReadBytes = kChunkBytes;

  // A fragment is read from consecutive rows, which the low three bits send to different banks.
  // A transposing loader writes every fourth or eighth row, which the next three do.
  static TRIHIP_CONSTEXPR int swizzle(int row) {
    const int high = (row >> 3 & 1) << 1 | (row >> 4 & 1) | (row >> 5 & 1) << 2;
    return ((row & 7) ^ high) * kChunkBytes;
  }

  static TRIHIP_CONSTEXPR int offset(Coord coord) {
    return coord.row * kKTileBytes + (coord.at ^ swizzle(coord.row));
  }

  // The inverse of offset().
  static TRIHIP_CONSTEXPR Coord coord_at(uint32_t offset) {
    const int row = offset / kKTileBytes;
    return {row, int(offset % kKTileBytes) ^ swizzle(row)};
  }

  // Where a lane starts to read, from the fragment's corner.
  static TRIHIP_CONSTEXPR Coord lane_coord(int lane) {
    return {lane % 16, lane / 16 * kChunkBytes};
  }

  // `first` is the offset at which the lane reads its first fragment.
  static TRIHIP_CONSTEXPR int read_offset(int first, Coord corner, int) {
    return combine(first, offset(corner));
  }

  static TRIHIP_DEVICE Chunk read(const char* panel, int first, Coord corner) {
    return load_shared<Chunk>(panel + read_offset(first, corner, 0));
  }
};

}  // namespace trihip
