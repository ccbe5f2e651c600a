// Loads 16 bytes at any element's address. They may run past the elements that are wanted, but
// never past the operand.
#pragma once

#include "address.hpp"

namespace trihip {

// It is started and finished apart, so that several can be in flight.
template <int Size>
class Fetch {
 public:
  static constexpr bool kShifts = !kUnalignedChunks && Size < kChunkBytes;

  // The aligned chunks under it must be readable.
  TRIHIP_DEVICE void start(uint64_t address) {
    skew_ = kShifts ? address % kChunkBytes : 0;
    low_ = load_global<Chunk, kChunkAlignment<Size>>(as_pointer(address - skew_));
    if (skew_ != 0) high_ = load_global<Chunk>(as_pointer(address - skew_ + kChunkBytes));
  }

  TRIHIP_DEVICE void start_within(const CopyParams& p, uint64_t address) {
    const uint32_t skew = kShifts ? address % kChunkBytes : 0;
    const uint64_t first = address - skew, end = first + (skew == 0 ? 1 : 2) * kChunkBytes;
    const uint64_t lowest = p.input_begin, past = p.input_end;
    if (first >= lowest && end <= past) {
      start(address);
    } else if constexpr (Size < kChunkBytes) {
      uint64_t halves[2] = {};
      TRIHIP_NO_UNROLL
      for (uint32_t byte = 0; byte < kChunkBytes; byte += Size) {
        if (address + byte < lowest || address + byte >= past) continue;
        const uint64_t value = load_global<Bits<Size>>(as_pointer(address + byte));
        halves[0] |= byte < 8 ? value << byte % 8 * 8 : 0;
        halves[1] |= byte < 8 ? 0 : value << byte % 8 * 8;
      }
      low_ = {}, skew_ = 0;
      put_element<8>(low_, 0, halves[0]), put_element<8>(low_, 1, halves[1]);
    }
  }

  TRIHIP_DEVICE Chunk finish() const {
    uint32_t words[8];
    TRIHIP_UNROLL
    for (int w = 0; w < 4; ++w) words[w] = low_.word[w], words[4 + w] = high_.word[w];
    TRIHIP_UNROLL
    for (int w = 0; w < 6; ++w) words[w] = skew_ & 8 ? words[w + 2] : words[w];
    TRIHIP_UNROLL
    for (int w = 0; w < 5; ++w) words[w] = Size < 8 && skew_ & 4 ? words[w + 1] : words[w];
    return shift_words<Size>(words, skew_);
  }

 private:
  Chunk low_ = {};
  Chunk high_ = {};
  uint32_t skew_ = 0;
};

}  // namespace trihip
