/* The parameters of hip/matmul. */
#pragma once

#include "common.h"

/* How an array's elements are stored, for a kernel that serves several types. WIDE is the
 * accumulator's own type. Signed and unsigned integers wrap alike, and so share a format. */
#define TRIHIP_FORMAT_WIDE 0
#define TRIHIP_FORMAT_F16 1
#define TRIHIP_FORMAT_BF16 2
#define TRIHIP_FORMAT_INTEGER 3 /* of 8 or 16 bits */
#define TRIHIP_FORMAT_BOOL 4
#define TRIHIP_FORMAT_E4M3 5
#define TRIHIP_FORMAT_E5M2 6
#define TRIHIP_FORMAT_E4M3_FNUZ 7
#define TRIHIP_FORMAT_E5M2_FNUZ 8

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
  uint32_t conjugate;
  uint32_t format; /* TRIHIP_FORMAT_* */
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
  uint32_t format;     /* TRIHIP_FORMAT_* */
  uint32_t vectors;    /* rows can be accessed 16 bytes at a time */
  uint32_t uses_tma;   /* it has a tensor map, and is overwritten with 16-bit values */
  uint32_t streams;    /* it is larger than the L2 cache, which is better kept for A and B */
  uint32_t conjugates; /* the mirror image */
  uint32_t real_diagonal;
} MatmulOutput;

/* A factor for each row of C, or for each column. */
typedef struct MatmulScale {
  const char* data; /* null if there is none */
  int64_t stride;
  uint32_t conjugate;
  uint32_t format;
} MatmulScale;

/* An array of C's type and shape, which takes the place of C's old value. It brings alpha and beta
 * with it, and those of the output are then 1 and -0, which change nothing. */
typedef struct MatmulAddend {
  const char* data; /* null if there is none */
  int64_t row_stride;
  int64_t column_stride;
  uint32_t alpha[4];
  uint32_t beta[4];
  uint32_t conjugate;
  uint32_t in_runs; /* its rows are made of aligned runs of four 16-bit elements */
  int64_t batch_strides[TRIHIP_MAX_BATCH_AXES][1];
} MatmulAddend;

/* A Divisor for numbers below 2^31. A launch has fewer tiles than that. */
typedef struct SmallDivisor {
  uint32_t value;
  uint32_t multiplier;
  uint32_t shift;
} SmallDivisor;

/* The tile scheduler's parameters. A line is a row of tiles, or a column when `transposed`, a place
 * is a position along it, and a stripe is a few neighbouring lines. Tile (line, place) is visited
 * when lo <= place * place_step - line * line_step <= hi. */
typedef struct Schedule {
  SmallDivisor matrices;
  SmallDivisor stripe_tiles; /* in a whole stripe of every matrix, if none is dead */
  SmallDivisor last_lines;   /* in the last stripe */
  SmallDivisor places;
  int32_t lines;
  int32_t stripes;
  int32_t stripe_bits; /* that a stripe's number takes, and a place's */
  int32_t place_bits;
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

/* Split-K. The first `whole_tiles` of the schedule are an item each. Each of the others is cut
 * along k into `pieces` items, whose sums go to `partials` as [piece][tile][row][column], in the
 * accumulator's type. A second launch adds them up: see hip/matmul/reduce.hpp. */
typedef struct Split {
  char* partials;
  uint32_t all_tiles;
  uint32_t whole_tiles;
  SmallDivisor tiles; /* that are split */
  SmallDivisor pieces;
} Split;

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
  uint32_t turns_log2;   /* a persistent block looks up this many of its tiles at once */
  uint32_t all_of_k;     /* every tile that is visited sums over all of it, with no mask */
  uint32_t stagger_mask; /* a tile starts (its place & this) k-tiles in, and wraps round */
  Split split;
  MatmulScale row_scale;
  MatmulScale column_scale;
  Batch batch;
  int64_t batch_strides[TRIHIP_MAX_BATCH_AXES][3]; /* of A, B and C */
  int64_t scale_strides[TRIHIP_MAX_BATCH_AXES][2];
  MatmulAddend addend;
} MatmulParams;

/* A block of the second launch takes a patch of one tile: 2^across_log2 chunks of 2^down_log2 rows.
 * The threads that this leaves over share out the pieces. */
typedef struct ReduceParams {
  MatmulParams product;
  Fold fold;
  Divisor patches; /* in a tile */
  Divisor patches_across;
  int32_t tile_rows;
  int32_t tile_columns; /* a whole number of chunks */
  uint32_t across_log2;
  uint32_t down_log2;
} ReduceParams;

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
