// Counts shared-memory bank conflicts from a staged kernel's own address maps.
// bank_conflicts.rs appends a main() that reports on every row of the variant table.
#include <algorithm>
#include <cstdio>
#include <map>
#include <set>

#include "arch/fma.hpp"
#include "arch/mfma.hpp"
#include "arch/mma.hpp"
#include "arch/outer.hpp"
#include "arch/wmma.hpp"
#include "matmul/staged.hpp"

using namespace trihip;

// Which lanes are served together. Most accesses take consecutive lanes, 128 bytes at a time.
// CDNA's 16-byte reads pair other lanes, and gfx950's have 64 banks (the HipKittens paper).
enum Phases { kConsecutive, kCdnaReads, kCdna4Reads };

int phase_of(int lane, int bytes, Phases phases) {
  if (bytes < 16 || phases == kConsecutive) return lane / (128 / std::max(bytes, 4));
  const int quad = lane / 4 % 8;
  const int cdna[] = {0, 1, 2, 3, 1, 0, 3, 2}, cdna4[] = {0, 1, 1, 0, 1, 0, 0, 1};
  return lane / 32 * 4 + (phases == kCdnaReads ? cdna : cdna4)[quad];
}

// The most different words that one bank must serve in one phase: 1 is free of conflicts.
template <class Offset>
int ways(int threads, int bytes, Phases phases, Offset offset) {
  const int banks = bytes == 16 && phases == kCdna4Reads ? 64 : 32;
  std::map<std::pair<int, int>, std::set<int>> words;
  size_t most = 0;
  for (int thread = 0; thread < threads; ++thread) {
    for (int byte = 0; byte < bytes; byte += 4) {
      const int word = (offset(thread) + byte) / 4;
      auto& served = words[{phase_of(thread, bytes, phases), word % banks}];
      served.insert(word);
      most = std::max(most, served.size());
    }
  }
  return int(most);
}

template <class Panel>
int store_ways() {
  int most = 0;
  for (int i = 0; i < Panel::kStores; ++i) {
    most = std::max(most, ways(Panel::kThreads, Panel::kStoreBytes, kConsecutive, [&](int thread) {
                      return Panel::store_offset(Panel::offset(Panel::source(thread, 0)), i);
                    }));
  }
  return most;
}

template <class Order>
void report(const char* name, Phases phases) {
  using Kernel = Staged<Order>;
  using Atom = typename Order::Atom;
  using Reader = typename Order::Reader;
  constexpr int kThreads = Order::kThreads, kBytes = std::min(Atom::kStepBytes, 16);
  int reads = 0, sums = 0;
  for (int slice = 0; slice < Order::kSlices; ++slice) {
    for (int piece = 0; piece < Atom::kPieces; ++piece) {
      for (int i = 0; i < std::max(Order::kDown, Order::kAcross); ++i) {
        const auto a = [&](int t) { return Reader(t).a(0, slice, i % Order::kDown, piece); };
        const auto b = [&](int t) { return Reader(t).b(0, slice, i % Order::kAcross, piece); };
        reads =
            std::max({reads, ways(kThreads, kBytes, phases, a), ways(kThreads, kBytes, phases, b)});
      }
    }
  }
  for (int first = 0; first < Atom::kSums; first += Atom::kSumRun) {
    sums = std::max(sums, ways(kThreads, Atom::kSumRun * sizeof(typename Kernel::Sum), kConsecutive,
                               [&](int t) { return Kernel::sum_offset(t, 0, 0, first); }));
  }
  const int stores =
      std::max(store_ways<typename Order::APanel>(), store_ways<typename Order::BPanel>());
  std::printf("%s %d %d %d\n", name, reads, stores, sums);
}
