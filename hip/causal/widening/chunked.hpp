// Causal products of any type, widened to f32, 16 tokens at a time. It serves f32, and the cards
// that have no chunked kernel for 16 bits. The formulas are those of ../chunked.hpp.
//
// A chunk has four phases, with a barrier after each:
//
//   1. Store Q, K, V and the decays in shared memory.
//   2. Multiply: Q S and Q Kᵀ, and for the delta rule K S and K Kᵀ.
//   3. A thread for each column finds V' by forward substitution, and adds the chunk's own terms to
//      the outputs.
//   4. Start the next chunk's loads, store the outputs, and add the chunk to the state.
//
// `Tile` holds the state and does its products: see fma.hpp and mfma.hpp.
#pragma once

#include "../../arch/dependent_launch.hpp"
#include "../../chunk.hpp"
#include "loader.hpp"

namespace trihip::causal::widening {

// One column's part of the third phase. No token's terms reach an earlier one, even as zeros.
template <class Places>
class Column {
 public:
  TRIHIP_DEVICE Column(char* shared, int column) : shared_(shared), column_(column) {}

  TRIHIP_DEVICE void finish(bool delta, bool has_outputs) {
    TRIHIP_UNROLL
    for (int token = 0; token < kTokens; ++token) {
      values_[token] = load_shared<float>(sum(kOfKeys, token));
    }
    if (delta) {
      TRIHIP_UNROLL
      for (int token = 0; token < kTokens; ++token) {
        const float beta = of_token(Places::beta(0), token);
        values_[token] = -beta * add_terms(-values_[token], kOfKeys, token, token);
      }
    }
    float outputs[kTokens] = {};
    if (has_outputs) {
      TRIHIP_UNROLL
      for (int token = 0; token < kTokens; ++token) {
        const float of_state = load_shared<float>(sum(kOfQueries, token));
        outputs[token] = add_terms(of_state, kOfQueries, token, token + 1);
      }
    }
    TRIHIP_UNROLL
    for (int token = 0; token < kTokens; ++token) {
      values_[token] *= of_token(Places::decay(kTokens - 1, 0), token);
    }
    // The stores come last, since the compiler would move no read above one.
    TRIHIP_UNROLL
    for (int token = 0; token < kTokens; ++token) {
      store_shared(sum(kOfQueries, token), outputs[token]);
      store_shared(sum(kOfKeys, token), values_[token]);
    }
  }

 private:
  TRIHIP_DEVICE char* sum(Pass pass, int token) const {
    return shared_ + Places::sums(pass, token, column_);
  }

  // The compiler makes one read of each four.
  TRIHIP_DEVICE float of_token(int row, int token) const {
    return load_shared<Four>(shared_ + row + token / 4 * sizeof(Four)).at[token % 4];
  }

  // Adds the first `count` values, each times a token's score for it.
  TRIHIP_DEVICE float add_terms(float total, Pass pass, int token, int count) const {
    TRIHIP_UNROLL
    for (int earlier = 0; earlier < count; ++earlier) {
      const float score = of_token(Places::scores(pass, token, 0), earlier);
      total = multiply_add(score, values_[earlier], total);
    }
    // Clang would otherwise read all the scores first.
    if (kOrderIsFree && token % 2 == 1) wait_for_load(total), keep_order();
    return total;
  }

  char* shared_;
  int column_;
  float values_[kTokens];
};

// Each thread stores one column of a run of tokens.
template <class Places, int Threads>
class Output {
 public:
  TRIHIP_DEVICE Output(const CausalParams& p, int64_t head, const Segment& s, int thread)
      : own_(Run::first(thread)) {
    const int column = s.first_column + own_.at;
    const int64_t offset = own_.row * p.out.token_stride + column * p.out.feature_stride;
    const bool exists = s.has_outputs && column < p.values;
    address_ = exists ? first_token_of(p.out, head, s) + offset : nullptr;
  }

  TRIHIP_DEVICE void store(const CausalParams& p, const char* shared, int tokens_left) {
    if (!address_) return;
    float outputs[Run::kCount];
    TRIHIP_UNROLL
    for (int i = 0; i < Run::kCount; ++i) {
      const int place = Places::sums(kOfQueries, own_.row + i, own_.at);
      outputs[i] = p.scale * load_shared<float>(shared + place);
    }
    const auto store_as = [&](auto type) TRIHIP_LAMBDA {
      char* address = address_;
      const int left = opaque(tokens_left - own_.row);
      TRIHIP_UNROLL
      for (int i = 0; i < Run::kCount; ++i, address += p.out.token_stride) {
        if (i < left) store_global(address, narrow<decltype(type)>(p.format, outputs[i]));
      }
    };
    p.format == TRIHIP_FORMAT_WIDE ? store_as(F32()) : store_as(Float16());
    address_ += kTokens * p.out.token_stride;
  }

