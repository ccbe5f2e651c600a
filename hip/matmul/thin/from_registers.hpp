// Stores a thread's own sums, in a dense C with no scales or addend.
#pragma once

#include "../output.hpp"
#include "place.hpp"

namespace trihip {

// The one type of C that is stored from registers.
template <class Input>
using UsualOutput = Either<kIsFloat16<Input> || kSame<Input, I16>, Input, AccumulatorOf<Input>>;

template <class Input, int Rows, int Columns>
TRIHIP_DEVICE void store_from_registers(const ThinParams& p, const ThinPlace& place,
                                        const AccumulatorOf<Input> (&sums)[Rows][Columns]) {
  using Sum = AccumulatorOf<Input>;
  using Output = UsualOutput<Input>;
  constexpr int kSize = sizeof(Output), kRowBytes = Columns * kSize;
  const MatmulOutput& c = p.product.c;
  const int rows = place.rows.count, columns = place.columns.count;
  const uint32_t matrix = place.first_matrix + opaque(place.matrix_lane);
  char* const first = find_matrices(p, place.piece, matrix).c +
                      uint32_t(place.rows.first) * c.row_stride +
                      uint32_t(place.columns.first) * c.column_stride;
  const auto for_lines = [&](const auto& body) TRIHIP_LAMBDA {
    char* line = first;
    TRIHIP_UNROLL
    for (int row = 0; row < Rows; ++row, line += p.rows.c_step) {
      if (row > 0 && row >= rows) break;
      body(row, line);
    }
  };

  // All the old values are loaded before any store, which they could not overtake.
  Bits<greater(kSize, 4)> old[Rows][Columns] = {};
  if (c.reads_old) {
    const char* line = first;
    TRIHIP_UNROLL
    for (int row = 0; row < Rows; ++row, line += row < rows ? p.rows.c_step : 0) {
      TRIHIP_UNROLL
      for (int i = 0; i < Columns; ++i) {
        old[row][i] = load_global<Bits<kSize>>(line + (i < columns ? i * p.columns.c_step : 0));
      }
    }
  }
  for_lines([&](int row, char* address) TRIHIP_LAMBDA {
    Sum values[Columns] = {};
    if (kSame<Output, Sum> || c.reads_old) {
      TRIHIP_UNROLL
      for (int i = 0; i < Columns; ++i) {
        values[i] = widen(c.format, bit_cast<Output>(Bits<kSize>(old[row][i])));
      }
    }
    TRIHIP_UNROLL
    for (int i = 0; i < Columns; ++i) values[i] = scale(c, sums[row][i], values[i], false);

    if constexpr (sizeof(Input) <= 4) {
      Chunk run = {};
      TRIHIP_UNROLL
      for (int i = 0; i < Columns; ++i) {
        if constexpr (kIsFloat16<Output>) {
          if (i % 2 == 1) run.word[i / 2] = narrow_pair<Output>(c.format, values[i - 1], values[i]);
        } else {
          put_element<kSize>(run, i, bit_cast<Bits<kSize>>(Output(values[i])));
        }
      }
      if (c.vectors && columns == Columns) {
        constexpr int kAlignment = kUnalignedChunks ? kSize : kRowBytes;
        return store_global<Bits<kRowBytes>, kAlignment>(address, element<kRowBytes>(run, 0));
      }
      TRIHIP_UNROLL
      for (int i = 0; i < Columns; ++i, address += p.columns.c_step) {
        if (i == 0 || i < columns) store_global(address, element<kSize>(run, i));
      }
    } else {
      TRIHIP_UNROLL
      for (int i = 0; i < Columns; ++i, address += p.columns.c_step) {
        if (i == 0 || i < columns) store_global(address, values[i]);
      }
    }
  });
}

}  // namespace trihip
