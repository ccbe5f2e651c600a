// The waves of the chunked kernel that hold the state. Each has 16 of its columns, transposed, in
// accumulators, and needs nothing from the others.
#pragma once

#include "layout.hpp"
#include "segment.hpp"

namespace trihip::causal {

template <class Atom, class Shape>
class Consumer {
 public:
  TRIHIP_DEVICE Consumer(Shape shape, const char* shared, int wave, int lane)
      : places_{shape}, shared_(shared), wave_(wave), lane_(lane) {}

  TRIHIP_DEVICE void run(const CausalParams& p, const Segment& s, uint64_t item) {
    if (s.first_column + wave_ * kSide >= s.width) {
      TRIHIP_NO_UNROLL
      for (int left = s.tokens; left > 0; left -= kChunkTokens) barrier(), barrier();
      return;
    }
    load_state(p, s);
    const float total_decay = take_chunks(p, s);
    // Finding the segment again spares the scalar registers that would hold it through the loop.
    const Segment again = find_segment(reread(p), opaque_scalar(item));
    store_state(reread(p), again);
    if (!places_.shape.delta && wave_ == 0 && lane_ == 0) {
      store_total_decay(reread(p), again, total_decay);
    }
  }

 private:
  using Sq = Square<Atom>;
  using Sums = typename Sq::Sums;
  using Fragment = typename Sq::Fragment;

  // The squares of the state whose operands may be read at once. MFMA's take the fewest registers.
  static constexpr int kSquaresAhead = Sq::kIsMfma ? 8 : Sq::kHasWholeRows ? 1 : 2;

  // A lane's place in the output.
  struct Output {
    char* address;
    int64_t token_stride;
    int tokens_left;
    int columns_left;
    float scale;
  };

  TRIHIP_DEVICE int squares() const { return places_.shape.boxes * kBoxSquares; }

  TRIHIP_DEVICE const char* gate(int set, Gate which, int half) const {
    return shared_ + places_.gate(set, which, half);
  }

  // Returns the product of the decays.
  TRIHIP_DEVICE float take_chunks(const CausalParams& p, const Segment& s) {
    // Where the lane's first run of outputs lies in a chunk.
    const Coord own = Sq::sum_coord(lane_, 0);
    const int column = s.first_column + wave_ * kSide + Sq::column_of(own.at);
    Output output = {first_token_of(p.out, find_head(p, s.head).out, s), p.out.token_stride,
                     s.tokens - own.row, p.values - column, p.scale};
    output.address += own.row * output.token_stride + 2 * column;
    float total_decay = 1;
    TRIHIP_NO_UNROLL
    for (int left = s.tokens, set = 0; left > 0; left -= kChunkTokens, set ^= 1) {
      Sums outputs[kHalves] = {}, recalled[kHalves] = {};
      barrier();
      const float decay = load_shared<float>(gate(set, kFromStart, 0) + kGateBytes - 4);
      if (s.has_outputs || places_.shape.delta) read_state(outputs, recalled);
      // Clang would otherwise move the products into the branch below, and keep their operands.
      Sq::settle(outputs[0]), Sq::settle(outputs[1]);
      if (places_.shape.delta) Sq::settle(recalled[0]), Sq::settle(recalled[1]);
      decay_state(decay);
      total_decay *= decay;
      barrier();

      Fragment values[kHalves], weighted[kHalves];
      find_values(set, recalled, values, weighted);
      if (s.has_outputs) {
        finish_outputs(set, values, outputs);
        store_outputs(outputs, output);
      }
      add_to_state(weighted);
    }
    return total_decay;
  }

