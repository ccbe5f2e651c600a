// Global memory as a way for threads of one launch to pass values to one another.
#pragma once

#include "../abi/chain.h"
#include "../platform.hpp"

namespace trihip {

#if TRIHIP_AMD

template <class Word>
using GlobalWord = __attribute__((address_space(1))) Word;

// Accesses of 2, 4 or 8 bytes that go past every cache which the whole card does not share. They
// order nothing else, and so need no fence, which on MI300 would write back or drop a die's whole
// cache.
template <class Word>
TRIHIP_DEVICE Word load_coherent(const char* address) {
  return __hip_atomic_load((GlobalWord<Word>*)address, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

template <class Word>
TRIHIP_DEVICE void store_coherent(char* address, Word value) {
  __hip_atomic_store((GlobalWord<Word>*)address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

// Adds one, and returns the value before.
TRIHIP_DEVICE uint32_t fetch_increment(char* counter) {
  return __hip_atomic_fetch_add((GlobalWord<uint32_t>*)counter, 1u, __ATOMIC_RELAXED,
                                __HIP_MEMORY_SCOPE_AGENT);
}

// Leaves the unit to other waves for about `quarters` quarters of a microsecond.
TRIHIP_DEVICE void sleep_for(int quarters) {
  TRIHIP_NO_UNROLL
  for (int i = 0; i < quarters; ++i) __builtin_amdgcn_s_sleep(8);  // 64 cycles each
}

// A barrier after which a block's threads also see one another's stores to global memory.
TRIHIP_DEVICE void barrier_with_global() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#elif TRIHIP_NVIDIA

template <class Word>
TRIHIP_DEVICE Word load_coherent(const char* address) {
  Word value;
  if constexpr (sizeof(Word) == 2) {
    asm volatile("ld.relaxed.gpu.global.u16 %0, [%1];" : "=h"(value) : "l"(address));
  } else if constexpr (sizeof(Word) == 4) {
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address));
  } else {
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(address));
  }
  return value;
}

template <class Word>
TRIHIP_DEVICE void store_coherent(char* address, Word value) {
  if constexpr (sizeof(Word) == 2) {
    asm volatile("st.relaxed.gpu.global.u16 [%0], %1;" ::"l"(address), "h"(value));
  } else if constexpr (sizeof(Word) == 4) {
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(address), "r"(value));
  } else {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(value));
  }
}

TRIHIP_DEVICE uint32_t fetch_increment(char* counter) {
  return atomicAdd(reinterpret_cast<uint32_t*>(counter), 1);
}

TRIHIP_DEVICE void sleep_for(int quarters) {
  if (quarters > 0) __nanosleep(250 * quarters);
}

TRIHIP_DEVICE void barrier_with_global() { barrier(); }

#else

template <class Word>
Word load_coherent(const char* address) {
  return __atomic_load_n(reinterpret_cast<const Word*>(address), __ATOMIC_RELAXED);
}

template <class Word>
void store_coherent(char* address, Word value) {
  __atomic_store_n(reinterpret_cast<Word*>(address), value, __ATOMIC_RELAXED);
}

inline uint32_t fetch_increment(char* counter) {
  return __atomic_fetch_add(reinterpret_cast<uint32_t*>(counter), 1, __ATOMIC_RELAXED);
}

inline void sleep_for(int) { wait_for(TRIHIP_SYNC_SLEEP); }

inline void barrier_with_global() { barrier(); }

#endif

}  // namespace trihip
