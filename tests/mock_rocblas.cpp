// Stands in for rocBLAS, hipBLASLt and rocSOLVER, on memory that mock_rocm.cpp takes from the heap.
// Each routine has the arguments of its header, and does by definition what BLAS says, in f32 or
// complex64. MOCK_GEMM gives gemm a status to return, or makes it abort. MOCK_LT makes hipBLASLt
// abort.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

using Handle = void*;
using Stride = int64_t;
using Complex = std::complex<float>;

enum : int { kPlain = 111, kTransposed, kAdjoint, kUpper = 121, kLower, kFull };
enum : int { kNonUnit = 131, kUnit, kLeft = 141, kRight };
enum : int { kF32 = 151, kComplex = 154, kBf16 = 168, kNotImplemented = 2, kInvalid = 11 };

// A batch of column-major matrices, as a routine sees it.
struct Array {
  const void* data;
  int type, ld;
  Stride stride;
  int operation = kPlain, half = kFull, diagonal = kNonUnit;
  // What makes the other half from the stored one, if that is not zeros.
  int mirror = kPlain;

  bool is_stored(int row, int column) const {
    return half == kFull || (half == kUpper ? row <= column : row >= column);
  }
  Complex get(int matrix, int row, int column) const {
    if (operation != kPlain) std::swap(row, column);
    if (mirror != kPlain) {
      const Complex value = with(is_stored(row, column) ? kPlain : mirror).get(matrix, row, column);
      return row == column && mirror == kAdjoint ? value.real() : value;
    }
    if (!is_stored(row, column)) return 0;
    if (row == column && diagonal == kUnit) return 1;
    const Stride at = matrix * stride + row + Stride{column} * ld;
    if (type == kBf16) {
      const uint32_t bits = uint32_t{static_cast<const uint16_t*>(data)[at]} << 16;
      float value;
      return memcpy(&value, &bits, sizeof value), value;
    }
    if (type == kF32) return static_cast<const float*>(data)[at];
    const Complex value = static_cast<const Complex*>(data)[at];
    return operation == kAdjoint ? conj(value) : value;
  }
  void set(int matrix, int row, int column, Complex value) const {
    if (operation != kPlain) std::swap(row, column);
    if (!is_stored(row, column)) return;
    const Stride at = matrix * stride + row + Stride{column} * ld;
    if (type == kF32) static_cast<float*>(const_cast<void*>(data))[at] = value.real();
    if (type == kComplex) static_cast<Complex*>(const_cast<void*>(data))[at] = value;
  }
  Array with(int new_operation, int new_half = kFull, int new_diagonal = kNonUnit) const {
    return {data, type, ld, stride, new_operation, new_half, new_diagonal};
  }
  Array transposed() const {
    return with(operation == kPlain ? kTransposed : kPlain, half, diagonal);
  }
};

Array matrix(const float* data, int ld, Stride stride) { return {data, kF32, ld, stride}; }
Array matrix(const Complex* data, int ld, Stride stride) { return {data, kComplex, ld, stride}; }
Array symmetric(Array triangle, int mirror) { return triangle.mirror = mirror, triangle; }
// A vector's increment is the leading dimension of a row.
Array column(const float* data, int step, Stride stride) {
  return matrix(data, step, stride).transposed();
}

// C may be one of the inputs.
int product(int batch, int m, int n, int k, Complex alpha, Array a, Array b, Complex beta,
            Array c) {
  if ((a.type != kF32 && a.type != kComplex && a.type != kBf16) ||
      (c.type != kF32 && c.type != kComplex)) {
    return kNotImplemented;
  }
  for (int z = 0; z < batch; ++z) {
    std::vector<Complex> sums(m * n);
    for (int at = 0; at < m * n; ++at) {
      for (int l = 0; l < k; ++l) sums[at] += a.get(z, at % m, l) * b.get(z, l, at / m);
      sums[at] = alpha * sums[at] + (beta == 0.f ? 0.f : beta * c.get(z, at % m, at / m));
    }
    for (int at = 0; at < m * n; ++at) c.set(z, at % m, at / m, sums[at]);
  }
  return 0;
}

// A * X = alpha * X.
int solve(int batch, int m, int n, float alpha, Array a, Array x) {
  const bool is_lower = (a.half == kLower) == (a.operation == kPlain);
  const auto row = [&](int step) { return is_lower ? step : m - 1 - step; };
  for (int z = 0; z < batch; ++z) {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) {
        Complex left = alpha * x.get(z, row(i), j);
        for (int l = 0; l < i; ++l) left -= a.get(z, row(i), row(l)) * x.get(z, row(l), j);
        x.set(z, row(i), j, left / a.get(z, row(i), row(i)));
      }
    }
  }
  return 0;
}

