// The waves of the chunked kernel that hold the state. Each has one or two *strips* of 16 of its
// columns, transposed, in accumulators, and needs nothing from the others.
#pragma once

#include "layout.hpp"
#include "segment.hpp"

namespace trihip::causal {

template <class Atom, class Shape>
class Consumer {
 public:
  TRIHIP_DEVICE Consumer(Shape shape, const char* shared, int wave, int lane)
      : places_{shape}, shared_(shared), first_strip_(wave * shape.value_boxes), lane_(lane) {}

  TRIHIP_DEVICE void run(const CausalParams& p, const Segment& s, uint64_t item) {
    if (first_column(s, 0) >= s.width) {
      TRIHIP_NO_UNROLL
      for (int left = s.tokens; left > 0; left -= kChunkTokens)
        barrier_for_roles(), barrier_for_roles();
      return;
    }
    load_state(p, s);
    const float total_decay = take_chunks(p, s);
    // Finding the segment again spares the scalar registers that would hold it through the loop.
    const Segment again = find_segment(reread(p), opaque_scalar(item));
    store_state(reread(p), again);
    if (!places_.shape.delta && first_strip_ == 0 && lane_ == 0) {
      store_total_decay(reread(p), again, total_decay);
    }
  }

 private:
  using Sq = Square<Atom>;
  using Sums = typename Sq::Sums;
  using Fragment = typename Sq::Fragment;
  // One for each half of the chunk, and each strip.
  template <class T>
  using Grid = T[kHalves][Shape::kMostValueBoxes];

  // The squares of the state whose operands may be read at once. MFMA's take the fewest registers.
  static constexpr int kSquaresAhead = Sq::kIsMfma ? 8 : Sq::kHasWholeRows ? 1 : 2;

  static constexpr int kRuns = Sq::kCount / 4;  // of outputs, in each half of a chunk

  // A lane's place in the output.
  struct Output {
    char* address;
    int64_t token_stride;
    int tokens_left;
    int columns_left;  // negated if the outputs are stored an element at a time
    float scale;
  };

  TRIHIP_DEVICE int squares() const { return places_.shape.boxes * kBoxSquares; }
  TRIHIP_DEVICE int strips() const { return places_.shape.value_boxes; }

  template <class Visit>
  TRIHIP_DEVICE void for_strips(const Visit& visit) const {
    TRIHIP_UNROLL
    for (int strip = 0; strip < strips(); ++strip) visit(strip);
  }

  TRIHIP_DEVICE int first_column(const Segment& s, int strip) const {
    return s.first_column + (first_strip_ + strip) * kSide;
  }

  TRIHIP_DEVICE const char* gate(int set, Gate which, int half) const {
    return shared_ + places_.gate(set, which, half);
  }

  // Returns the product of the decays.
  TRIHIP_DEVICE float take_chunks(const CausalParams& p, const Segment& s) {
    // Where the lane's first run of outputs lies in a chunk.
    const Coord own = Sq::sum_coord(lane_, 0);
    const int column = first_column(s, 0) + Sq::column_of(own.at);
    Output output = {first_token_of(p.out, find_head(p, s.head).out, s), p.out.token_stride,
                     s.tokens - own.row, p.values - column, p.scale};
    if (scatters(p)) output.columns_left = -greater(output.columns_left, 0);
    output.address += own.row * output.token_stride + column * p.out.feature_stride;
    float total_decay = 1;
    TRIHIP_NO_UNROLL
    for (int left = s.tokens, set = 0; left > 0; left -= kChunkTokens, set ^= 1) {
      // Beside its largest state, RDNA3 has no registers to keep the lane's addresses in.
      if (Sq::kHasWholeRows && Shape::kMostBoxes == 4) lane_ = opaque(lane_) % Sq::kLanes;
      Grid<Sums> outputs = {}, recalled = {};
      barrier_for_roles();
      const float decay = load_shared<float>(gate(set, kFromStart, 0) + kGateBytes - 4);
      if (s.has_outputs || places_.shape.delta) read_state(set, outputs, recalled);
      decay_state(decay);
      total_decay *= decay;
      barrier_for_roles();

      Grid<Fragment> values;
      TRIHIP_UNROLL
      for (int half = 0; half < kHalves; ++half) add_to_state(set, half, recalled, values);
      settle_state();
      if (s.has_outputs) {
        finish_outputs(set, values, outputs);
        store_outputs(p, outputs, output);
      }
    }
    return total_decay;
  }

