// Index arithmetic: division by a constant, bands, and the folded loops.
#pragma once

#include "platform.hpp"

namespace trihip {

template <class T>
TRIHIP_CONSTEXPR T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
TRIHIP_CONSTEXPR T greater(T a, T b) {
  return a < b ? b : a;
}

// Narrows a 64-bit position to a window that 32 bits can hold.
TRIHIP_DEVICE int clamp(int64_t value, int low, int high) {
  return int(lesser<int64_t>(greater<int64_t>(value, low), high));
}

struct Division {
  uint64_t quotient;
  uint64_t remainder;
};

TRIHIP_DEVICE Division divide(uint64_t n, const Divisor& by) {
  const uint64_t quotient = (multiply_high(n, by.multiplier) + n) >> by.shift;
  return {quotient, n - quotient * by.value};
}

TRIHIP_DEVICE uint32_t divide_small(uint32_t n, const Divisor& by) {
  return (uint32_t(uint64_t(n) * by.multiplier32 >> 32) + n) >> by.shift;
}

// The half-open range [begin, end).
struct Span {
  int begin;
  int end;

  TRIHIP_DEVICE bool empty() const { return begin >= end; }
  TRIHIP_DEVICE bool holds(int first, int count = 1) const {
    return first >= begin && first + count <= end;
  }
  TRIHIP_DEVICE Span operator&(Span other) const {
    return {greater(begin, other.begin), lesser(end, other.end)};
  }
};

// Which x in `window` have diagonal + x in the band.
TRIHIP_DEVICE Span live_span(const Band& band, int64_t diagonal, Span window) {
  const int begin = clamp(band.lo - diagonal, window.begin, window.end);
  return {begin, clamp(band.hi + 1 - diagonal, begin, window.end)};
}

TRIHIP_DEVICE bool is_live(const Band& band, int64_t diagonal) {
  return band.lo <= diagonal && diagonal <= band.hi;
}

template <int... Values>
struct Integers {};

template <int Count, int... Values>
struct Below : Below<Count - 1, Count - 1, Values...> {};
template <int... Values>
struct Below<0, Values...> {
  using List = Integers<Values...>;
};

// An index that is part of its type. A body that takes it as `auto` is compiled without the
// branches that it rules out, which the optimizer is slow to remove.
template <int Value>
struct Fixed {
  TRIHIP_CONSTEXPR operator int() const { return Value; }
};

// One function makes every call: a chain of them takes quadratic time to inline.
template <int... Values, class Body>
TRIHIP_DEVICE void call_with_each(Integers<Values...>, const Body& body) {
  (body(Fixed<Values>()), ...);
}

// Calls body(0) to body(Count - 1). On a GPU it is unrolled whatever its size, which a pragma does
// not promise.
template <int Count, class Body>
TRIHIP_DEVICE void unrolled(const Body& body) {
  if constexpr (!kUnrolls) {
    for (int i = 0; i < Count; ++i) body(i);
  } else {
    call_with_each(typename Below<Count>::List{}, body);
  }
}

// The folded loop, or grid-stride loop. It mostly runs once, so hoisting work out of it would only
// cost registers: that is why the body gets its parameters through reread().
template <class Params, class Body>
TRIHIP_DEVICE void for_items(const Params& params, uint32_t worker, const Body& body) {
  TRIHIP_NO_UNROLL
  for (uint64_t item = worker; item < params.fold.items; item += params.fold.workers) {
    body(reread(params), item);
  }
}

template <class Params, class Body>
TRIHIP_DEVICE void for_thread_items(const Params& params, const Body& body) {
  for_items(params, block_index() * params.fold.block_threads + thread_index(), body);
}

template <class Params, class Body>
TRIHIP_DEVICE void for_block_items(const Params& params, const Body& body) {
  for_items(params, block_index(), body);
}

}  // namespace trihip
