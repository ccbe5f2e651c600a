// Finds the row and the column of an entry in the list of a triangle's elements.
#pragma once

#include "abi/listing.h"
#include "index.hpp"

namespace trihip {

struct Entry {
  uint64_t row;
  uint64_t column;
  uint64_t length;  // of the row
};

TRIHIP_DEVICE Entry find_entry(const Listing& list, uint64_t index) {
  if (index >= list.rising_entries) {
    const Division place = divide(index - list.rising_entries, list.width);
    return {list.rising_rows + place.quotient, place.remainder, list.width.value};
  }
  // The root is written so that nothing cancels. It is only a guess: integers settle the row.
  const double half = double(list.first_length) - 0.5, twice = 2.0 * double(index);
  uint64_t row = uint32_t(twice / (half + square_root(multiply_add(half, half, twice))));
  int64_t column = index - (row * list.first_length + row * (row - 1) / 2);
  TRIHIP_NO_UNROLL
  while (column < 0) column += list.first_length + --row;
  TRIHIP_NO_UNROLL
  while (uint64_t(column) >= list.first_length + row) column -= list.first_length + row++;
  return {row, uint64_t(column), list.first_length + row};
}

}  // namespace trihip
