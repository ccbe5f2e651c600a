/* The parameters of hip/solve. Every system is put as A X = B, with A lower. */
#pragma once

#include "chain.h"

typedef struct SolveMatrix {
  char* data;
  int64_t row_stride;
  int64_t column_stride;
  uint32_t by_rows; /* the elements of a row are closer together than those of a column */
  uint32_t conjugate;
} SolveMatrix;

typedef struct SolveParams {
  SolveMatrix a;
  SolveMatrix b;
  SolveMatrix x;
  /* For 16-bit types: minus the terms that earlier launches have summed, in f32. Its rows are
   * contiguous, and its matrices are `sums_stride` apart in the order of the batch. */
  SolveMatrix sums;
  int64_t sums_stride;
  SolveChain chain;
  Fold fold;
  Divisor strips; /* the columns of one matrix are shared out in this many */
  uint64_t tasks; /* the strips of all the matrices */
  int64_t columns;
  int32_t side;
  uint32_t groups_log2; /* the lane groups of each task */
  uint32_t unit;
  uint32_t identity; /* B is the identity */
  uint32_t reads_b;
  uint32_t reads_sums;
  uint32_t chained;
  /* An inverse is finished only in its diagonal blocks of this side, a power of two from 128 on.
   * The elements below get minus those blocks' terms: in `sums` for 16-bit types, and otherwise in
   * X. */
  int32_t inverse_block;
  Batch batch;
  int64_t batch_strides[TRIHIP_MAX_BATCH_AXES][3]; /* of A, B and X */
} SolveParams;
