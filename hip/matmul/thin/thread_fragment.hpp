// One thread's share of an operand's k-tile: `Rows` rows by `Depth` values of k, loaded straight
// from global memory into registers.
//
// Where the operand is contiguous and aligned, along k or along the rows, one load takes a run of
// elements. Otherwise they are loaded singly, and the planner interleaves the threads' elements, so
// that a wave's loads are still neighbours. start() only loads, and finish() waits and converts, so
// that both operands' loads are in flight together.
//
// Past a ragged edge a thread loads its last row, or the last k, again, and the result is not used.
// With conditional loads, both vendors' compilers wait for each in turn.
#pragma once

#include "place.hpp"

namespace trihip {

// Which k of a k-tile a thread takes. With 4 lanes and runs of 2, lane 1 takes 2, 3, 10, 11 and so
// on. Without runs it takes 1, 5, 9, 13.
template <int Depth, int Run>
struct KLanes {
  uint32_t lanes_log2;
  uint32_t step_log2;  // within a run
  int first;

  TRIHIP_DEVICE KLanes(const ThinParams& p, uint32_t lane)
      : lanes_log2(p.k_lanes_log2),
        step_log2(p.k_runs ? 0 : p.k_lanes_log2),
        first(p.k_runs ? lane * Run : lane) {}

  TRIHIP_DEVICE int k_tile() const { return Depth << lanes_log2; }

  // The thread's i-th.
  TRIHIP_DEVICE int at(int i) const {
    return first + (i % Run << step_log2) + (i / Run * Run << lanes_log2);
  }
};

// The elements in a run, where a thread has `count` along the axis. Elements of 8 bytes or more
// make wide enough loads by themselves.
template <class Input>
TRIHIP_CONSTEXPR int run_length(int count) {
  return sizeof(Input) <= 4 ? lesser(count, kPerChunk<sizeof(Input)>) : 1;
}

template <class Input, int Rows, int Depth>
class ThreadFragment {
  using Sum = AccumulatorOf<Input>;
  static constexpr int kSize = sizeof(Input);
  static constexpr int kKRun = run_length<Input>(Depth), kRowRun = run_length<Input>(Rows);

 public:
  using Lanes = KLanes<Depth, kKRun>;
  Sum values[Rows][Depth];

