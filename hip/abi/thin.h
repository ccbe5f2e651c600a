/* The parameters of hip/matmul/thin. */
#pragma once

#include "matmul.h"

/* How a thread loads its part of an operand: singly, or with one load for each run of elements. */
#define TRIHIP_THIN_ELEMENTS 0
#define TRIHIP_THIN_K_RUNS 1
#define TRIHIP_THIN_ROW_RUNS 2

/* How sums reach C. The first two are for a dense C, and only the last takes scales
 * or an addend. */
#define TRIHIP_THIN_FROM_REGISTERS 0 /* each thread has whole sums, and stores its own */
#define TRIHIP_THIN_CONTIGUOUS 1     /* through shared memory, to a tile with no gaps */
#define TRIHIP_THIN_STRIDED 2        /* the same, with any strides and band */
#define TRIHIP_THIN_ANY 3            /* the same, with every option */

/* The diagonals from `begin` up to, but not including, `end`. */
typedef struct ThinBand {
  int32_t begin;
  int32_t end;
} ThinBand;

/* The rows of C and of A, or the columns of C and the rows of B transposed. */
typedef struct ThinSide {
  Divisor tiles;
  Divisor lanes;    /* a block's threads along this axis */
  int64_t row_step; /* in the operand, from one of a thread's rows to its next */
  int64_t c_step;   /* in C, from one of its rows to its next */
  int32_t size;
  uint32_t in_runs;   /* a thread's rows are neighbours, and not every lanes-th */
  uint32_t loads;     /* TRIHIP_THIN_ELEMENTS, or either kind of runs */
  uint32_t slot_step; /* in a tile's elements, taken in C's order, from a row to the next */
  ThinBand stored;
  ThinBand reach;
  int32_t unit; /* the diagonal that is all ones, or INT32_MIN */
  uint32_t banded;
} ThinSide;

typedef struct ThinParams {
  ThinSide rows;
  ThinSide columns;
  Fold fold;
  Divisor groups;      /* of matrices; a block takes all those of one group */
  uint32_t group_size; /* more than one only if a tile holds a whole matrix */
  uint32_t matrices;
  uint32_t k_lanes_log2; /* the threads that share an element of C */
  uint32_t k_first;      /* neighbouring threads differ in k, and not in their columns */
  uint32_t k_runs;       /* a thread takes runs of neighbouring k, and not every k-lanes-th */
  uint32_t piece_k;      /* the k in each piece of split-K, or else all of K */
  uint32_t banded;       /* A, B or C is not dense */
  uint32_t reversed;     /* last tile first */
  uint32_t stores;       /* TRIHIP_THIN_FROM_REGISTERS and so on */
  uint32_t swizzle;      /* see SharedSums::slot */
  uint32_t by_columns;   /* the elements of C's columns are closer than those of its rows */
  uint32_t many_axes;    /* the batch has more than one */
  uint32_t output_size;
  uint32_t padding;
  ThinBand c_band;
  int64_t matrix_strides[3]; /* of A, B and C, if it has one */
  int64_t piece_stride;      /* in C, which for split-K is the workspace */
  Divisor line_length;       /* of a tile, in C's order */
  Divisor lines;
  MatmulParams product;
} ThinParams;
