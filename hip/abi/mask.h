/* The parameters of hip/mask. */
#pragma once

#include "periods.h"

#define TRIHIP_MAX_MASK_AXES (TRIHIP_MAX_BATCH_AXES + 2)

typedef struct MaskAxis {
  Divisor size;
  int64_t input_stride;
  int64_t output_stride;
  int64_t slope; /* what one step adds to column - row: -1, 0 or 1 */
} MaskAxis;

typedef struct MaskParams {
  const char* input;
  char* output;
  uint32_t fill[4]; /* the fill value, repeated */
  Band band;
  Fold fold;
  Divisor pieces[2];  /* spans along axis 0, or tiles along axes 0 and 1 */
  uint64_t cut_items; /* in place, the first items do the bursts that an edge cuts */
  uint64_t first_piece_item;
  uint32_t lanes_log2; /* threads that share a span */
  uint32_t align_mask; /* spans start at output addresses with these bits clear */
  uint32_t rank;
  uint32_t in_place;
  MaskAxis axes[TRIHIP_MAX_MASK_AXES]; /* by rising output stride; axis 0 has slope 0 or 1 */
  uint32_t nontemporal_loads;          /* on AMD, the input goes past the caches */
  uint32_t nontemporal_stores;         /* and the output */
} MaskParams;

/* An output of densely packed matrices, each of fewer than 2^30 elements. */
typedef struct FlatMaskParams {
  const char* input;
  char* output;
  uint32_t fill[4];
  Fold fold;
  int64_t elements;
  int64_t input_strides[3]; /* of columns, rows and matrices, if the input is gathered */
  Divisor area;
  Divisor columns;
  int32_t rows;
  int32_t lo;
  int32_t hi;
  uint32_t lead;  /* elements between the output and the 16-byte boundary below it */
  uint32_t phase; /* -lead modulo the area */
  uint32_t in_place;
  uint32_t nontemporal_loads;
  uint32_t nontemporal_stores;
} FlatMaskParams;

/* Densely packed matrices, alike in both operands. A run is all of them, or one. */
typedef struct PeriodicMaskParams {
  const char* input;
  char* output;
  uint32_t fill[4];
  Fold fold;
  Periods periods;
  Divisor area;
  Divisor columns;
  int64_t rows;
  Band band;
  uint32_t in_place;
  uint32_t rewrite_mask; /* of a chunk or a sector: what is written whole or not at all */
  uint32_t nontemporal_loads;
  uint32_t nontemporal_stores;
} PeriodicMaskParams;
