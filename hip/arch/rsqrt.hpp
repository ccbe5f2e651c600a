// The hardware's estimate of a reciprocal square root. It has at least 20 good bits, and may take a
// subnormal number for zero.
#pragma once

#include "../platform.hpp"

namespace trihip {

#if TRIHIP_AMD

TRIHIP_DEVICE float estimate_rsqrt(float value) { return __builtin_amdgcn_rsqf(value); }
TRIHIP_DEVICE double estimate_rsqrt(double value) { return __builtin_amdgcn_rsq(value); }

#elif TRIHIP_NVIDIA

TRIHIP_DEVICE float estimate_rsqrt(float value) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

TRIHIP_DEVICE double estimate_rsqrt(double value) {
  asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(value));
  return value;
}

#endif

}  // namespace trihip