  // Calls visit(sums, accumulator, address) for each of the lane's elements that exists.
  template <class Visit>
  TRIHIP_DEVICE void for_state(const StateView& view, const Segment& s, int keys,
                               const Visit& visit) {
    TRIHIP_UNROLL
    for (int line = 0; line < strips() * Sq::kCount; ++line) {
      const int strip = line / Sq::kCount, i = line % Sq::kCount;
      const Coord c = Sq::sum_coord(opaque(lane_) % Sq::kLanes, i);
      const int column = first_column(s, strip) + Sq::column_of(c.row);
      const int keys_left = column < s.width ? keys - c.at : 0;
      char* address = view.at(c.at, column);
      TRIHIP_UNROLL
      for (int square = 0; square < squares(); ++square, address += kSide * view.key_stride) {
        if (square * kSide < keys_left) visit(state_[square][strip], i, address);
      }
    }
  }

  TRIHIP_DEVICE void load_state(const CausalParams& p, const Segment& s) {
    TRIHIP_UNROLL
    for (int line = 0; line < strips() * Sq::kCount; ++line) {
      const int strip = line / Sq::kCount, i = line % Sq::kCount;
      const Coord c = Sq::sum_coord(lane_, i);
      const int column = first_column(s, strip) + Sq::column_of(c.row);
      const int one = places_.shape.delta && s.is_transition ? column - c.at : -1;
      TRIHIP_UNROLL
      for (int square = 0; square < squares(); ++square) {
        state_[square][strip].at[i] = one == square * kSide;
      }
    }
    const StateView view = state_before(p, s);
    if (!view.data) return;
    for_state(view, s, p.keys, [](Sums& sums, int i, const char* from) TRIHIP_LAMBDA {
      sums.at[i] = load_global<float>(from);
    });
    // Left to the loop over chunks, this wait would also be for each chunk's stores.
    settle_state();
  }

  TRIHIP_DEVICE void settle_state() {
    TRIHIP_UNROLL
    for (int i = 0; i < squares() * strips(); ++i) Sq::settle(state_[i / strips()][i % strips()]);
  }

  TRIHIP_DEVICE void store_state(const CausalParams& p, const Segment& s) {
    const StateView view = state_after(p, s);
    if (!view.data) return;
    for_state(view, s, p.keys, [](const Sums& sums, int i, char* to) TRIHIP_LAMBDA {
      store_global<float>(to, sums.at[i]);
    });
  }

  // Q S, and for the delta rule the transpose of K S. Its summaries throw Q S away: given a second
  // form of this loop, compilers round the whole state before they branch, and run out of
  // registers.
  TRIHIP_DEVICE void read_state(int set, Grid<Sums>& outputs, Grid<Sums>& recalled) const {
    TRIHIP_UNROLL
    for (int square = 0; square < squares(); ++square) {
      if (square % kSquaresAhead == 0) limit_read_ahead();
      Fragment state[Shape::kMostValueBoxes];
      for_strips([&](int strip)
                     TRIHIP_LAMBDA { state[strip] = Sq::narrowed(state_[square][strip], lane_); });
      TRIHIP_UNROLL
      for (int half = 0; half < kHalves; ++half) {
        const int box = square / kBoxSquares, own = square % kBoxSquares;
        const Fragment q =
            Sq::read(shared_ + places_.q(box), Reader<Atom>::tokens(kA, lane_, half, own));
        for_strips([&](int strip) TRIHIP_LAMBDA {
          Sq::multiply(outputs[half][strip], q, Sq::as_b(state[strip]));
        });
        if (!places_.shape.delta) continue;
        const Fragment k =
            Sq::read(shared_ + places_.k(set, box), Reader<Atom>::tokens(kB, lane_, half, own));
        for_strips([&](int strip)
                       TRIHIP_LAMBDA { Sq::multiply(recalled[half][strip], state[strip], k); });
      }
    }
    // Clang would otherwise move the products to where they are used, and keep their operands.
    TRIHIP_UNROLL
    for (int i = 0; i < kHalves * strips(); ++i) {
      Sq::settle(outputs[i % kHalves][i / kHalves]);
      if (places_.shape.delta) Sq::settle(recalled[i % kHalves][i / kHalves]);
    }
  }

