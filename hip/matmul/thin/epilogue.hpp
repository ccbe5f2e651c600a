// Turns a thin product's accumulators into elements of C.
//
// Where C's rows are wide and each thread has whole sums, it stores them from its registers. All
// else passes through shared memory. There the k-lanes' sums are added up, and neighbouring threads
// then store neighbouring elements, however narrow C is.
#pragma once

#include "from_registers.hpp"
#include "shared_sums.hpp"

namespace trihip {

// Where one of a tile's elements is, counted from the tile's corner and the group's first matrix.
struct InTile {
  uint32_t matrix;
  uint32_t row;
  uint32_t column;

  static TRIHIP_DEVICE InTile of(const ThinParams& p, uint32_t element) {
    const uint32_t along = take_digit(element, p.line_length), line = take_digit(element, p.lines);
    return {element, p.by_columns ? along : line, p.by_columns ? line : along};
  }

  TRIHIP_DEVICE bool is_in_c(const ThinPlace& place) const {
    return int(row) < place.rows.tile_count && int(column) < place.columns.tile_count;
  }
};

TRIHIP_DEVICE uint32_t matrices_in(const ThinParams& p, const ThinPlace& place) {
  return lesser(p.group_size, p.matrices - place.first_matrix);
}

// With those past a ragged edge.
TRIHIP_DEVICE uint32_t elements_in(const ThinParams& p, const ThinPlace& place) {
  return matrices_in(p, place) * uint32_t(p.lines.value) * uint32_t(p.line_length.value);
}

template <class Input, int Threads, class Shared>
TRIHIP_DEVICE void store_singly(const ThinParams& params, const ThinPlace& place, const Shared& all,
                                uint32_t thread) {
  TRIHIP_NO_UNROLL
  for (uint32_t element = thread; element < elements_in(params, place); element += Threads) {
    const ThinParams& p = reread(params);
    const InTile at = InTile::of(p, element);
    if (!at.is_in_c(place)) continue;
    const uint32_t matrix = place.first_matrix + at.matrix;
    AccumulatorOf<Input> sum[1];
    all.totals({element}, sum);
    store_element<Input>(p.product, matrix, find_matrices(p, place.piece, matrix).c,
                         place.rows.tile_first + at.row, place.columns.tile_first + at.column,
                         sum[0]);
  }
}

// The same with no scales or addend, for `Count` elements at a time and with no branch between
// them. One at a time, each took an H200's thread 500 cycles.
template <class Input, int Threads, int Count, class Shared>
TRIHIP_DEVICE void store_several(const ThinParams& params, const ThinPlace& place,
                                 const Shared& all, uint32_t thread) {
  using Sum = AccumulatorOf<Input>;
  const ThinParams& p = reread(params);
  const uint32_t first_row = place.rows.tile_first, first_column = place.columns.tile_first;
  char* const group = find_matrices(p, place.piece, place.first_matrix).c;
  const auto address_of = [&](const ThinParams& p, uint32_t matrix, uint32_t row,
                              uint32_t column) TRIHIP_LAMBDA {
    const MatmulOutput& c = p.product.c;
    return group + matrix * p.matrix_strides[2] + row * c.row_stride + column * c.column_stride;
  };
  const bool contiguous = p.stores == TRIHIP_THIN_CONTIGUOUS;
  const uint32_t end =
      contiguous ? matrices_in(p, place) * place.rows.tile_count * place.columns.tile_count
                 : elements_in(p, place);
  const auto each = [](const auto& body) TRIHIP_LAMBDA {
    TRIHIP_UNROLL
    for (int i = 0; i < Count; ++i) body(i);
  };

  TRIHIP_NO_UNROLL
  for (uint32_t first = thread; first < end; first += Count * Threads) {
    const ThinParams& p = reread(params);
    const MatmulOutput& c = p.product.c;
    // A bit for each element: it is in C, it is live, and it is on the main diagonal.
    uint32_t inside = 0, live = 0, on_diagonal = 0;
    uint32_t elements[Count];
    char* addresses[Count];
    each([&](int i) TRIHIP_LAMBDA {
      inside |= uint32_t(first + i * Threads < end) << i;
      elements[i] = lesser(first + i * Threads, end - 1);
    });
    if (contiguous) {
      char* const tile = address_of(p, 0, first_row, first_column);
      each([&](int i) TRIHIP_LAMBDA { addresses[i] = tile + elements[i] * p.output_size; });
      live = inside;
    } else {
      each([&](int i) TRIHIP_LAMBDA {
        const InTile at = InTile::of(p, elements[i]);
        const int diagonal = first_column + at.column - (first_row + at.row);
        addresses[i] = address_of(p, at.matrix, first_row + at.row, first_column + at.column);
        inside &= ~(uint32_t(!at.is_in_c(place)) << i);
        live |= uint32_t(diagonal >= p.c_band.begin && diagonal < p.c_band.end) << i;
        on_diagonal |= uint32_t(diagonal == 0) << i;
      });
      live &= inside;
    }
    Sum sums[Count];
    all.totals(elements, sums);

    with_stored_type<Input>(c.format, [&](auto stored) TRIHIP_LAMBDA {
      using Output = decltype(stored);
      Sum old[Count] = {};
      if (c.reads_old) {
        each([&](int i) TRIHIP_LAMBDA {
          old[i] =
              widen(c.format, load_global<Output>(live >> i & 1 ? addresses[i] : spare_chunk()));
        });
      }
      const Output fill = bit_cast<Output>(element<sizeof(Output)>(chunk_of(c.fill), 0));
      const uint32_t written = c.rest == TRIHIP_REST_FILL ? inside : live;
      Output values[Count];
      each([&](int i) TRIHIP_LAMBDA {
        values[i] = narrow<Output>(c.format, scale(c, sums[i], old[i], on_diagonal >> i & 1));
        if (!(live >> i & 1)) values[i] = fill;
        if (written >> i & 1) store_global(addresses[i], values[i]);
      });
      if (c.rest != TRIHIP_REST_MIRROR) return;
      each([&](int i) TRIHIP_LAMBDA {
        const InTile at = InTile::of(p, opaque(elements[i]));
        char* const image = address_of(p, at.matrix, first_column + at.column, first_row + at.row);
        if (live >> i & 1) store_global(image, mirrored(c, values[i], on_diagonal >> i & 1));
      });
    });
  }
}

// Every thread of the block calls this. for_sums(store) calls store(place, sums) for each array of
// sums that the thread has. There are `PerThread` sums in all.
template <class Input, int Threads, int PerThread, class ForSums>
TRIHIP_DEVICE void store_thin(const ThinParams& params, const ThinPlace& place, char* shared,
                              const ForSums& for_sums) {
  const ThinParams& p = reread(params);
  if (p.stores == TRIHIP_THIN_FROM_REGISTERS) {
    return for_sums([&](const ThinPlace& own, const auto& sums)
                        TRIHIP_LAMBDA { store_from_registers<Input>(reread(params), own, sums); });
  }
  SharedSums<AccumulatorOf<Input>, Threads, PerThread> all(p, shared);
  for_sums([&](const ThinPlace& own, const auto& sums) TRIHIP_LAMBDA { all.put(p, own, sums); });
  barrier();
  const uint32_t thread = opaque(thread_index());
  all.shrink(thread, p.k_lanes_log2);
  if (reread(params).stores == TRIHIP_THIN_ANY) {
    store_singly<Input, Threads>(params, place, all, thread);
  } else {
    store_several<Input, Threads, lesser(PerThread / 4, 4)>(params, place, all, thread);
  }
  barrier();
}

}  // namespace trihip
