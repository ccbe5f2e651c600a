// What the widening kernel keeps in shared memory, and where. All of it is f32, with a row for each
// of a chunk's tokens. tests/bank_conflicts_causal.cpp checks the padding.
#pragma once

#include "../../arch/lane_exchange.hpp"
#include "../../matmul/panel.hpp"

namespace trihip::causal::widening {

using lanes::Four;

// With 32 tokens, the scores would add half again to the products with the state.
constexpr int kTokens = 16;
constexpr int kColumns = 64;  // of a block's slice

// The two products with the state. Each also makes a square of scores against the keys.
enum Pass { kOfQueries, kOfKeys };

template <int Keys, int PaddingBytes>
struct Layout {
  static constexpr int kKeyRowBytes = 4 * Keys + PaddingBytes;
  static constexpr int kValueRowBytes = 4 * kColumns + 32, kSquareRowBytes = 4 * kTokens + 16;
  static constexpr int kFirstSum = 2 * kTokens * kKeyRowBytes;
  static constexpr int kFirstScore = kFirstSum + 2 * kTokens * kValueRowBytes;
  static constexpr int kFirstGate = kFirstScore + 3 * kTokens * kSquareRowBytes;
  static constexpr int kBytes = kFirstGate + 2 * 4 * kTokens;

  // Q and K.
  static TRIHIP_CONSTEXPR int features(int pass, int token, int key) {
    return (pass * kTokens + token) * kKeyRowBytes + 4 * key;
  }

  // Q S, which becomes the output; and V, which becomes what the chunk adds to the state.
  static TRIHIP_CONSTEXPR int sums(int pass, int token, int column) {
    return kFirstSum + (pass * kTokens + token) * kValueRowBytes + 4 * column;
  }

  // Q Kᵀ ⊙ Γ and K Kᵀ ⊙ Γ.
  static TRIHIP_CONSTEXPR int scores(int pass, int token, int earlier) {
    return kFirstScore + (pass * kTokens + token) * kSquareRowBytes + 4 * earlier;
  }

  // Γ, and in the column after its last the decay from the chunk's start.
  static TRIHIP_CONSTEXPR int decay(int token, int earlier) { return scores(2, token, earlier); }
  static TRIHIP_CONSTEXPR int from_start(int token) { return decay(token, kTokens); }

  static TRIHIP_CONSTEXPR int own_decay(int token) { return kFirstGate + 4 * token; }
  static TRIHIP_CONSTEXPR int beta(int token) { return own_decay(kTokens + token); }

  // Takes N neighbouring elements of Q S or K S. It keeps the first, and takes the second from V.
  template <int N>
  static TRIHIP_DEVICE void put_sums(char* shared, int pass, int token, int column,
                                     const float* products) {
    struct alignas(4 * N) Run {
      float at[N];
    };
    char* place = shared + sums(pass, token, column);
    const float decay = load_shared<float>(shared + from_start(token));
    Run run = {};
    if (pass == kOfKeys) run = load_shared<Run>(place);
    TRIHIP_UNROLL
    for (int i = 0; i < N; ++i) {
      run.at[i] = multiply_add(pass == kOfKeys ? -decay : decay, products[i], run.at[i]);
    }
    store_shared(place, run);
  }

  static TRIHIP_DEVICE void put_score(char* shared, int pass, int token, int earlier, float dot) {
    const float factor = load_shared<float>(shared + decay(token, earlier));
    store_shared(shared + scores(pass, token, earlier), factor * dot);
  }
};

}  // namespace trihip::causal::widening
