// AMD's matrix instructions on a CPU, under the names of their builtins.
//
// The lane layouts are stated here from the ISA, apart from the atoms' maps in arch/, so that an
// error in those shows as a wrong product.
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

inline float value_of(F16 x) { return widen(x); }
inline float value_of(BF16 x) { return bit_cast<float>(uint32_t(x.bits) << 16); }
inline float value_of(float x) { return x; }
inline double value_of(double x) { return x; }
// One instruction's products of bytes sum to at most 2^20, which a float holds exactly.
inline float value_of(int8_t x) { return x; }

// Which row of D element `j` of the lanes in group `g` is.
using RowOf = int (*)(int g, int j);
[[gnu::always_inline]] inline int in_fours(int g, int j) { return 8 * (j / 4) + 4 * g + j % 4; }
[[gnu::always_inline]] inline int by_quarters(int g, int j) { return 4 * j + g; }
[[gnu::always_inline]] inline int by_halves(int g, int j) { return 2 * j + g; }
[[gnu::always_inline]] inline int in_eights(int g, int j) { return 8 * g + j; }

// D = A * B + C, of Side x Side x K. Lane l is number l % Side of group l / Side. Its number is its
// row of A and its column of B and D. The groups hold consecutive runs of k, or else, if one run is
// all of k, must all hold the same.
//
// The sanitizers are off here: it touches none of a kernel's memory, and would take over half of a
// sanitized run's time.
template <class T, int Side, int K, RowOf row_of, class Operand, class Accumulators>
__attribute__((noinline, no_sanitize("address", "undefined"))) Accumulators
multiply(Operand a, Operand b, Accumulators acc) {
  using Value = decltype(value_of(T{}));
  using AccType = Either<kIsInt8<T>, uint32_t, Value>;
  constexpr int kRun = sizeof(Operand) / sizeof(T),
                kAccumulators = sizeof(Accumulators) / sizeof(AccType);
  constexpr int kGroups = Side / kAccumulators, kHeld = kGroups * kRun;
  static_assert(kHeld == K || kRun == K);
  struct Exchange {
    Value a[kHeld][Side];
    Value b[kHeld][Side];
    Value product[kAccumulators][Side];  // of one group
  };
  static_assert(2 * sizeof(Exchange) <= TRIHIP_EXCHANGE_BYTES);

  Exchange& shared = *reinterpret_cast<Exchange*>(next_exchange());
  const int number = thread_index() % Side, group = thread_index() / Side % kGroups;
  const auto own_a = bit_cast<Vector<T, kRun>>(a), own_b = bit_cast<Vector<T, kRun>>(b);
  for (int j = 0; j < kRun; ++j) {
    shared.a[group * kRun + j][number] = value_of(own_a.lane[j]);
    shared.b[group * kRun + j][number] = value_of(own_b.lane[j]);
  }
  sync_wave();

  // Lanes run in order, so the first of a group can multiply for all of it, in the CPU's vectors.
  if (number == 0) {
    typedef Value Packed __attribute__((vector_size(16)));
    constexpr int kPacks = Side * sizeof(Value) / sizeof(Packed);
    // Taking A and B from different copies shows it when the copies differ.
    const int a_copy = kRun == K ? group * K : 0, b_copy = kRun == K ? (1 - group) * K : 0;
    for (int j = 0; j < kAccumulators; ++j) {
      Packed row[kPacks] = {};
      for (int k = 0; k < K; ++k) {
        const Value from_a = shared.a[a_copy + k][row_of(group, j)];
        const Packed* from_b = reinterpret_cast<const Packed*>(shared.b[b_copy + k]);
#pragma GCC unroll 8
        for (int pack = 0; pack < kPacks; ++pack) row[pack] += from_a * from_b[pack];
      }
      memcpy(shared.product[j], row, sizeof row);
    }
  }
  auto result = bit_cast<Vector<AccType, kAccumulators>>(acc);
  for (int j = 0; j < kAccumulators; ++j) {
    const Value product = shared.product[j][number];
    result.lane[j] += kIsInt8<T> ? AccType(int32_t(product)) : AccType(product);
  }
  return bit_cast<Accumulators>(result);
}

#define TRIHIP_EMULATE(name, ...)                                           \
  template <class Operand, class Accumulators, class... Modifiers>          \
  Accumulators name(Operand a, Operand b, Accumulators acc, Modifiers...) { \
    return multiply<__VA_ARGS__>(a, b, acc);                                \
  }

#define TRIHIP_EMULATE_BYTES(name, ...)                                                   \
  template <class Operand, class Accumulators>                                            \
  Accumulators name(bool a_signed, Operand a, bool b_signed, Operand b, Accumulators acc, \
                    bool clamps) {                                                        \
    if (!a_signed || !b_signed || clamps) __builtin_trap();                               \
    return multiply<int8_t, __VA_ARGS__>(a, b, acc);                                      \
  }

TRIHIP_EMULATE(mfma_f64_16x16x4f64, double, 16, 4, by_quarters)
TRIHIP_EMULATE(mfma_f32_16x16x16f16, F16, 16, 16, in_fours)
TRIHIP_EMULATE(mfma_f32_16x16x32_f16, F16, 16, 32, in_fours)
TRIHIP_EMULATE(mfma_f32_16x16x16bf16_1k, BF16, 16, 16, in_fours)
TRIHIP_EMULATE(mfma_f32_16x16x32_bf16, BF16, 16, 32, in_fours)
TRIHIP_EMULATE(mfma_i32_16x16x32_i8, int8_t, 16, 32, in_fours)
TRIHIP_EMULATE(mfma_i32_16x16x64_i8, int8_t, 16, 64, in_fours)
TRIHIP_EMULATE(mfma_f32_32x32x2f32, float, 32, 2, in_fours)
TRIHIP_EMULATE(mfma_f32_32x32x8f16, F16, 32, 8, in_fours)
TRIHIP_EMULATE(mfma_f32_32x32x16_f16, F16, 32, 16, in_fours)
TRIHIP_EMULATE(mfma_f32_32x32x4bf16, BF16, 32, 4, in_fours)
TRIHIP_EMULATE(mfma_f32_32x32x8bf16_1k, BF16, 32, 8, in_fours)
TRIHIP_EMULATE(mfma_f32_32x32x16_bf16, BF16, 32, 16, in_fours)
TRIHIP_EMULATE(mfma_i32_32x32x8i8, int8_t, 32, 8, in_fours)
TRIHIP_EMULATE(mfma_i32_32x32x16_i8, int8_t, 32, 16, in_fours)
TRIHIP_EMULATE(mfma_i32_32x32x32_i8, int8_t, 32, 32, in_fours)
TRIHIP_EMULATE(wmma_f32_16x16x16_f16_w32, F16, 16, 16, by_halves)
TRIHIP_EMULATE(wmma_f32_16x16x16_bf16_w32, BF16, 16, 16, by_halves)
TRIHIP_EMULATE(wmma_f32_16x16x16_f16_w32_gfx12, F16, 16, 16, in_eights)
TRIHIP_EMULATE(wmma_f32_16x16x16_bf16_w32_gfx12, BF16, 16, 16, in_eights)
TRIHIP_EMULATE_BYTES(wmma_i32_16x16x16_iu8_w32, 16, 16, by_halves)
TRIHIP_EMULATE_BYTES(wmma_i32_16x16x16_iu8_w32_gfx12, 16, 16, in_eights)

#undef TRIHIP_EMULATE
#undef TRIHIP_EMULATE_BYTES

}  // namespace emulated
}  // namespace trihip
