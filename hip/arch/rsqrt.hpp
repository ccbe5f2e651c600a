// The hardware's estimate of a reciprocal square root, which has at least 20 good bits.
#pragma once

#include "../platform.hpp"

namespace trihip {

#if TRIHIP_AMD

TRIHIP_DEVICE float estimate_normal_rsqrt(float value) { return __builtin_amdgcn_rsqf(value); }
TRIHIP_DEVICE double estimate_normal_rsqrt(double value) { return __builtin_amdgcn_rsq(value); }

#elif TRIHIP_NVIDIA

TRIHIP_DEVICE float estimate_normal_rsqrt(float value) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

TRIHIP_DEVICE double estimate_normal_rsqrt(double value) {
  asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(value));
  return value;
}

#endif

#if !TRIHIP_HOST
// The instruction may take a subnormal number for zero, so a tiny one is scaled up.
template <class Real>
TRIHIP_DEVICE Real estimate_rsqrt(Real value) {
  const bool is_tiny = value < Real(kSame<Real, float> ? 0x1p-100 : 0x1p-1000);
  const Real estimate = estimate_normal_rsqrt(is_tiny ? value * Real(0x1p64) : value);
  return is_tiny ? estimate * Real(0x1p32) : estimate;
}
#endif

}  // namespace trihip
