// Brings k-tiles into a ring of LDS buffers with gfx950's direct-to-LDS loads, which need neither
// registers nor LDS writes. An operand keeps its storage order in LDS, and is transposed as it is
// read. Lines must start at multiples of 4 bytes. It has the same members as RegisterLoader.
#pragma once

#include "../operand_view.hpp"
#include "copy_map.hpp"
#include "mn_major_layout.hpp"

namespace trihip {

template <class Map>
class DirectStage {
 public:
  TRIHIP_DEVICE DirectStage(const OperandView& view, uint32_t thread)
      : cursor_(global_layout_of<Map>(view), thread), last_k_(last_vector_k<Map>(view)) {}

  // `first` is where in the panel the wave's first chunk goes.
  TRIHIP_DEVICE void load(DirectLoads& loads, int i, int k, char* first) const {
    loads.issue(first + Map::store_offset(0, i), cursor_.base(lesser(k, last_k_)),
                cursor_.offset(i));
  }

 private:
  ScalarCursor<Map> cursor_;
  int last_k_;
};

template <class Timetable, bool AKMajor, bool BKMajor>
class DirectLoader {
  static constexpr int kSize = sizeof(typename Timetable::Atom::Input);
  template <int Rows, bool KMajor>
  using Map = ChunkMap<Either<KMajor, KMajorLayout<kSize, Rows>, MnMajorLayout<kSize, Rows>>>;

 public:
  using AMap = Map<Timetable::kRows, AKMajor>;
  using BMap = Map<Timetable::kColumns, BKMajor>;

  TRIHIP_DEVICE DirectLoader(const OperandViews& views, uint32_t thread)
      : a_(views.a, thread),
        b_(views.b, thread),
        wave_offset_(AMap::first_store(opaque_uniform(thread / 64 * 64))) {}

  template <int Time>
  TRIHIP_DEVICE void advance(int k, char* buffer) {
    char* first = buffer + wave_offset_;
    constexpr int kFirst = issued_before(Time);
    unrolled<issued_before(Time + 1) - kFirst>([&](int own) TRIHIP_LAMBDA {
      const int i = kFirst + own;
      if (i < BMap::kLoads) return b_.load(loads_, i, k, first + AMap::Layout::kBytes);
      a_.load(loads_, i - BMap::kLoads, k, first);
    });
  }

  // In a k-tile's last turn: the next one must land, and the one after stays in flight.
  TRIHIP_DEVICE void wait_for_next() { loads_.wait<issued_before(-Timetable::kTurns)>(); }
  TRIHIP_DEVICE void drain() { loads_.wait<0>(); }

 private:
  static constexpr int kLoads = AMap::kLoads + BMap::kLoads;

  // B's loads go first, since its panel is free first. They are spread over up to three turns: a
  // group's four waves need 64 cycles to issue one load each, and a short memory phase has 256.
  static TRIHIP_CONSTEXPR int time_of(int i) {
    const int spread = Timetable::free_from(Timetable::kLastBRead) +
                       i * lesser(int(Timetable::kTurns), 3) / kLoads;
    return i < BMap::kLoads ? spread : greater(spread, Timetable::free_from(Timetable::kLastARead));
  }

  static TRIHIP_CONSTEXPR int issued_before(int time) {
    int count = 0;
    for (int i = 0; i < kLoads; ++i) count += time_of(i) < time;
    return count;
  }

  DirectLoads loads_;
  DirectStage<AMap> a_;
  DirectStage<BMap> b_;
  int wave_offset_;
};

}  // namespace trihip
