// The waves of the chunked kernel that do whatever does not depend on the state: they load each
// chunk, and work out its coefficients.
#pragma once

#include "loader.hpp"

namespace trihip::causal {

template <class Atom, class Shape>
class Producer {
 public:
  TRIHIP_DEVICE Producer(Shape shape, char* shared, int wave, int lane)
      : places_{shape}, shared_(shared), wave_(wave), lane_(lane) {}

  TRIHIP_DEVICE void run(const CausalParams& p, const Segment& s) const {
    // With waves of 64 the first two load, and the last two have the longer arithmetic.
    if (kAllLoad || wave_ < kLoaders / Sq::kLanes) return take_chunks(p, s, true);
    take_chunks(p, s, false);
  }

 private:
  using Sq = Square<Atom>;
  using Sums = typename Sq::Sums;
  using Fragment = typename Sq::Fragment;
  static constexpr bool kAllLoad = kProducers * Sq::kLanes == kLoaders;

  TRIHIP_DEVICE void take_chunks(const CausalParams& p, const Segment& s, bool loads) const {
    // Or else clang 19 moves some of the first loads past the loop's own test, and waits between.
    if (kCountsLoads && s.tokens <= 0) return;
    const Head head = find_head(p, s.head);
    const bool has_gates = (kAllLoad || !loads) && wave_ == kProducers - 1;
    TokenLoader<Sq::kPieceBytes, Shape> tokens(p, s, head, places_.shape,
                                               wave_ * Sq::kLanes + lane_);
    GateLoader gates(s, head, lane_);
    if (has_gates) gates.load(p, places_.shape.delta);
    if (loads) tokens.load();
    TRIHIP_NO_UNROLL
    for (int left = s.tokens, set = 0; left > 0; left -= kChunkTokens, set ^= 1) {
      // The last loads are all waited for before any new one starts, since a wave can hardly wait
      // for only some. The gates' long chain of exchanges comes last, and so delays no load.
      if (loads) tokens.store_by_tokens(p, shared_, set, s.has_outputs);
      const GateLoader loaded = gates.arrived();
      if (has_gates) gates.load(p, places_.shape.delta);
      if (loads) tokens.load();
      if (has_gates) loaded.store(p, shared_ + places_.gate(set, kLogDecay));
      barrier_for_roles();
      if (loads) tokens.store_by_features(shared_);
      work_out_coefficients(set, s.has_outputs);
      barrier_for_roles();
    }
    // Clang lays the roles' code end to end, and would wait in the next one's loop for what this
    // one has left in flight.
    gates.arrived();
    if (loads) tokens.wait();
  }

  TRIHIP_DEVICE void work_out_coefficients(int set, bool has_outputs) const {
    if (!places_.shape.delta) {
      if (wave_ > 0 && has_outputs) work_out(wave_ - 1, set);
    } else if (wave_ >= kProducers - kHalves) {
      const int half = wave_ - (kProducers - kHalves);
      save(kInverse0 + half, kB, inverse(half, decayed_products(true, half, half, set)));
    } else {
      TRIHIP_NO_UNROLL
      for (int which = wave_; which <= kCoupling; which += 2) {
        if (has_outputs || which == kCoupling) work_out(which, set);
      }
    }
  }

  TRIHIP_DEVICE void work_out(int which, int set) const {
    const bool of_keys = places_.shape.delta && which == kCoupling;
    const Sums sums = decayed_products(of_keys, which != kScores00, which == kScores11, set);
    save(which, of_keys ? kB : kA, sums);
  }

