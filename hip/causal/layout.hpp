// What the chunked kernel keeps in shared memory, and where. tests/bank_conflicts_causal.cpp checks
// the swizzles.
#pragma once

#include "../arch/transposing_read.hpp"
#include "square.hpp"

namespace trihip::causal {

// A chunk of 64 tokens would not fit AMD's 64 KiB of LDS at Dk = 128.
constexpr int kChunkTokens = 32, kHalves = kChunkTokens / kSide;
// A box is 64 features of a chunk's tokens. A block's slice of V is one box or two, and each
// consumer has as many squares of it.
constexpr int kBoxFeatures = 64, kBoxSquares = kBoxFeatures / kSide;
constexpr int kBoxRowBytes = 2 * kBoxFeatures, kBoxBytes = kChunkTokens * kBoxRowBytes;
constexpr int kConsumers = kBoxSquares, kProducers = 4;
// Each of these threads moves 8 features of two neighbouring tokens of every box.
constexpr int kLoaders = 128;

// Consumers and producers meet from different branches, which NVIDIA's usual barrier forbids.
TRIHIP_DEVICE void barrier_for_roles() {
#if TRIHIP_NVIDIA
  asm volatile("barrier.sync 0;" ::: "memory");
#else
  barrier();
#endif
}

// The two ways to lay out a box, for an atom that reads PieceBytes at a time. Both swizzles are
// linear over XOR, as combine() needs.
template <int PieceBytes>
struct Box {
  // A row for each token, for products over the features.
  static TRIHIP_CONSTEXPR int by_tokens(Coord c) {
    return c.row * kBoxRowBytes + (c.at ^ c.row * PieceBytes % kBoxRowBytes);
  }

  // A row for each feature, for products over the tokens. A reader's lanes take neighbouring rows,
  // and a loader's every eighth, so both pick the bank group.
  static TRIHIP_CONSTEXPR int by_features(Coord c) {
    const int eighth = c.row / 8, group = (c.row / 2 % 4) ^ eighth;
    return (c.row * 2 * kChunkTokens + c.at) ^ group * 16 ^ (PieceBytes == 8 ? eighth % 2 * 8 : 0);
  }

  static TRIHIP_CONSTEXPR int first_token(int loader) { return loader / 8 * 2; }
  static TRIHIP_CONSTEXPR int first_feature(int loader) { return loader % 8 * 8; }

  // Where a loader's 16 bytes of its first or second token go.
  static TRIHIP_CONSTEXPR int token_offset(int loader, int second) {
    return by_tokens({first_token(loader) + second, 2 * first_feature(loader)}) & ~8;
  }

  // Where both its tokens' elements of one of its features go.
  static TRIHIP_CONSTEXPR int feature_offset(int loader, int feature) {
    const int first = by_features({first_feature(loader), 2 * first_token(loader)});
    return combine(first, by_features({feature, 0}));
  }

  // A swizzle of 8-byte pieces swaps the halves of an odd token's 16 bytes.
  static TRIHIP_DEVICE Chunk in_order(const Chunk& own, int second) {
    if (PieceBytes == 8 && second) return {{own.word[2], own.word[3], own.word[0], own.word[1]}};
    return own;
  }
};

// Where a lane reads the fragments of a box's squares.
template <class Atom>
struct Reader {
  using Layout = Box<Square<Atom>::kPieceBytes>;

  // Of one half of the tokens, and one square of the features.
  static TRIHIP_CONSTEXPR int tokens(Role role, int lane, int half, int square) {
    const int first = Layout::by_tokens(Square<Atom>::piece_coord(role, lane));
    return combine(first, Layout::by_tokens({half * kSide, 2 * square * kSide}));
  }

  static TRIHIP_CONSTEXPR int keys(int lane, int half, int square) {
    const int first = Layout::by_features(Square<Atom>::piece_coord(kB, lane));
    return combine(first, Layout::by_features({square * kSide, 2 * half * kSide}));
  }

