/* What hip/host shares with the executor in src/backend/host. */
#pragma once

#include <stdint.h>

#define TRIHIP_SYNC_WAVE 0
#define TRIHIP_SYNC_BLOCK 1

/* What the host executor tells a kernel about the thread it is running. */
typedef struct HostThread {
  uint32_t thread[3];
  uint32_t block[3];
  uint32_t block_size[3];
  uint32_t grid_size[3];
  char* shared;
  char* exchange;                /* where a wave's lanes leave values for one another */
  void (*sync)(void*, uint32_t); /* suspends the thread until its wave or block arrives */
  void* fiber;                   /* sync's first argument */
  uint64_t exchanges;            /* that this thread has taken part in */
} HostThread;

/* Twice the operands and products of the largest matrix instruction, as floats. */
#define TRIHIP_EXCHANGE_BYTES 40960
