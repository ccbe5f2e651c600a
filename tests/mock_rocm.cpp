// Stands in for the HIP runtime, with the habits of its own that a program has to
// allow for. It has one card, whose memory is the heap. Its kernels do nothing.
// With MOCK_TRACE set, it prints the calls that order work.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// A test that has several copies of the runtime tells them apart by this.
#ifndef CARDS
#define CARDS 1
#endif

#define SUCCEEDS(name) \
  int name() { return 0; }
#define GIVES(name, Type, value) \
  int name(Type* result) { return *result = value, 0; }

constexpr int kOutOfMemory = 2, kFileNotFound = 301, kNotReady = 600;
static char handle;

// Streams and events are numbered from 1. An event completes only when the host waits for it.
static size_t streams, events, last_synchronized;

static int trace(const char* format, size_t first = 0, size_t second = 0) {
  if (getenv("MOCK_TRACE")) fprintf(stderr, format, first, second);
  return 0;
}

extern "C" {

GIVES(hipGetDeviceCount, int, CARDS)
GIVES(hipGetDevice, int, 0)
GIVES(hipDriverGetVersion, int, 60400000)
GIVES(hipModuleGetFunction, void*, &handle)
GIVES(hipStreamCreateWithFlags, size_t, ++streams)
GIVES(hipEventCreate, size_t, ++events)
GIVES(hipEventCreateWithFlags, size_t, ++events)
GIVES(hipEventElapsedTime, float, 1)
SUCCEEDS(hipSetDevice)
SUCCEEDS(hipGetLastError)
SUCCEEDS(hipMemcpyDtoDAsync)
SUCCEEDS(hipMemsetAsync)
SUCCEEDS(hipStreamSynchronize)
SUCCEEDS(hipStreamDestroy)
SUCCEEDS(hipEventDestroy)

const char* hipGetErrorString(int) { return "the mock refused it"; }

int hipModuleLaunchKernel(void*, int, int, int, int, int, int, int, size_t stream) {
  return trace("launch on %zu\n", stream);
}
int hipStreamIsCapturing(size_t, int* status) { return *status = 0, 0; }
int hipEventRecord(size_t event, size_t stream) {
  return trace("record event %zu on %zu\n", event, stream);
}
int hipStreamWaitEvent(size_t stream, size_t event) {
  return trace("%zu waits for event %zu\n", stream, event);
}
int hipEventSynchronize(size_t event) {
  return trace("the host waits for event %zu\n", last_synchronized = event);
}
int hipEventQuery(size_t event) { return event == last_synchronized ? 0 : kNotReady; }

// The test saves the bytes of the structure.
int hipGetDeviceProperties(void* properties) {
  FILE* file = fopen(getenv("MOCK_PROPERTIES"), "rb");
  for (char* to = static_cast<char*>(properties); fread(to, 1, 1, file) == 1;) ++to;
  return fclose(file);
}

// ROCm 6 reads an image that lies in a mapped file from that file, and cuts its path at a space.
int hipModuleLoadData(void** module, const void* image) {
  Dl_info mapped;
  if (dladdr(image, &mapped) != 0 && strchr(mapped.dli_fname, ' ')) return kFileNotFound;
  *module = &handle;
  return memcmp(image, "\177ELF", 4) != 0;
}

// Attribute 0 is the most threads in a block.
int hipFuncGetAttribute(int* value, int which) { return *value = which == 0 ? 1024 : 0, 0; }

int hipMalloc(void** memory, size_t bytes) {
  return bytes < 64 << 20 && (*memory = calloc(bytes, 1)) ? 0 : kOutOfMemory;
}
int hipFree(void* memory) { return free(memory), trace("free\n"); }
int hipMemcpyHtoDAsync(void* to, void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int hipMemcpyDtoHAsync(void* to, void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }
}
