// HIP's execution model on a CPU. src/backend/host runs the threads; arch/amd.hpp describes each
// function.
#pragma once

#include <string.h>

#include "../abi/host.h"
#include "../bits.hpp"

#define TRIHIP_DEVICE inline
#define TRIHIP_CONSTEXPR constexpr
#define TRIHIP_SHARED __attribute__((noinline))
#define TRIHIP_LAMBDA
#define TRIHIP_UNROLL
#define TRIHIP_NO_UNROLL

// Without barriers, one call runs a whole block.
#define TRIHIP_KERNEL(name, Params, threads, ...)                                          \
  extern "C" void name(const void* params, HostThread* block) {                            \
    trihip::run_threads(block, [=] { __VA_ARGS__(*static_cast<const Params*>(params)); }); \
  }

#define TRIHIP_UNBOUNDED_KERNEL(name, Params, ...) TRIHIP_KERNEL(name, Params, 0, __VA_ARGS__)

// With barriers, one call runs one thread, on a fiber of its own.
#define TRIHIP_BLOCK_KERNEL(name, Params, threads, shared_bytes, blocks, waves, ...) \
  extern "C" void name(const void* params, HostThread* thread) {                     \
    trihip::running = thread;                                                        \
    __VA_ARGS__(*static_cast<const Params*>(params), thread->shared);                \
  }

namespace trihip {

constexpr bool kUnalignedChunks = true;
constexpr bool kUnrolls = false;
constexpr bool kScalarAddresses = true;
constexpr bool kOrderIsFree = true;
constexpr bool kCountsLoads = true;

inline thread_local HostThread* running;

template <class Body>
void run_threads(HostThread* block, Body body) {
  running = block;
  uint32_t* at = block->thread;
  for (at[2] = 0; at[2] < block->block_size[2]; ++at[2]) {
    for (at[1] = 0; at[1] < block->block_size[1]; ++at[1]) {
      for (at[0] = 0; at[0] < block->block_size[0]; ++at[0]) body();
    }
  }
}

inline void wait_for(uint32_t scope) {
  HostThread* self = running;
  self->sync(self->fiber, scope);
  running = self;
}

// Where the lanes of a wave leave values for one another. Early lanes start the next exchange
// before late ones finish this, so there are two places.
inline char* next_exchange() {
  return running->exchange + running->exchanges++ % 2 * (TRIHIP_EXCHANGE_BYTES / 2);
}

inline uint32_t thread_index() { return running->thread[0]; }
inline uint32_t block_index() { return running->block[0]; }
inline void barrier() { wait_for(TRIHIP_SYNC_BLOCK); }
inline void sync_wave() { wait_for(TRIHIP_SYNC_WAVE); }
inline void keep_order() {}
template <int Priority>
void set_priority() {}
inline int pinned(int value) { return value; }
inline const char* advance(const char* address, int steps, int stride) {
  return address + int64_t(steps) * stride;
}
inline uint32_t opaque(uint32_t value) { return value; }
inline uint32_t opaque_uniform(uint32_t value) { return value; }
inline int64_t opaque_scalar(int64_t value) { return value; }

template <class Params>
const Params& reread(const Params& params) {
  return params;
}

// It takes what a GPU holds in registers, where AddressSanitizer has nothing to find.
template <class To, class From>
__attribute__((no_sanitize("address"))) To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// An access that claims its natural alignment is made as such, so a wrong claim can be caught.
template <class T, int Alignment = sizeof(T)>
T load_global(const char* address) {
  if constexpr (Alignment == sizeof(T)) return *reinterpret_cast<const T*>(address);
  T value;
  memcpy(&value, address, sizeof(T));
  return value;
}

template <class T, int Alignment = sizeof(T)>
void store_global(char* address, const T& value) {
  if constexpr (Alignment == sizeof(T)) {
    *reinterpret_cast<T*>(address) = value;
  } else {
    memcpy(address, &value, sizeof(T));
  }
}

template <class T>
void wait_for_load(T&) {}

template <int Alignment>
Chunk load_once(const char* address) {
  return load_global<Chunk, Alignment>(address);
}

template <class T>
T load_shared(const char* address) {
  return load_global<T>(address);
}

template <class T>
void store_shared(char* address, const T& value) {
  store_global(address, value);
}

inline const char* spare_chunk() {
  static const Chunk spare = {};
  return reinterpret_cast<const char*>(&spare);
}

inline void count_atomically(uint32_t* counter) {
  __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

inline uint64_t multiply_high(uint64_t a, uint64_t b) {
  return uint64_t(static_cast<unsigned __int128>(a) * b >> 64);
}

inline uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t both = uint64_t(high) << 32 | low;
  uint32_t picked = 0;
  for (int i = 0; i < 4; ++i)
    picked |= uint32_t(both >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
}

// Not fused: a CPU without the instruction would emulate it at a hundredth of the speed.
inline float multiply_add(float a, float b, float c) { return a * b + c; }
inline double multiply_add(double a, double b, double c) { return a * b + c; }

inline double square_root(double value) { return __builtin_sqrt(value); }

inline uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
  return sum;
}

inline float widen(F16 value) {
  const uint32_t sign = uint32_t(value.bits & 0x8000) << 16;
  const uint32_t magnitude = uint32_t(value.bits & 0x7fff) << 13;
  if (magnitude >= 0x0f800000) return bit_cast<float>(sign | magnitude | 0x7f800000);
  return bit_cast<float>(sign | magnitude) * 0x1p112f;
}

inline float dot_halves(uint32_t a, uint32_t b, float sum) {
  for (int shift = 0; shift < 32; shift += 16) {
    sum += widen(F16{uint16_t(a >> shift)}) * widen(F16{uint16_t(b >> shift)});
  }
  return sum;
}

inline uint32_t round_to_f16(float value) {
  const uint32_t sign = __builtin_signbit(value) ? 0x8000 : 0;
  const float magnitude = __builtin_fabsf(value);
  if (value != value) return 0x7e00;
  if (magnitude >= 65520.0f) return sign | 0x7c00;
  if (magnitude < 0x1p-14f) return sign | uint32_t(__builtin_nearbyintf(magnitude * 0x1p24f));
  const uint32_t bits = bit_cast<uint32_t>(magnitude) - (112u << 23);
  return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
}

inline uint32_t round_to_f16(float low, float high) {
  return round_to_f16(low) | round_to_f16(high) << 16;
}

}  // namespace trihip

// HIP's own names, for code written against them.
struct HostDim3 {
  uint32_t x, y, z;
  explicit HostDim3(const uint32_t (&values)[3]) : x(values[0]), y(values[1]), z(values[2]) {}
};
#define threadIdx HostDim3(trihip::running->thread)
#define blockIdx HostDim3(trihip::running->block)
#define blockDim HostDim3(trihip::running->block_size)
#define gridDim HostDim3(trihip::running->grid_size)
