// Brings a segment's chunks from global memory, through registers, to shared memory.
#pragma once

#include "../arch/prefetch.hpp"
#include "../transpose.hpp"
#include "layout.hpp"
#include "segment.hpp"

namespace trihip::causal {

// One thread's part of q, k and v. Tokens past the segment's end and features past the last are
// zero, and are never read.
template <int PieceBytes, class Shape>
class TokenLoader {
 public:
  TRIHIP_DEVICE TokenLoader(const CausalParams& p, const Segment& s, const Head& head, Shape shape,
                            int loader)
      : shape_(shape),
        loader_(loader),
        q_(source(p.q, head.q, s, 0, s.has_outputs ? p.keys : 0)),
        k_(source(p.k, head.k, s, 0, p.keys)),
        v_(source(p.v, head.v, s, s.first_column, s.is_transition ? 0 : p.values)),
        tokens_left_(s.tokens) {}

  // Starts to load the next chunk.
  TRIHIP_DEVICE void load() {
    load_boxes(next_q_, q_, shape_.boxes);
    load_boxes(next_k_, k_, shape_.boxes);
    load_boxes(&next_v_, v_, 1);
    prefetch(q_, shape_.boxes), prefetch(k_, shape_.boxes), prefetch(v_, 1);
    q_.advance(), k_.advance(), v_.advance();
    tokens_left_ -= kChunkTokens;
  }

  // Stores the loaded q and k. v is set aside, as its place is still being read.
  TRIHIP_DEVICE void store_by_tokens(char* shared, bool has_outputs) {
    const Places<Shape> places{shape_};
    TRIHIP_UNROLL
    for (int box = 0; box < shape_.boxes; ++box) {
      if (has_outputs) store_pair(shared + places.q(box), next_q_[box]);
      store_pair(shared + places.k(box), next_k_[box]);
    }
    v_now_ = next_v_;
    TRIHIP_UNROLL
    for (Chunk& token : v_now_.token) token = opaque_value(token);
  }

  // Stores v and k transposed. Reading k back spares the registers that would hold it meanwhile.
  TRIHIP_DEVICE void store_by_features(char* shared) const {
    const Places<Shape> places{shape_};
    store_transposed(shared + places.v_by_features(), v_now_);
    TRIHIP_UNROLL
    for (int box = 0; box < shape_.boxes; ++box) {
      Pair pair;
      TRIHIP_UNROLL
      for (int i = 0; i < 2; ++i) {
        const char* address = shared + places.k(box) + Layout::token_offset(loader_, i);
        pair.token[i] = Layout::in_order(load_shared<Chunk>(address), i);
      }
      store_transposed(shared + places.k_by_features(box), pair);
    }
  }

 private:
  using Layout = Box<PieceBytes>;
  // On an H100 a chunk takes less time than a load from DRAM does, so lines are called into the L2
  // cache this many chunks before they are loaded.
  static constexpr int kPrefetchChunks = 3;

  struct Pair {
    Chunk token[2];
  };

  struct Source {
    const char* address;
    int64_t token_stride;
    int features;  // from the block's first on
    TRIHIP_DEVICE void advance() { address += kChunkTokens * token_stride; }
  };

  TRIHIP_DEVICE Source source(const CausalTokens& tokens, int64_t head, const Segment& s, int first,
                              int end) const {
    const int feature = first + Layout::first_feature(loader_);
    const int64_t own = Layout::first_token(loader_) * tokens.token_stride + 2 * feature;
    return {first_token_of(tokens, head, s) + own, tokens.token_stride, end - first};
  }

