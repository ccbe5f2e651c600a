// A causal product of a very few tokens, whose time is that of reading and writing the state.
//
// The other kernels give a wave whole columns, which are short runs of memory. Here neighbouring
// threads take neighbouring columns, so a wave moves whole rows, and the dot products are added up
// through shared memory. A thread holds 8 rows of 4 columns, in few enough registers that a unit
// has several blocks' loads in flight.
#pragma once

#include "../arch/lane_exchange.hpp"
#include "segment.hpp"

namespace trihip::causal {

class Decode {
 public:
  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const CausalParams& params, char* shared) {
    static_assert(Threads == kThreads && SharedBytes == kOutputParts + kPartsBytes);
    for_block_items(params, [&](const CausalParams& p, uint64_t item) TRIHIP_LAMBDA {
      const Segment s = find_segment(p, item);
      if (s.is_idle) return;
      const Head head = find_head(p, s.head);
      Decode block(p, s, shared);
      block.for_state(p, view_of(p.state, head.state, s), Load());
      TRIHIP_NO_UNROLL
      for (int token = s.first_token; token < s.first_token + s.tokens; ++token) {
        block.stage(reread(p), head, token);
        barrier();
        block.take_token(reread(p));
        barrier();
        block.store_outputs(reread(p), head.out, token);
      }
      block.for_state(reread(p), view_of(reread(p).final_state, head.final_state, s), Store());
    });
  }

 private:
  using Four = lanes::Four;
  static constexpr int kThreads = 256, kRows = 8, kColumns = 4;
  // Shared memory has a token in f32, and each thread's part of k S and of q S. What is read after
  // a token's last barrier is not written until the next one's first.
  static constexpr int kQ = 0, kK = 4 * kThreads, kV = 2 * kK, kGates = 3 * kK;
  static constexpr int kPartsBytes = kThreads * sizeof(Four);
  static constexpr int kRecalledParts = kGates + 16, kOutputParts = kRecalledParts + kPartsBytes;

  TRIHIP_DEVICE Decode(const CausalParams& p, const Segment& s, char* shared)
      : shared_(shared), first_column_(s.first_column), thread_(opaque(thread_index())) {
    const int across_log2 = p.columns == 32 ? 3 : p.columns == 64 ? 4 : 5;
    own_column_ = (thread_ & ((1 << across_log2) - 1)) * kColumns;
    first_key_ = (thread_ >> across_log2) * kRows;
  }

