// The index loop for a kernel launched from a trihip range plan. C++11; needs no other header.
//
//   __global__ void scale(float* values, unsigned long long n) {
//     trihip::for_each_index(n, [&](unsigned long long i) { values[i] *= 2; });
//   }
//
// The body runs exactly once for each index, whatever the grid and the block. Threads run it
// different numbers of times, so it must not hold a barrier. `return` skips one index.
#pragma once

#if defined(__HIP__) || defined(__CUDACC__)
#define TRIHIP_RANGE_FUNCTION __attribute__((device)) inline
#else
#define TRIHIP_RANGE_FUNCTION inline
#endif

#if defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)
#define TRIHIP_RANGE_FIRST(d)                                                           \
  (Index(__builtin_amdgcn_workgroup_id_##d()) * __builtin_amdgcn_workgroup_size_##d() + \
   __builtin_amdgcn_workitem_id_##d())
#define TRIHIP_RANGE_STEP(d) Index(__builtin_amdgcn_grid_size_##d())
#elif defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__)
// hipcc's host pass parses kernels but never runs them.
#define TRIHIP_RANGE_FIRST(d) Index(0)
#define TRIHIP_RANGE_STEP(d) Index(1)
#else
#define TRIHIP_RANGE_FIRST(d) (Index(blockIdx.d) * blockDim.d + threadIdx.d)
#define TRIHIP_RANGE_STEP(d) (Index(gridDim.d) * blockDim.d)
#endif

namespace trihip {

typedef unsigned long long Index;

// Stops before the index can wrap, so `size` may be 2^64 - 1.
template <class Body>
TRIHIP_RANGE_FUNCTION void for_each_step(Index first, Index step, Index size, Body&& body) {
  for (Index i = first; i<size; i = size - i> step ? i + step : size) body(i);
}

// Calls body(x).
template <class Body>
TRIHIP_RANGE_FUNCTION void for_each_index(Index size_x, Body&& body) {
  for_each_step(TRIHIP_RANGE_FIRST(x), TRIHIP_RANGE_STEP(x), size_x, body);
}

// Calls body(x, y).
template <class Body>
TRIHIP_RANGE_FUNCTION void for_each_index(Index size_x, Index size_y, Body&& body) {
  for_each_step(TRIHIP_RANGE_FIRST(y), TRIHIP_RANGE_STEP(y), size_y,
                [&](Index y) { for_each_index(size_x, [&](Index x) { body(x, y); }); });
}

// Calls body(x, y, z).
template <class Body>
TRIHIP_RANGE_FUNCTION void for_each_index(Index size_x, Index size_y, Index size_z, Body&& body) {
  for_each_step(TRIHIP_RANGE_FIRST(z), TRIHIP_RANGE_STEP(z), size_z, [&](Index z) {
    for_each_index(size_x, size_y, [&](Index x, Index y) { body(x, y, z); });
  });
}

}  // namespace trihip

#undef TRIHIP_RANGE_FUNCTION
#undef TRIHIP_RANGE_FIRST
#undef TRIHIP_RANGE_STEP
