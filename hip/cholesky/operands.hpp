// What every factoring kernel asks of its parameters.
#pragma once

#include "../abi/cholesky.h"
#include "../chunk.hpp"
#include "../matmul/formats.hpp"
#include "../solve/system.hpp"

namespace trihip {

// The addresses of one matrix of the batch.
struct CholeskyOperands {
  const char* a;
  char* info;
  char* l;

  static TRIHIP_DEVICE CholeskyOperands of(const CholeskyParams& p, uint64_t matrix) {
    CholeskyOperands at = {p.a.data, p.info, p.l.data};
    find_in_batch(p, matrix, at.a, at.info, at.l);
    return at;
  }
};

template <class T>
TRIHIP_DEVICE T fill_value(const CholeskyParams& p) {
  return bit_cast<T>(element<sizeof(T)>(chunk_of(p.fill), 0));
}

}  // namespace trihip
