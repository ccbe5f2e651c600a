// Multiplies by a triangular matrix, and solves to get back what was multiplied.
//
//   cc solve.c $(pkg-config --cflags --libs trihip)
#include <trihip.h>

#include "device.h"

static void check(trihip_status status) {
  if (status == TRIHIP_OK) return;
  fprintf(stderr, "trihip: %s\n", trihip_last_error());
  exit(1);
}

// With no strides, it is row-major.
static DLTensor upload(const float* values, int64_t shape[2]) {
  const size_t bytes = sizeof(float) * shape[0] * shape[1];
  const DLTensor tensor = {.data = device_allocate(bytes),
                           .device = {DEVICE_TYPE, 0},
                           .ndim = 2,
                           .dtype = {kDLFloat, 32, 1},
                           .shape = shape};
  device_copy(tensor.data, values, bytes);
  return tensor;
}

int main(void) {
  int64_t square[] = {3, 3}, tall[] = {3, 2};
  // The 99s are in the dead half, and never used.
  const DLTensor a = upload((float[]){2, 99, 99, 1, 4, 99, 3, 5, 8}, square);
  const float x[6] = {1, 2, 3, 4, 5, 6};
  const DLTensor b = upload(x, tall), c = upload((float[6]){0}, tall);
  const trihip_context context = {.size = sizeof context, .stream = device_stream()};

  const trihip_matmul_options options = {.size = sizeof options, .a_part = trihip_lower(0)};
  check(trihip_matmul(&a, &b, &c, &options, &context));
  check(trihip_solve_triangular(trihip_lower(0), &a, &c, &c, NULL, &context));

  float found[6];
  device_copy(found, c.data, sizeof found);
  printf("trihip %s solved for %g %g %g %g %g %g\n", trihip_version(), found[0], found[1], found[2],
         found[3], found[4], found[5]);

  // A mistake gets a status and a message, and nothing is written.
  if (trihip_matmul(&b, &a, &c, NULL, &context) != TRIHIP_BAD_SHAPE) return 1;
  printf("and refused a product: %s\n", trihip_last_error());

  device_free(a.data);
  device_free(b.data);
  device_free(c.data);
  return memcmp(found, x, sizeof x) != 0;
}
