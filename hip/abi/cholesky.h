/* The parameters of hip/cholesky. Every factorisation is put as A = L L^H, with L lower. */
#pragma once

#include "solve.h"

/* The side of a tile of the tiled kernel. */
#define TRIHIP_CHOLESKY_TILE 64

typedef struct CholeskyParams {
  SolveMatrix a;
  SolveMatrix l;
  char* info; /* an i32 for each matrix, or null */
  /* Null unless the launch is chained. Both start with every bit set. */
  char* tickets;  /* a counter of 32 bits */
  char* progress; /* for each row of tiles of each matrix, its last finished column, as an i32 */
  Fold fold;
  Divisor matrices;
  uint32_t fill[4];
  uint32_t fills;  /* the half above L's diagonal is set to `fill` */
  uint32_t format; /* TRIHIP_FORMAT_* */
  int32_t side;
  /* The rest counts tiles. A already lacks the terms of the columns before `first_term`. The tiles
   * are numbered down each column in turn, from the diagonal of `first_column` on, and the items of
   * a matrix take `tiles_per_item` each from `first_tile` on. */
  int32_t first_term;
  int32_t first_column;
  int32_t first_tile;
  int32_t tiles_per_item;
  uint32_t padding;
  Batch batch;
  int64_t batch_strides[TRIHIP_MAX_BATCH_AXES][3]; /* of A, info and L */
} CholeskyParams;
