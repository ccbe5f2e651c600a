// Brings a segment's chunks from global memory, through registers, to shared memory.
#pragma once

#include "../transpose.hpp"
#include "layout.hpp"
#include "segment.hpp"

namespace trihip::causal {

// One thread's part of q, k and v. Tokens past the segment's end and features past the last are
// zero, and are never read.
//
// An operand that cannot be loaded 16 bytes at a time is gathered, and not ahead of its use: that
// would take a register for each element.
template <int PieceBytes, class Shape>
class TokenLoader {
 public:
  TRIHIP_DEVICE TokenLoader(const CausalParams& p, const Segment& s, const Head& head, Shape shape,
                            int loader)
      : shape_(shape),
        loader_(loader),
        q_(source(p.q, head.q, s, 0, s.has_outputs ? p.keys : 0,
                  p.flags & TRIHIP_CAUSAL_GATHERS_Q)),
        k_(source(p.k, head.k, s, 0, p.keys, p.flags & TRIHIP_CAUSAL_GATHERS_K)),
        v_(source(p.v, head.v, s, s.first_column, s.is_transition ? 0 : p.values,
                  p.flags & TRIHIP_CAUSAL_GATHERS_V)),
        tokens_left_(s.tokens) {}

  // Starts to load the next chunk.
  TRIHIP_DEVICE void load() {
    load_boxes(next_q_, q_, shape_.boxes);
    load_boxes(next_k_, k_, shape_.boxes);
    load_boxes(next_v_, v_, shape_.value_boxes);
    q_.advance(), k_.advance(), v_.advance();
    tokens_left_ -= kChunkTokens;
  }

  // Loads return in order, so this waits for all.
  TRIHIP_DEVICE void wait() { wait_for_load(next_v_[shape_.value_boxes - 1].token[1]); }

  // Stores the loaded q and k. v is set aside, as its place is still being read.
  TRIHIP_DEVICE void store_by_tokens(const CausalParams& p, char* shared, int set,
                                     bool has_outputs) {
    const Places<Shape> places{shape_};
    TRIHIP_UNROLL
    for (int box = 0; box < shape_.boxes; ++box) {
      if (has_outputs) store_pair(shared + places.q(box), next_q_[box]);
      store_pair(shared + places.k(set, box), next_k_[box]);
    }
    TRIHIP_UNROLL
    for (int i = 0; i < 2 * shape_.value_boxes; ++i) {
      v_now_[i / 2].token[i % 2] = opaque_value(next_v_[i / 2].token[i % 2]);
    }
    if constexpr (Shape::kAnyStrides) {
      if (__builtin_expect((q_.features | k_.features | v_.features) < 0, 0))
        gather(reread(p), shared, set);
    }
  }

  // Stores v transposed, and k too unless it can be read so. Reading k back spares the registers
  // that would hold it meanwhile.
  TRIHIP_DEVICE void store_by_features(char* shared) const {
    const Places<Shape> places{shape_};
    TRIHIP_UNROLL
    for (int box = 0; box < shape_.value_boxes; ++box) {
      store_transposed(shared + places.v_by_features(box), v_now_[box]);
    }
    TRIHIP_UNROLL
    for (int box = 0; box < (kHasTransposingRead ? 0 : shape_.boxes); ++box) {
      Pair pair;
      TRIHIP_UNROLL
      for (int i = 0; i < 2; ++i) {
        const char* address = shared + places.k(0, box) + Layout::token_offset(loader_, i);
        pair.token[i] = Layout::in_order(load_shared<Chunk>(address), i);
      }
      store_transposed(shared + places.k_by_features(box), pair);
    }
  }

 private:
  using Layout = Box<PieceBytes>;

  struct Pair {
    Chunk token[2];
  };

  struct Source {
    const char* address;
    int64_t token_stride;
    int features;  // from the block's first on, and negated if they are to be gathered
    TRIHIP_DEVICE void advance() { address += kChunkTokens * token_stride; }
  };

