// How masks and copies keep memory busy. A thread starts all its loads, waits once, and then starts
// all its stores. Data that cannot stay in the cache goes past it, where the planner says so.
#pragma once

#include "chunk.hpp"

namespace trihip {

// The two kinds of load, as types, so that a group of loads is compiled once for each.
struct Cached {
  template <class T, int Alignment = sizeof(T)>
  static TRIHIP_DEVICE T load(const char* address) {
    return load_global<T, Alignment>(address);
  }
};

#if TRIHIP_HAS_NONTEMPORAL
struct Nontemporal {
  template <class T, int Alignment = sizeof(T)>
  static TRIHIP_DEVICE T load(const char* address) {
    return load_nontemporal<T, Alignment>(address);
  }
};
#endif

// Returns `value`, but makes clang recompute whatever depends on it from here on. It would
// otherwise hoist those results out of a loop, or keep them for a later use. The registers that
// this takes lower the number of waves on a unit.
TRIHIP_DEVICE uint32_t afresh(uint32_t value) { return kCountsLoads ? opaque(value) : value; }

// An element whose load may be in flight. It has a register to itself, because packing it with
// others would mean waiting for it.
template <int Size>
using Loaded = Bits<kCountsLoads ? greater(Size, 4) : Size>;

// What such an element holds if it is not loaded. `fill` has one value repeated.
template <int Size>
TRIHIP_DEVICE Loaded<Size> unloaded(const Chunk& fill) {
  return element<sizeof(Loaded<Size>)>(fill, 0);
}

// Calls start(Cached or Nontemporal), which loads some of `values`, and waits for them all. Left to
// itself, clang cannot tell which conditional loads were made, so it waits before every use.
template <class T, int Count, class Start>
TRIHIP_DEVICE void load_together(T (&values)[Count], [[maybe_unused]] bool nontemporal,
                                 const Start& start) {
  const auto load_all = [&](auto policy) TRIHIP_LAMBDA {
    start(policy);
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i) wait_for_load(values[i]);
  };
#if TRIHIP_HAS_NONTEMPORAL
  if (nontemporal) {
    keep_in_branch();
    return load_all(Nontemporal());
  }
#endif
  load_all(Cached());
}

template <class T, int Alignment = sizeof(T)>
TRIHIP_DEVICE void store_output(char* address, const T& value, [[maybe_unused]] bool nontemporal) {
#if TRIHIP_HAS_NONTEMPORAL
  if (nontemporal) {
    keep_in_branch();
    store_nontemporal<T, Alignment>(address, value);
    return keep_in_branch();
  }
#endif
  store_global<T, Alignment>(address, value);
}

// Loads chunks[i] from first + i * stride where wanted(i). The stride keeps the alignment, so it is
// tested once and the loads go out together.
template <int Size, int Count, class Wanted>
TRIHIP_DEVICE void load_chunks(Chunk (&chunks)[Count], const char* first, int stride,
                               bool nontemporal, Wanted wanted) {
  if constexpr (kUnalignedChunks) {
    load_together(chunks, nontemporal, [&](auto policy) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i) {
        if (wanted(i)) chunks[i] = policy.template load<Chunk, Size>(first + i * stride);
      }
    });
  } else if (reinterpret_cast<uintptr_t>(first) % kChunkBytes != 0) {
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (wanted(i)) chunks[i] = load_unaligned_chunk<Size>(first + i * stride);
    }
  } else {
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (wanted(i)) chunks[i] = load_global<Chunk>(first + i * stride);
    }
  }
}

// A chunk that is loaded an element at a time. The elements that are not loaded are zero.
template <int Size>
class Gather {
 public:
  TRIHIP_DEVICE void start(int i, const char* address) {
    if constexpr (kCountsLoads) {
      elements_[i] = load_global<Bits<Size>>(address);
    } else {
      put_element<Size>(chunk_, i, load_global<Bits<Size>>(address));
    }
  }

  TRIHIP_DEVICE Chunk finish() {
    if constexpr (kCountsLoads) {
      TRIHIP_UNROLL
      for (int i = 0; i < kPerChunk<Size>; ++i) {
        wait_for_load(elements_[i]);
        put_element<Size>(chunk_, i, elements_[i]);
      }
    }
    return chunk_;
  }

 private:
  Loaded<Size> elements_[kPerChunk<Size>] = {};
  Chunk chunk_ = {};
};

}  // namespace trihip
