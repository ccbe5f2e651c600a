// The address of shared memory, for a loop in which every cycle of latency counts.
#pragma once

#include "../platform.hpp"

namespace trihip {

// Returns `shared`, held in a register. On Hopper the address depends on the block's place in its
// cluster, and ptxas would read that slow special register again after every branch.
TRIHIP_DEVICE char* pinned_shared(char* shared) {
#if TRIHIP_NVIDIA
  const uint32_t address = pinned(int(__cvta_generic_to_shared(shared)));
  return static_cast<char*>(__builtin_assume_aligned(__cvta_shared_to_generic(address), 128));
#else
  return shared;
#endif
}

}  // namespace trihip
