// Emulates AMD's matrix instructions. They take most of an emulated kernel's time, so they are
// compiled apart, and optimized even where the kernels are not.
//
// The lane layouts are stated here from the ISA, apart from the atoms' maps in arch/, so that an
// error in those shows as a wrong product.
#include "../number.hpp"

namespace trihip::emulated {
namespace {

inline float value_of(F16 x) { return widen(x); }
inline float value_of(BF16 x) { return bit_cast<float>(uint32_t(x.bits) << 16); }
inline float value_of(float x) { return x; }
inline double value_of(double x) { return x; }
// One instruction's products of bytes sum to at most 2^20, which a float holds exactly.
inline float value_of(int8_t x) { return x; }

template <int FractionBits, bool Fnuz>
float value_of(FixedFloat8<FractionBits, Fnuz> x) {
  constexpr int kBias = (FractionBits == 2 ? 15 : 7) + Fnuz, kLeadingOne = 1 << FractionBits;
  const int exponent = (x.bits & 0x7f) >> FractionBits, fraction = x.bits % kLeadingOne;
  const float sign = x.bits & 0x80 ? -1 : 1;
  if (Fnuz ? x.bits == 0x80 : FractionBits == 3 && (x.bits & 0x7f) == 0x7f)
    return __builtin_nanf("");
  if (!Fnuz && exponent == 31) return fraction == 0 ? sign * __builtin_inff() : __builtin_nanf("");
  const int digits = exponent == 0 ? 2 * fraction : kLeadingOne + fraction;
  return sign * digits * bit_cast<float>((127 + exponent - kBias - FractionBits) << 23);
}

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
template <class T, int Lanes, int Side, int K, int Run, RowOf row_of>
__attribute__((no_sanitize("address", "undefined"))) void multiply(const void* a, const void* b,
                                                                   void* acc) {
  using Value = decltype(value_of(T{}));
  using AccType = Either<kIsInt8<T>, uint32_t, Value>;
  constexpr int kAccumulators = Side * Side / Lanes;
  constexpr int kGroups = Side / kAccumulators, kHeld = kGroups * Run;
  static_assert(kHeld == K || Run == K);
  struct Exchange {
    Value a[kHeld][Side];
    Value b[kHeld][Side];
    Value product[kAccumulators][Side];  // of one group
  };
  static_assert(2 * sizeof(Exchange) <= TRIHIP_EXCHANGE_BYTES);

  Exchange& shared = *reinterpret_cast<Exchange*>(next_exchange());
  const int number = thread_index() % Side, group = thread_index() / Side % kGroups;
  Vector<T, Run> own_a, own_b;
  memcpy(&own_a, a, sizeof own_a), memcpy(&own_b, b, sizeof own_b);
  for (int j = 0; j < Run; ++j) {
    shared.a[group * Run + j][number] = value_of(own_a.lane[j]);
    shared.b[group * Run + j][number] = value_of(own_b.lane[j]);
  }
  sync_wave();

  // Lanes run in order, so the first of a group can multiply for all of it, in the CPU's vectors.
  if (number == 0) {
    typedef Value Packed __attribute__((vector_size(16)));
    constexpr int kPacks = Side * sizeof(Value) / sizeof(Packed);
    // Taking A and B from different copies shows it when the copies differ.
    const int a_copy = Run == K ? group * K : 0, b_copy = Run == K ? (1 - group) * K : 0;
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
  Vector<AccType, kAccumulators> result;
  memcpy(&result, acc, sizeof result);
  for (int j = 0; j < kAccumulators; ++j) {
    const Value product = shared.product[j][number];
    result.lane[j] += kIsInt8<T> ? AccType(int32_t(product)) : AccType(product);
  }
  memcpy(acc, &result, sizeof result);
}

}  // namespace

#define TRIHIP_INSTRUCTION(name, ...) \
  void run_##name(const void* a, const void* b, void* acc) { multiply<__VA_ARGS__>(a, b, acc); }
#include "instructions.hpp"

}  // namespace trihip::emulated
