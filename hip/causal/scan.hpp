// Turns the summaries of a sequence's segments into the states at its cuts: see segment.hpp.
//
// A block takes a few columns through all the cuts of one sequence and head, with a thread for each
// row. The first cut has its state already.
#pragma once

#include "../arch/dependent_launch.hpp"
#include "../arch/lane_exchange.hpp"
#include "segment.hpp"

namespace trihip::causal {

class Scan {
 public:
  template <int SharedBytes>
  static TRIHIP_DEVICE void run(const CausalParams& params, char* shared) {
    static_assert(SharedBytes == 256 * sizeof(Row));
    wait_for_previous_launch();
    for_block_items(params, [&](const CausalParams& p, uint64_t item) TRIHIP_LAMBDA {
      const Division slice = divide(item, p.first_segments.slices);
      const Division head = divide(slice.quotient, p.heads);
      const int first = p.first_cut[head.quotient];
      const int end = p.first_cut[head.quotient + 1];
      if (end - first < 2) return;
      const Scan scan(p, head.remainder, int(slice.remainder) * kColumns);
      if (p.beta.data) {
        scan.by_matrices(first, end, shared);
      } else {
        scan.by_numbers(first, end);
      }
    });
  }

 private:
  using Row = lanes::Four;
  static constexpr int kColumns = TRIHIP_CAUSAL_SCAN_COLUMNS;
  static_assert(sizeof(Row) == 4 * kColumns);

  // Threads past the last row, and columns past the last, repeat it and store nothing.
  TRIHIP_DEVICE Scan(const CausalParams& p, uint64_t head, int first_column)
      : p_(p),
        head_(head),
        first_column_(first_column),
        row_(lesser(int(thread_index()), p.keys - 1)) {}

  TRIHIP_DEVICE char* element(int cut, int column) const {
    return summary_column(p_, cut, head_, column) + 4 * row_;
  }

  TRIHIP_DEVICE Row load(int cut) const {
    Row row;
    TRIHIP_UNROLL
    for (int c = 0; c < kColumns; ++c) {
      row.at[c] = load_global<float>(element(cut, lesser(first_column_ + c, p_.values - 1)));
    }
    return row;
  }

  TRIHIP_DEVICE void store(int cut, const Row& row) const {
    if (int(thread_index()) >= p_.keys) return;
    TRIHIP_UNROLL
    for (int c = 0; c < kColumns; ++c) {
      if (first_column_ + c < p_.values) store_global(element(cut, first_column_ + c), row.at[c]);
    }
  }

  TRIHIP_DEVICE void by_numbers(int first, int end) const {
    // Each cut would otherwise cost a whole trip to memory.
    constexpr int kInFlight = 4;
    if (int(thread_index()) >= p_.keys) return;
    Row state = load(first);
    TRIHIP_NO_UNROLL
    for (int cut = first + 1; cut < end; cut += kInFlight) {
      Row added[kInFlight];
      float decay[kInFlight];
      TRIHIP_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        const int own = lesser(cut + i, end - 1);
        added[i] = load(own);
        decay[i] = load_global<float>(summary_column(p_, own, head_, p_.values));
      }
      TRIHIP_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        TRIHIP_UNROLL
        for (int c = 0; c < kColumns; ++c) {
          state.at[c] = multiply_add(decay[i], state.at[c], added[i].at[c]);
        }
        if (cut + i < end) store(cut + i, state);
      }
    }
  }

  TRIHIP_DEVICE void by_matrices(int first, int end, char* shared) const {
    constexpr int kInFlight = 32;
    const bool has_row = int(thread_index()) < p_.keys;
    Row state = load(first);
    TRIHIP_NO_UNROLL
    for (int cut = first + 1; cut < end; ++cut) {
      store_shared(shared + thread_index() * sizeof(Row), has_row ? state : Row{});
      barrier();
      if (has_row) {
        state = load(cut);
        const char* transition = element(cut, p_.values);
        TRIHIP_NO_UNROLL
        for (int key = 0; key < p_.keys; key += kInFlight) {
          const int keys = opaque(p_.keys);
          float factor[kInFlight];
          TRIHIP_UNROLL
          for (int i = 0; i < kInFlight; ++i) {
            factor[i] = load_global<float>(transition + 4 * keys * lesser(key + i, keys - 1));
          }
          TRIHIP_UNROLL
          for (int i = 0; i < kInFlight; ++i) {
            const Row before = load_shared<Row>(shared + (key + i) * sizeof(Row));
            TRIHIP_UNROLL
            for (int c = 0; c < kColumns; ++c) {
              state.at[c] = multiply_add(factor[i], before.at[c], state.at[c]);
            }
          }
        }
        store(cut, state);
      }
      barrier();
    }
  }

  const CausalParams& p_;
  uint64_t head_;
  int first_column_;
  int row_;
};

}  // namespace trihip::causal
