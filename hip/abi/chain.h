/* For a launch whose blocks wait for one another. */
#pragma once

#include "common.h"

/* On the host, a third scope beside those of host.h: one thread waits, and will look again. */
#define TRIHIP_SYNC_SLEEP 2

/* Where the blocks of a chained launch meet; hip/solve/mailbox.hpp says how. */
typedef struct SolveChain {
  char* tickets; /* a counter of 32 bits */
  char* mail;    /* a slot for each element of X, in the type of its sums, column after column */
  int64_t column_stride;
  Divisor tasks;
  /* X itself is the mailbox, and the counter is in elements of the last ticket's item. */
  uint32_t in_x;
} SolveChain;
