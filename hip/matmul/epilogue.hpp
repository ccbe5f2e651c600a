// Writes a tile of C: scales it by alpha and beta, and masks, fills or mirrors it.
//
// A whole tile may not fit in shared memory, so it goes a slab at a time. From the slab, a thread
// stores 16 bytes at once along C's rows, or down its columns to mirror.
#pragma once

#include "slab.hpp"

namespace trihip {

template <int Threads>
struct WholeBlock {
  static constexpr int kThreads = Threads;
  static TRIHIP_DEVICE uint32_t thread() { return thread_index(); }
  static TRIHIP_DEVICE void sync() { barrier(); }
};

// The ThreadGroup is the threads that share the slab: a block, or one of Hopper's warpgroups. A
// whole tile fills TileColumns of the slab's Columns.
template <class Output, int SlabRows, int Columns, class ThreadGroup, int TileColumns = Columns>
class Epilogue {
  using AccType = AccumulatorOf<Output>;
  static constexpr int kSize = sizeof(Output), kAccSize = sizeof(AccType);
  static constexpr int kWidth = kPerChunk<kSize>;
  static constexpr uint32_t kWhole = kWholeChunk<kSize>;
  static constexpr int kAcross = Columns / kWidth, kRowStep = ThreadGroup::kThreads / kAcross;
  static constexpr int kChunks = SlabRows / kRowStep;
  static_assert(kRowStep >= 1 && kChunks >= 1);

 public:
  TRIHIP_DEVICE Epilogue(const MatmulOutput& c, const Tile& tile, char* slab)
      : c_(c), tile_(tile), slab_(slab), thread_(opaque(ThreadGroup::thread())) {}

  // For a tile with no live element.
  TRIHIP_DEVICE void fill() const {
    const int column = thread_ % kAcross * kWidth;
    const uint32_t inside = elements_in<kSize>({0, tile_.columns}, column);
    TRIHIP_NO_UNROLL
    for (int row = thread_ / kAcross; row < tile_.rows; row += kRowStep) {
      write(address(tile_.row + row, tile_.column + column), inside, chunk_of(c_.fill));
    }
  }

  TRIHIP_DEVICE void store_slab(int first_row) const {
    if (!c_.vectors) {
      store_elements(first_row);
    } else if (tile_.columns == TileColumns && first_row + SlabRows <= tile_.rows &&
               tile_.all_live()) {
      store_interior(first_row);
    } else {
      store_edge(first_row);
    }
    if (c_.rest == TRIHIP_REST_MIRROR) {
      ThreadGroup::sync();
      store_mirrored(first_row);
    }
  }

 private:
  TRIHIP_DEVICE char* address(int64_t row, int64_t column) const {
    return tile_.at.c + row * c_.row_stride + column * c_.column_stride;
  }

  TRIHIP_DEVICE bool on_diagonal(int row, int column) const {
    return tile_.row - tile_.column == column - row;
  }

  static TRIHIP_DEVICE Chunk read_whole(const char* first) {
    return load_global<Chunk, kChunkAlignment<kSize>>(first);
  }

  static TRIHIP_DEVICE void write_whole(char* first, const Chunk& chunk) {
    store_global<Chunk, kChunkAlignment<kSize>>(first, chunk);
  }

  TRIHIP_DEVICE void write(char* first, uint32_t set, const Chunk& chunk) const {
    if (c_.vectors && set == kWhole) {
      write_whole(first, chunk);
    } else if constexpr (kSize > 1) {
      if (set != 0) scatter_chunk<kSize>(first, c_.column_stride, set, chunk);
    } else {
      // Unrolled, the 16 addresses would be hoisted out of the loop over rows, and spill.
      uint64_t low = element<8>(chunk, 0), high = element<8>(chunk, 1);
      TRIHIP_NO_UNROLL
      for (; set != 0; set >>= 1, first += c_.column_stride) {
        if (set & 1) store_global(first, uint8_t(low));
        low = low >> 8 | high << 56, high >>= 8;
      }
    }
  }

