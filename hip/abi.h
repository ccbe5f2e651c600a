/* Kernel parameters, shared with Rust: src/abi.rs is generated from this file.
 * Strides are in bytes. Padding is explicit so that every byte is initialized. */
#ifndef TRIHIP_ABI_H
#define TRIHIP_ABI_H

#include <stdint.h>

#define TRIHIP_MAX_BATCH_AXES 8
#define TRIHIP_MAX_MASK_AXES (TRIHIP_MAX_BATCH_AXES + 2)

/* The least that memory writes without reading first. */
#define TRIHIP_BURST_BYTES 64

/* The least that a cache writes without reading first. */
#define TRIHIP_SECTOR_BYTES 32

/* Division of numbers below 2^63 by multiplication: (high(n * multiplier) + n) >> shift. */
typedef struct Divisor {
  uint64_t value;
  uint64_t multiplier;
  uint32_t shift;
  uint32_t multiplier32; /* the same, when the value and n are below 2^31 */
} Divisor;

/* Element (row, column) is live when lo <= column - row <= hi. */
typedef struct Band {
  int64_t lo;
  int64_t hi;
} Band;

/* Worker w, a thread or a block, takes items w, w + workers, w + 2 * workers and so on. */
typedef struct Fold {
  uint64_t items;
  uint32_t workers;
  uint32_t block_threads;
} Fold;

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
} FlatMaskParams;

/* A as M x K, or B transposed, as N x K. */
typedef struct Factor {
  const char* data;
  int64_t row_stride;
  int64_t k_stride;
  Band stored; /* elements read from memory */
  Band reach;  /* elements that are not zero; those outside `stored` are one */
  /* The last k at which a step may start with 16-byte loads, or -1: in any tile, and in a tile
   * whose last 16 bytes hang over the matrix's edge. */
  int32_t last_vector_k;
  int32_t last_ragged_vector_k;
  uint32_t k_major; /* k, not the row, is the axis to load along */
  uint32_t mapped;  /* it has a tensor map */
} Factor;

#define TRIHIP_REST_KEEP 0
#define TRIHIP_REST_FILL 1
#define TRIHIP_REST_MIRROR 2

typedef struct Product {
  char* data;
  int64_t row_stride;
  int64_t column_stride;
  Band band;
  uint32_t fill[4];
  uint64_t alpha; /* the bits of a value of the accumulator's type */
  uint64_t beta;
  uint32_t reads_old; /* beta is not zero */
  uint32_t rest;      /* TRIHIP_REST_* */
  uint32_t wide;      /* stored in the accumulator's type */
  uint32_t vectors;   /* rows can be accessed 16 bytes at a time */
  uint32_t mapped;    /* it has a tensor map, and is overwritten with 16-bit values */
  uint32_t streams;   /* it is larger than the L2 cache, which is better kept for A and B */
} Product;

typedef struct BatchAxis {
  Divisor size;
  int64_t a_stride;
  int64_t b_stride;
  int64_t c_stride;
} BatchAxis;

/* The tiles to visit, in a frame of lines that are taken a stripe at a time. Lines are tile rows,
 * or tile columns when `transposed`. Tile (line, place) is visited when
 * lo <= place * place_step - line * line_step <= hi. */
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
  uint32_t die_run_log2; /* consecutive tiles given to one die */
} Schedule;

typedef struct MatmulParams {
  Factor a;
  Factor b;
  Product c;
  Divisor m;
  Divisor n;
  int32_t k;
  int32_t last_step_k; /* the last step starts here, and so may overlap the one before */
  Fold fold;
  Schedule schedule;
  uint32_t paired; /* two blocks, one below the other, take each tile and share its loads of B */
  uint32_t batch_rank;
  BatchAxis batch[TRIHIP_MAX_BATCH_AXES];
} MatmulParams;

/* Hopper's copy engine moves boxes of this size, out of tensors with this many batch axes. */
#define TRIHIP_BOX_LINES 64
#define TRIHIP_BOX_LINE_BYTES 128
#define TRIHIP_MAPPED_BATCH_AXES 3

/* Only the driver knows what is in it. */
typedef struct __attribute__((aligned(128))) TensorMap {
  uint64_t opaque[16];
} TensorMap;

typedef struct TensorMaps {
  TensorMap a;
  TensorMap b;
  TensorMap c;
} TensorMaps;

typedef struct ProbeParams {
  uint32_t* visits; /* one count for each index, then one for indices out of range */
  uint64_t size[3];
  uint64_t rounds; /* zero, but the compiler cannot know */
} ProbeParams;

#define TRIHIP_SYNC_WAVE 0
#define TRIHIP_SYNC_BLOCK 1

/* What the host executor tells a kernel about the thread it is running. */
typedef struct HostThread {
  uint32_t thread[3];
  uint32_t block[3];
  uint32_t block_size[3];
  uint32_t grid_size[3];
  char* shared;
  char* exchange;                /* where a wave's lanes meet for a matrix instruction */
  void (*sync)(void*, uint32_t); /* suspends the thread until its wave or block arrives */
  void* fiber;                   /* sync's first argument */
  uint64_t exchanges;            /* matrix instructions that this thread has issued */
} HostThread;

#define TRIHIP_EXCHANGE_BYTES 16384

#endif
