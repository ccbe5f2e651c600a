// Copies small or narrow matrices, with any strides, as hip/periods.hpp deals them out. An access
// is one element of the output, or as many as fill four bytes. A thread works out where each comes
// from and where it goes. Then it loads those of a few periods one by one, waits once, stores them,
// as a word if it can, and goes on to the next few. Neighbouring threads load from the same few
// cache lines in whatever order, so this also transposes.
#pragma once

#include "../listing.hpp"
#include "../periods.hpp"
#include "address.hpp"

namespace trihip {

// What becomes of one element: the output gets (source & kept) ^ flipped.
template <int Size>
struct Route {
  bool loads;
  bool stores;
  uint64_t source;
  uint64_t output;
  Chunk kept;
  Chunk flipped;

  // Only complex elements have any bit changed.
  TRIHIP_DEVICE Bits<Size> apply(Bits<Size> loaded) const {
    Chunk value = {};
    put_element<Size>(value, 0, loaded);
    TRIHIP_UNROLL
    for (int w = 0; w < 4 && Size >= 8; ++w) {
      value.word[w] = (value.word[w] & kept.word[w]) ^ flipped.word[w];
    }
    return element<Size>(value, 0);
  }
};

struct CopyRun {
  Offsets offsets;  // of its first matrix
  int64_t line;     // if it is a line
  uint64_t start;
};

TRIHIP_DEVICE CopyRun find_run(const CopyParams& p, RunIndex index) {
  const Offsets offsets = find_offsets(p, index.group * greater<uint64_t>(p.runs.matrices, 1));
  const uint64_t start = p.runs.matrices == 0 ? line_address(p.output, index.member) : p.runs.start;
  return {offsets, int64_t(index.member), start + offsets.output};
}

// Of element `index` of a run.
template <int Size>
TRIHIP_DEVICE Route<Size> find_route(const CopyParams& p, const CopyRun& run, int64_t index) {
  Route<Size> route = {};
  if (index < 0 || index >= p.periods.length) return route;
  Offsets offsets = run.offsets;
  int64_t line = run.line, at = index;
  if (p.runs.matrices != 0) {
    const Division matrix = divide(index, p.runs.area);
    offsets.input += matrix.quotient * p.batch_strides[0][0];
    offsets.output += matrix.quotient * p.batch_strides[0][1];
    const Listing& list = p.runs.listing;
    const bool backward = list.sign < 0;
    const Entry entry =
        find_entry(list, backward ? p.runs.area.value - 1 - matrix.remainder : matrix.remainder);
    line = list.row_origin + (backward ? -entry.row : entry.row);
    at = list.column_origin + (backward ? -entry.column : entry.column);
  }
  route.output = element_address(p.output, line, at) + offsets.output;
  // The element's sector, along the line. What it holds of another line may be written too.
  constexpr int kSector = TRIHIP_SECTOR_BYTES / Size;
  const int64_t sector = at - route.output % TRIHIP_SECTOR_BYTES / Size;
  bool sector_is_written = sector < 0 || sector + kSector > p.output.width;
  for_passes(p, [&](const CopyPass& pass) TRIHIP_LAMBDA {
    sector_is_written |= sector - line <= pass.band.hi && sector - line + kSector > pass.band.lo;
    if (!is_live(pass.band, at - line)) return;
    route.loads = pass.kind != TRIHIP_PASS_FILLS, route.stores = true;
    route.kept = chunk_of(pass.kept), route.flipped = chunk_of(pass.flipped);
    if (route.loads) route.source = source_address(pass, line, at) + offsets.input;
  });
  if (p.runs.rewrites && sector_is_written && !route.stores) {
    return {true, true, route.output, route.output, {{~0u, ~0u, ~0u, ~0u}}, {}};
  }
  return route;
}

// The routes of one access, as they move on from period to period.
template <int Size, int Width, int InFlight>
struct Access {
  using Value = Bits<greater(Size, 4)>;

  Route<Size> routes[Width];
  int64_t input_step;
  int64_t output_step;
  Value values[Width][InFlight];  // a route that fills keeps its value here throughout

  // Whether one store can write all its elements.
  TRIHIP_DEVICE bool is_word() const {
    bool word = Width > 1 && (routes[0].output | output_step) % 4 == 0;
    TRIHIP_UNROLL
    for (int w = 0; w < Width; ++w) {
      word &= routes[w].stores && routes[w].output == routes[0].output + w * Size;
    }
    return word;
  }

  // Does the next Count periods.
  template <int Count>
  TRIHIP_DEVICE void move(bool word) {
    TRIHIP_UNROLL
    for (int w = 0; w < Width; ++w) {
      if (!routes[w].loads) continue;
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i) {
        values[w][i] = load_global<Bits<Size>>(next(routes[w].source, input_step));
      }
    }
    TRIHIP_UNROLL
    for (int i = 0; i < Width * Count; ++i) wait_for_load(values[i / Count][i % Count]);

    if constexpr (Width > 1) {
      if (word) {
        TRIHIP_UNROLL
        for (int i = 0; i < Count; ++i) {
          uint32_t packed = pick_bytes(values[0][i], values[1][i], Size == 1 ? 0x40 : 0x5410);
          if constexpr (Size == 1) {
            packed = pick_bytes(packed, pick_bytes(values[2][i], values[3][i], 0x40), 0x5410);
          }
          store_global(next(routes[0].output, output_step), packed);
        }
        return;
      }
    }
    TRIHIP_UNROLL
    for (int w = 0; w < Width; ++w) {
      if (!routes[w].stores) continue;
      TRIHIP_UNROLL
      for (int i = 0; i < Count; ++i) {
        store_global(next(routes[w].output, output_step), routes[w].apply(values[w][i]));
      }
    }
  }

  // Left alone, the compiler would keep each multiple of the step in registers of its own.
  static TRIHIP_DEVICE char* next(uint64_t& address, int64_t step) {
    char* const here = as_pointer(address);
    address = opaque_value(address + step);
    return here;
  }
};

template <int Size, int InFlight>
TRIHIP_DEVICE void copy_periodic(const CopyParams& params) {
  constexpr int kWidth = greater(4 / Size, 1);
  for_repeats<Size, kWidth>(
      params, [](const CopyParams& p, RunIndex index) TRIHIP_LAMBDA { return find_run(p, index); },
      [](const CopyParams& p, const CopyRun& run, const Repeats& repeats) TRIHIP_LAMBDA {
        Access<Size, kWidth, InFlight> access = {{}, repeats.input_step, p.runs.output_step, {}};
        bool stores = false;
        TRIHIP_UNROLL
        for (int w = 0; w < kWidth; ++w) {
          access.routes[w] = find_route<Size>(reread(p), run, repeats.first + w);
          stores |= access.routes[w].stores;
        }
        TRIHIP_UNROLL
        for (int i = 0; i < kWidth * InFlight; ++i) {
          access.values[i / InFlight][i % InFlight] =
              element<greater(Size, 4)>(access.routes[i / InFlight].flipped, 0);
        }
        const bool word = access.is_word();
        int left = stores ? repeats.count : 0;
        TRIHIP_NO_UNROLL
        for (; left >= InFlight; left -= InFlight) access.template move<InFlight>(word);
        TRIHIP_NO_UNROLL
        for (; left > 0; --left) access.template move<1>(word);
      });
}

}  // namespace trihip
