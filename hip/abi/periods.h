/* How hip/periods.hpp deals out a pattern that repeats. */
#pragma once

#include "common.h"

/* A band has a zone of its own, and one on each side. */
#define TRIHIP_MAX_ZONES 3

/* The elements of a run, from `begin` up to `end`, in which the pattern repeats. */
typedef struct Zone {
  int64_t begin;
  int64_t end;
  int64_t input_step; /* a copy's, in bytes from one period to the next */
} Zone;

typedef struct Periods {
  int64_t length;      /* elements in a run */
  Divisor lanes;       /* accesses in a period, each by another thread */
  Divisor spans;       /* in a run */
  Divisor interleaved; /* runs that take turns, span by span */
  uint32_t repeats;    /* periods in a span */
  uint32_t align_mask; /* a run's periods start at output addresses with these bits clear */
  Zone zones[TRIHIP_MAX_ZONES];
} Periods;
