/* The parameters of hip/matmul. */
#pragma once

#include "common.h"

/* A as M x K, or B transposed, as N x K. */
typedef struct MatmulOperand {
  const char* data;
  int64_t row_stride;
  int64_t k_stride;
  Band stored; /* elements read from memory */
  Band reach;  /* elements that are not zero; those outside `stored` are one */
  /* The last k at which a k-tile may start with 16-byte loads, or -1: in any tile, and in a tile
   * whose last 16 bytes hang over the matrix's edge. */
  int32_t last_vector_k;
  int32_t last_ragged_vector_k;
  uint32_t k_major;  /* k, not the row, is the axis to load along */
  uint32_t uses_tma; /* it has a tensor map */
  uint64_t conjugate;
} MatmulOperand;

#define TRIHIP_REST_KEEP 0
#define TRIHIP_REST_FILL 1
#define TRIHIP_REST_MIRROR 2

typedef struct MatmulOutput {
  char* data;
  int64_t row_stride;
  int64_t column_stride;
  Band band;
  uint32_t fill[4];
  uint32_t alpha[4]; /* the bits of a value of the accumulator's type */
  uint32_t beta[4];
  uint32_t reads_old;  /* beta is not zero */
  uint32_t rest;       /* TRIHIP_REST_* */
  uint32_t wide;       /* stored in the accumulator's type */
  uint32_t vectors;    /* rows can be accessed 16 bytes at a time */
  uint32_t uses_tma;   /* it has a tensor map, and is overwritten with 16-bit values */
  uint32_t streams;    /* it is larger than the L2 cache, which is better kept for A and B */
  uint32_t conjugates; /* the mirror image */
  uint32_t real_diagonal;
} MatmulOutput;

/* The tile scheduler's parameters. A line is a row of tiles, or a column when `transposed`, a place
 * is a position along it, and a stripe is a few neighbouring lines. Tile (line, place) is visited
 * when lo <= place * place_step - line * line_step <= hi. */
typedef struct Schedule {
  Divisor matrices;
  Divisor stripe_tiles; /* tiles in a whole stripe of one matrix */
  int32_t lines;
  int32_t places;
  int32_t line_step_log2;
  int32_t place_step_log2;
  int32_t lo;
  int32_t hi;
  uint32_t banded;
  uint32_t transposed;
  uint32_t reversed; /* last tile first */
  uint32_t stripe_log2;
  uint32_t dies_log2;
  uint32_t die_run_log2; /* consecutive tiles given to one die (XCD) */
} Schedule;

typedef struct MatmulParams {
  MatmulOperand a;
  MatmulOperand b;
  MatmulOutput c;
  Divisor m;
  Divisor n;
  int32_t k;
  int32_t last_k_tile_start; /* in k; the last k-tile may overlap the one before */
  Fold fold;
  Schedule schedule;
  uint32_t clustered;    /* a cluster of two blocks takes each tile, and multicasts B */
  uint32_t stagger_mask; /* a tile starts (its place & this) k-tiles in, and wraps round */
  Batch batch;
  int64_t batch_strides[TRIHIP_MAX_BATCH_AXES][3]; /* of A, B and C */
} MatmulParams;

/* TMA moves boxes of this size: wgmma's 64 rows, by the span of its widest swizzle. A tensor map
 * has at most five axes, which leaves three for the batch. */
#define TRIHIP_BOX_LINES 64
#define TRIHIP_BOX_LINE_BYTES 128
#define TRIHIP_TMA_BATCH_AXES 3

/* A TMA descriptor (CUtensorMap). Only the driver knows what is in it. */
typedef struct __attribute__((aligned(128))) TensorMap {
  uint64_t opaque[16];
} TensorMap;

typedef struct TensorMaps {
  TensorMap a;
  TensorMap b;
  TensorMap c;
} TensorMaps;