  static constexpr int kAccumulators = kPerChunk<kAccSize>;

  // The accumulators of one chunk of C.
  struct Run {
    Chunk parts[kWidth / kAccumulators];
  };

  TRIHIP_DEVICE Run read_run(int row, int column) const {
    Run run;
    TRIHIP_UNROLL
    for (int part = 0; part < kWidth / kAccumulators; ++part) {
      run.parts[part] = load_shared<Chunk>(
          slab_ + slab_offset<AccType, Columns>({row, column + part * kAccumulators}));
    }
    return run;
  }

  // Scales a run, and rounds it to C's type. A mirror must store the same final values, so they are
  // also written back to the slab, over the start of the run.
  TRIHIP_DEVICE Chunk finish(int row, int column, const Run& run, const Chunk& old,
                             int first_row) const {
    AccType values[kWidth];
    TRIHIP_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      values[i] = scale(
          c_, bit_cast<AccType>(element<kAccSize>(run.parts[i / kAccumulators], i % kAccumulators)),
          widen(c_.format, bit_cast<Output>(element<kSize>(old, i))),
          on_diagonal(first_row + row, column + i));
    }
    Chunk result = {};
    TRIHIP_UNROLL
    for (int i = 0; i < (kIsFloat16<Output> ? kWidth / 2 : kWidth); ++i) {
      if constexpr (kIsFloat16<Output>) {
        result.word[i] = narrow_pair<Output>(c_.format, values[2 * i], values[2 * i + 1]);
      } else {
        put_element<kSize>(result, i, bit_cast<Bits<kSize>>(narrow<Output>(c_.format, values[i])));
      }
    }
    if (c_.rest == TRIHIP_REST_MIRROR) {
      store_shared(slab_ + slab_offset<AccType, Columns>({row, column}), result);
    }
    return result;
  }

  TRIHIP_DEVICE void store_interior(int first_row) const {
    // Four loads of the old C at once are assumed to hide their latency. A chunk of bytes has 16
    // accumulators, which is as much work by itself.
    constexpr int kInFlight = kSize == 1 ? 1 : lesser(int(kChunks), 4);
    const int column = thread_ % kAcross * kWidth;
    if (TileColumns < Columns && column >= TileColumns) return;
    const int64_t step = kRowStep * c_.row_stride;
    int row = thread_ / kAcross;
    char* first = address(tile_.row + first_row + row, tile_.column + column);
    TRIHIP_NO_UNROLL
    for (int done = 0; done < kChunks; done += kInFlight) {
      Chunk old[kInFlight] = {};
      if (c_.reads_old) {
        TRIHIP_UNROLL
        for (int i = 0; i < kInFlight; ++i) old[i] = read_whole(first + i * step);
      }
      Run runs[kInFlight];
      TRIHIP_UNROLL
      for (int i = 0; i < kInFlight; ++i) runs[i] = read_run(row + i * kRowStep, column);
      TRIHIP_UNROLL
      for (int i = 0; i < kInFlight; ++i, row += kRowStep, first += step) {
        write_whole(first, finish(row, column, runs[i], old[i], first_row));
      }
    }
  }

  TRIHIP_DEVICE void store_edge(int first_row) const {
    const int column = thread_ % kAcross * kWidth;
    const uint32_t inside = elements_in<kSize>({0, tile_.columns}, column);
    const int rows = lesser(tile_.rows - first_row, SlabRows);
    TRIHIP_NO_UNROLL
    for (int row = thread_ / kAcross; row < rows; row += kRowStep) {
      const uint32_t live = inside & elements_in<kSize>(tile_.diagonals, column - first_row - row);
      char* first = address(tile_.row + first_row + row, tile_.column + column);
      Chunk old = {};
      if (c_.reads_old) {
        old = live == kWhole ? read_whole(first) : gather_chunk<kSize>(first, kSize, live);
      }
      write(first, c_.rest == TRIHIP_REST_FILL ? inside : live,
            blend<kSize>(live, finish(row, column, read_run(row, column), old, first_row),
                         chunk_of(c_.fill)));
    }
  }

