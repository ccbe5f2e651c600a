// Deals out the elements of small or narrow matrices. Their rows are so short that working out what
// becomes of an element takes longer than moving it. But the answer repeats: with every matrix of a
// batch, and with every row of a tall matrix, away from the diagonal. So a thread works it out
// once, and then makes the same access in one period after another.
//
//   | period 0      | period 1      | period 2      | period 3      | ...   a run of the output
//   | t0 t1 t2 t3   | t0 t1 t2 t3   | t4 t5 t6 t7   | t4 t5 t6 t7   |       its threads
//   | span 0                        | span 1                        |       with two repeats
#pragma once

#include "abi/periods.h"
#include "chunk.hpp"

namespace trihip {

// Which run: one of a group that is interleaved.
struct RunIndex {
  uint64_t group;
  uint64_t member;
};

// Accesses of one thread, in consecutive periods, that are alike. One that is in no zone comes
// alone, and may overhang the run.
struct Repeats {
  int64_t first;  // the element of the run at which the first access starts
  int count;
  int64_t input_step;
};

// The folded loop for accesses of Width elements. find_run(p, index) gives a run, whose `start` is
// its address in the output, and body(p, run, repeats) makes the accesses. That is mostly one call
// for an item, so nothing is kept for the next: it would take registers from the body.
template <int Size, int Width, class Params, class FindRun, class Body>
TRIHIP_DEVICE void for_repeats(const Params& params, const FindRun& find_run, const Body& body) {
  for_thread_items(params, [&](const Params&, uint64_t item) TRIHIP_LAMBDA {
    TRIHIP_NO_UNROLL
    for (int done = 0; done < int(params.periods.repeats);) {
      const Params& p = reread(params);
      const Periods& periods = p.periods;
      const Division lane = divide(opaque_value(item), periods.lanes);
      Division member = {lane.quotient, 0};
      if (periods.interleaved.value > 1) member = divide(lane.quotient, periods.interleaved);
      const Division span = divide(member.quotient, periods.spans);
      const auto run = find_run(p, RunIndex{span.quotient, member.remainder});
      const uint64_t period = span.remainder * periods.repeats + done;
      const int64_t first = (period * periods.lanes.value + lane.remainder) * Width -
                            (uint32_t(run.start) & periods.align_mask) / Size;
      if (first >= periods.length) return;

      uint64_t room = 0;
      int64_t input_step = 0;
      TRIHIP_NO_UNROLL
      for (const Zone& zone : periods.zones) {
        if (first < zone.begin || first + Width > zone.end) continue;
        room = zone.end - Width - first, input_step = zone.input_step;
      }
      const int count =
          clamp(divide(room / Width, periods.lanes).quotient + 1, 1, periods.repeats - done);
      done += count;
      if (first > -Width) body(p, run, Repeats{first, count, input_step});
    }
  });
}

}  // namespace trihip
