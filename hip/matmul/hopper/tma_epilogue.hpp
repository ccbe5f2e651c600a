// Writes a consumer's accumulators to C, in subtiles of 64 x 64.
//
// A subtile that simply overwrites C with 16-bit floats is rounded in registers, written to a store
// buffer in shared memory, and sent by a TMA store while the consumer goes on. One that overwrites
// C with whole accumulators goes straight from the registers, as does a piece of a split tile. Any
// other goes through the store buffers as a slab of ../epilogue.hpp.
#pragma once

#include "../epilogue.hpp"
#include "persistent_scheduler.hpp"

namespace trihip {

struct Warpgroup {
  static constexpr int kThreads = kWarpgroupThreads;
  static TRIHIP_DEVICE uint32_t thread() { return thread_index() % kThreads; }
  static TRIHIP_DEVICE void sync() {
    named_barrier<kThreads>(kConsumersBarrier + thread_index() / kThreads);
  }
};

template <class Shape>
class TmaEpilogue {
  using Input = typename Shape::Input;
  using AccType = AccumulatorOf<Input>;
  static constexpr int kSide = kBoxLines, kSubtiles = Shape::kBBoxes;
  // A thread's share of one subtile.
  static constexpr int kAccumulators = kSide * kSide / kWarpgroupThreads;
  static constexpr bool kHasTma = kSame<AccType, F32>;
  static_assert(kSide * kSide * sizeof(AccType) <= Shape::kStoreBuffers * kBoxBytes);

 public:
  using Accumulators = AccType[kSubtiles * kAccumulators];

  TRIHIP_DEVICE TmaEpilogue(const MatmulParams& p, const TensorMap& map, char* shared, int group)
      : p_(p),
        map_(map),
        boxes_(shared + Shape::kStoreBuffersAt + group * Shape::kStoreBuffers * kBoxBytes),
        first_row_(group * kSide),
        is_leader_(warp_index() % 4 == 0) {}

  TRIHIP_DEVICE void write(const Accumulators& acc, const WorkTile& work) {
    const MatmulOutput& c = p_.c;
    const TileIndex& index = work.index;
    const int row = index.row * Shape::kRows + first_row_, column = index.column * Shape::kColumns;
    Tile part = {{}, row, column, lesser(int(p_.m.value) - row, int(kSide))};
    part.columns = lesser(int(p_.n.value) - column, int(Shape::kColumns));
    part.diagonals = live_span(narrowed(c.band), column - row, {1 - part.rows, part.columns});
    if (part.rows <= 0 || (part.dead() && c.rest != TRIHIP_REST_FILL)) return;
    if (is_piece(p_.split, work.item)) return store_partials(acc, part, work.item);
    const BatchCoord batch = batch_coord(p_, index.matrix, 2);
    if constexpr (kHasTma) {
      if (can_use_tma(part) && part.dead()) return tma_store_fill(part, batch);
      if (can_use_tma(part) && part.all_live() && !has_scales(p_) && !has_addend(p_))
        return tma_store_interior(acc, part, batch);
    }
    write_subtiles(acc, part, index.matrix, batch);
  }

  // Waits until this thread's TMA stores have read their buffers.
  TRIHIP_DEVICE void finish() const { tma_store_wait<0>(); }

 private:
  // A TMA store writes the whole 16 bytes in which a row ends. Where a row ends inside them, it
  // would overwrite the padding after C.
  TRIHIP_DEVICE bool can_use_tma(const Tile& tile) const {
    const int ends = tile.columns | (p_.c.rest == TRIHIP_REST_MIRROR ? tile.rows : 0);
    return p_.c.uses_tma && ends % kPerChunk<sizeof(Float16)> == 0;
  }

  // The usual case, in which every element is live. This warpgroup multiplies nothing while it
  // stores, so the case has its own unrolled loop, without the tests in write_subtiles().
  TRIHIP_DEVICE void tma_store_interior(const Accumulators& acc, const Tile& part,
                                        const BatchCoord& batch) {
    unrolled<kSubtiles>([&](int subtile) TRIHIP_LAMBDA {
      if (subtile * kSide >= part.columns) return;
      uint32_t pairs[kAccumulators / 2];
      round_pairs(acc + subtile * kAccumulators, pairs);
      tma_store_subtile(pairs, part.row, part.column + subtile * kSide, batch);
    });
  }

