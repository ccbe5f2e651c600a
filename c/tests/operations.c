// Each function and each option, against values worked out by hand.
#include "harness.h"

#define LOWER trihip_lower(0)
#define UPPER trihip_upper(0)

static void masks(const trihip_context* on) {
  DLTensor *x = square(1, 2, 3, 4), *out = square(9, 9, 9, 9);
  RUNS(trihip_copy_triangle(trihip_unit(LOWER), x, out, NULL, on));
  HOLDS(out, FLOATS(1, 9, 3, 1));
  RUNS(trihip_triu(1, x, out, NULL, on));
  HOLDS(out, FLOATS(0, 2, 0, 0));
  RUNS(trihip_tril(0, x, out, OPTIONS(mask, .rest = trihip_fill(trihip_float(-INFINITY))), on));
  HOLDS(out, FLOATS(1, -INFINITY, 3, 4));
  RUNS(trihip_band(0, 0, x, out, NULL, on));
  HOLDS(out, FLOATS(1, 0, 0, 4));
  RUNS(trihip_mirror(UPPER, x, x, NULL, on));
  HOLDS(x, FLOATS(1, 2, 2, 4));

  DLTensor* words = tensor(U64, SHAPE(1, 2), VALUES(uint64_t, 7, 7));
  RUNS(trihip_tri(INT64_MIN, 0, trihip_uint(UINT64_MAX), words, NULL, on));
  HOLDS(words, VALUES(uint64_t, UINT64_MAX, 0));

  DLTensor *z = tensor(C64, SHAPE(2, 2), FLOATS(1, 1, 2, 2, 3, 3, 4, 4)),
           *image = tensor(C64, SHAPE(2, 2), VALUES(float, [7] = 0));
  RUNS(trihip_mirror(LOWER, z, image,
                     OPTIONS(mask, .rest.kind = TRIHIP_REST_HERMITIAN, .conjugate_x = 1), on));
  HOLDS(image, FLOATS(1, 0, 3, 3, 3, -3, 4, 0));
}

static void views(const trihip_context* on) {
  // From the last element of five, backward by columns.
  DLTensor *x = tensor(F32, SHAPE(2, 2), FLOATS(9, 4, 3, 2, 1)), *out = square(9, 9, 9, 9);
  x->strides = (int64_t[]){-1, -2};
  x->byte_offset = 4 * sizeof(float);
  RUNS(trihip_tril(1, x, out, NULL, on));
  HOLDS(out, FLOATS(1, 3, 2, 4));

  DLTensor empty = *out;
  empty.data = NULL;
  empty.shape = (int64_t[]){0, 2};
  RUNS(trihip_tril(0, &empty, &empty, NULL, on));
}

static void products(const trihip_context* on) {
  DLTensor *a = square(1, 2, 3, 4), *b = square(5, 6, 7, 8), *c = square(1, 1, 1, 1);
  RUNS(trihip_matmul(a, b, c, OPTIONS(matmul, .alpha = trihip_int(2), .beta = trihip_float(0.5)),
                     on));
  HOLDS(c, FLOATS(38.5, 44.5, 86.5, 100.5));
  RUNS(trihip_matmul(
      a, b, c, OPTIONS(matmul, .a_part = trihip_unit(LOWER), .b_part = trihip_diagonals(0, 0)),
      on));
  HOLDS(c, FLOATS(5, 0, 15, 8));
  RUNS(trihip_matmul(
      a, b, c, OPTIONS(matmul, .out_part = UPPER, .rest.kind = TRIHIP_REST_MIRROR, .addend = a),
      on));
  HOLDS(c, FLOATS(20, 24, 24, 54));
  DLTensor *rows = tensor(F32, SHAPE(2), FLOATS(1, 10)),
           *columns = tensor(F32, SHAPE(2), FLOATS(1, -1));
  RUNS(trihip_matmul(a, b, c, OPTIONS(matmul, .row_scale = rows, .column_scale = columns), on));
  HOLDS(c, FLOATS(19, -22, 430, -500));

  DLTensor *z = tensor(C64, SHAPE(1, 1), FLOATS(1, 2)), *w = tensor(C64, SHAPE(1, 1), FLOATS(3, 1)),
           *product = tensor(C64, SHAPE(1, 1), FLOATS(0, 0));
  RUNS(trihip_matmul(z, w, product,
                     OPTIONS(matmul, .conjugate_a = 1, .alpha = trihip_complex(0, 1)), on));
  HOLDS(product, FLOATS(5, 5));
  RUNS(trihip_matmul(z, w, product, OPTIONS(matmul, .conjugate_b = 1, .real_diagonal = 1), on));
  HOLDS(product, FLOATS(5, 0));

  RUNS(trihip_symm(LOWER, a, b, c, NULL, on));
  HOLDS(c, FLOATS(26, 30, 43, 50));
  RUNS(trihip_symm(UPPER, a, b, c, OPTIONS(symm, .right = 1, .addend = a, .beta = trihip_int(-1)),
                   on));
  HOLDS(c, FLOATS(16, 32, 20, 42));
  RUNS(trihip_syr2k(LOWER, a, b, c, OPTIONS(syr2k, .rest = trihip_fill(trihip_int(7))), on));
  HOLDS(c, FLOATS(34, 7, 62, 106));
  RUNS(trihip_hemm(LOWER, z, w, product, OPTIONS(symm, .conjugate_b = 1), on));
  HOLDS(product, FLOATS(3, -1));
  RUNS(trihip_her2k(LOWER, z, w, product, OPTIONS(syr2k, .conjugate_a = 1), on));
  HOLDS(product, FLOATS(2, 0));
}

