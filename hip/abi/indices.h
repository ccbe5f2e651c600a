/* The parameters of hip/indices.hpp. */
#pragma once

#include "common.h"

/* Entries of a list that runs through rows of rising length, then rows of the full width. An
 * upper triangle's list is such a list backward. */
typedef struct IndicesParams {
  char* rows; /* of the first entry written */
  char* columns;
  int64_t stride;
  Fold fold;
  uint64_t first;
  uint64_t count;
  uint64_t first_length;
  uint64_t rising_rows;
  uint64_t rising_entries;
  Divisor width;
  int64_t row_origin; /* what is written is origin + sign * coordinate */
  int64_t column_origin;
  int64_t sign;
} IndicesParams;
