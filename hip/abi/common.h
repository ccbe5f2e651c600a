/* What several kernels' parameters share. */
#pragma once

#include <stdint.h>

#define TRIHIP_MAX_BATCH_AXES 8

/* The least that DRAM writes without reading first: one HBM burst. */
#define TRIHIP_BURST_BYTES 64

/* The least that a cache writes without reading first: one sector of a cache line. */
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

/* The sizes of the batch axes, fastest first. Beside it a kernel's parameters have an array of
 * TRIHIP_MAX_BATCH_AXES rows, with a stride in bytes for each of its operands. */
typedef struct Batch {
  uint64_t rank;
  Divisor sizes[TRIHIP_MAX_BATCH_AXES];
} Batch;
