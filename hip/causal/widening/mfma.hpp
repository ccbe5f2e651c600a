// The widening kernel's products with the state, on CDNA's matrix cores for f32.
//
// Each of four waves holds 16 columns in accumulators. They lie where the next product wants its
// operand, so the state is multiplied without leaving the registers.
#pragma once

#include "../../arch/mfma_f32.hpp"
#include "share.hpp"

namespace trihip::causal::widening {

template <int Keys>
class ByMfma {
 public:
  static constexpr int kKeys = Keys, kThreads = 256;
  using Places = Layout<Keys, 32>;

  static TRIHIP_CONSTEXPR int line_of(int thread) { return thread % 16; }
  static TRIHIP_CONSTEXPR int quarter_of(int thread) { return thread / 16 % 4; }
  static TRIHIP_CONSTEXPR Coord first(int thread) {
    return {4 * quarter_of(thread), thread / 64 * 16 + line_of(thread)};
  }

  // In a sum over the tokens, any order will do. In this one the quarters read other banks.
  static TRIHIP_CONSTEXPR int token_at(int thread, int step) {
    return 2 * quarter_of(thread) + step / 2 * 8 + step % 2;
  }

  Share<Keys / 4, 1, 4> state;

  TRIHIP_DEVICE void multiply(char* shared, int thread, int pass) const {
    const Coord own = first(thread);
    const auto read = [&](int of, int square) TRIHIP_LAMBDA {
      const int key = own.row + 16 * square;
      return load_shared<Four>(shared + Places::features(of, line_of(thread), key));
    };
    Four sums = {};
    TRIHIP_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      add_mfma_square(sums, read(pass, square), square_of_state(square));
    }
    TRIHIP_UNROLL
    for (int i = 0; i < 4; ++i) {
      Places::template put_sums<1>(shared, pass, own.row + i, own.at, sums.at + i);
    }

    // The first wave has the substitution to do, and the last the decays.
    if (int(opaque_uniform(thread / 64)) != 1 + pass) return;
    Four scores = {};
    TRIHIP_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      add_mfma_square(scores, read(pass, square), read(kOfKeys, square));
    }
    TRIHIP_UNROLL
    for (int i = 0; i < 4; ++i) {
      Places::put_score(shared, pass, own.row + i, line_of(thread), scores.at[i]);
    }
  }

  TRIHIP_DEVICE void add_to_state(const char* shared, int thread) {
    Four values;
    TRIHIP_UNROLL
    for (int step = 0; step < 4; ++step) {
      const int place = Places::sums(kOfKeys, token_at(thread, step), first(thread).at);
      values.at[step] = load_shared<float>(shared + place);
    }
    TRIHIP_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      Four keys, sums = square_of_state(square);
      TRIHIP_UNROLL
      for (int step = 0; step < 4; ++step) {
        const int token = token_at(thread, step), key = 16 * square + line_of(thread);
        keys.at[step] = load_shared<float>(shared + Places::features(kOfKeys, token, key));
      }
      add_mfma_square(sums, keys, values);
      TRIHIP_UNROLL
      for (int i = 0; i < 4; ++i) state.rows[4 * square + i].at[0] = sums.at[i];
    }
  }

 private:
  static constexpr int kSquares = Keys / 16;

  TRIHIP_DEVICE Four square_of_state(int square) const {
    const auto* rows = state.rows + 4 * square;
    return {{rows[0].at[0], rows[1].at[0], rows[2].at[0], rows[3].at[0]}};
  }
};

}  // namespace trihip::causal::widening