  // `first` is the start of the k-tile in the first of the thread's `rows` rows. The k-tile has
  // `length` values of k.
  TRIHIP_DEVICE void start(const ThinSide& side, const char* first, int k_stride, int rows,
                           const Lanes& lanes, int length) {
    if constexpr (kKRun > 1) {
      if (side.loads == TRIHIP_THIN_K_RUNS && length % kKRun == 0) {
        loads_ = TRIHIP_THIN_K_RUNS;
        return for_rows<Rows>(side, first, rows, [&](int row, const char* line) TRIHIP_LAMBDA {
          TRIHIP_UNROLL
          for (int k = 0; k < Depth; k += kKRun) {
            load_run<kKRun>(row * Depth + k, line + lesser(lanes.at(k), length - kKRun) * kSize);
          }
        });
      }
    }
    const auto for_k = [&](const auto& body) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int k = 0; k < Depth; ++k) {
        body(k, advance(first, lesser(lanes.at(k), length - 1), k_stride));
      }
    };
    if constexpr (kRowRun > 1) {
      if (side.loads == TRIHIP_THIN_ROW_RUNS && rows % kRowRun == 0) {
        loads_ = TRIHIP_THIN_ROW_RUNS;
        return for_k([&](int k, const char* at_k) TRIHIP_LAMBDA {
          for_rows<Rows, kRowRun>(side, at_k, rows,
                                  [&](int row, const char* address) TRIHIP_LAMBDA {
                                    load_run<kRowRun>(k * Rows + row, address);
                                  });
        });
      }
    }
    loads_ = TRIHIP_THIN_ELEMENTS;
    for_k([&](int k, const char* at_k) TRIHIP_LAMBDA {
      for_rows<Rows>(side, at_k, rows, [&](int row, const char* address) TRIHIP_LAMBDA {
        words_[row * Depth + k] = load_global<Bits<kSize>>(address);
      });
    });
  }

  TRIHIP_DEVICE void finish(const MatmulOperand& operand) {
    if (kSize < 4 && loads_ == TRIHIP_THIN_K_RUNS) {
      set_each([&](int row, int k) TRIHIP_LAMBDA { return from_run(row * Depth + k); });
    } else if (kRowRun > 1 && loads_ == TRIHIP_THIN_ROW_RUNS) {
      set_each([&](int row, int k) TRIHIP_LAMBDA { return from_run(k * Rows + row); });
    } else {
      set_each([&](int row, int k) TRIHIP_LAMBDA { return unpack(words_[row * Depth + k]); });
    }
    if (kSame<Input, Float16> && operand.format != TRIHIP_FORMAT_F16) return;
    set_each([&](int row, int k) TRIHIP_LAMBDA { return convert(operand, values[row][k]); });
  }

  // Puts zeros for the elements outside the operand's band, and ones on a unit diagonal. The
  // k-tile starts on diagonal `first` in the thread's first row.
  TRIHIP_DEVICE void mask(const ThinSide& side, const Lanes& lanes, int first) {
    // Unsigned, because the rows and k past the matrix's edge may wrap.
    const uint32_t lowest = side.stored.begin, width = side.stored.end - lowest;
    const uint32_t unit = side.unit - lowest, corner = first - lowest;
    const uint32_t step = side.in_runs ? 1 : uint32_t(side.lanes.value);
    TRIHIP_UNROLL
    for (int k = 0; k < Depth; ++k) {
      uint32_t diagonal = opaque(corner + lanes.at(k));
      TRIHIP_UNROLL
      for (int row = 0; row < Rows; ++row, diagonal -= step) {
        if (diagonal >= width) values[row][k] = diagonal == unit ? Sum(1) : Sum(0);
      }
    }
  }

 private:
  // An element that is loaded singly has a register to itself, because packing it with others would
  // mean waiting for it.
  using Word = Bits<greater(kSize, 4)>;

  // `index` counts the elements of all the runs, which lie packed in the first words.
  template <int Run>
  TRIHIP_DEVICE void load_run(int index, const char* address) {
    constexpr int kBytes = Run * kSize, kAlignment = kUnalignedChunks ? kSize : kBytes;
    static_assert(kBytes >= 4);
    Chunk run = {};
    put_element<kBytes>(run, 0, load_global<Bits<kBytes>, kAlignment>(address));
    TRIHIP_UNROLL
    for (int w = 0; w < kBytes / 4; ++w) words_[index * kSize / 4 + w] = run.word[w];
  }

  TRIHIP_DEVICE Sum from_run(int index) const {
    if constexpr (kSize < 4) {
      return unpack(words_[index * kSize / 4] >> 8 * (index * kSize % 4));
    } else {
      return unpack(words_[index]);
    }
  }

  // Conversion has two steps, so that the one which depends on the format is compiled once for all
  // the ways of loading. The first only moves a small float's bits, which is all that bf16 needs.
  static TRIHIP_DEVICE Sum unpack(const Word& word) {
    if constexpr (kIsFloat16<Input>) {
      return bit_cast<Sum>(opaque(word << 16));
    } else if constexpr (kIsFloat8<Input>) {
      return bit_cast<Sum>(word);
    } else if constexpr (kSize == kChunkBytes) {
      // Or else clang 19 loads the real part a second time, and waits between the two loads.
      const auto& own = word.word;
      return bit_cast<Input>(Chunk{{opaque(own[0]), opaque(own[1]), own[2], own[3]}});
    } else {
      return widen(bit_cast<Input>(Bits<kSize>(word)));
    }
  }

  static TRIHIP_DEVICE Sum convert(const MatmulOperand& operand, Sum unpacked) {
    if constexpr (kIsFloat16<Input>) {
      static_assert(kSame<Input, Float16>);
      return widen(F16{uint16_t(bit_cast<uint32_t>(unpacked) >> 16)});
    } else if constexpr (kIsFloat8<Input>) {
      return widen(operand.format, Input{uint8_t(bit_cast<uint32_t>(unpacked))});
    } else {
      return conjugate_if(operand.conjugate, unpacked);
    }
  }

  template <class Value>
  TRIHIP_DEVICE void set_each(const Value& value) {
    TRIHIP_UNROLL
    for (int i = 0; i < Rows * Depth; ++i)
      values[i / Depth][i % Depth] = value(i / Depth, i % Depth);
  }

  Word words_[Rows * Depth];
  uint32_t loads_;
};

}  // namespace trihip
