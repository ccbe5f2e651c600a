// NVIDIA's read of a fragment from shared memory that holds its transpose.
#pragma once

#include "../platform.hpp"

namespace trihip {

#if TRIHIP_NVIDIA
constexpr bool kHasTransposingRead = true;

// As Mma<T>::read for 16-bit types, but each of the four 8 x 8 matrices is transposed.
TRIHIP_DEVICE Chunk read_transposed(const char* address) {
  Chunk piece;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(piece.word[0]), "=r"(piece.word[1]), "=r"(piece.word[2]), "=r"(piece.word[3])
               : "r"(uint32_t(__cvta_generic_to_shared(address)))
               : "memory");
  return piece;
}
#else
constexpr bool kHasTransposingRead = false;

// Only branches that are discarded name it.
TRIHIP_DEVICE Chunk read_transposed(const char*) { __builtin_trap(); }
#endif

}  // namespace trihip