  // The scores of two halves of the chunk, or with `of_keys` the delta rule's terms.
  TRIHIP_DEVICE Sums decayed_products(bool of_keys, int row_half, int column_half, int set) const {
    const char* rows = shared_ + (of_keys ? places_.k(set, 0) : places_.q(0));
    rows += row_half * kSide * kBoxRowBytes;
    const char* columns = shared_ + places_.k(set, 0) + column_half * kSide * kBoxRowBytes;
    // Two sums halve the chain of instructions that wait for one another.
    Sums sums[2] = {};
    TRIHIP_UNROLL
    for (int i = 0; i < places_.shape.boxes * kBoxSquares; ++i) {
      const int box = i / kBoxSquares * kBoxBytes, square = i % kBoxSquares;
      Sq::multiply(sums[i % 2], Sq::read(rows + box, Reader<Atom>::tokens(kA, lane_, 0, square)),
                   Sq::read(columns + box, Reader<Atom>::tokens(kB, lane_, 0, square)));
      if (square == kBoxSquares - 1) limit_read_ahead();
    }

    const Sums later = Sq::by_row(shared_ + places_.gate(set, kLogDecay, row_half), lane_);
    const Sums earlier = Sq::by_column(shared_ + places_.gate(set, kLogDecay, column_half), lane_);
    const Sums beta = Sq::by_row(shared_ + places_.gate(set, kBeta, row_half), lane_);
    const int reach = (row_half - column_half) * kSide - of_keys;
    Sums result;
    TRIHIP_UNROLL
    for (int i = 0; i < Sq::kCount; ++i) {
      const Coord c = Sq::sum_coord(lane_, i);
      const float decay = two_to_the(later.at[i] - earlier.at[i]);
      const float term = (sums[0].at[i] + sums[1].at[i]) * (of_keys ? -beta.at[i] * decay : decay);
      result.at[i] = c.at - c.row <= reach ? term : 0;
    }
    return result;
  }

  // The inverse of the identity less a strictly lower square, by substitution in f32. A series of
  // its powers would be quicker, but loses every digit when the keys are nearly alike.
  TRIHIP_DEVICE Sums inverse(int half, const Sums& terms) const {
    char* scratch = shared_ + places_.scratch(half);
    const auto element = [&](Coord c) TRIHIP_LAMBDA {
      return scratch + c.row * kScratchRowBytes + 4 * c.at;
    };
    TRIHIP_UNROLL
    for (int i = 0; i < Sq::kCount; ++i) {
      store_shared<float>(element(Sq::sum_coord(lane_, i)), terms.at[i]);
    }
    lanes::sync();

    // A lane works out one row, from the diagonal leftward.
    const int own = opaque(lane_ % kSide);
    lanes::Four row[kSide / 4];
    TRIHIP_UNROLL
    for (int j = 0; j < kSide; ++j) row[j / 4].at[j % 4] = j == own;
    TRIHIP_UNROLL
    for (int j = kSide - 1; j > 0; --j) {
      TRIHIP_UNROLL
      for (int run = (j - 1) / 4; run >= 0; --run) {
        const lanes::Four factors = load_shared<lanes::Four>(element({j, 4 * run}));
        TRIHIP_UNROLL
        for (int i = 3; i >= 0; --i) {
          if (4 * run + i >= j) continue;
          row[run].at[i] = multiply_add(row[j / 4].at[j % 4], factors.at[i], row[run].at[i]);
        }
      }
      // Clang would otherwise read all 120 terms first, and multiply only in the branch below.
      if (j == 13 || j == 9 || j == 1) {
        TRIHIP_UNROLL
        for (int run = 0; run < kSide / 4; ++run) wait_for_load(row[run]);
        limit_read_ahead();
      }
    }
    lanes::sync();
    if (lane_ < kSide) {
      TRIHIP_UNROLL
      for (int run = 0; run < kSide / 4; ++run) store_shared(element({own, 4 * run}), row[run]);
    }
    lanes::sync();
    Sums result;
    TRIHIP_UNROLL
    for (int i = 0; i < Sq::kCount; ++i) {
      result.at[i] = load_shared<float>(element(Sq::sum_coord(lane_, i)));
    }
    return result;
  }

  TRIHIP_DEVICE void save(int which, Role role, Sums sums) const {
    const Fragment high = Sq::narrowed(sums, lane_);
    const Sums kept = Sq::widened(high, lane_);
    TRIHIP_UNROLL
    for (int i = 0; i < Sq::kCount; ++i) sums.at[i] -= kept.at[i];
    const Fragment low = Sq::narrowed(sums, lane_);
    char* place = shared_ + places_.coefficients(which);
    Sq::save(place, lane_, role == kB ? Sq::as_b(high) : high);
    Sq::save(place + Sq::kBytes, lane_, role == kB ? Sq::as_b(low) : low);
  }

  Places<Shape> places_;
  char* shared_;
  int wave_;
  int lane_;
};

}  // namespace trihip::causal
