// Loads 16 bytes at any element's address. They may run past the elements that are wanted, but
// never past the operand.
#pragma once

#include "address.hpp"

namespace trihip {

// One such load. start() issues it and finish() gives its value, so that several can be in flight.
// Where loads must be aligned, it takes the two chunks under the address and shifts them.
template <int Size>
class Fetch {
 public:
  static constexpr bool kShifts = !kUnalignedChunks && Size < kChunkBytes;

  // The aligned chunks under it must be readable.
  template <class Policy>
  TRIHIP_DEVICE void start(uint64_t address, Policy) {
    skew_ = kShifts ? address % kChunkBytes : 0;
    low_ = Policy::template load<Chunk, kChunkAlignment<Size>>(as_pointer(address - skew_));
    if (skew_ != 0) high_ = load_global<Chunk>(as_pointer(address - skew_ + kChunkBytes));
  }

  // A chunk that runs past an end of the operand is loaded by elements. That means waiting, so
  // where loads are counted it is `postponed` until catch_up().
  template <class Policy>
  TRIHIP_DEVICE void start_within(const CopyParams& p, uint64_t address, Policy policy,
                                  bool& postponed) {
    const uint32_t skew = kShifts ? address % kChunkBytes : 0;
    const uint64_t first = address - skew, end = first + (skew == 0 ? 1 : 2) * kChunkBytes;
    const uint64_t lowest = p.input_begin, past = p.input_end;
    if (first >= lowest && end <= past) {
      start(address, policy);
    } else if constexpr (kCountsLoads) {
      postponed = true;
    } else {
      load_by_elements(lowest, past, address);
    }
  }

  TRIHIP_DEVICE void catch_up(const CopyParams& p, uint64_t address) {
    static_assert(!(kCountsLoads && kShifts));
    const uint64_t lowest = p.input_begin, past = p.input_end;
    if (address < lowest || address + kChunkBytes > past) load_by_elements(lowest, past, address);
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

  friend TRIHIP_DEVICE void wait_for_load(Fetch& fetch) { wait_for_load(fetch.low_); }

 private:
  TRIHIP_DEVICE void load_by_elements(uint64_t lowest, uint64_t past, uint64_t address) {
    if constexpr (Size < kChunkBytes) {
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

  Chunk low_ = {};
  Chunk high_ = {};
  uint32_t skew_ = 0;
};

// Starts a thread's fetches. each(start) calls start(fetch, address) for those that are wanted.
// Unless `Checked`, the caller knows that all of them are readable.
template <bool Checked, int Size, int Count, class Each>
TRIHIP_DEVICE void fetch_together(Fetch<Size> (&fetches)[Count], const CopyParams& p,
                                  bool nontemporal, const Each& each) {
  bool postponed = false;
  load_together(fetches, nontemporal, [&](auto policy) TRIHIP_LAMBDA {
    each([&](Fetch<Size>& fetch, uint64_t address) TRIHIP_LAMBDA {
      Checked ? fetch.start_within(p, address, policy, postponed) : fetch.start(address, policy);
    });
  });
  if (!postponed) return;
  each([&](Fetch<Size>& fetch, uint64_t address) TRIHIP_LAMBDA { fetch.catch_up(p, address); });
}

}  // namespace trihip
