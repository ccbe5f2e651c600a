/* The parameters of hip/causal. */
#pragma once

#include "common.h"

/* The most sequences in one launch. Their offsets travel in the parameters. */
#define TRIHIP_CAUSAL_SEQUENCES 64

/* The columns of a state that one block of the scan takes. */
#define TRIHIP_CAUSAL_SCAN_COLUMNS 4

/* The flags. The last four say that an operand's features cannot be moved 16 bytes at a time. */
#define TRIHIP_CAUSAL_SECOND_PASS 1
#define TRIHIP_CAUSAL_GATHERS_Q 2
#define TRIHIP_CAUSAL_GATHERS_K 4
#define TRIHIP_CAUSAL_GATHERS_V 8
#define TRIHIP_CAUSAL_SCATTERS 16

/* q, k, v or the output. */
typedef struct CausalTokens {
  char* data;
  int64_t token_stride;
  int64_t feature_stride;
} CausalTokens;

/* One number for each token. `data` is null if there is none. */
typedef struct CausalGate {
  char* data;
  int64_t token_stride;
  uint32_t format; /* TRIHIP_FORMAT_F16, _BF16 or _WIDE */
  uint32_t padding;
} CausalGate;

/* A matrix of f32 for each sequence and head. `data` is null if there is none. */
typedef struct CausalState {
  char* data;
  int64_t key_stride;
  int64_t value_stride;
  int64_t sequence_stride;
} CausalState;

/* A run of a launch's items: every slice of the state's columns, for each of `count` segments. */
typedef struct CausalItems {
  uint64_t count;
  Divisor slices;
} CausalItems;

typedef struct CausalParams {
  CausalTokens q;
  CausalTokens k;
  CausalTokens v;
  CausalTokens out;
  CausalGate log_decay;
  CausalGate beta;
  CausalState state;
  CausalState final_state;
  /* The workspace has a summary for each head at each cut between two segments: see segment.hpp. */
  char* summaries;
  int64_t summary_bytes;
  Fold fold;
  Divisor heads;
  CausalItems first_segments; /* of the sequences */
  CausalItems later_segments; /* those that start at a cut */
  uint64_t first_items;       /* the items from this one on are of later segments */
  int32_t keys;               /* Dk */
  int32_t values;             /* Dv */
  int32_t columns;            /* of a slice */
  int32_t value_slices;       /* the slices that cover Dv */
  uint32_t format;            /* of q, k, v and the output */
  uint32_t flags;             /* TRIHIP_CAUSAL_SECOND_PASS and the rest */
  uint32_t segment_tokens;
  uint32_t dies_log2;
  float scale;
  uint32_t offsets[TRIHIP_CAUSAL_SEQUENCES + 1];
  int32_t first_cut[TRIHIP_CAUSAL_SEQUENCES + 1]; /* the cuts in all the sequences before */
  int32_t sequences;
  Batch batch;
  /* Of q, k, v, log_decay, beta, state, final_state and the output. */
  int64_t batch_strides[TRIHIP_MAX_BATCH_AXES][8];
} CausalParams;
