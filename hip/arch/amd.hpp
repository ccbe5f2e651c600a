// Threads, barriers and memory on AMD GPUs.
#pragma once

#include "../bits.hpp"

#define TRIHIP_DEVICE __attribute__((device, always_inline)) inline
#define TRIHIP_CONSTEXPR __attribute__((host, device, always_inline)) constexpr
// A large function off the mainloop, which several kernels use. The host compiles it once for all
// of them. On a GPU a call would need scratch memory, or make the mainloop spill.
#define TRIHIP_SHARED TRIHIP_DEVICE
#define TRIHIP_LAMBDA __attribute__((always_inline))
#define TRIHIP_UNROLL _Pragma("unroll")
#define TRIHIP_NO_UNROLL _Pragma("nounroll")

#define TRIHIP_MATRIX(name) __builtin_amdgcn_##name

#define TRIHIP_ENTRY(threads) \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads)))

// A kernel whose threads are independent: any block of up to `threads` will do.
#define TRIHIP_KERNEL(name, Params, threads, ...) \
  TRIHIP_ENTRY(threads) void name(const Params params) { __VA_ARGS__(params); }

// The same, leaving the compiler all the registers that a block of 256 can have.
#define TRIHIP_UNBOUNDED_KERNEL(name, Params, ...) TRIHIP_KERNEL(name, Params, 256, __VA_ARGS__)

// A kernel of exactly `threads` that share memory. `waves` is how many must fit on one SIMD.
#define TRIHIP_BLOCK_KERNEL(name, Params, threads, shared_bytes, blocks, waves, ...) \
  TRIHIP_ENTRY(threads)                                                              \
  __attribute__((amdgpu_waves_per_eu(waves))) void name(const Params params) {       \
    __attribute__((shared, aligned(128))) char shared[shared_bytes];                 \
    __VA_ARGS__(params, shared);                                                     \
  }

namespace trihip {

// What differs between platforms. A 16-byte access needs only its elements' alignment:
constexpr bool kUnalignedChunks = true;
// unrolled() expands its loop at compile time:
constexpr bool kUnrolls = true;
// A load adds a lane's 32-bit offset to a scalar base address:
constexpr bool kScalarAddresses = true;
constexpr bool kOrderIsFree = true;  // keep_order() emits no instruction
// A wave has no scoreboard, only a count of its loads in flight. To wait for one is to wait for all
// before it, and on gfx9 for the stores before it too.
constexpr bool kCountsLoads = true;

TRIHIP_DEVICE uint32_t thread_index() { return __builtin_amdgcn_workitem_id_x(); }
TRIHIP_DEVICE uint32_t block_index() { return __builtin_amdgcn_workgroup_id_x(); }

// Orders shared memory only, so that global loads stay in flight across it.
TRIHIP_DEVICE void barrier() {
#if TRIHIP_HAS_SHARED_FENCE
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
#if TRIHIP_HAS_SPLIT_BARRIER
  // Some compilers of late 2025 emit nothing for that fence on gfx12 (LLVM pull request 159282), so
  // a wave could signal the barrier before its writes to shared memory had landed.
  asm volatile("s_wait_dscnt 0" ::: "memory");
#endif
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#endif
}

// Lets a lane read what other lanes of its wave have written to shared memory. A wave's accesses
// there are made in order, so this only restrains the compiler.
TRIHIP_DEVICE void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
  __builtin_amdgcn_wave_barrier();
}

// Sets this wave's priority, from 0 to 3. Of the waves on a SIMD that are ready, the one with the
// highest issues next.
template <int Priority>
TRIHIP_DEVICE void set_priority() {
  __builtin_amdgcn_s_setprio(Priority);
}

// A scheduling barrier: the compiler moves no instruction across it. A compiler that lacks the
// builtin is left to choose the order, which changes no result.
TRIHIP_DEVICE void keep_order() {
#if TRIHIP_HAS_SCHEDULE_BARRIER
  __builtin_amdgcn_sched_barrier(0);
#endif
}

// Returns `value` through empty assembly, so that the optimizer no longer knows where it came from.
// What is computed from the result then stays where it is written. Otherwise it would be hoisted
// out of the loop over tiles, and hold registers all through the mainloop.
TRIHIP_DEVICE uint32_t opaque(uint32_t value) {
  asm volatile("" : "+v"(value));
  return value;
}

// The same for a value that all lanes of the wave share. It stays in a scalar register.
TRIHIP_DEVICE uint32_t opaque_uniform(uint32_t value) {
  value = __builtin_amdgcn_readfirstlane(value);
  asm volatile("" : "+s"(value));
  return value;
}

// The same, where the aim is only to spare scalar registers. Other targets have no lack of them.
TRIHIP_DEVICE int64_t opaque_scalar(int64_t value) {
  return int64_t(uint64_t(opaque_uniform(value >> 32)) << 32 | opaque_uniform(value));
}

// Asks the compiler to keep a value in a register, and not to recompute it at each use. Only
// NVIDIA's needs telling.
TRIHIP_DEVICE int pinned(int value) { return value; }

// address + steps * stride. It is a function so that NVIDIA's can be one instruction.
TRIHIP_DEVICE const char* advance(const char* address, int steps, int stride) {
  return address + int64_t(steps) * stride;
}