  // Calls visit(square, accumulator, address) for each of the lane's elements that exists.
  template <class Visit>
  TRIHIP_DEVICE void for_state(const StateView& view, const Segment& s, int keys,
                               const Visit& visit) {
    TRIHIP_UNROLL
    for (int i = 0; i < Sq::kCount; ++i) {
      const Coord c = Sq::sum_coord(opaque(lane_), i);
      const int column = s.first_column + wave_ * kSide + Sq::column_of(c.row);
      const int keys_left = column < s.width ? keys - c.at : 0;
      char* address = view.at(c.at, column);
      TRIHIP_UNROLL
      for (int square = 0; square < squares(); ++square, address += kSide * view.key_stride) {
        if (square * kSide < keys_left) visit(square, i, address);
      }
    }
  }

  TRIHIP_DEVICE void load_state(const CausalParams& p, const Segment& s) {
    TRIHIP_UNROLL
    for (int i = 0; i < Sq::kCount; ++i) {
      const Coord c = Sq::sum_coord(lane_, i);
      const int column = s.first_column + wave_ * kSide + Sq::column_of(c.row);
      const int one = places_.shape.delta && s.is_transition ? column - c.at : -1;
      TRIHIP_UNROLL
      for (int square = 0; square < squares(); ++square)
        state_[square].at[i] = one == square * kSide;
    }
    const StateView view = state_before(p, s);
    if (!view.data) return;
    for_state(view, s, p.keys, [&](int square, int i, const char* from) TRIHIP_LAMBDA {
      state_[square].at[i] = load_global<float>(from);
    });
    // Left to the loop over chunks, this wait would also be for each chunk's stores.
    TRIHIP_UNROLL
    for (int square = 0; square < squares(); ++square) Sq::settle(state_[square]);
  }

  TRIHIP_DEVICE void store_state(const CausalParams& p, const Segment& s) {
    const StateView view = state_after(p, s);
    if (!view.data) return;
    for_state(view, s, p.keys, [&](int square, int i, char* to) TRIHIP_LAMBDA {
      store_global<float>(to, state_[square].at[i]);
    });
  }

  // Q S, and for the delta rule the transpose of K S. Its summaries throw Q S away: given a second
  // form of this loop, compilers round the whole state before they branch, and run out of
  // registers.
  TRIHIP_DEVICE void read_state(Sums (&outputs)[kHalves], Sums (&recalled)[kHalves]) const {
    TRIHIP_UNROLL
    for (int square = 0; square < squares(); ++square) {
      if (square % kSquaresAhead == 0) limit_read_ahead();
      const Fragment state = Sq::narrowed(state_[square], lane_);
      const auto read = [&](int place, Role role, int half) TRIHIP_LAMBDA {
        return Sq::read(shared_ + place,
                        Reader<Atom>::tokens(role, lane_, half, square % kBoxSquares));
      };
      TRIHIP_UNROLL
      for (int half = 0; half < kHalves; ++half) {
        const int box = square / kBoxSquares;
        Sq::multiply(outputs[half], read(places_.q(box), kA, half), Sq::as_b(state));
        if (places_.shape.delta)
          Sq::multiply(recalled[half], state, read(places_.k(box), kB, half));
      }
    }
  }

  TRIHIP_DEVICE void decay_state(float decay) {
    TRIHIP_UNROLL
    for (int square = 0; square < squares(); ++square) {
      TRIHIP_UNROLL
      for (int i = 0; i < Sq::kCount; ++i) state_[square].at[i] *= decay;
    }
  }

  // Adds the product of a square of coefficients, in its two parts, and another operand.
  template <Role CoefficientsRole>
  TRIHIP_DEVICE void apply(int which, const Fragment& other, Sums& sums) const {
    TRIHIP_UNROLL
    for (int part = 0; part < 2; ++part) {
      const char* place = shared_ + places_.coefficients(which) + part * Sq::kBytes;
      if constexpr (CoefficientsRole == kA) {
        Sq::multiply(sums, Sq::restore(place, lane_), Sq::as_b(other));
      } else {
        Sq::multiply(sums, other, Sq::restore(place, lane_));
      }
    }
  }

