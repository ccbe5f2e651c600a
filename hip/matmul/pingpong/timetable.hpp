// The shape of a ping-pong kernel, and the turn in which each part of a k-tile is read from LDS and
// multiplied. mainloop.hpp explains the turns.
#pragma once

#include "../panel.hpp"

namespace trihip {

// Eight waves of 64, two on each SIMD.
constexpr int kPingPongThreads = 512;
// The bytes of k in a k-tile. This is one cache line, so no line is fetched twice.
constexpr int kKTileBytes = 128;
// The bytes of k in a k-slice: four groups of 16 lanes, which read a chunk each.
constexpr int kKSliceBytes = 64;

template <class AtomType, int Rows, int Columns, int WavesDown, int WavesAcross, int Buffers>
struct Timetable {
  using Atom = AtomType;
  static_assert(WavesDown * WavesAcross * Atom::kLanes == kPingPongThreads);
  static_assert(Atom::kPieceBytes == kKSliceBytes);
  static constexpr int kRows = Rows, kColumns = Columns, kBuffers = Buffers;
  static constexpr int kWavesAcross = WavesAcross;

  // Waves take atoms in turn, so one row of each wave's atoms is a run of whole rows of the tile.
  static constexpr int kRowStep = WavesDown * Atom::kSide, kColumnStep = WavesAcross * Atom::kSide;
  static constexpr int kDown = Rows / kRowStep, kAcross = Columns / kColumnStep;
  static_assert(kDown * kRowStep == Rows && kAcross * kColumnStep == Columns);

  // A pass multiplies one fragment of A by the wave's fragments of B for one k-slice.
  static constexpr int kKSlices = kKTileBytes / kKSliceBytes, kPasses = kKSlices * kDown;

  // An atom of two pieces takes both k-slices at once, so a row's two passes are neighbours.
  // Otherwise every row has its first k-slice before any has its second.
  static constexpr int kPieces = Atom::kPieces;
  static TRIHIP_CONSTEXPR int row_of(int pass) { return pass / kPieces % kDown; }
  static TRIHIP_CONSTEXPR int k_slice_of(int pass) {
    return kPieces > 1 ? pass % kPieces : pass / kDown;
  }

  // A compute phase should last some 500 cycles, which is assumed to cover the other group's memory
  // phase. Beside more than 24 atoms of accumulators, the registers hold only a quarter of a
  // k-tile's fragments. A lone buffer needs two turns at least: one to read it and one to refill
  // it.
  static constexpr int kTurns = kDown * kAcross > 24 ? 4 : Buffers == 1 ? 2 : 1;

  static TRIHIP_CONSTEXPR int first_pass(int turn) {
    return (kPasses * turn + kTurns / 2) / kTurns;
  }

  // Reading runs ahead of multiplying, so that B's panel, and a turn later A's, is free to be
  // refilled before the k-tile ends.
  static constexpr int kLastBRead = greater(kTurns - 3, 0), kLastARead = greater(kTurns - 2, 0);

  // The fragments of A, and the k-slices of B, that have been read before a turn.
  static TRIHIP_CONSTEXPR int a_read_before(int turn) {
    return turn > kLastARead ? kPasses : first_pass(turn);
  }
  static TRIHIP_CONSTEXPR int b_read_before(int turn) {
    return turn > kLastBRead ? kKSlices : lesser(turn * kPieces, int(kKSlices));
  }

  // The earliest time at which a k-tile may be written over the panel that it replaces. A time
  // counts turns from the k-tile's own first, and so is negative. The second group reads half a
  // turn after the first, so the first must hold back until the turn after `last_read`.
  static TRIHIP_CONSTEXPR int free_from(int last_read) { return last_read + 1 - Buffers * kTurns; }
};

}  // namespace trihip
