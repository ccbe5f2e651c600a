// Brings a segment's chunks from global memory, an element at a time, and widens them on their way
// to shared memory.
#pragma once

#include "../segment.hpp"
#include "layout.hpp"

namespace trihip::causal::widening {

// A thread's part of q, k or v: one feature of a run of tokens.
template <int Features, int Threads>
class FeatureLoader {
 public:
  static constexpr int kCount = kTokens * Features / Threads;

  static TRIHIP_CONSTEXPR Coord first(int thread) {
    return {Threads == Features ? 0 : thread / Features * kCount, thread % Features};
  }

  // The features from `begin` up to `end` are wanted, and the others are zero.
  TRIHIP_DEVICE FeatureLoader(const CausalTokens& from, int64_t head, const Segment& s, int begin,
                              int end, int thread) {
    const Coord own = first(thread);
    const int64_t offset = own.row * from.token_stride + (begin + own.at) * from.feature_stride;
    address_ = begin + own.at < end ? first_token_of(from, head, s) + offset : nullptr;
  }

  // Starts to load the next chunk. Past the segment's end AMD loads the last token again, as a
  // condition would cost it a branch for each load. Γ is zero there.
  template <class Element>
  TRIHIP_DEVICE void load(Element, int64_t stride, int tokens_left, int thread) {
    TRIHIP_UNROLL
    for (uint32_t& bits : bits_) bits = 0;
    const int left = opaque(tokens_left - first(thread).row);
    if (!address_ || left <= 0) return;
    const char* address = address_;
    TRIHIP_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (kCountsLoads || i < left) bits_[i] = load_global<Element>(address);
      if (!kCountsLoads || i + 1 < left) address += stride;
    }
    address_ += kTokens * stride;
  }

  TRIHIP_DEVICE void store(uint32_t format, char* rows, int row_bytes, int thread) {
    if (format != TRIHIP_FORMAT_WIDE) {
      TRIHIP_UNROLL
      for (uint32_t& bits : bits_) {
        bits = bit_cast<uint32_t>(widen(format, Float16{uint16_t(bits)}));
      }
    }
    char* place = rows + first(thread).row * row_bytes + 4 * first(thread).at;
    TRIHIP_UNROLL
    for (int i = 0; i < kCount; ++i) store_shared(place + i * row_bytes, bits_[i]);
  }

 private:
  const char* address_;
  uint32_t bits_[kCount];
};

// The decays and betas, which the block's last 32 threads see to.
template <class Places, int Threads>
class GateLoader {
 public:
  TRIHIP_DEVICE GateLoader(const Segment& s, const Head& head, int thread)
      : lane_(thread - (Threads - 32)),
        token_(s.first_token + lane_),
        log_decay_head_(opaque_value(head.log_decay)),
        beta_head_(opaque_value(head.beta)) {}

  TRIHIP_DEVICE void load(const CausalParams& p, int tokens_left) {
    const bool exists = lane_ >= 0 && lane_ < lesser(tokens_left, +kTokens);
    log_decay_ = load_halves(p.log_decay, log_decay_head_, exists);
    beta_ = load_halves(p.beta, beta_head_, exists);
    token_ += kTokens;
  }

  // Γ is made of running products. The exponential of a difference of running sums would lose f32's
  // last digits after one fast decay. Its columns past the segment's end are zero.
  TRIHIP_DEVICE void store(const CausalParams& p, char* shared, int tokens_left) const {
    const int lane = opaque(lane_);
    if (lane >= 0 && lane < kTokens) {
      const float decay = two_to_the(kLog2OfE * log_decay_.widened(p.log_decay));
      store_shared(shared + Places::own_decay(lane), decay);
      store_shared(shared + Places::beta(lane), beta_.widened(p.beta));
    }
    lanes::sync();
    if (lane < 0 || lane > kTokens) return;
    Four decays[kTokens / 4];
    TRIHIP_UNROLL
    for (int i = 0; i < kTokens / 4; ++i) {
      decays[i] = load_shared<Four>(shared + Places::own_decay(4 * i));
    }
    float product = lane == kTokens;
    TRIHIP_UNROLL
    for (int token = 0; token < kTokens; ++token) {
      product = token == lane ? lane < tokens_left : product * decays[token / 4].at[token % 4];
      store_shared(shared + Places::decay(token, lane), product);
    }
  }

 private:
  // A gate of 16 bits is loaded twice. Given any branch, AMD would wait there for the load.
  struct Halves {
    uint32_t low, high;
    TRIHIP_DEVICE float widened(const CausalGate& gate) const {
      return widen_bits(gate.format, low | high << 16);
    }
  };

  TRIHIP_DEVICE Halves load_halves(const CausalGate& gate, int64_t head, bool exists) const {
    const int64_t offset = head + token_ * gate.token_stride;
    const char* low = exists && gate.data ? gate.data + offset : spare_chunk();
    const char* high = low + (gate.format == TRIHIP_FORMAT_WIDE ? 2 : 0);
    return {load_global<uint16_t>(low), load_global<uint16_t>(high)};
  }

  int lane_;
  int token_;
  int64_t log_decay_head_, beta_head_;
  Halves log_decay_, beta_;
};

}  // namespace trihip::causal::widening