Complex scalar(const void* value, int type) { return Array{value, type, 1, 0}.get(0, 0, 0); }

// Any of hipBLASLt's objects. Attributes 0 and 1 are a product's transposes, and a layout's batch.
struct Object {
  int64_t attributes[2] = {}, type = 0, rows = 0, columns = 0, ld = 0;

  Array at(const void* data) const {
    return {data, type == 0 ? kF32 : type == 14 ? kBf16 : -1, int(ld), attributes[1]};
  }
};

char handle;
bool results_are_on_the_device;

}  // namespace

extern "C" {

int rocblas_create_handle(Handle* result) { return *result = &handle, 0; }
int rocblas_destroy_handle(Handle) { return 0; }
int rocblas_set_stream(Handle, void*) { return 0; }
int rocblas_set_pointer_mode(Handle, int mode) { return results_are_on_the_device = mode, 0; }
int rocblas_get_version_string(char* text, size_t) { return strcpy(text, "4.4.0"), 0; }

int rocblas_scopy(Handle, int n, const float* x, int incx, float* y, int incy) {
  for (int i = 0; i < n; ++i) y[i * incy] = x[i * incx];
  return 0;
}

int rocblas_gemm_strided_batched_ex(Handle, int op_a, int op_b, int m, int n, int k,
                                    const void* alpha, const void* a, int a_type, int lda,
                                    Stride sa, const void* b, int b_type, int ldb, Stride sb,
                                    const void* beta, const void* c, int c_type, int ldc, Stride sc,
                                    void* d, int d_type, int ldd, Stride sd, int batch, int compute,
                                    int algorithm, int32_t solution, uint32_t flags) {
  if (const char* outcome = getenv("MOCK_GEMM")) {
    if (strcmp(outcome, "abort") != 0) return atoi(outcome);
    fputs("rocBLAS error: Cannot read TensileLibrary.dat\n", stderr);
    abort();
  }
  if (compute != kF32 && compute != kComplex) return kNotImplemented;
  if (c != d || c_type != d_type || ldc != ldd || sc != sd) return kInvalid;
  if (algorithm || solution || flags || results_are_on_the_device) return kInvalid;
  return product(batch, m, n, k, scalar(alpha, compute), {a, a_type, lda, sa, op_a},
                 {b, b_type, ldb, sb, op_b}, scalar(beta, compute), {d, d_type, ldd, sd});
}
int rocblas_gemm_ex(Handle h, int op_a, int op_b, int m, int n, int k, const void* alpha,
                    const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                    const void* beta, const void* c, int c_type, int ldc, void* d, int d_type,
                    int ldd, int compute, int algorithm, int32_t solution, uint32_t flags) {
  return rocblas_gemm_strided_batched_ex(h, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                         b_type, ldb, 0, beta, c, c_type, ldc, 0, d, d_type, ldd, 0,
                                         1, compute, algorithm, solution, flags);
}

int rocblas_dot_strided_batched_ex(Handle, int n, const void* x, int x_type, int incx, Stride sx,
                                   const void* y, int y_type, int incy, Stride sy, int batch,
                                   void* result, int type, int compute) {
  if (!results_are_on_the_device || compute != type) return kInvalid;
  return product(batch, 1, 1, n, 1, {x, x_type, incx, sx}, {y, y_type, incy, sy, kTransposed}, 0,
                 {result, type, 1, 1});
}
int rocblas_dot_ex(Handle h, int n, const void* x, int x_type, int incx, const void* y, int y_type,
                   int incy, void* result, int type, int compute) {
  return rocblas_dot_strided_batched_ex(h, n, x, x_type, incx, 0, y, y_type, incy, 0, 1, result,
                                        type, compute);
}

// Each other routine is defined once, in terms of these, for one matrix and for a strided batch.
#define ONE(name) name, int ld_##name
#define STRIDED(name) name, int ld_##name, Stride stride_##name
#define MATRIX(name) matrix(name, ld_##name, stride_##name)
#define COLUMN(name) column(name, ld_##name, stride_##name)
#define ROUTINE(name, ARGUMENTS, ...)                                                   \
  int rocblas_##name(Handle, ARGUMENTS(ONE)) {                                          \
    [[maybe_unused]] constexpr int batch = 1, stride_a = 0, stride_b = 0, stride_c = 0; \
    __VA_ARGS__                                                                         \
  }                                                                                     \
  int rocblas_##name##_strided_batched(Handle, ARGUMENTS(STRIDED), int batch) { __VA_ARGS__ }
