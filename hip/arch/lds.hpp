// gfx950's ways in and out of LDS: loads from global memory that bypass the registers, and reads
// that transpose. host/lds.hpp has the same for a CPU.
#pragma once

#include "amd.hpp"

namespace trihip {

// A wave's direct-to-LDS loads. They land in the order of issue.
//
// They are written in assembly, so that the compiler does not know of them. Given its own builtin
// it waits for every load before any read of LDS that it cannot prove to be of another buffer.
class DirectLoads {
 public:
  // Lane l copies 16 bytes from `base + offset`, a multiple of 4, to `lds + 16 * l`. Only `offset`
  // may differ between lanes.
  TRIHIP_DEVICE void issue(char* lds, const char* base, uint32_t offset) {
    const uint32_t destination = uint32_t(uintptr_t((__attribute__((address_space(3))) char*)lds));
    // The compiler adds no wait states for assembly. The load needs one after M0 is written, and
    // five if a vector instruction wrote its base. A scalar copy of the base settles both.
    const char* copy;
    asm volatile(
        "s_mov_b64 %0, %2\n"
        "global_load_lds_dwordx4 %1, %0"
        : "=&s"(copy)
        : "v"(offset), "s"(base), "{m0}"(destination)
        : "memory");
  }

  // Waits until at most the last InFlight have yet to land.
  template <int InFlight>
  TRIHIP_DEVICE void wait() {
    asm volatile("s_waitcnt vmcnt(%0)" ::"n"(InFlight) : "memory");
  }
};

// Each lane names 8 bytes. In order, those of 16 lanes make lines of 16 elements, and lane l of the
// 16 receives element l of each line.
template <int Size>
TRIHIP_DEVICE uint64_t load_shared_transposed(const char* address) {
  if constexpr (Size == 2) {
    using Pointer = __attribute__((address_space(3))) Vector<short, 4>*;
    return bit_cast<uint64_t>(__builtin_amdgcn_ds_read_tr16_b64_v4i16((Pointer)address));
  } else {
    using Pointer = __attribute__((address_space(3))) Vector<int, 2>*;
    return bit_cast<uint64_t>(__builtin_amdgcn_ds_read_tr8_b64_v2i32((Pointer)address));
  }
}

}  // namespace trihip