static void solves(const trihip_context* on) {
  DLTensor *a = square(2, NAN, 1, 4), *b = square(2, 4, 5, 10), *x = square(9, 9, 9, 9);
  RUNS(trihip_solve_triangular(LOWER, a, b, x, NULL, on));
  HOLDS(x, FLOATS(1, 2, 1, 2));
  RUNS(trihip_solve_triangular(LOWER, a, b, b, OPTIONS(solve, .right = 1), on));
  HOLDS(b, FLOATS(0.5, 1, 1.25, 2.5));
  RUNS(trihip_inverse(LOWER, a, x, NULL, on));
  HOLDS(x, FLOATS(0.5, 0, -0.125, 0.25));

  DLTensor *z = tensor(C64, SHAPE(1, 1), FLOATS(1, 1)), *w = tensor(C64, SHAPE(1), FLOATS(2, 4)),
           *quotient = tensor(C64, SHAPE(1), FLOATS(0, 0));
  RUNS(trihip_solve_triangular(LOWER, z, w, quotient,
                               OPTIONS(solve, .conjugate_a = 1, .conjugate_b = 1), on));
  HOLDS(quotient, FLOATS(3, -1));
}

static void factors(const trihip_context* on) {
  DLTensor *batch = tensor(F32, SHAPE(2, 2, 2), FLOATS(4, NAN, 2, 5, 1, NAN, 1, 1)),
           *info = tensor(I32, SHAPE(2), VALUES(int32_t, 9, 9));
  RUNS(trihip_cholesky(LOWER, batch, batch, OPTIONS(cholesky, .info = info), on));
  IS_NEAR(batch, FLOATS(2, 0, 1, 2));
  HOLDS(info, VALUES(int32_t, 0, 2));

  DLTensor *factor = square(2, 1, NAN, 2), *b = tensor(F32, SHAPE(2), FLOATS(8, 12)),
           *x = square(9, 9, 9, 9);
  RUNS(trihip_cholesky_solve(UPPER, factor, b, b, NULL, on));
  IS_NEAR(b, FLOATS(1, 2));
  RUNS(trihip_cholesky_inverse(UPPER, factor, x, NULL, on));
  IS_NEAR(x, FLOATS(0.3125, -0.125, -0.125, 0.25));
}

static void causal(const trihip_context* on) {
  DLTensor *ones = tensor(F32, SHAPE(3, 1), FLOATS(1, 1, 1)),
           *v = tensor(F32, SHAPE(3, 1), FLOATS(1, 2, 4)),
           *out = tensor(F32, SHAPE(3, 1), FLOATS(9, 9, 9)),
           *states = tensor(F32, SHAPE(2, 1, 1), FLOATS(10, 20)),
           *halving = tensor(F32, SHAPE(3), FLOATS(-0.6931472, -0.6931472, -0.6931472));
  RUNS(trihip_causal_matmul(ones, ones, v, out,
                            OPTIONS(causal, .scale = trihip_int(2), .reverse = 1), on));
  IS_NEAR(out, FLOATS(14, 12, 8));
  RUNS(trihip_causal_matmul(
      ones, ones, v, out,
      OPTIONS(causal, .log_decay = halving, .state = states, .final_state = states,
              .offsets = (int64_t[]){0, 2, 3}, .offset_count = 3),
      on));
  IS_NEAR(out, FLOATS(6, 5, 14));
  IS_NEAR(states, FLOATS(5, 14));

  DLTensor* beta = tensor(F32, SHAPE(3), FLOATS(1, 0.5, 0));
  RUNS(trihip_delta_rule(ones, ones, v, beta, out, NULL, on));
  IS_NEAR(out, FLOATS(1, 1.5, 1.5));
}

