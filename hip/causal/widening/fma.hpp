// The widening kernel's products with the state, by plain arithmetic.
//
// A thread holds 16 rows of 4 columns, so each float that it reads from shared memory serves four
// multiply-adds. The threads that hold the same columns form a *ring*. In a product with the state
// each works on another token, adds the sums that its neighbour made for that token a step earlier,
// and so passes them on. That takes one exchange for each sum, where a tree would take log(ring).
#pragma once

#include "share.hpp"

namespace trihip::causal::widening {

template <int Keys>
class ByFma {
 public:
  static constexpr int kKeys = Keys, kThreads = Keys, kRing = Keys / 16;
  using Places = Layout<Keys, 64>;

  // A ring is every other lane: NVIDIA reads 16 bytes in half the time if pairs of lanes agree.
  static TRIHIP_CONSTEXPR int place_in_ring(int thread) { return thread / 2 % kRing; }
  static TRIHIP_CONSTEXPR int ring_of(int thread) { return thread / 2 / kRing * 2 + thread % 2; }
  static TRIHIP_CONSTEXPR Coord first(int thread) {
    return {4 * place_in_ring(thread), 4 * ring_of(thread)};
  }

  // The token of a run of kRing that a thread works on at a step. It ends with its own.
  static TRIHIP_CONSTEXPR int token_at(int thread, int step) {
    return uint32_t(place_in_ring(thread) + step + 1) % kRing;
  }

  Share<16, 4, kRing> state;

  // Each ring also takes one token's key as a fifth column, which gives the scores.
  TRIHIP_DEVICE void multiply(char* shared, int thread, int pass) const {
    const Coord own = first(thread);
    const int neighbour = thread + 2 * (token_at(thread, 0) - place_in_ring(thread));
    const Vector key = read(shared + Places::features(kOfKeys, ring_of(thread), own.row));
    TRIHIP_NO_UNROLL
    for (int run = 0; run < kTokens; run += kRing) {
      Four sums = {};
      float score = 0;
      TRIHIP_NO_UNROLL
      for (int steps = 0; steps < kRing; steps += kUnrolled) {
        TRIHIP_UNROLL
        for (int step = steps; step < steps + kUnrolled; ++step) {
          const int token = run + token_at(thread, step);
          const Vector vector = read(shared + Places::features(pass, token, own.row));
          lanes::take_from(neighbour, sums, score);
          add_products(vector, key, sums, score);
        }
      }
      const int token = run + place_in_ring(thread);
      Places::template put_sums<4>(shared, pass, token, own.at, sums.at);
      Places::put_score(shared, pass, token, ring_of(thread), score);
    }
  }

  TRIHIP_DEVICE void add_to_state(const char* shared, int thread) {
    const Coord own = first(thread);
    TRIHIP_NO_UNROLL
    for (int tokens = 0; tokens < kTokens; tokens += kUnrolled) {
      TRIHIP_UNROLL
      for (int token = tokens; token < tokens + kUnrolled; ++token) {
        const Vector key = read(shared + Places::features(kOfKeys, token, own.row));
        const Four value = load_shared<Four>(shared + Places::sums(kOfKeys, token, own.at));
        TRIHIP_UNROLL
        for (int row = 0; row < kRows; ++row) {
          float* sums = state.rows[row].at;
          TRIHIP_UNROLL
          for (int c = 0; c < 4; ++c) sums[c] = multiply_add(key[row], value.at[c], sums[c]);
        }
      }
    }
  }

 private:
  // One token's reads are hidden behind another's arithmetic.
  static constexpr int kRows = 16, kUnrolled = 4;

  // The thread's rows of a query or a key.
  struct Vector {
    Four runs[kRows / 4];
    TRIHIP_DEVICE float operator[](int row) const { return runs[row / 4].at[row % 4]; }
  };

  static TRIHIP_DEVICE Vector read(const char* first) {
    Vector vector;
    TRIHIP_UNROLL
    for (int i = 0; i < kRows / 4; ++i) vector.runs[i] = load_shared<Four>(first + 16 * kRing * i);
    return vector;
  }

  // The sums so far are added last, so that nothing waits for their exchange.
  TRIHIP_DEVICE void add_products(const Vector& vector, const Vector& key, Four& sums,
                                  float& score) const {
    Four own = {};
    float own_score = 0;
    TRIHIP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      TRIHIP_UNROLL
      for (int c = 0; c < 4; ++c) {
        own.at[c] = multiply_add(vector[row], state.rows[row].at[c], own.at[c]);
      }
      own_score = multiply_add(vector[row], key[row], own_score);
    }
    TRIHIP_UNROLL
    for (int c = 0; c < 4; ++c) sums.at[c] += own.at[c];
    score += own_score;
  }
};

}  // namespace trihip::causal::widening
