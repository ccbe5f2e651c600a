// The exponential function, without a vendor's mathematics library.
#pragma once

#include "../platform.hpp"

namespace trihip {

constexpr float kLog2OfE = 1.4426950408889634f;

// Two to the power, within two units in the last place. A subnormal result may be zero.
TRIHIP_DEVICE float two_to_the(float power) {
#if TRIHIP_NVIDIA
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
  return power;
#else
  return __builtin_exp2f(power);
#endif
}

}  // namespace trihip