using In = const float*;

#define GEMV(AT) int op, int m, int n, In alpha, In AT(a), In AT(b), In beta, float *AT(c)
ROUTINE(sgemv, GEMV, if (op != kPlain) std::swap(m, n);
        return product(batch, m, 1, n, *alpha, MATRIX(a).with(op), COLUMN(b), *beta, COLUMN(c));)

#define GER(AT) int m, int n, In alpha, In AT(a), In AT(b), float *AT(c)
ROUTINE(sger, GER, return product(batch, m, n, 1, *alpha, COLUMN(a), MATRIX(b), 1, MATRIX(c));)

#define TRIANGLE MATRIX(a).with(op, half, diagonal)
#define TRMV(AT) int half, int op, int diagonal, int n, In AT(a), float *AT(b)
ROUTINE(strmv, TRMV, return product(batch, n, 1, n, 1, TRIANGLE, COLUMN(b), 0, COLUMN(b));)
ROUTINE(strsv, TRMV, return solve(batch, n, 1, 1, TRIANGLE, COLUMN(b));)

#define TRSM(AT) \
  int side, int half, int op, int diagonal, int m, int n, In alpha, In AT(a), float *AT(b)
ROUTINE(strsm, TRSM, if (side == kLeft) return solve(batch, m, n, *alpha, TRIANGLE, MATRIX(b));
        return solve(batch, n, m, *alpha, TRIANGLE.transposed(), MATRIX(b).transposed());)

#define TRMM(AT) TRSM(AT), float* AT(c)
ROUTINE(strmm, TRMM,
        if (side == kLeft) return product(batch, m, n, m, *alpha, TRIANGLE, MATRIX(b), 0,
                                          MATRIX(c));
        return product(batch, m, n, n, *alpha, MATRIX(b), TRIANGLE, 0, MATRIX(c));)

#define HALF_PRODUCT(left, right) \
  return product(batch, n, n, k, *alpha, left, right, *beta, MATRIX(c).with(kPlain, half));
#define SYRK(AT) int half, int op, int n, int k, In alpha, In AT(a), In beta, float *AT(c)
ROUTINE(ssyrk, SYRK, HALF_PRODUCT(MATRIX(a).with(op), MATRIX(a).with(op).transposed()))

#define SYRKX(AT) \
  int half, int op, int n, int k, In alpha, In AT(a), In AT(b), In beta, float *AT(c)
ROUTINE(ssyrkx, SYRKX, HALF_PRODUCT(MATRIX(a).with(op), MATRIX(b).with(op).transposed()))

#define GEMMT(AT) \
  int half, int op, int op_b, int n, int k, In alpha, In AT(a), In AT(b), In beta, float *AT(c)
ROUTINE(sgemmt, GEMMT, HALF_PRODUCT(MATRIX(a).with(op), MATRIX(b).with(op_b)))

#define HERK(AT) \
  int half, int op, int n, int k, In alpha, const Complex *AT(a), In beta, Complex *AT(c)
ROUTINE(cherk, HERK, if (op == kTransposed) return kInvalid;
        HALF_PRODUCT(MATRIX(a).with(op), MATRIX(a).with(op == kPlain ? kAdjoint : kPlain)))

// It only reads. The dead half is NaN, so a wrong half or stride is refused.
int rocsolver_spotrf_strided_batched(Handle, int half, int n, float* STRIDED(a), int* info,
                                     int batch) {
  const Array live = MATRIX(a).with(kPlain, half);
  for (int z = 0; z < batch; ++z) {
    for (int at = 0; at < n * n; ++at) {
      if (std::isnan(live.get(z, at % n, at / n).real())) return kInvalid;
    }
    info[z] = 0;
  }
  return 0;
}
int rocsolver_spotrf(Handle h, int half, int n, float* a, int lda, int* info) {
  return rocsolver_spotrf_strided_batched(h, half, n, a, lda, 0, info, 1);
}

