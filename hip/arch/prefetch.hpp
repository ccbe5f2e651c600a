// A hint that memory will soon be read.
#pragma once

#include "../platform.hpp"

namespace trihip {

// Starts to bring the address's line into the L2 cache. AMD's cards have no such instruction.
TRIHIP_DEVICE void prefetch_line([[maybe_unused]] const char* address) {
#if TRIHIP_NVIDIA
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

}  // namespace trihip
