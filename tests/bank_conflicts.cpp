// Counts shared-memory bank conflicts from a staged kernel's own address maps.
// bank_conflicts.rs appends a main() that reports on every row of the variant table.
#include <algorithm>
#include <cstdio>

#include "arch/fma.hpp"
#include "arch/mfma.hpp"
#include "arch/mma.hpp"
#include "arch/outer.hpp"
#include "arch/wmma.hpp"
#include "matmul/double_buffered.hpp"
#include "matmul/pingpong/direct_loader.hpp"
#include "matmul/pingpong/mainloop.hpp"
#include "matmul/pingpong/register_loader.hpp"
#include "matmul/staged.hpp"
#include "matmul/widening.hpp"

using namespace trihip;

constexpr int kMostThreads = 1024;

// Which lanes are served together. Most accesses take consecutive lanes, 128 bytes at a time.
// The 16-byte reads of CDNA and RDNA3 pair other lanes. gfx950 reads from 64 banks, and so serves
// twice the lanes (the HipKittens paper, and the LDS measurements in nod-ai/amd-shark-ai).
enum Phases { kConsecutive, kCdnaReads, kCdna4Reads };

int phase_of(int lane, int bytes, Phases phases) {
  if (bytes == 8 && phases == kCdna4Reads) return lane / 32;
  if (bytes < 16 || phases == kConsecutive) return lane / (128 / std::max(bytes, 4));
  const int quad = lane / 4 % 8;
  const int cdna[] = {0, 1, 2, 3, 1, 0, 3, 2}, cdna4[] = {0, 1, 1, 0, 1, 0, 0, 1};
  return lane / 32 * 4 + (phases == kCdnaReads ? cdna : cdna4)[quad];
}

// The most different words that one bank must serve in one phase: 1 is free of conflicts.
int ways(int threads, int bytes, Phases phases, const int* offsets) {
  const int banks = bytes >= 8 && phases == kCdna4Reads ? 64 : 32;
  // For each phase and bank, the words that it has served. A phase has at most 32 lanes.
  static int words[kMostThreads][64][32];
  unsigned char counts[kMostThreads][64] = {};
  int most = 0;
  for (int thread = 0; thread < threads; ++thread) {
    const int phase = phase_of(thread, bytes, phases);
    for (int byte = 0; byte < bytes; byte += 4) {
      const int word = (offsets[thread] + byte) / 4, bank = word % banks;
      int *served = words[phase][bank], count = counts[phase][bank], i = 0;
      while (i < count && served[i] != word) ++i;
      if (i < count) continue;
      served[counts[phase][bank]++] = word;
      most = std::max(most, count + 1);
    }
  }
  return most;
}

template <class Offset>
int ways(int threads, int bytes, Phases phases, Offset offset) {
  int offsets[kMostThreads];
  for (int thread = 0; thread < threads; ++thread) offsets[thread] = offset(thread);
  return ways(threads, bytes, phases, static_cast<const int*>(offsets));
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
void print(const char* name, int reads, int stores) {
  using Kernel = Staged<Order>;
  using Atom = typename Order::Atom;
  int acc = 0;
  for (int first = 0; first < Atom::kAccumulators; first += Atom::kAccRun) {
    acc = std::max(
        acc, ways(Order::kThreads, Atom::kAccRun * sizeof(typename Kernel::AccType), kConsecutive,
                  [&](int t) { return Kernel::acc_offset(t, 0, 0, first); }));
  }
  std::printf("%s %d %d %d\n", name, reads, stores, acc);
}

// `wave_row` gives the first row of a thread's wave, whose `atoms` are `step` rows apart.
template <class Order, class Layout, class WaveRow>
int fragment_ways(int atoms, int step, Phases phases, WaveRow wave_row) {
  int most = 0;
  for (int i = 0; i < atoms * Order::kKSlices * Layout::kReads; ++i) {
    const Coord corner = {i % atoms * step, i / atoms % Order::kKSlices * kKSliceBytes};
    most = std::max(most, ways(Order::kThreads, Layout::kReadBytes, phases, [&](int t) {
                      const int first = Order::template first_read<Layout>(t, wave_row(t));
                      return Layout::read_offset(first, corner, i / atoms / Order::kKSlices);
                    }));
  }
  return most;
}

template <class Map>
int copy_ways() {
  int most = 0;
  for (int i = 0; i < Map::kStores; ++i) {
    most = std::max(most, ways(kPingPongThreads, Map::kStoreBytes, kConsecutive,
                               [&](int t) { return Map::store_offset(Map::first_store(t), i); }));
  }
  return most;
}

template <class Order>
void report_ping_pong(const char* name, Phases phases) {
  const int a = fragment_ways<Order, typename Order::ALayout>(
      Order::kDown, Order::kRowStep, phases, [](int t) { return Order::corner(t).row; });
  const int b = fragment_ways<Order, typename Order::BLayout>(
      Order::kAcross, Order::kColumnStep, phases, [](int t) { return Order::corner(t).at; });
  print<Order>(name, std::max(a, b),
               std::max(copy_ways<typename Order::AMap>(), copy_ways<typename Order::BMap>()));
}

template <class Order>
void report(const char* name, Phases phases) {
  using Atom = typename Order::Atom;
  using Reader = typename Order::Reader;
  constexpr int kThreads = Order::kThreads, kBytes = std::min(Atom::kKSliceBytes, 16);
  int reads = 0;
  for (int slice = 0; slice < Order::kKSlices; ++slice) {
    for (int piece = 0; piece < Atom::kPieces; ++piece) {
      for (int i = 0; i < std::max(Order::kDown, Order::kAcross); ++i) {
        const auto a = [&](int t) { return Reader(t).a(0, slice, i % Order::kDown, piece); };
        const auto b = [&](int t) { return Reader(t).b(0, slice, i % Order::kAcross, piece); };
        reads =
            std::max({reads, ways(kThreads, kBytes, phases, a), ways(kThreads, kBytes, phases, b)});
      }
    }
  }
  const int stores =
      std::max(store_ways<typename Order::APanel>(), store_ways<typename Order::BPanel>());
  print<Order>(name, reads, stores);
}
