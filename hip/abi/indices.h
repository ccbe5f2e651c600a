/* The parameters of hip/indices.hpp. */
#pragma once

#include "listing.h"

typedef struct IndicesParams {
  char* rows; /* of the first entry written */
  char* columns;
  int64_t stride;
  Fold fold;
  uint64_t first;
  uint64_t count;
  Listing listing;
} IndicesParams;