 private:
  using Run = FeatureLoader<kColumns, Threads>;
  Coord own_;
  char* address_;
};

// Returns the product of the decays.
template <class Tile>
TRIHIP_DEVICE float take_chunks(const CausalParams& p, const Segment& s, char* shared, int thread,
                                Tile& tile) {
  using Places = typename Tile::Places;
  constexpr int kThreads = Tile::kThreads;
  const Head head = find_head(p, s.head);
  FeatureLoader<Tile::kKeys, kThreads> q(p.q, head.q, s, 0, s.has_outputs ? p.keys : 0, thread),
      k(p.k, head.k, s, 0, p.keys, thread);
  const int values = s.is_transition || p.keys == 0 ? 0 : p.values;
  FeatureLoader<kColumns, kThreads> v(p.v, head.v, s, s.first_column, values, thread);
  GateLoader<Places, kThreads> gates(s, head, thread);
  Output<Places, kThreads> output(p, head.out, s, thread);
  const bool delta = p.beta.data;

  // A turn starts at one chunk's third phase, so that the loads are written only once.
  float total_decay = 1;
  TRIHIP_NO_UNROLL
  for (int left = s.tokens;; left -= kTokens) {
    const bool has_chunk = left < s.tokens;
    if (has_chunk) {
      if (thread < kColumns) Column<Places>(shared, thread).finish(delta, s.has_outputs);
      barrier();
    }
    const auto load_next = [&](const CausalParams& own, auto element) TRIHIP_LAMBDA {
      q.load(element, own.q.token_stride, left, thread);
      k.load(element, own.k.token_stride, left, thread);
      v.load(element, own.v.token_stride, left, thread);
    };
    if (reread(p).format == TRIHIP_FORMAT_WIDE) {
      load_next(reread(p), uint32_t());
    } else {
      load_next(reread(p), uint16_t());
    }
    gates.load(reread(p), left);
    if (has_chunk) {
      output.store(reread(p), shared, left + kTokens);
      const float decay = load_shared<float>(shared + Places::from_start(kTokens - 1));
      total_decay *= decay;
      tile.state.scale(decay);
      tile.add_to_state(shared, thread);
      barrier();
    }
    if (left <= 0) return total_decay;

    const uint32_t format = reread(p).format;
    gates.store(reread(p), shared, left);
    q.store(format, shared + Places::features(kOfQueries, 0, 0), Places::kKeyRowBytes, thread);
    k.store(format, shared + Places::features(kOfKeys, 0, 0), Places::kKeyRowBytes, thread);
    v.store(format, shared + Places::sums(kOfKeys, 0, 0), Places::kValueRowBytes, thread);
    barrier();
    TRIHIP_NO_UNROLL
    for (int pass = s.has_outputs ? kOfQueries : kOfKeys; pass <= (delta ? kOfKeys : kOfQueries);
         ++pass) {
      tile.multiply(shared, thread, pass);
    }
    barrier();
  }
}

template <class Tile, int Threads, int SharedBytes>
TRIHIP_DEVICE void chunked(const CausalParams& params, char* shared) {
  static_assert(Threads == Tile::kThreads && SharedBytes == Tile::Places::kBytes);
  wait_for_previous_launch();
  for_block_items(params, [&](const CausalParams& p, uint64_t item) TRIHIP_LAMBDA {
    const Segment s = find_segment(p, item);
    if (s.is_idle) return;
    const int thread = opaque(thread_index()) % Threads;
    Tile tile;
    tile.state.load(p, s, Tile::first(thread));
    const float total_decay = take_chunks(reread(p), s, shared, thread, tile);
    // Finding the segment again spares the scalar registers that would hold it through the loop.
    const Segment again = find_segment(reread(p), opaque_scalar(item));
    tile.state.store(reread(p), again, Tile::first(opaque(thread) % Threads));
    if (thread == 0) store_total_decay(reread(p), again, total_decay);
  });
}

}  // namespace trihip::causal::widening
