// AMD's matrix instructions on a CPU, under the names of their builtins. matrix.cpp does the work.
#pragma once

#include "thread.hpp"

#define TRIHIP_MATRIX(name) emulated::name

namespace trihip {

template <class T, int N>
struct Vector {
  T lane[N];
  T& operator[](int i) { return lane[i]; }
  const T& operator[](int i) const { return lane[i]; }
};

using NativeF16 = F16;
using NativeBF16 = BF16;

namespace emulated {

// The modifiers that follow the accumulators are all zero. Those of a WMMA of bytes say that both
// operands are signed, and that the sum wraps.
#define TRIHIP_INSTRUCTION(name, T, lanes, side, k, run, row_of)                           \
  void run_##name(const void* a, const void* b, void* acc);                                \
  template <class Operand, class Accumulators, class... Modifiers>                         \
  Accumulators name(Operand a, Operand b, Accumulators acc, Modifiers...) {                \
    static_assert(sizeof(Operand) == run * sizeof(T));                                     \
    static_assert(sizeof(Accumulators) == side * side / lanes * (sizeof(T) == 8 ? 8 : 4)); \
    run_##name(&a, &b, &acc);                                                              \
    return acc;                                                                            \
  }                                                                                        \
  template <class Operand, class Accumulators>                                             \
  Accumulators name(bool a_signed, Operand a, bool b_signed, Operand b, Accumulators acc,  \
                    bool clamps) {                                                         \
    if (!a_signed || !b_signed || clamps) __builtin_trap();                                \
    return name(a, b, acc);                                                                \
  }
#include "instructions.hpp"
#undef TRIHIP_INSTRUCTION

// Formats 0 and 1 are OCP's e4m3 and e5m2. Scales of zero stand for none.
#define TRIHIP_F8F6F4(name)                                                             \
  template <class Operand, class Accumulators, class... Scales>                         \
  Accumulators name(Operand a, Operand b, Accumulators acc, int a_format, int b_format, \
                    Scales... scales) {                                                 \
    if (a_format != b_format || a_format > 1 || (scales || ...)) __builtin_trap();      \
    return a_format == 0 ? name##_e4m3(a, b, acc) : name##_e5m2(a, b, acc);             \
  }
TRIHIP_F8F6F4(mfma_scale_f32_16x16x128_f8f6f4)
TRIHIP_F8F6F4(mfma_scale_f32_32x32x64_f8f6f4)
#undef TRIHIP_F8F6F4

}  // namespace emulated
}  // namespace trihip
