// Elements inside a 16-byte chunk. A set of them is a word with bit i for element i.
#pragma once

#include "index.hpp"

namespace trihip {

template <int Size>
constexpr int kPerChunk = kChunkBytes / Size;

template <int Size>
constexpr uint32_t kWholeChunk = (1u << kPerChunk<Size>)-1;

// The alignment that a chunk of elements needs on this platform.
template <int Size>
constexpr int kChunkAlignment = kUnalignedChunks ? Size : kChunkBytes;

// The elements of the chunk that starts at `first` which lie in `span`.
template <int Size>
TRIHIP_DEVICE uint32_t elements_in(Span span, int first) {
  const int begin = lesser(greater(span.begin - first, 0), int(kPerChunk<Size>));
  const int end = lesser(greater(span.end - first, begin), int(kPerChunk<Size>));
  return (1u << end) - (1u << begin);
}

TRIHIP_DEVICE Chunk chunk_of(const uint32_t (&words)[4]) {
  return {{words[0], words[1], words[2], words[3]}};
}

// `i` must be known at compile time, or the chunk leaves the registers.
template <int Size>
TRIHIP_DEVICE Bits<Size> element(const Chunk& chunk, int i) {
  if constexpr (Size == 16) {
    return chunk;
  } else if constexpr (Size == 8) {
    return chunk.word[2 * i] | uint64_t(chunk.word[2 * i + 1]) << 32;
  } else {
    return Bits<Size>(chunk.word[i * Size / 4] >> 8 * (i * Size % 4));
  }
}

// The element must still be zero.
template <int Size>
TRIHIP_DEVICE void put_element(Chunk& chunk, int i, Bits<Size> value) {
  if constexpr (Size == 16) {
    chunk = value;
  } else if constexpr (Size == 8) {
    chunk.word[2 * i] = uint32_t(value);
    chunk.word[2 * i + 1] = uint32_t(value >> 32);
  } else {
    chunk.word[i * Size / 4] |= uint32_t(value) << 8 * (i * Size % 4);
  }
}

// As opaque(), for a value of several words.
template <class T>
TRIHIP_DEVICE T opaque_value(const T& value) {
  Chunk chunk = {};
  put_element<sizeof(T)>(chunk, 0, bit_cast<Bits<sizeof(T)>>(value));
  TRIHIP_UNROLL
  for (uint32_t w = 0; w < sizeof(T) / 4; ++w) chunk.word[w] = opaque(chunk.word[w]);
  return bit_cast<T>(element<sizeof(T)>(chunk, 0));
}

// Elements in `set` come from `chosen` and the others from `other`, bit for bit.
template <int Size>
TRIHIP_DEVICE Chunk blend(uint32_t set, const Chunk& chosen, const Chunk& other) {
  Chunk result;
  TRIHIP_UNROLL
  for (int w = 0; w < 4; ++w) {
    const uint32_t bits = set >> (w * 4 / Size);
    // The first multiplier moves each bit to the bottom of its element, the second spreads it.
    const uint32_t mask = Size == 1   ? ((bits & 15) * 0x00204081u & 0x01010101u) * 0xffu
                          : Size == 2 ? ((bits & 3) * 0x00008001u & 0x00010001u) * 0xffffu
                                      : 0u - (bits & 1);
    result.word[w] = (chosen.word[w] & mask) | (other.word[w] & ~mask);
  }
  return result;
}

// The chunk that starts skew % 4 bytes into five words.
template <int Size>
TRIHIP_DEVICE Chunk shift_words(const uint32_t* words, uint32_t skew) {
  Chunk chunk;
  TRIHIP_UNROLL
  for (int w = 0; w < 4; ++w) {
    chunk.word[w] =
        Size < 4 ? pick_bytes(words[w], words[w + 1], 0x3210 + 0x1111 * (skew & 3)) : words[w];
  }
  return chunk;
}

// Loads the elements in `set`; the others are zero.
template <int Size>
TRIHIP_DEVICE Chunk gather_chunk(const char* first, int64_t stride, uint32_t set) {
  Chunk chunk = {};
  TRIHIP_UNROLL
  for (int i = 0; i < kPerChunk<Size>; ++i) {
    if (set >> i & 1) put_element<Size>(chunk, i, load_global<Bits<Size>>(first + i * stride));
  }
  return chunk;
}

template <int Size>
TRIHIP_DEVICE void scatter_chunk(char* first, int64_t stride, uint32_t set, const Chunk& chunk) {
  TRIHIP_UNROLL
  for (int i = 0; i < kPerChunk<Size>; ++i) {
    if (set >> i & 1) store_global(first + i * stride, element<Size>(chunk, i));
  }
}

// Loads a chunk that is aligned only to its elements, and touches no byte outside it.
template <int Size>
TRIHIP_DEVICE Chunk load_unaligned_chunk(const char* address) {
  if constexpr (kUnalignedChunks) {
    return load_global<Chunk, Size>(address);
  } else if constexpr (Size >= 4) {
    return gather_chunk<Size>(address, Size, kWholeChunk<Size>);
  } else {
    // Three whole words, and a fourth put together from the two ragged ends.
    const uint32_t skew = uint32_t(reinterpret_cast<uintptr_t>(address)) % 4;
    const char* aligned = address - skew;
    uint32_t words[4] = {};
    TRIHIP_UNROLL
    for (uint32_t byte = 0; byte < 4; byte += Size) {
      const char* end = aligned + (byte < skew ? kChunkBytes : 0);
      words[0] |= uint32_t(load_global<Bits<Size>>(end + byte)) << 8 * byte;
    }
    TRIHIP_UNROLL
    for (int w = 1; w < 4; ++w) words[w] = load_global<uint32_t>(aligned + 4 * w);
    Chunk chunk;
    TRIHIP_UNROLL
    for (int w = 0; w < 4; ++w) {
      chunk.word[w] = pick_bytes(words[w], words[(w + 1) % 4], 0x3210 + 0x1111 * skew);
    }
    return chunk;
  }
}

}  // namespace trihip
