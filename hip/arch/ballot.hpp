// Neighbouring lanes of a wave that try several answers to one question at once.
#pragma once

#include "../platform.hpp"

namespace trihip {

struct Attempt {
  int lane;
  int value;
};

struct Ballot {
  // Every GPU's waves have 32 lanes or more. The host runs a thread's attempts one after another,
  // so it makes few.
#if TRIHIP_HOST
  uint32_t lanes_log2 = 1;
#else
  uint32_t lanes_log2 = 5;
#endif

  // The last lane for which attempt(lane) is not negative, and that value. Such lanes must be the
  // group's first few, and at least one. The whole wave must call this together, and only NVIDIA's
  // may hold groups with different questions.
  template <class Try>
  TRIHIP_DEVICE Attempt last_success(const Try& attempt) const {
    const uint32_t last = (1u << lanes_log2) - 1;
#if TRIHIP_NVIDIA
    const uint32_t first = thread_index() % 32 & ~last;
    const int value = attempt(thread_index() & last);
    const int lane = __popc(__ballot_sync(~0u, value >= 0) >> first << (31 - last)) - 1;
    return {lane, __shfl_sync(~0u, value, first + lane)};
#elif TRIHIP_AMD
    // Older compilers have no ballot, but all have this comparison. 39 is LLVM's "signed >=".
    const int value = attempt(opaque(thread_index()) & last);
    const int lane = __builtin_popcount(uint32_t(__builtin_amdgcn_sicmp(value, 0, 39))) - 1;
    return {lane, int(__builtin_amdgcn_readlane(value, lane))};
#else
    Attempt found = {int(last), attempt(last)};
    while (found.value < 0) found.value = attempt(--found.lane);
    return found;
#endif
  }
};

}  // namespace trihip