  TRIHIP_DEVICE void load_boxes(Pair* pairs, const Source& from, int boxes) const {
    const auto load_each = [&](const auto& load) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int i = 0; i < 2 * boxes; ++i) {
        const int token = i % 2, box = i / 2;
        const bool exists = Layout::first_token(loader_) + token < tokens_left_ &&
                            Layout::first_feature(loader_) + box * kBoxFeatures < from.features;
        pairs[box].token[token] =
            load(from.address + token * from.token_stride + box * kBoxRowBytes, exists);
      }
    };
    constexpr int kAlignment = kChunkAlignment<2>;
    if constexpr (kCountsLoads) {
      // A condition would cost AMD a branch for each load. The spare chunk is zero.
      load_each([](const char* address, bool exists) TRIHIP_LAMBDA {
        return load_once<kAlignment>(exists ? address : spare_chunk());
      });
    } else if (tokens_left_ >= kChunkTokens && from.features >= boxes * kBoxFeatures) {
      load_each([](const char* address, bool)
                    TRIHIP_LAMBDA { return load_once<kAlignment>(address); });
    } else {
      load_each([](const char* address, bool exists)
                    TRIHIP_LAMBDA { return exists ? load_once<kAlignment>(address) : Chunk{}; });
    }
  }

  // The eight threads that share two tokens each take one token's line of one box.
  TRIHIP_DEVICE void prefetch(const Source& from, int boxes) const {
    const int token = kPrefetchChunks * kChunkTokens + loader_ % 2, box = loader_ % 8 / 2;
    const int feature = Layout::first_feature(loader_) + box * kBoxFeatures;
    if (tokens_left_ >= (kPrefetchChunks + 1) * kChunkTokens && box < boxes &&
        feature < from.features) {
      prefetch_line(from.address + token * from.token_stride + box * kBoxRowBytes);
    }
  }

  TRIHIP_DEVICE void store_pair(char* box, const Pair& pair) const {
    TRIHIP_UNROLL
    for (int i = 0; i < 2; ++i) {
      store_shared(box + Layout::token_offset(loader_, i), Layout::in_order(pair.token[i], i));
    }
  }

  TRIHIP_DEVICE void store_transposed(char* box, const Pair& pair) const {
    TRIHIP_UNROLL
    for (int feature = 0; feature < 8; ++feature) {
      store_shared(box + Layout::feature_offset(loader_, feature),
                   transpose<2, 2>(pair.token, feature));
    }
  }

  Shape shape_;
  int loader_;
  Source q_, k_, v_;
  int tokens_left_;
  Pair next_q_[Shape::kMostBoxes], next_k_[Shape::kMostBoxes], next_v_, v_now_;
};

// One wave's work on the decays and betas, with a lane for each token.
class GateLoader {
 public:
  TRIHIP_DEVICE GateLoader(const Segment& s, const Head& head, int lane)
      : lane_(lane % kChunkTokens),
        token_(s.first_token + lane_),
        tokens_left_(s.tokens - lane_),
        log_decay_head_(head.log_decay),
        beta_head_(head.beta) {}

  TRIHIP_DEVICE void load(const CausalParams& p, bool delta) {
    log_decay_ = beta_ = 0;
    if (tokens_left_ > 0) {
      log_decay_ = load_gate(p.log_decay, log_decay_head_, token_);
      if (delta) beta_ = load_gate(p.beta, beta_head_, token_);
      token_ += lesser(tokens_left_, kChunkTokens);
    }
    tokens_left_ -= kChunkTokens;
  }

  // Only differences of the running sum that are at most zero are ever raised to a power, so a fast
  // decay underflows and nothing overflows.
  TRIHIP_SHARED void store(const CausalParams& p, char* gates) const {
    // Two to this power is zero already, and unlike minus infinity it can be subtracted.
    constexpr float kLeast = -160;
    float sum = kLog2OfE * widen_gate(p.log_decay.format, log_decay_);
    if (sum < kLeast) sum = kLeast;
    TRIHIP_UNROLL
    for (int step = 1; step < kChunkTokens; step *= 2) {
      const float earlier = lanes::read(sum, greater(lane_ - step, 0));
      if (lane_ >= step) sum += earlier;
    }
    const float total = lanes::read(sum, kChunkTokens - 1);
    char* own = gates + 4 * lane_;
    store_shared(own + kLogDecay * kGateBytes, sum);
    store_shared(own + kFromStart * kGateBytes, two_to_the(sum));
    store_shared(own + kToEnd * kGateBytes, two_to_the(total - sum));
    store_shared(own + kBeta * kGateBytes, widen_gate(p.beta.format, beta_));
  }

 private:
  int lane_;
  int token_;
  int tokens_left_;
  int64_t log_decay_head_, beta_head_;
  uint32_t log_decay_ = 0, beta_ = 0;
};

}  // namespace trihip::causal
