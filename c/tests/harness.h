// What the tests of the C interface are written with. Their tensors are never freed.
#pragma once

#include <math.h>
#include <trihip.h>

#include "../examples/device.h"

#define FAIL(...) \
  (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), exit(1))
#define EXPECT(condition) ((condition) ? (void)0 : FAIL("%s is false\n", #condition))
#define RUNS(call) ((call) == TRIHIP_OK ? (void)0 : FAIL("%s\n", trihip_last_error()))
#define REFUSED(status, words, call)                                                \
  ((call) == (status) && strstr(trihip_last_error(), words)                         \
       ? (void)0                                                                    \
       : FAIL("expected %s and \"%s\"; the last error is \"%s\"\n", #status, words, \
              trihip_last_error()))

// SHAPE(2, 3), and VALUES(float, 1, 2, 3): each is a pointer and a count of bytes.
#define VALUES(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})
#define SHAPE(...) VALUES(int64_t, __VA_ARGS__)
#define FLOATS(...) VALUES(float, __VA_ARGS__)
#define HOLDS(...) EXPECT(holds(__VA_ARGS__))
#define IS_NEAR(...) EXPECT(is_near(__VA_ARGS__))
// OPTIONS(matmul, .alpha = ..) points to a trihip_matmul_options.
#define OPTIONS(name, ...) \
  &(trihip_##name##_options){.size = sizeof(trihip_##name##_options), __VA_ARGS__}

static const DLDataType F16 = {kDLFloat, 16, 1}, F32 = {kDLFloat, 32, 1}, I32 = {kDLInt, 32, 1},
                        U64 = {kDLUInt, 64, 1}, C64 = {kDLComplex, 64, 1};

static inline DLTensor* tensor(DLDataType dtype, const int64_t* shape, size_t shape_bytes,
                               const void* values, size_t bytes) {
  DLTensor* made = calloc(1, sizeof *made);
  made->data = device_allocate(bytes);
  made->device.device_type = DEVICE_TYPE;
  made->ndim = shape_bytes / sizeof *shape;
  made->dtype = dtype;
  made->shape = memcpy(malloc(shape_bytes), shape, shape_bytes);
  device_copy(made->data, values, bytes);
  return made;
}

static inline DLTensor* square(float a, float b, float c, float d) {
  return tensor(F32, SHAPE(2, 2), FLOATS(a, b, c, d));
}

static inline int holds(const DLTensor* tensor, const void* expected, size_t bytes) {
  void* found = malloc(bytes);
  device_copy(found, tensor->data, bytes);
  const int is_same = memcmp(found, expected, bytes) == 0;
  free(found);
  return is_same;
}

// For floats that a kernel need not get to the last bit.
static inline int is_near(const DLTensor* tensor, const float* expected, size_t bytes) {
  float* found = malloc(bytes);
  device_copy(found, tensor->data, bytes);
  int is_near = 1;
  for (size_t i = 0; i < bytes / sizeof(float); ++i)
    is_near &= fabsf(found[i] - expected[i]) < 1e-4f;
  free(found);
  return is_near;
}

static inline trihip_context on_stream(void) {
  return (trihip_context){.size = sizeof(trihip_context), .stream = device_stream()};
}