// The kernel's parameters, read afresh. Left alone, the compiler loads them all on entry and holds
// them through the main loop, in more scalar registers than there are.
template <class Params>
TRIHIP_DEVICE const Params& reread(const Params&) {
  auto params =
      (const __attribute__((address_space(4))) Params*)__builtin_amdgcn_kernarg_segment_ptr();
  asm volatile("" : "+s"(params));
  return *(const Params*)params;
}

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

using NativeF16 = _Float16;
#if TRIHIP_HAS_BF16_CONVERT
using NativeBF16 = __bf16;
#else
using NativeBF16 = short;
#endif

template <class To, class From>
TRIHIP_DEVICE To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
using Register = Either<sizeof(T) == kChunkBytes, Vector<uint32_t, 4>, Bits<sizeof(T)>>;

template <class T, int Alignment = sizeof(T)>
TRIHIP_DEVICE T load_global(const char* address) {
  typedef Register<T> Stored __attribute__((aligned(Alignment)));
  const Register<T> value = *(const __attribute__((address_space(1))) Stored*)address;
  return bit_cast<T>(value);
}

template <class T, int Alignment = sizeof(T)>
TRIHIP_DEVICE void store_global(char* address, const T& value) {
  typedef Register<T> Stored __attribute__((aligned(Alignment)));
  *(__attribute__((address_space(1))) Stored*)address = bit_cast<Register<T>>(value);
}

// Accesses that tell the caches not to keep the data.
template <class T, int Alignment = sizeof(T)>
TRIHIP_DEVICE T load_nontemporal(const char* address) {
  typedef Register<T> Stored __attribute__((aligned(Alignment)));
  const Register<T> value =
      __builtin_nontemporal_load((const __attribute__((address_space(1))) Stored*)address);
  return bit_cast<T>(value);
}

template <class T, int Alignment = sizeof(T)>
TRIHIP_DEVICE void store_nontemporal(char* address, const T& value) {
  typedef Register<T> Stored __attribute__((aligned(Alignment)));
  __builtin_nontemporal_store(bit_cast<Register<T>>(value),
                              (__attribute__((address_space(1))) Stored*)address);
}

// Stops the optimizer from moving an access out of its branch. It would merge a nontemporal access
// with the plain one in the other branch, and drop the hint.
TRIHIP_DEVICE void keep_in_branch() { asm volatile(""); }

// Makes the compiler wait here for the load of `value`, which has four bytes or more. It then adds
// no wait at the value's later uses.
template <class T>
TRIHIP_DEVICE void wait_for_load(T& value) {
  Register<T> held = bit_cast<Register<T>>(value);
  asm volatile("" : "+v"(held));
  value = bit_cast<T>(held);
}

// For memory that the launch does not write, and that this block will not read again.
template <int Alignment>
TRIHIP_DEVICE Chunk load_once(const char* address) {
  return load_global<Chunk, Alignment>(address);
}

template <class T>
TRIHIP_DEVICE T load_shared(const char* address) {
  return bit_cast<T>(*reinterpret_cast<const Register<T>*>(address));
}

template <class T>
TRIHIP_DEVICE void store_shared(char* address, const T& value) {
  *reinterpret_cast<Register<T>*>(address) = bit_cast<Register<T>>(value);
}

// Sixteen bytes that are always safe to load. A loader has no branch, so it reads these when it
// cannot read its operand.
TRIHIP_DEVICE const char* spare_chunk() {
  static __attribute__((device)) Chunk spare;
  return reinterpret_cast<const char*>(&spare);
}

TRIHIP_DEVICE void count_atomically(uint32_t* counter) {
  __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

TRIHIP_DEVICE uint64_t multiply_high(uint64_t a, uint64_t b) {
  return uint64_t((unsigned __int128)a * b >> 64);
}

// Byte i of the result is byte `nibble i of selector` of high:low.
TRIHIP_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  const uint32_t spread = (selector & 0xf) | (selector & 0xf0) << 4 | (selector & 0xf00) << 8 |
                          (selector & 0xf000) << 12;
  return __builtin_amdgcn_perm(high, low, spread);
}

TRIHIP_DEVICE float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
TRIHIP_DEVICE double multiply_add(double a, double b, double c) { return __builtin_fma(a, b, c); }

TRIHIP_DEVICE double square_root(double value) { return __builtin_sqrt(value); }

// Adds the products of four signed bytes.
TRIHIP_DEVICE uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) {
#if TRIHIP_HAS_SDOT4
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#else
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#endif
}

#if TRIHIP_HAS_F16_DOT
// Adds the products of two pairs of f16.
TRIHIP_DEVICE float dot_halves(uint32_t a, uint32_t b, float sum) {
  using Pair = Vector<NativeF16, 2>;
  return __builtin_amdgcn_fdot2(bit_cast<Pair>(a), bit_cast<Pair>(b), sum, false);
}
#endif

TRIHIP_DEVICE float widen(F16 value) { return bit_cast<_Float16>(value); }
// Rounds two values to nearest, ties to even, and packs them.
TRIHIP_DEVICE uint32_t round_to_f16(float low, float high) {
  return bit_cast<uint32_t>(Vector<NativeF16, 2>{NativeF16(low), NativeF16(high)});
}

#if TRIHIP_HAS_BF16_CONVERT
TRIHIP_DEVICE uint32_t round_to_bf16(float low, float high) {
  return bit_cast<uint32_t>(Vector<NativeBF16, 2>{NativeBF16(low), NativeBF16(high)});
}
#endif

}  // namespace trihip
