// Ways for the lanes of a wave to pass values to one another in registers. Every lane of the wave
// must make the call.
#pragma once

#include "../platform.hpp"

namespace trihip::lanes {

#if TRIHIP_HOST
// Leaves this lane's value for the others, and returns the values of its group of 32.
template <class T>
const T* publish(const T& value) {
  T* all = reinterpret_cast<T*>(next_exchange()) + thread_index() % 64 / 32 * 32;
  all[thread_index() % 32] = value;
  sync_wave();
  return all;
}
#endif

// The lane's number in its wave. What is worked out from it stays where it is written, and on AMD
// no register holds the thread's index for it meanwhile.
template <int Lanes>
TRIHIP_DEVICE int index() {
#if TRIHIP_AMD
  const uint32_t low = __builtin_amdgcn_mbcnt_lo(~0u, opaque(0));
  return (Lanes == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0u, low)) % Lanes;
#else
  return uint32_t(pinned(opaque(thread_index()))) % Lanes;
#endif
}

// Lets a lane read what the other lanes of its wave have written to shared memory.
TRIHIP_DEVICE void sync() {
#if TRIHIP_NVIDIA
  __syncwarp();
#else
  sync_wave();
#endif
}

// The value of one of the wave's first 32 lanes. In a wave of 64, both halves must hold the same.
TRIHIP_DEVICE float read(float value, int lane) {
#if TRIHIP_AMD
  return bit_cast<float>(__builtin_amdgcn_ds_bpermute(4 * lane, bit_cast<int>(value)));
#elif TRIHIP_NVIDIA
  return __shfl_sync(~0u, value, lane);
#else
  return publish(value)[lane];
#endif
}

// The chunk of the lane 16 away, in a wave of 32.
template <int Lanes>
TRIHIP_DEVICE Chunk from_other_half(Chunk chunk) {
  static_assert(Lanes == 32);
#if TRIHIP_HOST
  return publish(chunk)[thread_index() % 32 ^ 16];
#else
  TRIHIP_UNROLL
  for (uint32_t& word : chunk.word) {
#if TRIHIP_AMD
    // The selectors name the same lane of the other half. Depending on Lanes keeps the builtin from
    // being checked on cards that lack it.
    word = __builtin_amdgcn_permlanex16(word, word, 0x76543210 + (Lanes - 32), 0xfedcba98, false,
                                        false);
#else
    word = __shfl_xor_sync(~0u, word, 16);
#endif
  }
  return chunk;
#endif
}

struct alignas(16) Four {
  float at[4];
};

// Replaces five values by those of another thread of the block, in the same group of 32.
TRIHIP_DEVICE void take_from(int thread, Four& four, float& fifth) {
#if TRIHIP_HOST
  struct Five {
    Four four;
    float fifth;
  };
  const Five other = publish(Five{four, fifth})[thread % 32];
  four = other.four, fifth = other.fifth;
#else
  // Both vendors ignore the bits above a wave's lanes.
  TRIHIP_UNROLL
  for (float& value : four.at) value = read(value, thread);
  fifth = read(fifth, thread);
#endif
}

}  // namespace trihip::lanes