  // The square is counted through the whole slice.
  static TRIHIP_CONSTEXPR int values(int lane, int half, int square) {
    const Coord c = Square<Atom>::piece_coord(kA, lane);
    const int row = square % kBoxSquares * kSide + Square<Atom>::column_of(c.row);
    return square / kBoxSquares * kBoxBytes +
           combine(Layout::by_features({row, c.at}), 2 * half * kSide);
  }
};

// The squares that the producers work out for a chunk. With G the running sum of the log decays,
// and i and j tokens of the named halves:
enum Coefficients {
  kScores00,  // exp(G[i] - G[j]) q[i].k[j], for j <= i
  kScores10,
  kScores11,
  kCoupling,  // -beta[i] exp(G[i] - G[j]) k[i].k[j], for i in the second half and j in the first
  kInverse0,  // the inverse of the identity less those terms, for j < i within one half
  kInverse1,
};
// Each is kept as a rounded square and what the rounding lost. That costs a tenth more products,
// and takes away the largest error where the decay is fast.
constexpr int kCoefficientBytes = 2 * kSide * kSide * 2;

// The arrays of a float for each token. There are two sets, which chunks take in turn.
enum Gate {
  kLogDecay,   // G[i], in powers of two
  kFromStart,  // exp(G[i])
  kToEnd,      // exp(G[last] - G[i])
  kBeta,
};
constexpr int kGateBytes = 4 * kChunkTokens;

// A square of f32 that is being inverted. The padding spreads its rows over the banks.
constexpr int kScratchRowBytes = 4 * kSide + 16, kScratchBytes = kSide * kScratchRowBytes;

// Dk and the slice of Dv in boxes, and whether the kernel is the delta rule's. On a GPU they are
// constants. Without AnyStrides, every operand must be one that moves 16 bytes at a time.
template <int Boxes, int ValueBoxes, bool Delta, bool AnyStrides>
struct FixedShape {
  static constexpr int kMostBoxes = Boxes, kMostValueBoxes = ValueBoxes;
  static constexpr int boxes = Boxes, value_boxes = ValueBoxes;
  static constexpr bool delta = Delta, kAnyStrides = AnyStrides;
  TRIHIP_CONSTEXPR FixedShape(int, int, bool) {}
};

// The host, which unrolls nothing, compiles each atom's code once for all shapes.
struct AnyShape {
  static constexpr int kMostBoxes = 4, kMostValueBoxes = 2;
  static constexpr bool kAnyStrides = true;
  int boxes, value_boxes;
  bool delta;
  TRIHIP_CONSTEXPR AnyShape(int of_keys, int of_values, bool is_delta)
      : boxes(of_keys), value_boxes(of_values), delta(is_delta) {}
};

// Offsets in shared memory.
template <class Shape>
struct Places {
  Shape shape;

  TRIHIP_CONSTEXPR int q(int box) const { return box * kBoxBytes; }
  // Both of a chunk's phases read K. Where reads can transpose, chunks take its two places in turn.
  // Elsewhere the second has it by features.
  TRIHIP_CONSTEXPR int k(int set, int box) const {
    return q(shape.boxes + box) + (kHasTransposingRead ? set * q(shape.boxes) : 0);
  }
  TRIHIP_CONSTEXPR int k_by_features(int box) const { return q(2 * shape.boxes + box); }
  TRIHIP_CONSTEXPR int v_by_features(int box) const { return q(3 * shape.boxes + box); }
  TRIHIP_CONSTEXPR int coefficients(int which) const {
    return v_by_features(shape.value_boxes) + which * kCoefficientBytes;
  }
  TRIHIP_CONSTEXPR int gate(int set, Gate which, int half = 0) const {
    const int first = coefficients(shape.delta ? kInverse1 + 1 : kCoupling);
    return first + (set * (kBeta + 1) + which) * kGateBytes + 4 * half * kSide;
  }
  TRIHIP_CONSTEXPR int scratch(int half) const { return gate(2, kLogDecay) + half * kScratchBytes; }
  TRIHIP_CONSTEXPR int end() const { return scratch(shape.delta ? kHalves : 0); }
};

}  // namespace trihip::causal
