// Chains of 16 x 16 x 16 products on any of the matrix atoms.
//
// An atom adds A times the transpose of B to its accumulators, so the rows of both operands lie
// along k. On every card a lane's accumulators are where an operand has the same rows and k. One
// product's result therefore becomes the next one's operand without leaving the registers. Only
// gfx11 needs more: its operands are whole rows, for which the two half-waves swap what they hold.
#pragma once

#include "../arch/lane_exchange.hpp"
#include "../matmul/panel.hpp"
#include "../number.hpp"

namespace trihip::causal {

constexpr int kSide = 16;

// Which operand of a product a fragment is. They differ only on NVIDIA.
enum Role { kA, kB };

// Keeps clang from moving every read of a long unrolled loop to its start, where they would take
// more registers than there are.
TRIHIP_DEVICE void limit_read_ahead() {
  if constexpr (kOrderIsFree) keep_order();
}

template <class Atom>
struct Square {
  using T = typename Atom::Input;
  static_assert(Atom::kSide == kSide && kIsFloat16<T>);
  static constexpr int kLanes = Atom::kLanes, kCount = Atom::kAccumulators, kPieces = Atom::kPieces;
  static constexpr bool kIsMfma = kLanes == 64, kHasWholeRows = kPieces == 2,
                        kHasTwoRows = Atom::kAccRun == 2;
  // MFMA's atom takes two instructions' worth of k in a piece, of which this uses the first.
  static constexpr int kPieceBytes = kIsMfma ? 8 : kChunkBytes;
  static constexpr int kBytes = kSide * kSide * sizeof(T);

  struct Sums {
    typename Atom::Accumulators at;
  };
  struct Fragment {
    Chunk piece[kPieces];
  };

  static TRIHIP_CONSTEXPR Coord sum_coord(int lane, int index) {
    return Atom::acc_coord(lane, index);
  }

  // The row and byte at which a lane reads its first piece. A second one is the next 16 bytes.
  static TRIHIP_CONSTEXPR Coord piece_coord(Role role, int lane) {
    const Coord coord = role == kA ? Atom::a_coord(lane, 0) : Atom::b_coord(lane, 0);
    return {coord.row, kIsMfma ? coord.at / 2 : coord.at};
  }

  // Row n of the state's fragments stands for this one of a wave's 16 columns of V. The order gives
  // each lane runs of four neighbouring columns of the output, which it stores as 8 bytes.
  static TRIHIP_CONSTEXPR int column_of(int n) {
    if (kHasTwoRows) return n % 8 / 2 * 4 + n / 8 * 2 + n % 2;
    return kHasWholeRows ? n / 8 * 8 + n % 2 * 4 + n % 8 / 2 : n;
  }

  // The accumulator that is element i of one of those runs.
  static TRIHIP_CONSTEXPR int in_run(int run, int i) {
    return kHasTwoRows ? 2 * run + i / 2 * 4 + i % 2 : 4 * run + i;
  }

  // `offset` is the swizzled one of the lane's first piece.
  static TRIHIP_DEVICE Fragment read(const char* box, int offset) {
    Fragment fragment = {};
    if constexpr (kIsMfma) {
      put_element<8>(fragment.piece[0], 0, load_shared<uint64_t>(box + offset));
    } else {
      TRIHIP_UNROLL
      for (int i = 0; i < kPieces; ++i) fragment.piece[i] = Atom::read(box + (offset ^ i * 16));
    }
    return fragment;
  }

  // Fragments that one wave makes for others pass through shared memory lane by lane.
  static TRIHIP_CONSTEXPR int lane_offset(int lane, int piece) {
    return (kHasWholeRows ? lane % kSide + piece * kSide : lane) * kPieceBytes;
  }

  static TRIHIP_DEVICE void save(char* place, int lane, const Fragment& fragment) {
    const Chunk& own = fragment.piece[0];
    if constexpr (kHasWholeRows) {
      const Chunk half = blend<4>(lane < kSide ? 15 : 0, own, fragment.piece[1]);
      store_shared(place + lane * kPieceBytes, half);
    } else {
      store_shared(place + lane * kPieceBytes, element<kPieceBytes>(own, 0));
    }
  }

  static TRIHIP_DEVICE Fragment restore(const char* place, int lane) {
    Fragment fragment = {};
    TRIHIP_UNROLL
    for (int i = 0; i < kPieces; ++i) {
      const auto piece = load_shared<Bits<kPieceBytes>>(place + lane_offset(lane, i));
      put_element<kPieceBytes>(fragment.piece[i], 0, piece);
    }
    return fragment;
  }