  TRIHIP_DEVICE Source source(const CausalTokens& tokens, int64_t head, const Segment& s, int first,
                              int end, bool gathers) const {
    const int feature = first + Layout::first_feature(loader_);
    const int64_t own =
        Layout::first_token(loader_) * tokens.token_stride + feature * tokens.feature_stride;
    const int features = greater(end - first, 0);
    return {first_token_of(tokens, head, s) + own, tokens.token_stride,
            Shape::kAnyStrides && gathers ? -features : features};
  }

  // Puts right what load() has just passed over. One loop takes the boxes of all three operands, to
  // keep the code short.
  TRIHIP_DEVICE void gather(const CausalParams& p, char* shared, int set) {
    const Places<Shape> places{shape_};
    TRIHIP_NO_UNROLL
    for (int i = 0; i < 2 * shape_.boxes + shape_.value_boxes; ++i) {
      const bool is_q = i < shape_.boxes, is_v = i >= 2 * shape_.boxes;
      const int box = i - (is_q ? 0 : is_v ? 2 : 1) * shape_.boxes;
      // The plus signs make these choices between values. One between members would move them all
      // to the stack.
      const int features = is_q ? +q_.features : is_v ? +v_.features : +k_.features;
      if (features >= 0) continue;
      const CausalTokens& tokens = is_q ? p.q : is_v ? p.v : p.k;
      const char* next = is_q ? +q_.address : is_v ? +v_.address : +k_.address;
      const Pair pair = gather_box(tokens, next, box, -features);
      if (is_v) {
        // Each box pushes the one before it forward, as registers cannot be indexed.
        v_now_[0] = v_now_[shape_.value_boxes - 1];
        v_now_[shape_.value_boxes - 1] = pair;
      } else {
        store_pair(shared + (is_q ? places.q(box) : places.k(set, box)), pair);
      }
    }
  }

  // Of the chunk before `next`.
  TRIHIP_DEVICE Pair gather_box(const CausalTokens& tokens, const char* next, int box,
                                int features) const {
    const int loader = opaque(loader_), first = box * kBoxFeatures;
    uint32_t bits[2][8];
    TRIHIP_UNROLL
    for (int token = 0; token < 2; ++token) {
      const bool exists = Layout::first_token(loader) + token < tokens_left_ + kChunkTokens;
      const int count = opaque(exists ? features - first - Layout::first_feature(loader) : 0);
      const char* address =
          next + (token - kChunkTokens) * tokens.token_stride + first * tokens.feature_stride;
      TRIHIP_UNROLL
      for (int i = 0; i < 8; ++i, address += tokens.feature_stride) {
        if constexpr (kCountsLoads) {
          bits[token][i] = load_global<uint16_t>(i < count ? address : spare_chunk());
        } else {
          bits[token][i] = i < count ? load_global<uint16_t>(address) : 0;
        }
      }
    }
    Pair pair;
    TRIHIP_UNROLL
    for (int i = 0; i < 8; ++i) {
      const uint32_t* two = bits[i / 4] + i % 4 * 2;
      pair.token[i / 4].word[i % 4] = pick_bytes(two[0], two[1], 0x5410);
    }
    return pair;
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
  Pair next_q_[Shape::kMostBoxes], next_k_[Shape::kMostBoxes];
  Pair next_v_[Shape::kMostValueBoxes], v_now_[Shape::kMostValueBoxes];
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

  TRIHIP_DEVICE const GateLoader& arrived() {
    wait_for_load(log_decay_), wait_for_load(beta_);
    return *this;
  }

  // Only differences of the running sum that are at most zero are ever raised to a power, so a fast
  // decay underflows and nothing overflows.
  TRIHIP_SHARED void store(const CausalParams& p, char* gates) const {
    // Two to this power is zero already, and unlike minus infinity it can be subtracted.
    constexpr float kLeast = -160;
    float sum = kLog2OfE * widen_bits(p.log_decay.format, log_decay_);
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
    store_shared(own + kBeta * kGateBytes, widen_bits(p.beta.format, beta_));
  }

 private:
  int lane_;
  int token_;
  int tokens_left_;
  int64_t log_decay_head_, beta_head_;
  uint32_t log_decay_ = 0, beta_ = 0;
};

}  // namespace trihip::causal
