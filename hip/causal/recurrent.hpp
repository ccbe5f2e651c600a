// The recurrence itself, a token at a time, in f32 with the state in registers.
//
// Without matrix cores this takes no more arithmetic than chunks would. So it serves f32, cards
// that have none, and any strides.
//
// A thread holds 16 rows of 4 columns. A group of 4, 8 or 16 neighbouring lanes, by Dk, holds whole
// columns and adds up their dot products.
#pragma once

#include "../arch/lane_exchange.hpp"
#include "segment.hpp"

namespace trihip::causal {

template <class T>
class Recurrent {
 public:
  static constexpr int kThreads = 128;

  template <int Threads, int SharedBytes>
  static TRIHIP_DEVICE void run(const CausalParams& params, char* shared) {
    static_assert(Threads == kThreads && SharedBytes == kTokens * kTokenBytes);
    for_block_items(params, [&](const CausalParams& p, uint64_t item) TRIHIP_LAMBDA {
      const Segment s = find_segment(p, item);
      if (s.is_idle) return;
      Recurrent block(p, s, shared);
      block.load_state(p, s);
      float total_decay = 1;
      TRIHIP_NO_UNROLL
      for (int done = 0; done < s.tokens; done += kTokens) {
        const int count = lesser(s.tokens - done, int(kTokens));
        const Head head = find_head(reread(p), s.head);
        block.stage(reread(p), s, head, done, count);
        barrier();
        total_decay *= block.take_tokens(reread(p), s, head.out, done, count);
        barrier();
      }
      const Segment again = find_segment(reread(p), opaque_scalar(item));
      block.store_state(reread(p), again);
      if (thread_index() == 0) store_total_decay(reread(p), again, total_decay);
    });
  }

 private:
  using Four = lanes::Four;
  static constexpr int kRows = 16, kColumns = 4;
  // Tokens are widened into shared memory this many at a time. Each has q, k and a slice of v, of
  // which the largest are Dk = 256 with 32 columns, and then its decay and beta.
  static constexpr int kTokens = 8, kGates = 4 * (2 * 256 + 32), kTokenBytes = kGates + 16;

  TRIHIP_DEVICE Recurrent(const CausalParams& p, const Segment& s, char* shared)
      : shared_(shared),
        width_(p.keys <= 64    ? 4
               : p.keys <= 128 ? 8
                               : 16),
        lane_(opaque(thread_index()) & (width_ - 1)),
        own_column_(opaque(thread_index()) / uint32_t(width_) * kColumns),
        column_(s.first_column + own_column_) {}

  // The lanes of a group take runs of four rows in turn, so that they read q and k side by side.
  TRIHIP_DEVICE int key_of(int row) const { return (row / 4 * width_ + lane_) * 4 + row % 4; }

  static TRIHIP_DEVICE bool has_whole_chunks(const StateView& view, const Segment& s) {
    return view.has_aligned_rows() && s.width % kColumns == 0;
  }

  // Calls visit(row, address) for each of the thread's rows that exists, at one of its columns.
  template <class Visit>
  TRIHIP_DEVICE void for_rows(const StateView& view, int keys, int column, const Visit& visit) {
    const int rows_left = opaque(keys - key_of(0));
    char* address = view.at(key_of(0), column);
    TRIHIP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      if (key_of(row) - key_of(0) < rows_left) visit(row, address);
      address += (row % 4 < 3 ? 1 : 4 * width_ - 3) * view.key_stride;
    }
  }

