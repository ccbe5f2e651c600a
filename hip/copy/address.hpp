// Where a copy's operands are, strided or packed.
#pragma once

#include "../abi/copy.h"
#include "../batch.hpp"
#include "../traffic.hpp"

namespace trihip {

// From an operand's first matrix to the one at hand.
struct Offsets {
  uint64_t input;
  uint64_t output;
};

TRIHIP_DEVICE Offsets find_offsets(const CopyParams& p, uint64_t matrix) {
  Offsets offsets = {};
  find_in_batch(p, matrix, offsets.input, offsets.output);
  return offsets;
}

// The address of a line's element 0. A packed line may not store that element, and then the address
// can lie outside the operand. So addresses stay integers until they are used.
TRIHIP_DEVICE uint64_t line_address(const Lines& lines, int64_t line) {
  uint64_t address = lines.address + uint64_t(line) * lines.line_stride;
  if (lines.growth != 0) {
    const uint64_t steps = greater<int64_t>(line + lines.shift, 0);
    const uint64_t rising = lesser<uint64_t>(steps, lines.width);
    const uint64_t ramp = (rising >> 1) * ((rising - 1) | 1) + (steps - rising) * lines.width;
    address += ramp * lines.growth;
  }
  return address;
}

TRIHIP_DEVICE uint64_t element_address(const Lines& lines, int64_t line, int64_t at) {
  return line_address(lines, line) + uint64_t(at) * lines.element_stride;
}

// Where a pass that does not fill finds the output's element `at` of line `line`.
TRIHIP_DEVICE uint64_t source_address(const CopyPass& pass, int64_t line, int64_t at) {
  const bool crosses = pass.kind == TRIHIP_PASS_CROSSES;
  return element_address(pass.source, crosses ? at : line, crosses ? line : at);
}

// As line_address(), in 32-bit steps, for a few hundred consecutive lines.
struct NearLines {
  uint64_t first;
  int stride;
  int growth;
  bool exact;  // or they lie far apart, or their lengths start or stop growing among them

  TRIHIP_DEVICE uint64_t operator[](int i) const {
    return first + int64_t(i) * stride + int64_t(i * (i - 1) >> 1) * growth;
  }
  TRIHIP_DEVICE bool aligned() const { return (first | stride | growth) % kChunkBytes == 0; }
};

TRIHIP_DEVICE NearLines near_lines(const Lines& lines, int64_t line, int count, uint64_t offset) {
  const int64_t step = line + lines.shift;
  const bool level = lines.growth == 0 || step + count <= 0 || step >= lines.width;
  const bool rising = step >= 0 && step + count <= lines.width;
  const int64_t length = lesser(greater<int64_t>(step, 0), lines.width);
  const int64_t stride = lines.line_stride + uint64_t(length) * lines.growth;
  return {line_address(lines, line) + offset, int(stride), level ? 0 : int(lines.growth),
          (level || rising) && stride == int(stride)};
}

TRIHIP_DEVICE char* as_pointer(uint64_t address) { return reinterpret_cast<char*>(address); }

// Only complex elements, and fills, have any bit changed.
template <int Size>
TRIHIP_DEVICE Chunk apply(const CopyPass& pass, Chunk chunk) {
  if constexpr (Size >= 8) {
    TRIHIP_UNROLL
    for (int w = 0; w < 4; ++w) chunk.word[w] = (chunk.word[w] & pass.kept[w]) ^ pass.flipped[w];
  }
  return chunk;
}

template <class Body>
TRIHIP_DEVICE void for_passes(const CopyParams& p, const Body& body) {
  TRIHIP_NO_UNROLL
  for (uint32_t i = 0; i < uint32_t(p.pass_count); ++i) body(p.passes[i]);
}

}  // namespace trihip