static void packing(const trihip_context* on) {
  int64_t count;
  RUNS(trihip_count(trihip_upper(1), 3, 4, &count));
  EXPECT(count == 6);
  DLTensor *x = tensor(F32, SHAPE(3, 3), FLOATS(1, 2, 3, 4, 5, 6, 7, 8, 9)),
           *packed = tensor(F32, SHAPE(6), VALUES(float, [5] = 0));
  RUNS(trihip_pack(UPPER, x, packed, OPTIONS(pack, .packing = TRIHIP_PACKING_COLUMN), on));
  HOLDS(packed, FLOATS(1, 2, 5, 3, 6, 9));
  RUNS(trihip_unpack(LOWER, packed, x, NULL, on));
  HOLDS(x, FLOATS(1, 0, 0, 2, 5, 0, 3, 6, 9));
  RUNS(trihip_unpack(
      LOWER, packed, x,
      OPTIONS(unpack, .packing = TRIHIP_PACKING_COLUMN, .rest.kind = TRIHIP_REST_KEEP), on));
  HOLDS(x, FLOATS(1, 0, 0, 2, 3, 0, 5, 6, 9));

  DLTensor* list = tensor(I32, SHAPE(2, 3), VALUES(int32_t, [5] = 0));
  RUNS(trihip_tril_indices(3, 3, -1, list, NULL, on));
  HOLDS(list, VALUES(int32_t, 1, 2, 2, 0, 0, 1));
  RUNS(trihip_triu_indices(3, 3, 0, list, OPTIONS(indices, .starting_at = &(int64_t){2}), on));
  HOLDS(list, VALUES(int32_t, 0, 1, 1, 2, 1, 2));
}

static void workspaces(const trihip_context* on) {
  enum { ONE = 0x3c00, TWO = 0x4000 };
  DLTensor *a = tensor(F16, SHAPE(2, 2), VALUES(uint16_t, ONE, 0, ONE, ONE)),
           *b = tensor(F16, SHAPE(2), VALUES(uint16_t, ONE, ONE)),
           *c = tensor(F16, SHAPE(2), VALUES(uint16_t, 0, 0));
  REFUSED(TRIHIP_BAD_ARGUMENT, "rounded twice", trihip_symm(LOWER, a, b, c, NULL, on));

  // A query needs no memory, and writes none.
  trihip_query query = {.size = sizeof query};
  trihip_context context = *on;
  context.query = &query;
  DLTensor batch = *a;
  batch.data = NULL;
  batch.ndim = 3;
  batch.shape = (int64_t[]){5, 2, 2};
  RUNS(trihip_symm(LOWER, &batch, b, NULL, NULL, &context));
  EXPECT(query.ndim == 2 && query.shape[0] == 5 && query.shape[1] == 2);
  EXPECT(memcmp(&query.dtype, &F16, sizeof F16) == 0);
  RUNS(trihip_symm(LOWER, a, b, c, NULL, &context));
  EXPECT(query.needs_workspace && query.workspace_bytes > 0);
  HOLDS(c, VALUES(uint16_t, 0, 0));

  context = *on;
  context.workspace = (char*)device_allocate(query.workspace_bytes + 1) + 1;
  context.workspace_bytes = query.workspace_bytes - 1;
  REFUSED(TRIHIP_WORKSPACE_TOO_SMALL, "workspace", trihip_symm(LOWER, a, b, c, NULL, &context));
  context.workspace_bytes += 1;
  RUNS(trihip_symm(LOWER, a, b, c, NULL, &context));
  HOLDS(c, VALUES(uint16_t, TWO, TWO));
}

int main(void) {
  RUNS(trihip_open((DLDevice){DEVICE_TYPE, 0}));
  RUNS(trihip_clear_tuning((DLDevice){DEVICE_TYPE, 0}));
  const trihip_context context = on_stream();
  masks(&context);
  views(&context);
  products(&context);
  solves(&context);
  factors(&context);
  causal(&context);
  packing(&context);
  workspaces(&context);
  puts("every operation is right");
}