  static TRIHIP_DEVICE void multiply(Sums& sums, const Fragment& a, const Fragment& b) {
    Atom::multiply(sums.at, a.piece, b.piece, 0);
  }

  static TRIHIP_DEVICE Fragment as_b(Fragment a) {
    const Chunk own = a.piece[0];
    if constexpr (kHasTwoRows) a.piece[0] = {{own.word[0], own.word[2], own.word[1], own.word[3]}};
    return a;
  }

  // Rounds accumulators into the A operand that has the same rows.
  static TRIHIP_SHARED Fragment narrowed(const Sums& sums, [[maybe_unused]] int lane) {
    Chunk own = {};
    TRIHIP_UNROLL
    for (int w = 0; w < kCount / 2; ++w) own.word[w] = rounded(sums.at[2 * w], sums.at[2 * w + 1]);
    if constexpr (kHasWholeRows) {
      // The lower half-wave has the even k, and the upper one the odd.
      const Chunk other = lanes::from_other_half<kLanes>(own);
      const uint32_t first = lane < kSide ? 0x5410 : 0x1054;
      Fragment whole;
      TRIHIP_UNROLL
      for (int w = 0; w < 8; ++w) {
        whole.piece[w / 4].word[w % 4] =
            pick_bytes(own.word[w / 2], other.word[w / 2], first + w % 2 * 0x2222);
      }
      return whole;
    } else {
      return {{own}};
    }
  }

  static TRIHIP_SHARED Sums widened(const Fragment& a, [[maybe_unused]] int lane) {
    Sums sums;
    TRIHIP_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if constexpr (kHasWholeRows) {
        sums.at[i] = widen(T{uint16_t(a.piece[i / 4].word[i % 4] >> lane / kSide * 16)});
      } else {
        sums.at[i] = widen(T{element<2>(a.piece[0], i)});
      }
    }
    return sums;
  }

  // For each accumulator, the one of 16 floats that belongs to its column.
  static TRIHIP_SHARED Sums by_column(const char* floats, int lane) {
    constexpr int kRun = Atom::kAccRun;
    Sums sums;
    TRIHIP_UNROLL
    for (int first = 0; first < kCount; first += kRun) {
      Chunk run = {};
      const char* address = floats + 4 * sum_coord(lane, first).at;
      put_element<4 * kRun>(run, 0, load_shared<Bits<4 * kRun>>(address));
      TRIHIP_UNROLL
      for (int i = 0; i < kRun; ++i) sums.at[first + i] = bit_cast<float>(run.word[i]);
    }
    return sums;
  }

  static TRIHIP_SHARED Sums by_row(const char* floats, int lane) {
    Sums sums;
    TRIHIP_UNROLL
    for (int i = 0; i < kCount; ++i) {
      sums.at[i] = load_shared<float>(floats + 4 * sum_coord(lane, i).row);
    }
    return sums;
  }

  static TRIHIP_DEVICE Sums times(Sums sums, const Sums& factors) {
    TRIHIP_UNROLL
    for (int i = 0; i < kCount; ++i) sums.at[i] *= factors.at[i];
    return sums;
  }

  // Makes clang have the values ready at this point, whether they are loaded or worked out.
  static TRIHIP_DEVICE void settle(Sums& sums) {
    if constexpr (kCountsLoads) {
      TRIHIP_UNROLL
      for (int i = 0; i < kCount; ++i) {
        float value = sums.at[i];
        wait_for_load(value);
        sums.at[i] = value;
      }
    }
  }

 private:
  // The whole state is rounded once for each chunk. Without an instruction for bf16, ties to even
  // would take longer than the products. Adding half a unit in the last place and truncating takes
  // half the instructions, and differs only in sending ties away from zero.
  static TRIHIP_DEVICE uint32_t rounded(float low, float high) {
#if !TRIHIP_HAS_BF16_CONVERT
    if constexpr (kSame<T, BF16>) {
      const auto nudged = [](float value) TRIHIP_LAMBDA {
        const float power = bit_cast<float>(bit_cast<uint32_t>(value) & 0xff800000);
        return bit_cast<uint32_t>(multiply_add(power, 0x1p-8f, value));
      };
      return pick_bytes(nudged(low), nudged(high), 0x7632);
    }
#endif
    return narrow_pair<T>(low, high);
  }
};

}  // namespace trihip::causal
