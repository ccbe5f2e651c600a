// Corrects a k-tile in LDS that the diagonal or a ragged edge crosses, or that the loader could not
// load. Each wave corrects only the chunks that it wrote itself, so no barrier is added and the two
// groups stay in step.
#pragma once

#include "../k_tile_mask.hpp"
#include "../operand_view.hpp"
#include "copy_map.hpp"

namespace trihip {

// Fills the thread's chunks element by element: any strides, any alignment. Past an edge it repeats
// the last element, which mask_chunks() then zeroes, or which reaches no stored result.
template <class Map>
TRIHIP_DEVICE void gather_chunks(const OperandView& view, int k, int k_end, char* panel) {
  using Layout = typename Map::Layout;
  // Half a chunk at a time keeps the addresses within the registers that the mainloop leaves.
  constexpr int kSize = Map::kSize, kCount = 8 / kSize;
  const int64_t row_stride = view.operand.row_stride, k_stride = view.operand.k_stride;
  const int last_row = view.rows - 1, last_k = k_end - k - 1;
  const char* corner = view.data + k * k_stride;
  const uint32_t thread = opaque(thread_index());
  TRIHIP_NO_UNROLL
  for (int half = 0; half < 2 * Map::kChunks; ++half) {
    const Coord chunk = Map::own_chunk(thread, half / 2);
    const int own_k = chunk.at / kSize, first = half % 2 * kCount;
    const char* line = corner + (Layout::kAlongK ? lesser(chunk.row, last_row) * row_stride
                                                 : lesser(own_k, last_k) * k_stride);
    Chunk values = {};
    TRIHIP_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int64_t along = Layout::kAlongK ? lesser(own_k + first + i, last_k) * k_stride
                                            : lesser(chunk.row + first + i, last_row) * row_stride;
      put_element<kSize>(values, i, load_global<Bits<kSize>>(line + along));
    }
    store_shared(panel + Layout::offset(chunk) + first * kSize, element<8>(values, 0));
  }
}

// Zeroes what must not count in the thread's chunks, and makes a unit diagonal one.
template <class Map, class Input>
TRIHIP_DEVICE void mask_chunks(const KTileMask<Input>& mask, char* panel) {
  using Layout = typename Map::Layout;
  constexpr int kWidth = kPerChunk<Map::kSize>;
  const uint32_t thread = opaque(thread_index());
  TRIHIP_NO_UNROLL
  for (int i = 0; i < Map::kChunks; ++i) {
    const Coord chunk = Map::own_chunk(thread, i);
    const int k = chunk.at / Map::kSize;
    const int lowest = k - chunk.row - (Layout::kAlongK ? 0 : kWidth - 1);
    // Most chunks lie wholly on one side of the diagonal, and need not be read.
    if (mask.stored.holds(lowest, kWidth) && mask.k_valid.holds(k, Layout::kAlongK ? kWidth : 1)) {
      continue;
    }
    char* address = panel + Layout::offset(chunk);
    if ((mask.reach & Span{lowest, lowest + kWidth}).empty()) {
      store_shared(address, Chunk{});
    } else {
      mask.apply(address, chunk.row, k, Layout::kAlongK);
    }
  }
}

// Corrects one operand's panel. It holds the k from `k` on, of which an earlier k-tile has already
// counted the first `repeated`. Only a gather needs the operand's address, which view() works out.
template <class Map, class Input, class MakeView>
TRIHIP_DEVICE void correct_panel(const MatmulOperand& operand, int64_t row, int rows, int k,
                                 int repeated, int k_end, char* panel, const MakeView& view) {
  // A transposing loader leaves a chunk to other lanes of the wave.
  if constexpr (Map::kTransposes) sync_wave();
  if (k > last_vector_k<Map>(OperandView{operand, nullptr, row, rows})) {
    gather_chunks<Map>(view(), k, k_end, panel);
  }
  const Span stored = every_row_live(operand.stored, row, rows, k_end);
  if (repeated == 0 && stored.begin <= k && stored.end - k >= Map::kTileK) return;
  const Span diagonals = {-Map::Layout::kRows, Map::kTileK};
  const KTileMask<Input> mask = {live_span(operand.stored, k - row, diagonals),
                                 live_span(operand.reach, k - row, diagonals),
                                 {repeated, lesser(k_end - k, int(Map::kTileK))},
                                 operand.format};
  mask_chunks<Map>(mask, panel);
}

}  // namespace trihip
