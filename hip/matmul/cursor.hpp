// The global addresses of a thread's chunks in each k-tile. Rows past a ragged edge repeat the last
// row, so no load needs a predicate. They only reach accumulators that are never stored.
#pragma once

#include "panel.hpp"

namespace trihip {

// Where a tile's rows of one operand lie in global memory. The planner has checked that offsets
// within a k-tile fit 32 bits.
struct GlobalLayout {
  const char* data;
  int row_stride;
  int k_stride;
  int last_row;  // at which a chunk may start
};

// AMD's loads add a lane's unsigned 32-bit offset to a scalar address, at no cost.
template <class Panel>
class ScalarCursor {
  static constexpr int kRun = Panel::kRun;

 public:
  TRIHIP_DEVICE ScalarCursor(const GlobalLayout& from, uint32_t thread) : k_stride_(from.k_stride) {
    const int lowest =
        lesser(from.last_row * from.row_stride, 0) + lesser((Panel::kTileK - 1) * k_stride_, 0);
    base_ = from.data + lowest;
    TRIHIP_UNROLL
    for (int run = 0; run < Panel::kRuns; ++run) {
      const Coord coord = Panel::source(thread, run * kRun);
      offsets_[run] = lesser(coord.row, from.last_row) * from.row_stride +
                      coord.at / Panel::kSize * k_stride_ - lowest;
    }
  }

  TRIHIP_DEVICE const char* address(int k, int chunk) {
    // If the compiler saw that the offset is constant, it would widen it to 64 bits before the loop
    // and add it with vector instructions. Kept at 32 bits, it is an operand of the load itself.
    uint32_t& offset = offsets_[chunk / kRun];
    offset = opaque(offset);
    return base(k) + chunk % kRun * k_stride_ + offset;
  }

  // The two parts of the address of a run's first chunk.
  TRIHIP_DEVICE const char* base(int k) const { return base_ + int64_t(k) * k_stride_; }
  TRIHIP_DEVICE uint32_t offset(int run) const { return offsets_[run]; }

 private:
  const char* base_;
  int k_stride_;
  uint32_t offsets_[Panel::kRuns];
};

// NVIDIA's loads take a whole 64-bit address from each lane. Holding one for each chunk would take
// too many registers, so each is computed from the first when it is needed.
template <class Panel>
class LaneCursor {
 public:
  TRIHIP_DEVICE LaneCursor(const GlobalLayout& from, uint32_t thread)
      : row_stride_(from.row_stride), k_stride_(from.k_stride) {
    const Coord first = Panel::source(thread, 0);
    const int row = lesser(first.row, from.last_row);
    rows_left_ = pinned(from.last_row - row);
    first_ = from.data + pinned(row * row_stride_ + first.at / Panel::kSize * k_stride_);
  }

  // Chunks must be asked for in order.
  TRIHIP_DEVICE const char* address(int k, int chunk) {
    if (chunk == 0) return k_tile_ = advance(first_, k, k_stride_);
    const Coord coord = Panel::source(0, chunk);
    const char* address = k_tile_;
    if (coord.row != 0) address = advance(address, lesser(coord.row, rows_left_), row_stride_);
    return coord.at != 0 ? advance(address, coord.at / Panel::kSize, k_stride_) : address;
  }

 private:
  const char* first_;
  const char* k_tile_;
  int row_stride_;
  int k_stride_;
  int rows_left_;
};

template <class Panel>
using Cursor = Either<kScalarAddresses, ScalarCursor<Panel>, LaneCursor<Panel>>;

}  // namespace trihip
