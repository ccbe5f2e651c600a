// Threads, barriers and memory on NVIDIA GPUs. arch/amd.hpp describes each function.
#pragma once

#include "../bits.hpp"

#define TRIHIP_DEVICE __device__ __forceinline__
#define TRIHIP_CONSTEXPR __host__ __device__ __forceinline__ constexpr
#define TRIHIP_SHARED TRIHIP_DEVICE
// Left to itself nvcc inlines lambdas late, which takes longer and can put accumulators on the
// stack.
#define TRIHIP_LAMBDA __attribute__((always_inline))
#define TRIHIP_UNROLL _Pragma("unroll")
#define TRIHIP_NO_UNROLL _Pragma("unroll 1")

#define TRIHIP_KERNEL(name, Params, threads, ...)                                                \
  extern "C" __global__ __launch_bounds__(threads) void name(const __grid_constant__ Params p) { \
    __VA_ARGS__(p);                                                                              \
  }

#define TRIHIP_UNBOUNDED_KERNEL(name, Params, ...) \
  extern "C" __global__ void name(const __grid_constant__ Params p) { __VA_ARGS__(p); }

// Static shared memory stops at 48 KiB, so the launch supplies it.
#define TRIHIP_BLOCK_KERNEL(name, Params, threads, shared_bytes, blocks, waves, ...)            \
  extern "C" __global__ __launch_bounds__(threads,                                              \
                                          blocks) void name(const __grid_constant__ Params p) { \
    extern __shared__ __align__(128) char shared[];                                             \
    __VA_ARGS__(p, shared);                                                                     \
  }

// A kernel that also takes TMA's tensor maps. The 128-byte swizzle repeats every eight lines, so
// its boxes must be aligned to 1024 bytes.
#define TRIHIP_TMA_KERNEL(name, threads, blocks, ...)                                    \
  extern "C" __global__ __launch_bounds__(threads, blocks) void name(                    \
      const __grid_constant__ MatmulParams p, const __grid_constant__ TensorMaps maps) { \
    extern __shared__ __align__(1024) char boxes[];                                      \
    __VA_ARGS__(p, maps, boxes);                                                         \
  }

namespace trihip {

constexpr bool kUnalignedChunks = false;
constexpr bool kUnrolls = true;
constexpr bool kScalarAddresses = false;
constexpr bool kOrderIsFree = false;
constexpr bool kCountsLoads = false;

TRIHIP_DEVICE uint32_t thread_index() { return threadIdx.x; }
TRIHIP_DEVICE uint32_t block_index() { return blockIdx.x; }
TRIHIP_DEVICE void barrier() { __syncthreads(); }

// ptxas has no scheduling barrier, but moves nothing across this event, which only profilers see.
TRIHIP_DEVICE void keep_order() { asm volatile("pmevent 0;" ::: "memory"); }

// ptxas sees through opaque(), but not through a shuffle with the same lane.
TRIHIP_DEVICE int pinned(int value) { return __shfl_xor_sync(~0u, value, 0); }

TRIHIP_DEVICE const char* advance(const char* address, int steps, int stride) {
  asm volatile("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(steps), "r"(stride));
  return address;
}

TRIHIP_DEVICE uint32_t opaque(uint32_t value) {
  asm volatile("" : "+r"(value));
  return value;
}

TRIHIP_DEVICE uint32_t opaque_uniform(uint32_t value) { return opaque(value); }
TRIHIP_DEVICE int64_t opaque_scalar(int64_t value) { return value; }

template <class Params>
TRIHIP_DEVICE const Params& reread(const Params& params) {
  return params;
}

template <class To, class From>
TRIHIP_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  union {
    From from;
    To to;
  } both = {from};
  return both.to;
}

template <class T>
using Register =
    Either<sizeof(T) == kChunkBytes, uint4, Either<sizeof(T) == 8, uint2, Bits<sizeof(T)>>>;

template <class T, int Alignment = sizeof(T)>
TRIHIP_DEVICE T load_global(const char* address) {
  static_assert(Alignment == sizeof(T));
  __builtin_assume(__isGlobal(address));
  const Register<T> value = *reinterpret_cast<const Register<T>*>(address);
  return bit_cast<T>(value);
}

template <class T, int Alignment = sizeof(T)>
TRIHIP_DEVICE void store_global(char* address, const T& value) {
  static_assert(Alignment == sizeof(T));
  __builtin_assume(__isGlobal(address));
  *reinterpret_cast<Register<T>*>(address) = bit_cast<Register<T>>(value);
}

template <class T>
TRIHIP_DEVICE void wait_for_load(T&) {}

template <int Alignment>
TRIHIP_DEVICE Chunk load_once(const char* address) {
  static_assert(Alignment >= 4);
  Chunk chunk;
  TRIHIP_UNROLL
  for (int w = 0; w < 4; w += Alignment / 4) {
    uint32_t* to = chunk.word + w;
    if constexpr (Alignment == 4) {
      asm volatile("ld.global.nc.L2::128B.u32 %0, [%1];" : "=r"(to[0]) : "l"(address + 4 * w));
    } else if constexpr (Alignment == 8) {
      asm volatile("ld.global.nc.L2::128B.v2.u32 {%0, %1}, [%2];"
                   : "=r"(to[0]), "=r"(to[1])
                   : "l"(address + 4 * w));
    } else {
      asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                   : "l"(address));
    }
  }
  return chunk;
}

template <class T>
TRIHIP_DEVICE T load_shared(const char* address) {
  const Register<T> value = *reinterpret_cast<const Register<T>*>(address);
  return bit_cast<T>(value);
}

template <class T>
TRIHIP_DEVICE void store_shared(char* address, const T& value) {
  *reinterpret_cast<Register<T>*>(address) = bit_cast<Register<T>>(value);
}

__device__ Chunk spare;
TRIHIP_DEVICE const char* spare_chunk() { return reinterpret_cast<const char*>(&spare); }

TRIHIP_DEVICE void count_atomically(uint32_t* counter) { atomicAdd(counter, 1); }
TRIHIP_DEVICE uint64_t multiply_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

TRIHIP_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  return __byte_perm(low, high, selector);
}

TRIHIP_DEVICE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
TRIHIP_DEVICE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }

TRIHIP_DEVICE double square_root(double value) { return __dsqrt_rn(value); }

TRIHIP_DEVICE uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) {
  return __dp4a(int(a), int(b), int(sum));
}

TRIHIP_DEVICE float widen(F16 value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}

TRIHIP_DEVICE uint32_t round_to_f16(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

TRIHIP_DEVICE uint32_t round_to_bf16(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

}  // namespace trihip