  TRIHIP_DEVICE void decay_state(float decay) {
    TRIHIP_UNROLL
    for (int i = 0; i < squares() * strips(); ++i) {
      TRIHIP_UNROLL
      for (int j = 0; j < Sq::kCount; ++j) state_[i / strips()][i % strips()].at[j] *= decay;
    }
  }

  // For each strip, adds the product of a square of coefficients, in its two parts, and `others`.
  template <Role CoefficientsRole>
  TRIHIP_DEVICE void apply(int which, const Fragment* others, Sums* sums) const {
    TRIHIP_UNROLL
    for (int part = 0; part < 2; ++part) {
      const Fragment own =
          Sq::restore(shared_ + places_.coefficients(which) + part * Sq::kBytes, lane_);
      for_strips([&](int strip) TRIHIP_LAMBDA {
        if constexpr (CoefficientsRole == kA) {
          Sq::multiply(sums[strip], own, Sq::as_b(others[strip]));
        } else {
          Sq::multiply(sums[strip], others[strip], own);
        }
      });
    }
  }

  // Turns one half's V into the delta rule's V', both as `values` and as `wide`. The two halves
  // make a forward substitution.
  TRIHIP_DEVICE void solve(int set, int half, const Sums* recalled, Grid<Fragment>& values,
                           Sums* wide) const {
    const Sums from_start = Sq::by_column(gate(set, kFromStart, half), lane_);
    const Sums beta = Sq::by_column(gate(set, kBeta, half), lane_);
    for_strips([&](int strip) TRIHIP_LAMBDA {
      TRIHIP_UNROLL
      for (int i = 0; i < Sq::kCount; ++i) {
        const float error =
            multiply_add(-from_start.at[i], recalled[strip].at[i], wide[strip].at[i]);
        wide[strip].at[i] = beta.at[i] * error;
      }
    });
    if (half == 1) apply<kB>(kCoupling, values[0], wide);
    const auto round = [&](int strip) TRIHIP_LAMBDA {
      values[half][strip] = Sq::narrowed(wide[strip], lane_);
    };
    for_strips([&](int strip) TRIHIP_LAMBDA { round(strip), wide[strip] = {}; });
    apply<kB>(kInverse0 + half, values[half], wide);
    for_strips(round);
  }

  // Adds one half's tokens to the state, and leaves the transpose of their V' in `values`.
  TRIHIP_DEVICE void add_to_state(int set, int half, const Grid<Sums>& recalled,
                                  Grid<Fragment>& values) {
    Sums wide[Shape::kMostValueBoxes];
    for_strips([&](int strip) TRIHIP_LAMBDA {
      values[half][strip] = Sq::read(shared_ + places_.v_by_features(0),
                                     Reader<Atom>::values(lane_, half, first_strip_ + strip));
      wide[strip] = Sq::widened(values[half][strip], lane_);
    });
    if (places_.shape.delta) solve(set, half, recalled[half], values, wide);
    const Sums to_end = Sq::by_column(gate(set, kToEnd, half), lane_);
    Fragment decayed[Shape::kMostValueBoxes];
    for_strips([&](int strip) TRIHIP_LAMBDA {
      decayed[strip] = Sq::narrowed(Sq::times(wide[strip], to_end), lane_);
    });

    TRIHIP_UNROLL
    for (int square = 0; square < squares(); ++square) {
      if (square % (2 * kSquaresAhead) == 0) limit_read_ahead();
      const Fragment keys = read_keys(set, half, square / kBoxSquares, square % kBoxSquares);
      for_strips([&](int strip)
                     TRIHIP_LAMBDA { Sq::multiply(state_[square][strip], decayed[strip], keys); });
    }
  }

