// Memory and a stream, as a tensor library would have its own: on an AMD card with -DWITH_HIP, on
// an NVIDIA card with -DWITH_CUDA, and otherwise on the CPU.
#pragma once

#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(WITH_HIP)
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#define DEVICE_TYPE kDLROCM
#elif defined(WITH_CUDA)
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#define DEVICE_TYPE kDLCUDA
#else
#define DEVICE_TYPE kDLCPU
#endif

#ifdef GPU
static inline void gpu_check(GPU(Error_t) status) {
  if (status == GPU(Success)) return;
  fprintf(stderr, "%s\n", GPU(GetErrorString)(status));
  exit(1);
}

static inline void* device_stream(void) {
  static GPU(Stream_t) stream;
  if (!stream) gpu_check(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)));
  return stream;
}

static inline void* device_allocate(size_t bytes) {
  void* memory;
  gpu_check(GPU(Malloc)(&memory, bytes));
  return memory;
}

static inline void device_free(void* memory) { gpu_check(GPU(Free)(memory)); }

// In either direction, after the stream's work so far.
static inline void device_copy(void* to, const void* from, size_t bytes) {
  const GPU(Stream_t) stream = (GPU(Stream_t))device_stream();
  gpu_check(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), stream));
  gpu_check(GPU(StreamSynchronize)(stream));
}
#else
static inline void* device_stream(void) { return NULL; }
static inline void* device_allocate(size_t bytes) { return malloc(bytes); }
static inline void device_free(void* memory) { free(memory); }
static inline void device_copy(void* to, const void* from, size_t bytes) {
  memcpy(to, from, bytes);
}
#endif
