/* The order in which a triangle's elements are listed, or packed. */
#pragma once

#include "common.h"

/* A list that runs through rows of rising length, then rows of the full width. An upper triangle's
 * list is such a list backward. */
typedef struct Listing {
  uint64_t first_length;
  uint64_t rising_rows;
  uint64_t rising_entries;
  Divisor width;
  int64_t row_origin; /* in the matrix, a coordinate is origin + sign * that in the list */
  int64_t column_origin;
  int64_t sign;
} Listing;
