// Which tokens and columns a block takes, and where its state comes from and goes.
//
// The columns of a state never mix, so a block takes a slice of them. That alone does not fill a
// card when there are few heads, so a long sequence is also cut into segments. A segment turns the
// state S into M S + L, and its *summary* is L and M:
//
//   first pass    runs each sequence's first segment, which leaves its state as the first cut's L,
//                 and works out the summaries of the middle ones
//   scan          replaces each later L by the state at its cut
//   second pass   runs every segment that starts at a cut
//
// L is the state that a segment leaves if it starts from zero. Without the delta rule M is a
// number, the product of the decays. With it M is a matrix: the state that is left if the segment
// starts from the identity and its values are zero. So M is simply more slices of the same kernel.
#pragma once

#include "../abi/causal.h"
#include "../arch/exponential.hpp"
#include "../batch.hpp"
#include "../matmul/formats.hpp"

namespace trihip::causal {

// One item of a launch.
struct Segment {
  uint64_t head;
  int sequence;
  int index;  // in its sequence
  int cut;    // the one at its end, if it is not the last
  int first_token;
  int tokens;
  int first_column;
  int width;  // of the whole state, or of M
  bool is_last;
  bool is_transition;  // its columns are M's
  bool has_outputs;
  bool is_idle;
};

TRIHIP_DEVICE bool is_second_pass(const CausalParams& p) {
  return p.flags & TRIHIP_CAUSAL_SECOND_PASS;
}

TRIHIP_DEVICE Segment find_segment(const CausalParams& p, uint64_t item) {
  const bool is_later = item >= p.first_items;
  const CausalItems& items = is_later ? p.later_segments : p.first_segments;
  if (is_later) item -= p.first_items;
  // Dies take blocks in turn. The slices of a segment read the same q and k, so they go to one die.
  const Division slice = divide(item >> p.dies_log2, items.slices);
  const uint64_t number = slice.quotient << p.dies_log2 | (item & ((1u << p.dies_log2) - 1));
  Segment s = {};
  s.is_idle = number >= items.count;
  if (s.is_idle) return s;

  const Division head = divide(number, p.heads);
  s.head = head.remainder;
  s.sequence = int(head.quotient);
  if (is_later) {
    const int cut_before = s.sequence;
    s.sequence = 0;
    TRIHIP_NO_UNROLL
    for (int step = TRIHIP_CAUSAL_SEQUENCES / 2; step > 0; step /= 2) {
      const int next = s.sequence + step;
      if (next < p.sequences && p.first_cut[next] <= cut_before) s.sequence = next;
    }
    s.index = cut_before - p.first_cut[s.sequence] + 1;
  }
  s.cut = p.first_cut[s.sequence] + s.index;
  s.is_last = s.cut == p.first_cut[s.sequence + 1];
  s.first_token = p.offsets[s.sequence] + s.index * p.segment_tokens;
  s.tokens = s.is_last ? p.offsets[s.sequence + 1] - s.first_token : p.segment_tokens;
  s.is_transition = int(slice.remainder) >= p.value_slices;
  s.first_column = (int(slice.remainder) - (s.is_transition ? p.value_slices : 0)) * p.columns;
  s.width = s.is_transition ? p.keys : p.values;
  s.has_outputs = !is_later || is_second_pass(p);
  s.is_idle = s.is_last && !s.has_outputs;
  return s;
}

// The offsets of one head in each operand.
struct Head {
  int64_t q, k, v, log_decay, beta, state, final_state, out;
};

TRIHIP_DEVICE Head find_head(const CausalParams& p, uint64_t head) {
  Head h = {};
  find_in_batch(p, head, h.q, h.k, h.v, h.log_decay, h.beta, h.state, h.final_state, h.out);
  return h;
}

// The first feature of a segment's first token.
TRIHIP_DEVICE char* first_token_of(const CausalTokens& tokens, int64_t head, const Segment& s) {
  return tokens.data + head + s.first_token * tokens.token_stride;
}

// A summary has L's columns, and then M's or the one number. A column is contiguous.
TRIHIP_DEVICE char* summary_column(const CausalParams& p, int cut, uint64_t head, int column) {
  return p.summaries + (cut * p.heads.value + head) * p.summary_bytes + 4 * column * p.keys;
}

// Where a segment's state is read or written, if anywhere.
struct StateView {
  char* data;
  int64_t key_stride;
  int64_t value_stride;

  TRIHIP_DEVICE char* at(int key, int column) const {
    return data + key * key_stride + column * value_stride;
  }

  // Whether four columns from any multiple of four are an aligned chunk.
  TRIHIP_DEVICE bool has_aligned_rows() const {
    return value_stride == 4 && (reinterpret_cast<uintptr_t>(data) | key_stride) % kChunkBytes == 0;
  }
};

TRIHIP_DEVICE StateView view_of(const CausalState& state, int64_t head, const Segment& s) {
  if (!state.data) return {};
  return {state.data + head + s.sequence * state.sequence_stride, state.key_stride,
          state.value_stride};
}

TRIHIP_DEVICE StateView state_before(const CausalParams& p, const Segment& s) {
  if (s.index == 0) return view_of(p.state, find_head(p, s.head).state, s);
  if (!is_second_pass(p)) return {};
  return {summary_column(p, s.cut - 1, s.head, 0), 4, 4 * p.keys};
}

TRIHIP_DEVICE StateView state_after(const CausalParams& p, const Segment& s) {
  if (s.is_last) return view_of(p.final_state, find_head(p, s.head).final_state, s);
  if (is_second_pass(p)) return {};
  return {summary_column(p, s.cut, s.head, s.is_transition ? p.values : 0), 4, 4 * p.keys};
}

// Records M where it is a number. One thread of each block calls this.
TRIHIP_DEVICE void store_total_decay(const CausalParams& p, const Segment& s, float decay) {
  if (!s.has_outputs && s.first_column == 0 && !p.beta.data) {
    store_global(summary_column(p, s.cut, s.head, p.values), decay);
  }
}

// An element of f16, bf16 or f32. It is widened apart, so that nothing waits for the load until
// then.
TRIHIP_DEVICE uint32_t load_bits(uint32_t format, const char* address) {
  if (format == TRIHIP_FORMAT_WIDE) return load_global<uint32_t>(address);
  return load_global<uint16_t>(address);
}

// One token's, or zero if there is no such gate.
TRIHIP_DEVICE uint32_t load_gate(const CausalGate& gate, int64_t head, int token) {
  return gate.data ? load_bits(gate.format, gate.data + head + token * gate.token_stride) : 0;
}

TRIHIP_DEVICE float widen_bits(uint32_t format, uint32_t bits) {
  return format == TRIHIP_FORMAT_WIDE ? bit_cast<float>(bits)
                                      : widen(format, Float16{uint16_t(bits)});
}

}  // namespace trihip::causal