  // What each token adds to the state along its key, transposed, and the same as decayed by the
  // chunk's end. For the delta rule that is a forward substitution by halves.
  TRIHIP_DEVICE void find_values(int set, const Sums (&recalled)[kHalves],
                                 Fragment (&values)[kHalves], Fragment (&weighted)[kHalves]) const {
    TRIHIP_UNROLL
    for (int half = 0; half < kHalves; ++half) {
      values[half] =
          Sq::read(shared_ + places_.v_by_features(), Reader<Atom>::values(lane_, half, wave_));
      Sums wide = Sq::widened(values[half], lane_);
      if (places_.shape.delta) {
        const Sums from_start = Sq::by_column(gate(set, kFromStart, half), lane_);
        Sums errors;
        TRIHIP_UNROLL
        for (int i = 0; i < Sq::kCount; ++i) {
          errors.at[i] = multiply_add(-from_start.at[i], recalled[half].at[i], wide.at[i]);
        }
        errors = Sq::times(errors, Sq::by_column(gate(set, kBeta, half), lane_));
        if (half == 1) apply<kB>(kCoupling, values[0], errors);
        wide = {};
        apply<kB>(kInverse0 + half, Sq::narrowed(errors, lane_), wide);
        values[half] = Sq::narrowed(wide, lane_);
      }
      const Sums to_end = Sq::by_column(gate(set, kToEnd, half), lane_);
      weighted[half] = Sq::narrowed(Sq::times(wide, to_end), lane_);
    }
  }

  TRIHIP_DEVICE void finish_outputs(int set, const Fragment (&values)[kHalves],
                                    Sums (&outputs)[kHalves]) const {
    TRIHIP_UNROLL
    for (int half = 0; half < kHalves; ++half) {
      outputs[half] = Sq::times(outputs[half], Sq::by_row(gate(set, kFromStart, half), lane_));
    }
    apply<kA>(kScores10, values[0], outputs[1]);
    apply<kA>(kScores00, values[0], outputs[0]);
    apply<kA>(kScores11, values[1], outputs[1]);
  }

  // Leaves `to` at the next chunk.
  static TRIHIP_DEVICE void store_outputs(const Sums (&outputs)[kHalves], Output& to) {
    constexpr int kRuns = Sq::kCount / 4, kRowStep = Sq::kHasTwoRows ? kSide / 2 : kSide;
    TRIHIP_UNROLL
    for (int i = 0; i < kHalves * kRuns; ++i) {
      const int half = i / kRuns, run = i % kRuns;
      const int column = Sq::column_of(Sq::sum_coord(0, Sq::in_run(run, 0)).at);
      const auto pair = [&](int first) TRIHIP_LAMBDA {
        return narrow_pair<typename Sq::T>(to.scale * outputs[half].at[Sq::in_run(run, first)],
                                           to.scale * outputs[half].at[Sq::in_run(run, first + 1)]);
      };
      const uint64_t four = pair(0) | uint64_t(pair(2)) << 32;
      if (to.tokens_left > 0 && column < to.columns_left) {
        store_global<uint64_t, kUnalignedChunks ? 2 : 8>(to.address + 2 * column, four);
      }
      if (Sq::kHasTwoRows || run == kRuns - 1) {
        to.address += kRowStep * to.token_stride;
        to.tokens_left -= kRowStep;
      }
    }
  }

  TRIHIP_DEVICE void add_to_state(const Fragment (&weighted)[kHalves]) {
    TRIHIP_UNROLL
    for (int half = 0; half < kHalves; ++half) {
      TRIHIP_UNROLL
      for (int square = 0; square < squares(); ++square) {
        if (square % (2 * kSquaresAhead) == 0) limit_read_ahead();
        const Fragment keys = Sq::read(shared_ + places_.k_by_features(square / kBoxSquares),
                                       Reader<Atom>::keys(lane_, half, square % kBoxSquares));
        Sq::multiply(state_[square], weighted[half], keys);
      }
    }
  }

  Places<Shape> places_;
  const char* shared_;
  int wave_;
  int lane_;
  Sums state_[Shape::kMostBoxes * kBoxSquares];
};

}  // namespace trihip::causal
