// How a C++ tensor library can wrap any operation: a query gives the result's shape and type and
// the workspace, the library allocates them, and a second call runs.
//
//   c++ -std=c++17 adapter.cpp $(pkg-config --cflags --libs trihip)
#include <trihip.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "device.h"

namespace {

using Memory = std::shared_ptr<void>;

Memory allocate(size_t bytes) { return {bytes ? device_allocate(bytes) : nullptr, device_free}; }

void check(trihip_status status) {
  if (status != TRIHIP_OK) throw std::runtime_error(trihip_last_error());
}

struct Tensor {
  DLDataType dtype;
  std::vector<int64_t> shape, strides;
  size_t bytes;
  Memory memory;

  Tensor(DLDataType dtype, std::vector<int64_t> sizes) : dtype(dtype), shape(std::move(sizes)) {
    int64_t count = 1;
    for (size_t axis = shape.size(); axis-- > 0; count *= shape[axis]) {
      strides.insert(strides.begin(), count);
    }
    bytes = count * dtype.bits / 8;
    memory = allocate(bytes);
  }

  // It shares the memory.
  Tensor transposed() const {
    Tensor other = *this;
    std::swap(other.shape.end()[-1], other.shape.end()[-2]);
    std::swap(other.strides.end()[-1], other.strides.end()[-2]);
    return other;
  }

  // It points into this tensor.
  DLTensor described() {
    return {
        memory.get(), {DEVICE_TYPE, 0}, int(shape.size()), dtype, shape.data(), strides.data(), 0};
  }
};

// `operation` takes the output and the context.
template <typename Operation>
Tensor run(Operation operation) {
  trihip_query query = {};
  query.size = sizeof query;
  trihip_context context = {sizeof context, device_stream(), nullptr, 0, &query};
  check(operation(nullptr, &context));

  Tensor result(query.dtype, {query.shape, query.shape + query.ndim});
  // Freeing it waits for the device here. A library's own allocator would follow the stream.
  const Memory workspace = allocate(query.workspace_bytes);
  context = {sizeof context, device_stream(), workspace.get(), query.workspace_bytes, nullptr};
  const DLTensor out = result.described();
  check(operation(&out, &context));
  return result;
}

// tril(q * k^T), with none of the work above the diagonal.
Tensor causal_scores(Tensor q, const Tensor& k) {
  trihip_matmul_options options = {};
  options.size = sizeof options;
  options.out_part = trihip_lower(0);
  options.rest = trihip_fill(trihip_int(0));
  Tensor keys = k.transposed();
  const DLTensor a = q.described(), b = keys.described();
  return run([&](const DLTensor* c, const trihip_context* context) {
    return trihip_matmul(&a, &b, c, &options, context);
  });
}

// The symmetric matrix whose lower half is in `half`, times `other`.
Tensor symmetric_product(Tensor half, Tensor other) {
  const DLTensor a = half.described(), b = other.described();
  return run([&](const DLTensor* c, const trihip_context* context) {
    return trihip_symm(trihip_lower(0), &a, &b, c, nullptr, context);
  });
}

}  // namespace

int main() {
  constexpr int64_t kHeads = 2, kTokens = 32, kWidth = 16;
  // In bfloat16: 1, and kTokens * kWidth.
  constexpr uint16_t kOne = 0x3f80, kSum = 0x4400;
  Tensor ones({kDLBfloat, 16, 1}, {kHeads, kTokens, kWidth});
  std::vector<uint16_t> values(kHeads * kTokens * kWidth, kOne);
  device_copy(ones.memory.get(), values.data(), ones.bytes);

  const Tensor result = symmetric_product(causal_scores(ones, ones), ones);
  device_copy(values.data(), result.memory.get(), result.bytes);
  const bool is_right = result.shape == ones.shape && values == std::vector(values.size(), kSum);
  printf("the product is %s\n", is_right ? "right" : "wrong");

  try {
    symmetric_product(ones, ones);
  } catch (const std::runtime_error& error) {
    printf("a bad call threw: %s\n", error.what());
    return !is_right;
  }
  return 1;
}
