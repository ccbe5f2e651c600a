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
    team_barrier<kThreads>(kConsumersBarrier + thread_index() / kThreads);
  }
};

template <class Shape>
class Outbox {
  using Input = typename Shape::Input;
  using Sum = SumOf<Input>;
  static constexpr int kSide = kBoxLines, kSquares = Shape::kBBoxes;
  static constexpr int kSums = kSide * kSide / kGroupThreads;  // of a square, in a thread
  static_assert(kSide * kSide * sizeof(Sum) <= Shape::kOutboxes * kBoxBytes);

 public:
  using Sums = Sum[kSquares * kSums];

  TRIHIP_DEVICE Outbox(const MatmulParams& p, const TensorMap& map, char* shared, int group)
      : p_(p),
        map_(map),
        boxes_(shared + Shape::kOutboxesAt + group * Shape::kOutboxes * kBoxBytes),
        first_row_(group * kSide),
        leads_(warp_index() % 4 == 0) {}

  TRIHIP_DEVICE void write(const Sums& sums, const TileIndex& index) {
    const MatmulOutput& c = p_.c;
    Tile part = {{}, index.row * Shape::kRows + first_row_, index.column * Shape::kColumns};
    part.rows = lesser(int(p_.m.value - part.row), int(kSide));
    part.columns = lesser(int(p_.n.value - part.column), int(Shape::kColumns));
    part.diagonals = live_span(c.band, part.column - part.row, {1 - part.rows, part.columns});
    if (part.rows <= 0 || (part.dead() && c.rest != TRIHIP_REST_FILL)) return;
    const BatchPlace place = place_in_batch(p_, index.matrix, 2);
    if constexpr (sizeof(Input) == 2) {
      if (sends(part) && part.dead()) return send_fill(part, place);
      if (sends(part) && part.all_live()) return send_whole(sums, part, place);
    }
    write_squares(sums, part, index.matrix, place);
  }

  // Waits until the copy engine has no more need of shared memory.
  TRIHIP_DEVICE void finish() const { wait_for_stores<0>(); }

 private:
  // Where a line ends inside a chunk, the copy engine would write the rest of the chunk too.
  TRIHIP_DEVICE bool sends(const Tile& tile) const {
    const int ends = tile.columns | (p_.c.rest == TRIHIP_REST_MIRROR ? tile.rows : 0);
    return p_.c.mapped && ends % kPerChunk<sizeof(Input)> == 0;
  }

  // The matrix cores idle meanwhile, so the usual cases have no test that they can do without.
  TRIHIP_DEVICE void send_whole(const Sums& sums, const Tile& part, const BatchPlace& place) {
    unrolled<kSquares>([&](int square) {
      if (square * kSide >= part.columns) return;
      uint32_t pairs[kSums / 2];
      round_pairs(sums + square * kSums, pairs);
      send(pairs, part.row, part.column + square * kSide, place);
    });
  }

  TRIHIP_DEVICE void send_fill(const Tile& part, const BatchPlace& place) {
    const auto fill = [&](int box) {
      TRIHIP_UNROLL
      for (int at = 0; at < kBoxBytes; at += kGroupThreads * kChunkBytes) {
        store_shared(boxes_ + box + at + Warpgroup::thread() * kChunkBytes, chunk_of(p_.c.fill));
      }
    };
    post(fill, [&](uint32_t box) {
      TRIHIP_NO_UNROLL
      for (int across = 0; across < part.columns; across += kSide) {
        store(box, part.row, part.column + across, place);
      }
    });
  }

  TRIHIP_DEVICE void write_squares(const Sums& sums, const Tile& part, uint64_t matrix,
                                   const BatchPlace& place) {
    const MatmulOutput& c = p_.c;
    const Span diagonals = part.diagonals;
    const bool fills = c.rest == TRIHIP_REST_FILL;
    TRIHIP_NO_UNROLL
    for (int square = 0, across = 0; across < part.columns; ++square, across += kSide) {
      Tile tile = {{}, part.row, part.column + across, part.rows};
      tile.columns = lesser(part.columns - across, int(kSide));
      tile.diagonals = Span{diagonals.begin - across, diagonals.end - across} &
                       Span{1 - tile.rows, tile.columns};
      if (tile.dead() && !fills) continue;
      if constexpr (sizeof(Input) == 2) {
        if (sends(tile) && (fills || tile.all_live())) {
          uint32_t pairs[kSums / 2];
          with_square(sums, square, [&](const Sum* own) { round_pairs(own, pairs); });
          if (!tile.all_live()) fill_dead(pairs, tile.diagonals);
          send(pairs, tile.row, tile.column, place);
          continue;
        }
      }
      tile.at = find_matrices(p_, matrix);
      finish();
      Warpgroup::meet();
      with_square(sums, square, [&](const Sum* own) { write_slab(own); });
      Warpgroup::meet();
      with_output_type<Input>(c, [&](auto output) {
        Epilogue<decltype(output), kSide, kSide, Warpgroup>(c, tile, boxes_).store_slab(0);
      });
    }
  }