  // With a row for each feature.
  TRIHIP_DEVICE Fragment read_keys(int set, int half, int box, int square) const {
    if constexpr (kHasTransposingRead) {
      // The transpose of an A operand's four matrices is a B operand.
      return {{read_transposed(shared_ + places_.k(set, box) +
                               Reader<Atom>::tokens(kA, lane_, half, square))}};
    } else {
      return Sq::read(shared_ + places_.k_by_features(box),
                      Reader<Atom>::keys(lane_, half, square));
    }
  }

  TRIHIP_DEVICE void finish_outputs(int set, const Grid<Fragment>& values,
                                    Grid<Sums>& outputs) const {
    TRIHIP_UNROLL
    for (int half = 0; half < kHalves; ++half) {
      const Sums from_start = Sq::by_row(gate(set, kFromStart, half), lane_);
      for_strips([&](int strip) TRIHIP_LAMBDA {
        outputs[half][strip] = Sq::times(outputs[half][strip], from_start);
      });
    }
    apply<kA>(kScores10, values[0], outputs[1]);
    apply<kA>(kScores00, values[0], outputs[0]);
    apply<kA>(kScores11, values[1], outputs[1]);
  }

  // A lane has runs of four neighbouring outputs. Calls visit(run, strip, column) for each, with
  // `to` at its token, and leaves `to` at the next chunk.
  template <class Visit>
  TRIHIP_DEVICE void for_runs(Output& to, const Visit& visit) const {
    constexpr int kRowStep = Sq::kHasTwoRows ? kSide / 2 : kSide;
    TRIHIP_UNROLL
    for (int run = 0; run < kHalves * kRuns; ++run) {
      const int first = Sq::column_of(Sq::sum_coord(0, Sq::in_run(run % kRuns, 0)).at);
      for_strips([&](int strip) TRIHIP_LAMBDA { visit(run, strip, strip * kSide + first); });
      if (Sq::kHasTwoRows || run % kRuns == kRuns - 1) {
        to.address += kRowStep * to.token_stride;
        to.tokens_left -= kRowStep;
      }
    }
  }

  // Leaves `to` at the next chunk.
  TRIHIP_DEVICE void store_outputs(const CausalParams& p, const Grid<Sums>& outputs,
                                   Output& to) const {
    uint64_t fours[kHalves * kRuns][Shape::kMostValueBoxes];
    for_runs(to, [&](int run, int strip, int column) TRIHIP_LAMBDA {
      const auto scaled = [&](int j) TRIHIP_LAMBDA {
        return to.scale * outputs[run / kRuns][strip].at[Sq::in_run(run % kRuns, j)];
      };
      using T = typename Sq::T;
      const uint64_t four = fours[run][strip] =
          narrow_pair<T>(scaled(0), scaled(1)) | uint64_t(narrow_pair<T>(scaled(2), scaled(3)))
                                                     << 32;
      if (to.tokens_left > 0 && column < to.columns_left) {
        store_global<uint64_t, kUnalignedChunks ? 2 : 8>(to.address + 2 * column, four);
      }
    });
    // This comes last, so that no branch keeps the stores above from mixing with the products.
    if (!scatters(reread(p))) return;
    const int64_t stride = reread(p).out.feature_stride;
    TRIHIP_NO_UNROLL
    for (int j = 0; j < 4; ++j) {
      Output one = to;
      one.address += j * stride - kChunkTokens * to.token_stride;
      one.tokens_left += kChunkTokens;
      for_runs(one, [&](int run, int strip, int column) TRIHIP_LAMBDA {
        if (one.tokens_left > 0 && column + j < -to.columns_left) {
          store_global(one.address + column * stride, uint16_t(fours[run][strip] >> 16 * j));
        }
      });
    }
  }

  static TRIHIP_DEVICE bool scatters(const CausalParams& p) {
    return Shape::kAnyStrides && (p.flags & TRIHIP_CAUSAL_SCATTERS);
  }

  Places<Shape> places_;
  const char* shared_;
  int first_strip_;
  int lane_;
  Sums state_[Shape::kMostBoxes * kBoxSquares][Shape::kMostValueBoxes];
};

}  // namespace trihip::causal
