/* The parameters of hip/copy. */
#pragma once

#include "listing.h"
#include "periods.h"

/* A matrix as lines: its rows, or its columns. Element `at` of line `line` is at
 *   address + line * line_stride + growth * ramp(line + shift) + at * element_stride,
 * modulo 2^64, where ramp(t) is the sum of clamp(u, 0, width) over u < t. Only a packed triangle
 * has a growth. */
typedef struct Lines {
  uint64_t address;
  int64_t line_stride;
  int64_t element_stride;
  int64_t growth;
  int64_t shift;
  int64_t width;
} Lines;

#define TRIHIP_PASS_FILLS 0
#define TRIHIP_PASS_FOLLOWS 1 /* the source's lines run along the output's */
#define TRIHIP_PASS_CROSSES 2 /* they run across them */

/* Writes (source & kept) ^ flipped over one band of the output. A fill's source is zero. */
typedef struct CopyPass {
  Lines source;
  Band band; /* of at - line */
  uint32_t kept[4];
  uint32_t flipped[4];
  uint32_t kind;     /* TRIHIP_PASS_* */
  uint32_t opposite; /* a block does this pass on the mirror image of its tile */
} CopyPass;

#define TRIHIP_MAX_PASSES 3

/* Numbers only a lower triangle of the tiles: each row of items has a row of tiles from the top,
 * and then one from the bottom, so that all are equally long. */
typedef struct TileTriangle {
  int64_t rows; /* zero if every tile has an item */
  int64_t columns;
  int64_t first_length; /* each row has one more */
  uint64_t turned;      /* by half a circle, which makes it an upper one */
} TileTriangle;

/* The runs of the periodic kernel: each is a number of matrices, or one line. */
typedef struct CopyRuns {
  uint64_t matrices;   /* in a run, along the fastest batch axis; zero if a run is a line */
  uint64_t start;      /* the address of the first matrix's first element */
  int64_t output_step; /* in bytes from one period to the next */
  Divisor area;        /* the elements of a matrix that the output holds */
  Listing listing;     /* their order; its rows are the output's lines */
  uint64_t rewrites;   /* kept elements may be written, unchanged, to make a sector whole */
} CopyRuns;

typedef struct CopyParams {
  Lines output;
  uint64_t input_begin; /* the bytes that may be read */
  uint64_t input_end;
  Fold fold;
  Divisor pieces[2]; /* items along a line, and down a matrix */
  TileTriangle triangle;
  int64_t lines;
  uint32_t lanes_log2; /* threads that share a piece */
  uint32_t align_mask; /* pieces start at output addresses with these bits clear */
  uint64_t pass_count;
  CopyPass passes[TRIHIP_MAX_PASSES];
  Batch batch;
  int64_t batch_strides[TRIHIP_MAX_BATCH_AXES][2]; /* of the input and the output */
  uint32_t nontemporal_loads;                      /* on AMD, the input goes past the caches */
  uint32_t nontemporal_stores;                     /* and the output */
  Periods periods;
  CopyRuns runs;
} CopyParams;