  // Four lanes fill a 32-byte sector, so these stores need no help from shared memory.
  TRIHIP_DEVICE void store_partials(const Accumulators& acc, const Tile& part,
                                    uint32_t item) const {
    constexpr int kPitch = Shape::kColumns * sizeof(AccType);
    const Coord first = pair_coord(opaque(Warpgroup::thread()), 0);
    char* own = partials_of(p_.split, item, Shape::kRows * kPitch) +
                (first_row_ + first.row) * kPitch + first.at * sizeof(AccType);
    if (part.dead() || first.row >= part.rows) return;
    unrolled<kSubtiles>([&](int subtile) TRIHIP_LAMBDA {
      if (subtile * kSide >= part.columns) return;
      TRIHIP_UNROLL
      for (int j = 0; j < kAccumulators / 2; ++j) {
        const int i = subtile * kAccumulators / 2 + j;
        store_global(own + pair_coord(0, i).row * kPitch + pair_coord(0, i).at * sizeof(AccType),
                     pair_of(acc, i));
      }
    });
  }

  TRIHIP_DEVICE bool can_store_pairs(const Tile& tile) const {
    const MatmulOutput& c = p_.c;
    return c.format == TRIHIP_FORMAT_WIDE && c.vectors && !c.reads_old && tile.columns % 2 == 0 &&
           (c.rest == TRIHIP_REST_FILL || (c.rest == TRIHIP_REST_KEEP && tile.all_live()));
  }