  // For a C that cannot be stored 16 bytes at a time. Neighbouring threads take neighbouring
  // elements, so that a wave's stores still coalesce. The eight elements in flight are assumed.
  TRIHIP_DEVICE void store_elements(int first_row) const {
    constexpr int kStep = ThreadGroup::kThreads / Columns, kInFlight = 8;
    static_assert(kStep >= 1);
    const int column = thread_ % Columns;
    const int rows = column < tile_.columns ? lesser(tile_.rows - first_row, SlabRows) : 0;
    char* own = address(tile_.row + first_row + thread_ / Columns, tile_.column + column);
    int row = thread_ / Columns;
    if (!c_.reads_old && c_.rest != TRIHIP_REST_MIRROR && tile_.all_live()) {
      TRIHIP_NO_UNROLL
      for (; row + (kInFlight - 1) * kStep < rows; row += kInFlight * kStep) {
        AccType acc[kInFlight];
        TRIHIP_UNROLL
        for (int i = 0; i < kInFlight; ++i) {
          acc[i] = load_shared<AccType>(slab_ +
                                        slab_offset<AccType, Columns>({row + i * kStep, column}));
        }
        TRIHIP_UNROLL
        for (int i = 0; i < kInFlight; ++i, own += kStep * c_.row_stride) {
          store_global(
              own,
              narrow<Output>(c_.format, scale(c_, acc[i], AccType(0),
                                              on_diagonal(first_row + row + i * kStep, column))));
        }
      }
    }
    TRIHIP_NO_UNROLL
    for (; row < rows; row += kStep, own += kStep * c_.row_stride) {
      const bool live = tile_.diagonals.holds(column - first_row - row);
      const Output old = c_.reads_old && live ? load_global<Output>(own) : Output{};
      char* sum = slab_ + slab_offset<AccType, Columns>({row, column});
      const Output value =
          narrow<Output>(c_.format, scale(c_, load_shared<AccType>(sum), widen(c_.format, old),
                                          on_diagonal(first_row + row, column)));
      if (c_.rest == TRIHIP_REST_MIRROR) store_shared(sum, value);
      if (live || c_.rest == TRIHIP_REST_FILL) {
        store_global(own,
                     live ? bit_cast<Bits<kSize>>(value) : element<kSize>(chunk_of(c_.fill), 0));
      }
    }
  }

  TRIHIP_DEVICE void store_mirrored(int first_row) const {
    constexpr uint32_t kLanes = lesser(SlabRows / kWidth, 4);
    const Span diagonals = tile_.diagonals;
    TRIHIP_NO_UNROLL
    for (uint32_t chunk = thread_; chunk < SlabRows * kAcross; chunk += ThreadGroup::kThreads) {
      const int column = chunk / kLanes % Columns;
      const int row = (chunk / (kLanes * Columns) * kLanes + chunk % kLanes) * kWidth;
      const Span live_rows = {column + 1 - diagonals.end, column + 1 - diagonals.begin};
      const uint32_t live = elements_in<kSize>(live_rows & Span{0, tile_.rows}, first_row + row);
      if (column >= tile_.columns || live == 0) continue;
      const int packed = c_.vectors ? column % kWidth : 0;
      Chunk values = {};
      TRIHIP_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        const char* finished = slab_ + slab_offset<AccType, Columns>({row + i, column - packed});
        const Output value = mirrored(c_, load_shared<Output>(finished + packed * kSize),
                                      on_diagonal(first_row + row + i, column));
        put_element<kSize>(values, i, bit_cast<Bits<kSize>>(value));
      }
      write(address(tile_.column + column, tile_.row + first_row + row), live, values);
    }
  }

  const MatmulOutput& c_;
  const Tile& tile_;
  char* slab_;
  uint32_t thread_;
};

}  // namespace trihip