  // Calls visit(part, address) for each of the thread's rows, or failing that each of its elements.
  template <class Visit>
  TRIHIP_DEVICE void for_state(const CausalParams& p, const StateView& view, const Visit& visit) {
    const int rows = p.keys - first_key_, columns = p.values - first_column_ - own_column_;
    if (!view.data || rows <= 0 || columns <= 0) return;
    char* first = view.at(first_key_, first_column_ + own_column_);
    if (rows >= kRows && columns >= kColumns && view.has_aligned_rows()) {
      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row, first += view.key_stride) visit(state_[row], first);
      return;
    }
    TRIHIP_UNROLL
    for (int c = 0; c < kColumns; ++c, first += view.value_stride) {
      const int own_rows = opaque(c < columns ? rows : 0);
      char* address = first;
      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row, address += view.key_stride) {
        if (row < own_rows) visit(state_[row].at[c], address);
      }
    }
  }

  struct Load {
    template <class Part>
    TRIHIP_DEVICE void operator()(Part& part, const char* from) const {
      part = load_global<Part>(from);
    }
  };

  struct Store {
    template <class Part>
    TRIHIP_DEVICE void operator()(const Part& part, char* to) const {
      store_global(to, part);
    }
  };

  // Each thread brings one feature of q, k and v.
  TRIHIP_DEVICE void stage(const CausalParams& p, const Head& head, int token) const {
    const auto load = [&](const CausalTokens& from, int64_t offset, int feature) TRIHIP_LAMBDA {
      return load_bits(
          p.format, from.data + offset + token * from.token_stride + feature * from.feature_stride);
    };
    uint32_t q = 0, k = 0, v = 0;
    if (thread_ < p.keys) q = load(p.q, head.q, thread_), k = load(p.k, head.k, thread_);
    if (has_column(p) && p.keys > 0) v = load(p.v, head.v, first_column_ + thread_);
    if (thread_ == kThreads - 1) {
      const uint32_t log_decay = load_gate(p.log_decay, head.log_decay, token);
      const uint32_t beta = load_gate(p.beta, head.beta, token);
      store_shared(shared_ + kGates,
                   two_to_the(kLog2OfE * widen_bits(p.log_decay.format, log_decay)));
      store_shared(shared_ + kGates + 4, widen_bits(p.beta.format, beta));
    }
    store_shared(shared_ + kQ + 4 * thread_, widen_bits(p.format, q));
    store_shared(shared_ + kK + 4 * thread_, widen_bits(p.format, k));
    store_shared(shared_ + kV + 4 * thread_, widen_bits(p.format, v));
  }

  TRIHIP_DEVICE bool has_column(const CausalParams& p) const {
    return thread_ < p.columns && first_column_ + thread_ < p.values;
  }

  TRIHIP_DEVICE float feature(int vector, int row) const {
    return load_shared<Four>(shared_ + vector + 4 * (first_key_ + row / 4 * 4)).at[row % 4];
  }

  // Leaves the thread's part of a vector times the state in `parts`.
  TRIHIP_DEVICE void multiply(int vector, int parts) const {
    Four sums = {};
    TRIHIP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const float factor = feature(vector, row);
      TRIHIP_UNROLL
      for (int c = 0; c < kColumns; ++c)
        sums.at[c] = multiply_add(factor, state_[row].at[c], sums.at[c]);
    }
    store_shared(shared_ + parts + thread_ * sizeof(Four), sums);
  }

  // Adds up one column's parts.
  TRIHIP_DEVICE float total(const CausalParams& p, int parts, int column) const {
    float sum = 0;
    TRIHIP_NO_UNROLL
    for (int first = 0; first < kPartsBytes; first += 8 * 4 * p.columns) {
      TRIHIP_UNROLL
      for (int i = 0; i < 8; ++i)
        sum += load_shared<float>(shared_ + parts + first + 4 * (i * p.columns + column));
    }
    return sum;
  }

  TRIHIP_DEVICE void take_token(const CausalParams& p) {
    const float decay = load_shared<float>(shared_ + kGates);
    if (p.beta.data) {
      multiply(kK, kRecalledParts);
      barrier();
      if (thread_ < p.columns) {
        char* v = shared_ + kV + 4 * thread_;
        const float error =
            multiply_add(-decay, total(p, kRecalledParts, thread_), load_shared<float>(v));
        store_shared(v, load_shared<float>(shared_ + kGates + 4) * error);
      }
      barrier();
    }
    const Four v = load_shared<Four>(shared_ + kV + 4 * own_column_);
    TRIHIP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const float k = feature(kK, row);
      TRIHIP_UNROLL
      for (int c = 0; c < kColumns; ++c)
        state_[row].at[c] = multiply_add(k, v.at[c], decay * state_[row].at[c]);
    }
    multiply(kQ, kOutputParts);
  }

  TRIHIP_DEVICE void store_outputs(const CausalParams& p, int64_t head, int token) const {
    if (!has_column(p)) return;
    const float output = p.scale * total(p, kOutputParts, thread_);
    char* address = p.out.data + head + token * p.out.token_stride +
                    (first_column_ + thread_) * p.out.feature_stride;
    if (p.format == TRIHIP_FORMAT_WIDE) return store_global(address, output);
    store_global(address, narrow<Float16>(p.format, output));
  }

  char* shared_;
  int first_column_;  // of the block
  int thread_;
  int own_column_;  // from the block's first
  int first_key_;
  Four state_[kRows] = {};
};

}  // namespace trihip::causal
