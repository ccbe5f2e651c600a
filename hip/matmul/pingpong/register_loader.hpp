// Brings k-tiles into a single LDS buffer through registers. gfx942's 64 KiB of LDS hold only one
// k-tile of 256 x 256, so the registers are the second buffer.
//
// A loader has no branch. At a k-tile that it cannot load, it moves bytes that are safe to read,
// and edges.hpp overwrites them.
#pragma once

#include "../../transpose.hpp"
#include "../operand_view.hpp"
#include "copy_map.hpp"

namespace trihip {

template <class Map>
class RegisterStage {
 public:
  TRIHIP_DEVICE RegisterStage(const OperandView& view, uint32_t thread)
      : cursor_(global_layout_of<Map>(view), thread),
        last_k_(last_vector_k<Map>(view)),
        first_store_(Map::first_store(thread)) {}

  TRIHIP_DEVICE void load(int k) {
    unrolled<Map::kLoads>([&](int i) TRIHIP_LAMBDA {
      const char* address = cursor_.address(lesser(k, last_k_), i);
      held_[i] = {};
      put_element<Map::kLoadBytes>(held_[i], 0,
                                   load_global<Bits<Map::kLoadBytes>, Map::kSize>(address));
    });
  }

  TRIHIP_DEVICE void store(char* panel) const {
    unrolled<Map::kStores>([&](int i) TRIHIP_LAMBDA {
      char* address = panel + Map::store_offset(first_store_, i);
      if constexpr (Map::kTransposes) {
        store_shared(address, transpose<Map::kSize, Map::kRun>(held_, i));
      } else {
        store_shared(address, held_[i]);
      }
    });
  }

 private:
  ScalarCursor<Map> cursor_;
  int last_k_;
  int first_store_;
  Chunk held_[Map::kLoads];
};

template <class Timetable, bool AKMajor, bool BKMajor>
class RegisterLoader {
  static_assert(Timetable::kBuffers == 1);
  static constexpr int kSize = sizeof(typename Timetable::Atom::Input);
  template <int Rows, bool KMajor>
  using Map = Either<KMajor, ChunkMap<KMajorLayout<kSize, Rows>>, TransposingMap<kSize, Rows>>;

  // Each panel is stored as soon as it is free, and loaded two turns earlier. That is 1000 to 2000
  // cycles, which is assumed to cover a miss in the L2 cache, and leaves each memory phase a share
  // of the work.
  static constexpr int kStoreA = Timetable::free_from(Timetable::kLastARead);
  static constexpr int kStoreB = Timetable::free_from(Timetable::kLastBRead);
  static constexpr int kLatencyTurns = 2;

 public:
  using AMap = Map<panel_rows(Timetable::kRows), AKMajor>;
  using BMap = Map<panel_rows(Timetable::kColumns), BKMajor>;

  TRIHIP_DEVICE RegisterLoader(const OperandViews& views, uint32_t thread)
      : a_(views.a, thread), b_(views.b, thread) {}

  // Does what is due at Time for the k-tile that starts at `k`.
  template <int Time>
  TRIHIP_DEVICE void advance(int k, char* buffer) {
    if constexpr (Time == kStoreB) b_.store(buffer + AMap::Layout::kBytes);
    if constexpr (Time == kStoreA) a_.store(buffer);
    if constexpr (Time == kStoreB - kLatencyTurns) b_.load(k);
    if constexpr (Time == kStoreA - kLatencyTurns) a_.load(k);
  }

  // The compiler waits for these loads itself.
  TRIHIP_DEVICE void wait_for_next() {}
  TRIHIP_DEVICE void drain() {}

 private:
  RegisterStage<AMap> a_;
  RegisterStage<BMap> b_;
};

}  // namespace trihip
