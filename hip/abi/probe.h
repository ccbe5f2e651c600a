/* The parameters of hip/probe.hpp. */
#pragma once

#include <stdint.h>

typedef struct ProbeParams {
  uint32_t* visits; /* one count for each index, then one for indices out of range */
  uint64_t size[3];
  uint64_t rounds; /* zero, but the compiler cannot know */
} ProbeParams;
