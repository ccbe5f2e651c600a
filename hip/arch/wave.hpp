// What a kernel needs when each of its waves works alone.
#pragma once

#include "../platform.hpp"

namespace trihip {

// The wave's number in its block, in a form that the compiler knows all lanes to share.
template <int Lanes>
TRIHIP_DEVICE uint32_t wave_index() {
#if TRIHIP_NVIDIA
  return __shfl_sync(~0u, thread_index() / Lanes, 0);
#else
  return opaque_uniform(thread_index() / Lanes);
#endif
}

}  // namespace trihip
