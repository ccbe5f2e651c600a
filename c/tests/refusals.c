// Bad arguments get a status and a message, and nothing is written. Structs of other releases work.
#include <pthread.h>
#include <stddef.h>

#include "harness.h"

static DLTensor *x, *out;

// `bad` is a copy of x, but for the change.
#define BAD_TENSOR(status, words, change)                            \
  do {                                                               \
    DLTensor bad = *x;                                               \
    change;                                                          \
    REFUSED(status, words, trihip_matmul(x, &bad, out, NULL, NULL)); \
  } while (0)

static void tensors(void) {
  REFUSED(TRIHIP_BAD_ARGUMENT, "x is NULL", trihip_tril(0, NULL, out, NULL, NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "out is NULL", trihip_tril(0, x, NULL, NULL, NULL));
  BAD_TENSOR(TRIHIP_BAD_ARGUMENT, "not null", (bad.data = NULL, bad.byte_offset = 64));
  BAD_TENSOR(TRIHIP_BAD_ARGUMENT, "multiple of 4", bad.byte_offset = 1);
  BAD_TENSOR(TRIHIP_BAD_ARGUMENT, "b's ndim is -1", bad.ndim = -1);
  BAD_TENSOR(TRIHIP_BAD_ARGUMENT, "b's shape is NULL", bad.shape = NULL);
  BAD_TENSOR(TRIHIP_BAD_ARGUMENT, "b's shape[1] is -2", (bad.shape = (int64_t[]){2, -2}));
  BAD_TENSOR(TRIHIP_TOO_LARGE, "in b,", (bad.shape = (int64_t[]){INT64_MAX, INT64_MAX}));
  BAD_TENSOR(TRIHIP_TOO_LARGE, "in b,", (bad.strides = (int64_t[]){INT64_MIN, 1}));
  BAD_TENSOR(TRIHIP_BAD_SHAPE, "2 rows", (bad.shape = (int64_t[]){1, 2}));
  BAD_TENSOR(TRIHIP_BAD_SHAPE, "one axis", (bad.ndim = 0, bad.shape = NULL));
  BAD_TENSOR(TRIHIP_BAD_TYPE, "b has type i32", bad.dtype = I32);
  BAD_TENSOR(TRIHIP_BAD_TYPE, "4 lanes", bad.dtype.lanes = 4);
  BAD_TENSOR(TRIHIP_UNAVAILABLE, "device type 8", bad.device.device_type = kDLMetal);
  BAD_TENSOR(TRIHIP_WRONG_DEVICE, "b is on rocm:99", (bad.device = (DLDevice){kDLROCM, 99}));
  BAD_TENSOR(TRIHIP_OVERLAP, "overlaps b", bad.data = out->data);

  DLTensor repeated = *out;
  repeated.strides = (int64_t[]){0, 1};
  REFUSED(TRIHIP_OVERLAP, "of its own", trihip_tril(0, x, &repeated, NULL, NULL));
}

static void values(void) {
  const trihip_part lower = trihip_lower(0);
  REFUSED(TRIHIP_BAD_ARGUMENT, "a triangle",
          trihip_inverse(trihip_diagonals(0, 1), x, out, NULL, NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "main diagonal",
          trihip_inverse(trihip_lower(1), x, out, NULL, NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "a_part",
          trihip_matmul(x, x, out, OPTIONS(matmul, .a_part.kind = 77), NULL));
  // A field with no kind would otherwise be ignored in silence.
  REFUSED(TRIHIP_BAD_ARGUMENT, "alpha",
          trihip_matmul(x, x, out, OPTIONS(matmul, .alpha.re = 2), NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "type f32",
          trihip_matmul(x, x, out, OPTIONS(matmul, .beta = trihip_complex(0, 1)), NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "rest",
          trihip_tril(0, x, out, OPTIONS(mask, .rest.kind = -1), NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "packing is 2",
          trihip_pack(lower, x, out, OPTIONS(pack, .packing = 2), NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "rows is -1", trihip_tril_indices(-1, 1, 0, out, NULL, NULL));
  REFUSED(TRIHIP_BAD_TYPE, "info has type f32",
          trihip_cholesky(lower, x, out, OPTIONS(cholesky, .info = x), NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "beta is NULL", trihip_delta_rule(x, x, x, NULL, out, NULL, NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "offsets is NULL",
          trihip_causal_matmul(x, x, x, out, OPTIONS(causal, .offset_count = 2), NULL));
  REFUSED(
      TRIHIP_BAD_ARGUMENT, "offsets[1] is -1",
      trihip_causal_matmul(
          x, x, x, out, OPTIONS(causal, .offsets = (int64_t[]){0, -1}, .offset_count = 2), NULL));
  REFUSED(TRIHIP_BAD_ARGUMENT, "count is NULL", trihip_count(lower, 1, 1, NULL));
}

static void contexts(void) {
  trihip_context context = on_stream();
  context.workspace_bytes = 64;
  REFUSED(TRIHIP_BAD_ARGUMENT, "the workspace", trihip_tril(0, x, out, NULL, &context));
  context.workspace = x->data;
  context.workspace_bytes = 4;
  REFUSED(TRIHIP_OVERLAP, "workspace", trihip_tril(0, x, out, NULL, &context));

  trihip_query query = {0};
  context.query = &query;
  REFUSED(TRIHIP_BAD_ARGUMENT, "query->size is 0", trihip_tril(0, x, out, NULL, &context));
  query.size = sizeof query;
  REFUSED(TRIHIP_BAD_ARGUMENT, "out is NULL",
          trihip_unpack(trihip_lower(0), x, NULL, NULL, &context));
  DLTensor deep = *x;
  deep.ndim = TRIHIP_QUERY_AXES + 1;
  deep.shape = (int64_t[TRIHIP_QUERY_AXES + 1]){0};
  REFUSED(TRIHIP_TOO_LARGE, "17 axes", trihip_tril(0, &deep, NULL, NULL, &context));

  const DLDevice device = {DEVICE_TYPE, 0};
  REFUSED(TRIHIP_UNAVAILABLE, "rocm:99", trihip_open((DLDevice){kDLROCM, 99}));
  REFUSED(TRIHIP_BAD_ARGUMENT, "path is NULL", trihip_load_tuning(device, NULL));
  REFUSED(TRIHIP_BAD_TUNING, "absent.json", trihip_load_tuning(device, "absent.json"));
}

static void other_releases(void) {
  const trihip_context context = on_stream();
  REFUSED(TRIHIP_BAD_ARGUMENT, "options->size is 0",
          trihip_tril(0, x, out, &(trihip_mask_options){0}, NULL));
  struct {
    trihip_matmul_options known;
    int64_t newer;
  } later = {{.size = sizeof later, .alpha = trihip_int(2)}, 1};
  REFUSED(TRIHIP_NEWER_OPTION, "knows only", trihip_matmul(x, x, out, &later.known, NULL));
  HOLDS(out, FLOATS(9, 9, 9, 9));

  later.newer = 0;
  RUNS(trihip_matmul(x, x, out, &later.known, &context));
  HOLDS(out, FLOATS(14, 20, 30, 44));
  // What lies past an earlier release's struct is neither read nor written.
  const trihip_matmul_options earlier = {
      .size = offsetof(trihip_matmul_options, beta), .alpha = trihip_int(3), .beta.kind = 77};
  RUNS(trihip_matmul(x, x, out, &earlier, &context));
  HOLDS(out, FLOATS(21, 30, 45, 66));
  trihip_query query = {.size = offsetof(trihip_query, dtype), .workspace_bytes = 7, .ndim = 77};
  RUNS(trihip_tril(0, x, out, NULL, &(trihip_context){.size = sizeof context, .query = &query}));
  EXPECT(query.size == offsetof(trihip_query, dtype) && query.workspace_bytes == 0 &&
         query.ndim == 77);
}

static void* fail_elsewhere(void* unused) {
  EXPECT(*trihip_last_error() == 0);
  REFUSED(TRIHIP_BAD_ARGUMENT, "x is NULL", trihip_tril(0, NULL, out, NULL, NULL));
  return unused;
}

static void each_thread_has_its_own_message(void) {
  REFUSED(TRIHIP_BAD_ARGUMENT, "out is NULL", trihip_tril(0, x, NULL, NULL, NULL));
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, fail_elsewhere, NULL) == 0 &&
         pthread_join(thread, NULL) == 0);
  EXPECT(strstr(trihip_last_error(), "out is NULL"));
}

int main(void) {
  x = square(1, 2, 3, 4);
  out = square(9, 9, 9, 9);
  tensors();
  values();
  contexts();
  each_thread_has_its_own_message();
  other_releases();
  puts("every bad argument is refused");
}
