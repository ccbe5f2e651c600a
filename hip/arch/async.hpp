// Hopper's TMA (Tensor Memory Accelerator), mbarriers, clusters and cp.async, as thin wrappers of
// their PTX. Shared memory is addressed by 32-bit offsets here, as the instructions take it.
#pragma once

#include "../abi/matmul.h"
#include "../platform.hpp"

namespace trihip {

TRIHIP_DEVICE uint32_t shared_address(const void* pointer) {
  return uint32_t(__cvta_generic_to_shared(pointer));
}

TRIHIP_DEVICE int from_lane(int value, int lane) { return __shfl_sync(~0u, value, lane); }

// Taking it from lane 0 tells the compiler that branches on it do not split a warp.
TRIHIP_DEVICE int warp_index() { return from_lane(thread_index() / 32, 0); }

TRIHIP_DEVICE int lowest_bit(uint32_t bits) { return __ffs(bits) - 1; }

TRIHIP_DEVICE void warp_barrier() { __syncwarp(); }

template <int Threads>
TRIHIP_DEVICE void named_barrier(int name) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "n"(Threads) : "memory");
}

// The whole block's barrier, which unlike barrier() its warps may reach at different places in the
// code.
TRIHIP_DEVICE void barrier_from_any_branch() { asm volatile("barrier.sync 0;" ::: "memory"); }

// True in one lane of a whole warp, always the same.
TRIHIP_DEVICE bool elect_one() {
  uint32_t chosen;
  asm volatile("{ .reg .pred p; elect.sync _|p, ~0; selp.u32 %0, 1, 0, p; }" : "=r"(chosen));
  return chosen;
}

template <int Registers>
TRIHIP_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
TRIHIP_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

// Lets TMA and wgmma, which work in the async proxy, see this thread's stores to shared memory.
TRIHIP_DEVICE void fence_proxy_async() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// A barrier for all the blocks of a cluster. It also publishes the mbarriers that were just
// initialized.
TRIHIP_DEVICE void cluster_sync() {
  asm volatile(
      "fence.mbarrier_init.release.cluster;"
      "barrier.cluster.arrive.relaxed.aligned;"
      "barrier.cluster.wait.aligned;" ::
          : "memory");
}

// The same place in the shared memory of a block of this cluster.
TRIHIP_DEVICE uint32_t map_to_cluster_block(uint32_t address, int block) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

// A barrier in shared memory. A phase ends when it has had all its arrivals, and every byte that it
// was told to expect from TMA. A waiter names the phase by its parity.
struct Mbarrier {
  static constexpr int kBytes = 8;
  uint32_t address;

  TRIHIP_DEVICE void init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                 : "memory");
  }

  TRIHIP_DEVICE void arrive_expect_tx(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }

  // Arrives once this thread's cp_async() copies have landed.
  TRIHIP_DEVICE void cp_async_arrive() const {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address) : "memory");
  }

  TRIHIP_DEVICE void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }

  // The address may be one that map_to_cluster_block gave.
  TRIHIP_DEVICE void arrive_in_cluster() const {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(address) : "memory");
  }

  TRIHIP_DEVICE void wait(uint32_t parity) const {
    asm volatile(
        "{ .reg .pred done;"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "@!done bra again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

// A matrix's coordinates on a tensor map's batch axes.
struct BatchCoord {
  int index[TRIHIP_TMA_BATCH_AXES];
};

TRIHIP_DEVICE void prefetch_tensor_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Loads a box into this block's shared memory, or with Multicast to the same address in both blocks
// of the cluster. Its bytes count toward `done`. What lies outside the tensor arrives as zero.
template <bool Multicast>
TRIHIP_DEVICE void tma_load(uint32_t to, Mbarrier done, const TensorMap& map, int along, int line,
                            const BatchCoord& at) {
#define TRIHIP_TMA_LOAD(multicast, blocks)                                                     \
  asm volatile(                                                                                \
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" multicast  \
      " [%0], [%1, {%3, %4, %5, %6, %7}], [%2]" blocks ";" ::"r"(to),                          \
      "l"(&map), "r"(done.address), "r"(along), "r"(line), "r"(at.index[0]), "r"(at.index[1]), \
      "r"(at.index[2]), "h"(uint16_t(0b11))                                                    \
      : "memory")
  if constexpr (Multicast) {
    TRIHIP_TMA_LOAD(".multicast::cluster", ", %8");
  } else {
    TRIHIP_TMA_LOAD("", "");
  }
#undef TRIHIP_TMA_LOAD
}

// Stores a box. Chunks that lie wholly outside the tensor are dropped. A box that `streams` is the
// first to be evicted from the L2 cache.
TRIHIP_DEVICE void tma_store(uint32_t from, const TensorMap& map, int along, int line,
                             const BatchCoord& at, bool streams) {
  uint64_t normal, first;
  asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm volatile(
      "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group.L2::cache_hint"
      " [%1, {%2, %3, %4, %5, %6}], [%0], %7;" ::"r"(from),
      "l"(&map), "r"(along), "r"(line), "r"(at.index[0]), "r"(at.index[1]), "r"(at.index[2]),
      "l"(streams ? first : normal)
      : "memory");
}

TRIHIP_DEVICE void tma_store_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until all but this thread's latest Pending groups of TMA stores have been read out of
// shared memory.
template <int Pending>
TRIHIP_DEVICE void tma_store_wait() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// Copies the first `bytes` of an aligned chunk, reads no others, and pads it with zeros.
TRIHIP_DEVICE void cp_async(uint32_t to, const char* from, int bytes) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(bytes)
               : "memory");
}

// The same by 16-bit elements, and done when it returns.
TRIHIP_DEVICE void copy_chunk_now(uint32_t to, const char* from, int bytes) {
  TRIHIP_NO_UNROLL
  for (int at = 0; at < kChunkBytes; at += 2) {
    const uint16_t value = at < bytes ? load_global<uint16_t>(from + at) : 0;
    asm volatile("st.shared.u16 [%0], %1;" ::"r"(to + at), "h"(value) : "memory");
  }
}

TRIHIP_DEVICE void cp_async_wait_all() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Stores four 8 x 8 matrices of 16-bit elements. Each lane gives the address of one line.
template <bool Transposed>
TRIHIP_DEVICE void stmatrix(uint32_t line, const uint32_t* pairs) {
#define TRIHIP_STMATRIX(transposed)                                       \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" transposed                 \
               ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(line),         \
               "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]) \
               : "memory")
  if constexpr (Transposed) {
    TRIHIP_STMATRIX(".trans");
  } else {
    TRIHIP_STMATRIX("");
  }
#undef TRIHIP_STMATRIX
}

}  // namespace trihip