  // Registers cannot be indexed, so each square has a branch.
  template <int First = 0, class Body>
  static TRIHIP_DEVICE void with_square(const Sums& sums, int square, const Body& body) {
    if constexpr (First + 1 < kSquares) {
      if (square != First) return with_square<First + 1>(sums, square, body);
    }
    body(sums + First * kSums);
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

  TRIHIP_DEVICE void round_pairs(const Sum* sums, uint32_t* pairs) const {
    // Or the compiler rounds every square before the loop, into registers that it does not have.
    const float alpha = bit_cast<float>(opaque(p_.c.alpha[0]));
    TRIHIP_UNROLL
    for (int i = 0; i < kSums / 2; ++i) {
      pairs[i] = narrow_pair<Input>(multiply_add(alpha, sums[2 * i], 0.0f),
                                    multiply_add(alpha, sums[2 * i + 1], 0.0f));
    }
  }

  TRIHIP_DEVICE void fill_dead(uint32_t* pairs, Span diagonals) const {
    const Spot first = pair_spot(Warpgroup::thread(), 0);
    const uint32_t past = first.at - first.row - diagonals.begin;
    const uint32_t live = greater(diagonals.end - diagonals.begin, 0);
    TRIHIP_UNROLL
    for (int i = 0; i < kSums / 2; ++i) {
      const uint32_t own = past + pair_spot(0, i).at - pair_spot(0, i).row;
      pairs[i] = pick_bytes(pairs[i], p_.c.fill[0],
                            (own < live ? 0x10 : 0x54) | (own + 1 < live ? 0x3200 : 0x7600));
    }
  }

  TRIHIP_DEVICE void send(const uint32_t* pairs, int row, int column, const BatchPlace& place) {
    post([&](int box) { pack<false>(pairs, box); },
         [&](uint32_t box) { store(box, row, column, place); });
    if (p_.c.rest != TRIHIP_REST_MIRROR) return;
    post([&](int box) { pack<true>(pairs, box); },
         [&](uint32_t box) { store(box, column, row, place); });
  }

  TRIHIP_DEVICE void store(uint32_t box, int row, int column, const BatchPlace& place) const {
    store_box(box, map_, column, row, place, p_.c.streams);
  }

  template <bool Transposed>
  TRIHIP_DEVICE void pack(const uint32_t* pairs, int box) const {
    const int lane = thread_index() % 32, warp = Warpgroup::thread() / 32;
    TRIHIP_UNROLL
    for (int i = 0; i < kSums / 8; ++i) {
      const int down = 2 * warp + lane / 8 % 2, across = 2 * i + lane / 16;
      const int offset = Transposed ? box_offset(8 * across + lane % 8, down)
                                    : box_offset(8 * down + lane % 8, across);
      store_matrices<Transposed>(shared_address(boxes_) + box + offset, pairs + 4 * i);
    }
  }

  // Everyone writes the next free box, and one thread then stores it.
  template <class Write, class Send>
  TRIHIP_DEVICE void post(const Write& write, const Send& send) {
    const int box = next_ * kBoxBytes;
    next_ = (next_ + 1) % Shape::kOutboxes;
    // Only the thread that stored has anything to wait for.
    wait_for_stores<Shape::kOutboxes - 1>();
    Warpgroup::meet();
    write(box);
    publish_shared();
    Warpgroup::meet();
    if (leads_ && elected()) send(shared_address(boxes_) + box), end_stores();
  }

  const MatmulParams& p_;
  const TensorMap& map_;
  char* boxes_;
  int first_row_;
  bool leads_;
  uint32_t next_ = 0;
};

}  // namespace trihip
