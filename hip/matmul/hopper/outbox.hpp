// Writes a consumer's sums, a square of 64 at a time. The copy engine takes every square that is
// simply overwritten with 16-bit values, and the staged pipeline's epilogue takes the others.
#pragma once

#include "../epilogue.hpp"
#include "itinerary.hpp"

namespace trihip {

struct Warpgroup {
  static constexpr int kThreads = kGroupThreads;
  static TRIHIP_DEVICE uint32_t thread() { return thread_index() % kThreads; }
  static TRIHIP_DEVICE void meet() {
    if (thread_index() < 2 * kThreads) return team_barrier<kFirstGroupBarrier, kThreads>();
    team_barrier<kFirstGroupBarrier + 1, kThreads>();
  }
};

template <class Shape>
class Outbox {
  using Input = typename Shape::Input;
  using Sum = SumOf<Input>;
  static constexpr int kSide = kBoxLines, kAcross = Shape::kBBoxes;
  static constexpr int kSquares = Shape::kDown * kAcross;
  static constexpr int kSums = kSide * kSide / kGroupThreads;  // of a square, in a thread
  static_assert(Shape::kGroups <= 2 && kSide * kSide * sizeof(Sum) <= Shape::kOutboxes * kBoxBytes);

 public:
  using Sums = Sum[Shape::kDown][Shape::kColumns / 2];

  TRIHIP_DEVICE Outbox(const MatmulParams& p, const TensorMap& map, char* shared, int group)
      : p_(p),
        map_(map),
        boxes_(shared + Shape::kOutboxesAt + group * Shape::kOutboxes * kBoxBytes),
        first_row_(group * Shape::kDown * kSide),
        leads_(warp_index() % 4 == 0) {}

  TRIHIP_DEVICE void write(const Sums& sums, const TileIndex& index) {
    const Product& c = p_.c;
    const int row = index.row * Shape::kRows + first_row_, column = index.column * Shape::kColumns;
    const Span diagonals =
        live_span(c.band, column - row, {-Shape::kDown * kSide, Shape::kColumns});
    const auto open = [&](int square) {
      const int down = square / kAcross * kSide, across = square % kAcross * kSide;
      Tile tile = {{}, row + down, column + across};
      tile.rows = lesser(int(p_.m.value) - row - down, int(kSide));
      tile.columns = lesser(int(p_.n.value) - column - across, int(kSide));
      tile.diagonals = Span{diagonals.begin + down - across, diagonals.end + down - across} &
                       Span{1 - tile.rows, tile.columns};
      return tile;
    };

    const BatchPlace place = place_in_batch(p_, index.matrix, &BatchAxis::c_stride);
    const bool fills = c.rest == TRIHIP_REST_FILL;
    uint32_t unsent = 0;
    unrolled<kSquares>([&](int square) {
      const Tile tile = open(square);
      if (tile.rows <= 0 || tile.columns <= 0 || (tile.dead() && !fills)) return;
      if constexpr (sizeof(Input) == 2) {
        if (c.mapped && (fills || tile.all_live())) return send(sums_of(sums, square), tile, place);
      }
      unsent |= 1 << square;
    });
    if (unsent == 0) return;

    finish();
    const Matrices at = find_matrices(p_, index.matrix);
    TRIHIP_NO_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      if ((unsent >> square & 1) == 0) continue;
      Tile tile = open(square);
      tile.at = at;
      Warpgroup::meet();
      unrolled<kSquares>([&](int own) {
        if (own == square) write_slab(sums_of(sums, own));
      });
      Warpgroup::meet();
      with_output_type<Input>(c, [&](auto output) {
        Epilogue<decltype(output), kSide, kSide, Warpgroup>(c, tile, boxes_).store_slab(0);
      });
    }
  }

  // Waits until the copy engine has no more need of shared memory.
  TRIHIP_DEVICE void finish() const {
    if (leads_ && elected()) wait_for_stores<0>();
  }

 private:
  static TRIHIP_DEVICE const Sum* sums_of(const Sums& sums, int square) {
    return sums[square / kAcross] + square % kAcross * kSums;
  }

  // Of a thread's i-th pair of sums.
  static TRIHIP_DEVICE Spot pair_spot(uint32_t thread, int i) {
    return {int(thread / 32 * 16 + thread % 32 / 4) + i % 2 * 8, int(thread % 4 * 2) + i / 2 * 8};
  }

  TRIHIP_DEVICE void write_slab(const Sum* sums) const {
    const int first = slab_offset<Sum, kSide>(pair_spot(opaque(Warpgroup::thread()), 0));
    TRIHIP_UNROLL
    for (int i = 0; i < kSums / 2; ++i) {
      const Chunk pair = {{bit_cast<uint32_t>(sums[2 * i]), bit_cast<uint32_t>(sums[2 * i + 1])}};
      store_shared(boxes_ + combine(first, slab_offset<Sum, kSide>(pair_spot(0, i))),
                   element<8>(pair, 0));
    }
  }

  TRIHIP_DEVICE void send(const Sum* sums, const Tile& tile, const BatchPlace& place) {
    const float alpha = bit_cast<float>(uint32_t(p_.c.alpha));
    uint32_t pairs[kSums / 2];
    TRIHIP_UNROLL
    for (int i = 0; i < kSums / 2; ++i) {
      pairs[i] = narrow_pair<Input>(multiply_add(alpha, sums[2 * i], 0.0f),
                                    multiply_add(alpha, sums[2 * i + 1], 0.0f));
    }
    if (!tile.all_live()) {
      const Spot first = pair_spot(Warpgroup::thread(), 0);
      const uint32_t past = first.at - first.row - tile.diagonals.begin;
      const uint32_t live = greater(tile.diagonals.end - tile.diagonals.begin, 0);
      TRIHIP_UNROLL
      for (int i = 0; i < kSums / 2; ++i) {
        const uint32_t own = past + pair_spot(0, i).at - pair_spot(0, i).row;
        pairs[i] = pick_bytes(pairs[i], p_.c.fill[0],
                              (own < live ? 0x10 : 0x54) | (own + 1 < live ? 0x3200 : 0x7600));
      }
    }
    post<false>(pairs, tile.column, tile.row, place);
    if (p_.c.rest == TRIHIP_REST_MIRROR) post<true>(pairs, tile.row, tile.column, place);
  }

  template <bool Transposed>
  TRIHIP_DEVICE void post(const uint32_t* pairs, int column, int row, const BatchPlace& place) {
    const uint32_t box = shared_address(boxes_) + next_ * kBoxBytes;
    next_ = (next_ + 1) % Shape::kOutboxes;
    if (leads_ && elected()) wait_for_stores<Shape::kOutboxes - 1>();
    Warpgroup::meet();
    const int lane = thread_index() % 32, warp = Warpgroup::thread() / 32;
    TRIHIP_UNROLL
    for (int i = 0; i < kSums / 8; ++i) {
      const int down = 2 * warp + lane / 8 % 2, across = 2 * i + lane / 16;
      const int offset = Transposed ? box_offset(8 * across + lane % 8, down)
                                    : box_offset(8 * down + lane % 8, across);
      store_matrices<Transposed>(box + offset, pairs + 4 * i);
    }
    publish_shared();
    Warpgroup::meet();
    if (leads_ && elected()) store_box(box, map_, column, row, place);
  }

  const MatmulParams& p_;
  const TensorMap& map_;
  char* boxes_;
  int first_row_;
  bool leads_;
  uint32_t next_ = 0;
};

}  // namespace trihip