// A triangle with its image, which `mirror` may conjugate.
#define SYMMETRIC(mirror) symmetric(MATRIX(a).with(kPlain, half), mirror)
#define MIRRORED_PRODUCT(mirror)                                                            \
  if (side == kLeft) {                                                                      \
    return product(batch, m, n, m, *alpha, SYMMETRIC(mirror), MATRIX(b), *beta, MATRIX(c)); \
  }                                                                                         \
  return product(batch, m, n, n, *alpha, MATRIX(b), SYMMETRIC(mirror), *beta, MATRIX(c));
#define SYMM(AT) \
  int side, int half, int m, int n, In alpha, In AT(a), In AT(b), In beta, float *AT(c)
ROUTINE(ssymm, SYMM, MIRRORED_PRODUCT(kTransposed))

using ComplexIn = const Complex*;
#define HEMM(AT)                                                                       \
  int side, int half, int m, int n, ComplexIn alpha, ComplexIn AT(a), ComplexIn AT(b), \
      ComplexIn beta, Complex *AT(c)
ROUTINE(chemm, HEMM, MIRRORED_PRODUCT(kAdjoint))

#define SYMV(AT) int half, int n, In alpha, In AT(a), In AT(b), In beta, float *AT(c)
ROUTINE(ssymv, SYMV,
        return product(batch, n, 1, n, *alpha, SYMMETRIC(kTransposed), COLUMN(b), *beta,
                       COLUMN(c));)

#define HALF_TERM(scale, left, right, old, mirror)      \
  product(batch, n, n, k, scale, MATRIX(left).with(op), \
          MATRIX(right).with(op == kPlain ? mirror : kPlain), old, MATRIX(c).with(kPlain, half))
ROUTINE(ssyr2k, SYRKX,
        return HALF_TERM(*alpha, a, b, *beta, kTransposed) |
               HALF_TERM(*alpha, b, a, 1, kTransposed);)

#define HER2K(AT)                                                                             \
  int half, int op, int n, int k, ComplexIn alpha, ComplexIn AT(a), ComplexIn AT(b), In beta, \
      Complex *AT(c)
ROUTINE(cher2k, HER2K, if (op == kTransposed) return kInvalid;
        HALF_TERM(*alpha, a, b, *beta, kAdjoint); HALF_TERM(conj(*alpha), b, a, 1, kAdjoint);
        for (int i = 0; i < batch * n; ++i) c[i / n * stride_c + i % n * (ld_c + 1)].imag(0);
        return 0;)

#define OBJECT(kind)                                                                       \
  int hipblasLt##kind##Destroy(Object* object) { return delete object, 0; }                \
  int hipblasLt##kind##SetAttribute(Object* object, int which, void* value, size_t size) { \
    return which > 1 ? kInvalid : (memcpy(&object->attributes[which], value, size), 0);    \
  }
OBJECT()
OBJECT(MatmulPreference)
OBJECT(MatmulDesc)
OBJECT(MatrixLayout)

int hipblasLtCreate(Object** result) {
  if (getenv("MOCK_LT")) abort();
  return *result = new Object, 0;
}
int hipblasLtMatmulPreferenceCreate(Object** result) { return *result = new Object, 0; }
int hipblasLtMatmulDescCreate(Object** result, int compute, int scale_type) {
  return compute != 2 || scale_type != 0 ? kInvalid : (*result = new Object, 0);
}
int hipblasLtMatrixLayoutCreate(Object** result, int type, int64_t rows, int64_t columns,
                                int64_t ld) {
  return *result = new Object{{1, 0}, type, rows, columns, ld}, 0;
}
int hipblasLtMatmulAlgoGetHeuristic(Object*, Object*, Object*, Object*, Object*, Object*,
                                    Object* preference, int wanted, int64_t* algorithm,
                                    int* found) {
  return *algorithm = preference->attributes[1], *found = wanted, 0;
}
int hipblasLtMatmul(Object*, Object* description, In alpha, const void* a, Object* a_layout,
                    const void* b, Object* b_layout, In beta, const void* c, Object*, void* d,
                    Object* d_layout, const int64_t* algorithm, void* workspace,
                    int64_t workspace_bytes, void*) {
  if (c != d || !workspace || *algorithm != workspace_bytes) return kInvalid;
  const int64_t* op = description->attributes;
  return product(d_layout->attributes[0], d_layout->rows, d_layout->columns,
                 op[0] == kPlain ? a_layout->columns : a_layout->rows, *alpha,
                 a_layout->at(a).with(op[0]), b_layout->at(b).with(op[1]), *beta, d_layout->at(d));
}
}
