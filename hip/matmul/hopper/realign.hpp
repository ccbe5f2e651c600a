// Loads an operand that TMA cannot address, because its lines are not 16-byte aligned.
//
// A line's skew is how far it starts past a multiple of 16 bytes. The producer copies the nine
// aligned chunks under each line with cp.async: eight to the line's place in its box, and the ninth
// to a tail. The consumers then shift the line down by its skew. Lines 16 apart have the same skew,
// as do all boxes and k-tiles of one matrix, so a thread computes it once for a tile.
#pragma once

#include "stages.hpp"

namespace trihip {

constexpr int kBoxTailBytes = kBoxLines * kChunkBytes;

TRIHIP_DEVICE int64_t line_stride(const MatmulOperand& operand) {
  return operand.k_major ? operand.row_stride : operand.k_stride;
}

TRIHIP_DEVICE int skew_of(const MatmulOperand& operand, const char* matrix, int line) {
  return (reinterpret_cast<uintptr_t>(matrix) + line * line_stride(operand)) % kChunkBytes;
}

// Copies one operand's k-tile. The spans run from the k-tile's corner to the matrix's end.
//
// cp.async reads only the bytes that it is asked for, but NVIDIA's memory checker counts all 16. So
// the chunk in which the matrix ends is copied by plain loads and stores. Returns whether this
// thread did so, since it must then arrive on the mbarrier in another way.
template <int Size, int Boxes>
TRIHIP_DEVICE bool copy_skewed(const MatmulOperand& operand, const char* matrix, Span rows, Span ks,
                               uint32_t boxes, uint32_t tails) {
  constexpr int kLineStep = kWarpgroupThreads / kLineChunks, kCopies = kBoxLines / kLineStep;
  const int line = thread_index() / kLineChunks, chunk = thread_index() % kLineChunks;
  const int skew = skew_of(operand, matrix, line),
            depth = lesser(ks.end - ks.begin, kLineBytes / Size);
  const int64_t stride = line_stride(operand);
  const char* start =
      matrix + rows.begin * operand.row_stride + ks.begin * operand.k_stride + line * stride - skew;
  boxes += box_offset(line, chunk);
  tails += (line + chunk * kLineStep) * kChunkBytes;
  const int rows_left = lesser(rows.end - rows.begin, Boxes * kBoxLines);
  const auto copy_with = [&](const auto& copy) TRIHIP_LAMBDA {
    TRIHIP_NO_UNROLL
    for (int left = rows_left; left > 0; left -= kBoxLines) {
      const int lines = (operand.k_major ? left : depth) - line;
      const int end = (operand.k_major ? depth : lesser(left, kBoxLines)) * Size + skew;
      const int bytes = lesser(greater(end - chunk * kChunkBytes, 0), kChunkBytes);
      TRIHIP_UNROLL
      for (int i = 0; i < kCopies; ++i) {
        copy(boxes + i * kLineStep * kLineBytes,
             start + i * kLineStep * stride + chunk * kChunkBytes,
             i * kLineStep < lines ? bytes : 0);
      }
      if (chunk < kCopies) {
        copy(tails, start + chunk * kLineStep * stride + kLineBytes,
             chunk * kLineStep < lines ? greater(end - kLineBytes, 0) : 0);
      }
      start += kBoxLines * operand.row_stride, boxes += kBoxBytes, tails += kBoxTailBytes;
    }
  };

  // Bytes from the k-tile's last element to the matrix's, along one axis.
  const auto beyond = [](Span span, int count, int64_t stride) TRIHIP_LAMBDA {
    return (stride < 0 ? -span.begin : span.end - span.begin - count) * stride;
  };
  if (beyond(rows, rows_left, operand.row_stride) + beyond(ks, depth, operand.k_stride) >=
      kChunkBytes) {
    copy_with([](uint32_t to, const char* from, int bytes)
                  TRIHIP_LAMBDA { cp_async(to, from, bytes); });
    return false;
  }
  const char* last = matrix + greater<int64_t>((rows.end - 1) * operand.row_stride, 0) +
                     greater<int64_t>((ks.end - 1) * operand.k_stride, 0);
  bool stored = false;
  copy_with([&](uint32_t to, const char* from, int bytes) TRIHIP_LAMBDA {
    if (bytes == 0 || from + kChunkBytes <= last + Size) return cp_async(to, from, bytes);
    copy_chunk_now(to, from, bytes);
    stored = true;
  });
  return stored;
}

// A warpgroup shifts a box, and two lanes of a warp share each line.
constexpr int kShiftedLines = 16;

TRIHIP_DEVICE int first_shifted_line() {
  return thread_index() % kWarpgroupThreads / 32 * kShiftedLines;
}

TRIHIP_DEVICE int shifted_line() { return first_shifted_line() + thread_index() % kShiftedLines; }

TRIHIP_DEVICE void shift_box(int skew, char* box, const char* tail) {
  constexpr int kOwn = kLineChunks / 2, kWords = 4 * kOwn;
  const int line = shifted_line(), first = thread_index() / 16 % 2 * kOwn;
  uint32_t words[kWords + 4];
  TRIHIP_UNROLL
  for (int i = 0; i <= kOwn; ++i) {
    const bool in_tail = i == kOwn && first > 0;
    const Chunk chunk =
        load_shared<Chunk>(in_tail ? tail + line * kChunkBytes : box + box_offset(line, first + i));
    TRIHIP_UNROLL
    for (int w = 0; w < 4; ++w) words[4 * i + w] = chunk.word[w];
  }
  warp_barrier();
  TRIHIP_UNROLL
  for (int w = 0; w < kWords + 2; ++w) words[w] = skew & 8 ? words[w + 2] : words[w];
  TRIHIP_UNROLL
  for (int w = 0; w < kWords + 1; ++w) words[w] = skew & 4 ? words[w + 1] : words[w];
  TRIHIP_UNROLL
  for (int i = 0; i < kOwn; ++i) {
    store_shared(box + box_offset(line, first + i), shift_words<2>(words + 4 * i, skew));
  }
}

}  // namespace trihip
