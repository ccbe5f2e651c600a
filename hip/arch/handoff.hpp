// Hands ordinary stores from one thread to another: within a wave, and between the blocks of a
// launch.
#pragma once

#include "coherent.hpp"

namespace trihip {

// Lets a lane read what other lanes of its wave have written to shared memory. Whole groups of 32
// lanes must call it together.
TRIHIP_DEVICE void sync_lanes() {
#if TRIHIP_NVIDIA
  __syncwarp();
#else
  sync_wave();
#endif
}

// Tells the compiler that all lanes of the wave have this value, so that it can use scalar
// registers and branches.
TRIHIP_DEVICE uint32_t as_uniform(uint32_t value) {
#if TRIHIP_NVIDIA
  return __shfl_sync(~0u, value, 0);
#else
  return opaque_uniform(value);
#endif
}

// A block publishes its stores with barrier_with_global(), and then in one thread release_to_card()
// and a coherent store of a flag. Another block's thread that has loaded the flag calls
// acquire_from_card(), and after barrier_with_global() its whole block sees those stores.
TRIHIP_DEVICE void release_to_card() {
#if TRIHIP_AMD
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
#elif TRIHIP_NVIDIA
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#else
  __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

TRIHIP_DEVICE void acquire_from_card() {
#if TRIHIP_AMD
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
#elif TRIHIP_NVIDIA
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#else
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

}  // namespace trihip