  TRIHIP_DEVICE void store_pairs(AccType* acc, const Tile& tile) const {
    const MatmulOutput& c = p_.c;
    const Coord first = pair_coord(opaque(Warpgroup::thread()), 0);
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators; ++i) acc[i] = scale(c, acc[i], AccType(0), false);
    if (!tile.all_live()) {
      const uint32_t past = first.at - first.row - tile.diagonals.begin;
      const uint32_t live = greater(tile.diagonals.end - tile.diagonals.begin, 0);
      TRIHIP_UNROLL
      for (int i = 0; i < kAccumulators; ++i) {
        const Coord at = pair_coord(0, i / 2);
        if (past + at.at + i % 2 - at.row >= live) acc[i] = bit_cast<AccType>(c.fill[0]);
      }
    }
    // A thread has two rows.
    TRIHIP_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = first.row + pair_coord(0, half).row;
      const int columns = row < tile.rows ? tile.columns - first.at : 0;
      char* own = tile.at.c + int(tile.row + row) * c.row_stride +
                  int(tile.column + first.at) * sizeof(AccType);
      TRIHIP_UNROLL
      for (int i = half; i < kAccumulators / 2; i += 2) {
        const int at = pair_coord(0, i).at;
        if (at < columns) store_global(own + at * sizeof(AccType), pair_of(acc, i));
      }
    }
  }

  // For a dead subtile whose rows are not aligned. Neighbouring threads take neighbouring elements.
  TRIHIP_DEVICE void fill_elements(const Tile& tile) const {
    constexpr int kStep = kWarpgroupThreads / kSide;
    const MatmulOutput& c = p_.c;
    const int thread = opaque(Warpgroup::thread()), column = thread % kSide;
    if (column >= tile.columns) return;
    char* own = tile.at.c + (tile.row + thread / kSide) * c.row_stride +
                (tile.column + column) * c.column_stride;
    with_stored_type<Input>(c.format, [&](auto output) TRIHIP_LAMBDA {
      TRIHIP_NO_UNROLL
      for (int row = thread / kSide; row < tile.rows; row += kStep, own += kStep * c.row_stride) {
        store_global(own, element<sizeof(output)>(chunk_of(c.fill), 0));
      }
    });
  }

  // For a dead tile: fills one buffer, and stores it to every subtile.
  TRIHIP_DEVICE void tma_store_fill(const Tile& part, const BatchCoord& batch) {
    const auto fill = [&](int box) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int at = 0; at < kBoxBytes; at += kWarpgroupThreads * kChunkBytes) {
        store_shared(boxes_ + box + at + Warpgroup::thread() * kChunkBytes, chunk_of(p_.c.fill));
      }
    };
    with_store_buffer(fill, [&](uint32_t box) TRIHIP_LAMBDA {
      TRIHIP_NO_UNROLL
      for (int across = 0; across < part.columns; across += kSide) {
        store(box, part.row, part.column + across, batch);
      }
    });
  }

  TRIHIP_DEVICE void write_subtiles(const Accumulators& acc, const Tile& part, uint64_t matrix,
                                    const BatchCoord& batch) {
    const MatmulOutput& c = p_.c;
    const Span diagonals = part.diagonals;
    const bool fills = c.rest == TRIHIP_REST_FILL;
    TRIHIP_NO_UNROLL
    for (int subtile = 0, across = 0; across < part.columns; ++subtile, across += kSide) {
      Tile tile = {{}, part.row, part.column + across, part.rows};
      tile.columns = lesser(part.columns - across, int(kSide));
      tile.diagonals = Span{diagonals.begin - across, diagonals.end - across} &
                       Span{1 - tile.rows, tile.columns};
      if (tile.dead() && !fills) continue;
      AccType own[kAccumulators];
      copy_subtile(acc, subtile, own);
      if (has_scales(p_)) apply_scales(own, tile, matrix);
      if (has_addend(p_)) apply_addend(own, tile, matrix);
      if constexpr (kHasTma) {
        if (can_use_tma(tile) && (c.rest != TRIHIP_REST_KEEP || tile.all_live())) {
          uint32_t pairs[kAccumulators / 2];
          round_pairs(own, pairs);
          if (fills && !tile.all_live()) fill_dead(pairs, tile.diagonals);
          if (fills || tile.all_live()) {
            tma_store_subtile(pairs, tile.row, tile.column, batch);
          } else {
            tma_store_symmetric(pairs, tile, batch);
          }
          continue;
        }
      }
      tile.at = find_matrices(p_, matrix);
      if (can_store_pairs(tile)) {
        store_pairs(own, tile);
        continue;
      }
      if (tile.dead() && !c.vectors) {
        fill_elements(tile);
        continue;
      }
      finish();
      Warpgroup::sync();
      write_slab(own);
      Warpgroup::sync();
      with_stored_type<Input>(c.format, [&](auto output) TRIHIP_LAMBDA {
        Epilogue<decltype(output), kSide, kSide, Warpgroup>(c, tile, boxes_).store_slab(0);
      });
    }
  }

  // Registers cannot be indexed at run time, so each subtile has its own branch.
  template <int First = 0>
  static TRIHIP_DEVICE void copy_subtile(const Accumulators& acc, int subtile, AccType* to) {
    if constexpr (First + 1 < kSubtiles) {
      if (subtile != First) return copy_subtile<First + 1>(acc, subtile, to);
    }
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators; ++i) to[i] = acc[First * kAccumulators + i];
  }

  // A thread has two rows of a subtile, and the same 16 columns of each.
  TRIHIP_DEVICE void apply_scales(AccType* acc, const Tile& tile, uint64_t matrix) const {
    const Coord first = pair_coord(opaque(Warpgroup::thread()), 0);
    const Scales<Input> scales(p_, matrix);
    AccType of_rows[2], of_columns[kAccumulators / 2];
    scales.of_rows(of_rows, [&](int i) TRIHIP_LAMBDA {
      return int(tile.row) + lesser(first.row + pair_coord(0, i).row, tile.rows - 1);
    });
    scales.of_columns(of_columns, [&](int i) TRIHIP_LAMBDA {
      return int(tile.column) + lesser(first.at + pair_coord(0, i).at + i % 2, tile.columns - 1);
    });
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators; ++i) {
      acc[i] = scales.apply(acc[i], of_rows[i / 2 % 2], of_columns[i / 4 * 2 + i % 2]);
    }
  }

  // Half of a subtile at a time, because the addresses of all of it do not fit beside the sums.
  TRIHIP_DEVICE void apply_addend(AccType* acc, const Tile& tile, uint64_t matrix) const {
    constexpr int kCount = kAccumulators / 2;
    const Addend<Input> addend(p_, matrix, tile.row, tile.column);
    unrolled<2>([&](int half) TRIHIP_LAMBDA {
      const Coord first = pair_coord(opaque(Warpgroup::thread()), half * kCount / 2);
      addend.template add_to<2, kCount>(
          acc + half * kCount, tile.rows, tile.columns, [&](int i) TRIHIP_LAMBDA {
            return Coord{first.row + pair_coord(0, i).row, first.at + pair_coord(0, i).at};
          });
    });
  }

  static TRIHIP_DEVICE uint64_t pair_of(const AccType* acc, int i) {
    return element<8>({{bit_cast<uint32_t>(acc[2 * i]), bit_cast<uint32_t>(acc[2 * i + 1])}}, 0);
  }

  // The row and column of a thread's i-th pair of accumulators, as wgmma lays them out.
  static TRIHIP_DEVICE Coord pair_coord(uint32_t thread, int i) {
    return {int(thread / 32 * 16 + thread % 32 / 4) + i % 2 * 8, int(thread % 4 * 2) + i / 2 * 8};
  }

  TRIHIP_DEVICE void write_slab(const AccType* acc) const {
    const int first = slab_offset<AccType, kSide>(pair_coord(opaque(Warpgroup::thread()), 0));
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators / 2; ++i) {
      store_shared(boxes_ + combine(first, slab_offset<AccType, kSide>(pair_coord(0, i))),
                   pair_of(acc, i));
    }
  }

  TRIHIP_DEVICE void round_pairs(const AccType* acc, uint32_t* pairs) const {
    // Alpha is opaque so that the rounding stays here. Otherwise the compiler hoists it out of the
    // loop over subtiles, and needs registers for every rounded subtile at once.
    const float alpha = bit_cast<float>(opaque(p_.c.alpha[0]));
    const auto round = [&](auto output) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int i = 0; i < kAccumulators / 2; ++i) {
        pairs[i] = narrow_pair<decltype(output)>(multiply_add(alpha, acc[2 * i], 0.0f),
                                                 multiply_add(alpha, acc[2 * i + 1], 0.0f));
      }
    };
    p_.c.format == TRIHIP_FORMAT_F16 ? round(F16{}) : round(BF16{});
  }

  // Replaces each 16-bit half of a pair with the fill value, if it is outside `diagonals`.
  TRIHIP_DEVICE void fill_dead(uint32_t* pairs, Span diagonals) const {
    const Coord first = pair_coord(Warpgroup::thread(), 0);
    const uint32_t past = first.at - first.row - diagonals.begin;
    const uint32_t live = greater(diagonals.end - diagonals.begin, 0);
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators / 2; ++i) {
      const uint32_t own = past + pair_coord(0, i).at - pair_coord(0, i).row;
      pairs[i] = pick_bytes(pairs[i], p_.c.fill[0],
                            (own < live ? 0x10 : 0x54) | (own + 1 < live ? 0x3200 : 0x7600));
    }
  }

  TRIHIP_DEVICE void tma_store_subtile(const uint32_t* pairs, int row, int column,
                                       const BatchCoord& batch) {
    with_store_buffer([&](int box) TRIHIP_LAMBDA { pack<false>(pairs, box); },
                      [&](uint32_t box) TRIHIP_LAMBDA { store(box, row, column, batch); });
    if (p_.c.rest != TRIHIP_REST_MIRROR) return;
    with_store_buffer([&](int box) TRIHIP_LAMBDA { pack<true>(pairs, box); },
                      [&](uint32_t box) TRIHIP_LAMBDA { store(box, column, row, batch); });
  }

  // A subtile on a mirror's diagonal is its own image. It is written transposed, and then its live
  // elements are written over that.
  TRIHIP_DEVICE void tma_store_symmetric(const uint32_t* pairs, const Tile& tile,
                                         const BatchCoord& batch) {
    const auto write = [&](int box) TRIHIP_LAMBDA {
      pack<true>(pairs, box);
      Warpgroup::sync();
      const Coord first = pair_coord(opaque(Warpgroup::thread()), 0);
      TRIHIP_UNROLL
      for (int i = 0; i < kAccumulators; ++i) {
        const Coord own = pair_coord(0, i / 2);
        const int row = first.row + own.row, column = first.at + own.at + i % 2;
        if (!tile.diagonals.holds(column - row)) continue;
        store_shared(boxes_ + box + box_offset(row, own.at / 8) + (first.at + i % 2) * 2,
                     uint16_t(pairs[i / 2] >> i % 2 * 16));
      }
    };
    with_store_buffer(
        write, [&](uint32_t box) TRIHIP_LAMBDA { store(box, tile.row, tile.column, batch); });
  }

  TRIHIP_DEVICE void store(uint32_t box, int row, int column, const BatchCoord& batch) const {
    tma_store(box, map_, column, row, batch, p_.c.streams);
  }

  template <bool Transposed>
  TRIHIP_DEVICE void pack(const uint32_t* pairs, int box) const {
    const int lane = thread_index() % 32, warp = Warpgroup::thread() / 32;
    TRIHIP_UNROLL
    for (int i = 0; i < kAccumulators / 8; ++i) {
      const int down = 2 * warp + lane / 8 % 2, across = 2 * i + lane / 16;
      const int offset = Transposed ? box_offset(8 * across + lane % 8, down)
                                    : box_offset(8 * down + lane % 8, across);
      stmatrix<Transposed>(shared_address(boxes_) + box + offset, pairs + 4 * i);
    }
  }

  // The whole warpgroup writes the next store buffer, and then one thread issues its TMA store. The
  // buffers are used in turn, so one is written while TMA reads the other.
  template <class Write, class Issue>
  TRIHIP_DEVICE void with_store_buffer(const Write& write, const Issue& issue) {
    const int box = next_ * kBoxBytes;
    next_ = (next_ + 1) % Shape::kStoreBuffers;
    // Waits for the last store from this buffer. Only the thread that issued it has anything to
    // wait for, and the barrier holds the others until it is done.
    tma_store_wait<Shape::kStoreBuffers - 1>();
    Warpgroup::sync();
    write(box);
    fence_proxy_async();
    Warpgroup::sync();
    if (is_leader_ && elect_one()) issue(shared_address(boxes_) + box), tma_store_commit();
  }

  const MatmulParams& p_;
  const TensorMap& map_;
  char* boxes_;
  int first_row_;
  bool is_leader_;
  uint32_t next_ = 0;
};

}  // namespace trihip