  TRIHIP_DEVICE void load_state(const CausalParams& p, const Segment& s) {
    const StateView view = state_before(p, s);
    TRIHIP_UNROLL
    for (int row = 0; row < kRows; ++row) state_[row] = {};
    if (s.is_transition) {
      TRIHIP_UNROLL
      for (int i = 0; i < kRows * kColumns; ++i) {
        // Both run in fours, so only the elements on this block's diagonal can be on M's.
        const int row = i / kColumns;
        if (row % 4 == i % kColumns) state_[row].at[row % 4] = key_of(row / 4 * 4) == column_;
      }
    } else if (!view.data || column_ >= s.width) {
    } else if (has_whole_chunks(view, s)) {
      for_rows(view, p.keys, column_,
               [&](int row, char* from) TRIHIP_LAMBDA { state_[row] = load_global<Four>(from); });
    } else {
      TRIHIP_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        for_rows(view, column_ + c < s.width ? p.keys : 0, column_ + c,
                 [&](int row, char* from)
                     TRIHIP_LAMBDA { state_[row].at[c] = load_global<float>(from); });
      }
    }
  }

  TRIHIP_DEVICE void store_state(const CausalParams& p, const Segment& s) {
    const StateView view = state_after(p, s);
    if (!view.data || column_ >= s.width) return;
    if (has_whole_chunks(view, s)) {
      for_rows(view, p.keys, column_,
               [&](int row, char* to) TRIHIP_LAMBDA { store_global(to, state_[row]); });
    } else {
      TRIHIP_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        for_rows(view, column_ + c < s.width ? p.keys : 0, column_ + c,
                 [&](int row, char* to) TRIHIP_LAMBDA { store_global(to, state_[row].at[c]); });
      }
    }
  }

  // One feature of `count` tokens, or zeros if it is not `wanted`.
  struct Feature {
    uint32_t bits[kTokens];
  };

  static TRIHIP_DEVICE Feature load_feature(const CausalTokens& from, const char* first,
                                            int feature, bool wanted, int count) {
    Feature loaded = {};
    if (!wanted) return loaded;
    const char* address = first + feature * from.feature_stride;
    count = opaque_uniform(count);
    TRIHIP_UNROLL
    for (int t = 0; t < kTokens; ++t) {
      loaded.bits[t] = load_global<Bits<sizeof(T)>>(address);
      // Past the end it loads the last token again, so that no load is conditional.
      if (t + 1 < count) address += from.token_stride;
    }
    return loaded;
  }

  TRIHIP_DEVICE void store_feature(uint32_t format, int place, const Feature& feature) const {
    TRIHIP_UNROLL
    for (int t = 0; t < kTokens; ++t) {
      const float wide = widen(format, bit_cast<T>(Bits<sizeof(T)>(feature.bits[t])));
      store_shared(shared_ + t * kTokenBytes + 4 * place, wide);
    }
  }

  TRIHIP_DEVICE void stage(const CausalParams& p, const Segment& s, const Head& head, int done,
                           int count) const {
    const int rows = kRows * width_, thread = opaque(thread_index());
    const auto first = [&](const CausalTokens& tokens, int64_t offset) TRIHIP_LAMBDA {
      return first_token_of(tokens, offset, s) + done * tokens.token_stride;
    };
    uint32_t log_decay = 0, beta = 0;
    if (thread < count) {
      log_decay = load_gate(p.log_decay, head.log_decay, s.first_token + done + thread);
      beta = load_gate(p.beta, head.beta, s.first_token + done + thread);
    }
    TRIHIP_NO_UNROLL
    for (int f = thread; f < greater(rows, int(kThreads)); f += kThreads) {
      const int column = s.first_column + f;
      const bool has_value = f < p.columns && column < p.values && !s.is_transition && p.keys > 0;
      const Feature q =
          load_feature(p.q, first(p.q, head.q), f, f < p.keys && s.has_outputs, count);
      const Feature k = load_feature(p.k, first(p.k, head.k), f, f < p.keys, count);
      const Feature v = load_feature(p.v, first(p.v, head.v), column, has_value, count);
      if (f < rows) store_feature(p.format, f, q), store_feature(p.format, rows + f, k);
      if (f < p.columns) store_feature(p.format, 2 * rows + f, v);
    }
    if (thread < count) {
      char* gates = shared_ + thread * kTokenBytes + kGates;
      store_shared(gates, two_to_the(kLog2OfE * widen_bits(p.log_decay.format, log_decay)));
      store_shared(gates + 4, widen_bits(p.beta.format, beta));
    }
  }

  // The thread's rows of q or k.
  struct Vector {
    Four runs[kRows / 4];
    TRIHIP_DEVICE float operator[](int row) const { return runs[row / 4].at[row % 4]; }
  };

  TRIHIP_DEVICE Vector read_vector(const char* first) const {
    Vector vector;
    TRIHIP_UNROLL
    for (int i = 0; i < kRows / 4; ++i)
      vector.runs[i] = load_shared<Four>(first + 4 * key_of(4 * i));
    return vector;
  }

  TRIHIP_DEVICE Four times_state(const Vector& vector) const {
    Four sums = {};
    TRIHIP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      TRIHIP_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        sums.at[c] = multiply_add(vector[row], state_[row].at[c], sums.at[c]);
      }
    }
    return lanes::sum(sums, width_);
  }

  // Returns the product of the tokens' decays.
  TRIHIP_DEVICE float take_tokens(const CausalParams& p, const Segment& s, int64_t head, int done,
                                  int count) {
    const int vector_bytes = 4 * kRows * width_;
    // The first four lanes of a group each store one of its columns.
    const bool stores = lane_ < kColumns && column_ + lane_ < p.values;
    char* out = first_token_of(p.out, head, s) + done * p.out.token_stride +
                (column_ + lane_) * p.out.feature_stride;
    float total_decay = 1;
    TRIHIP_NO_UNROLL
    for (int t = 0; t < count; ++t, out += p.out.token_stride) {
      const char* token = shared_ + t * kTokenBytes;
      const float decay = load_shared<float>(token + kGates);
      const Vector k = read_vector(token + vector_bytes);
      Four v = load_shared<Four>(token + 2 * vector_bytes + 4 * own_column_);
      total_decay *= decay;
      if (p.beta.data) {
        const float beta = load_shared<float>(token + kGates + 4);
        const Four recalled = times_state(k);
        TRIHIP_UNROLL
        for (int c = 0; c < kColumns; ++c) {
          v.at[c] = beta * multiply_add(-decay, recalled.at[c], v.at[c]);
        }
      }
      TRIHIP_UNROLL
      for (int row = 0; row < kRows; ++row) {
        TRIHIP_UNROLL
        for (int c = 0; c < kColumns; ++c) {
          state_[row].at[c] = multiply_add(k[row], v.at[c], decay * state_[row].at[c]);
        }
      }
      if (s.has_outputs) {
        const Four sums = times_state(read_vector(token));
        const float low = lane_ % 2 ? sums.at[1] : sums.at[0];
        const float high = lane_ % 2 ? sums.at[3] : sums.at[2];
        if (stores) store_global(out, narrow<T>(p.format, p.scale * (lane_ < 2 ? low : high)));
      }
    }
    return total_decay;
  }

  char* shared_;
  int width_;  // of a group of lanes
  int lane_;   // in its group
  int own_column_;
  int column_;
  Four state_[kRows];
};

}  // namespace trihip::causal
