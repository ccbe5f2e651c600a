// Hopper's wgmma: a warpgroup of four warps multiplies 64 rows by one k-slice, reading both
// operands straight from shared memory. It runs asynchronously. The PTX ISA fixes the constants
// here.
#pragma once

#include "../number.hpp"

namespace trihip {

constexpr int kWarpgroupThreads = 128;
constexpr int kWgmmaKSliceBytes = 32;

// Whether wgmma can transpose an operand as it reads it. The other types must be k-major.
template <class T>
constexpr bool kWgmmaTransposes = kIsFloat16<T>;

// The matrix descriptor of an operand in shared memory: boxes of lines with the 128-byte swizzle,
// which follow one another every `box_bytes`. Addresses and offsets are in units of 16 bytes.
TRIHIP_DEVICE uint64_t wgmma_descriptor(uint32_t address, uint32_t box_bytes) {
  constexpr uint64_t kEightLines = 1024, kSwizzle128 = 1;
  return (address >> 4 & 0x3fff) | box_bytes >> 4 << 16 | kEightLines >> 4 << 32 |
         kSwizzle128 << 62;
}

TRIHIP_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TRIHIP_DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
TRIHIP_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// The compiler does not know that wgmma writes its accumulators late. This stops it from moving a
// use of one across wgmma_wait().
TRIHIP_DEVICE void fence_operand(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
TRIHIP_DEVICE void fence_operand(uint32_t& sum) { asm volatile("" : "+r"(sum)::"memory"); }

#define TRIHIP_NAMES0                                                    \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15" \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TRIHIP_NAMES1                                                                \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TRIHIP_NAMES2                                                                \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define TRIHIP_NAMES3                                                                            \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, " \
  "%127"
#define TRIHIP_EIGHT(as, i)                                                                     \
  as(d[i]), as(d[i + 1]), as(d[i + 2]), as(d[i + 3]), as(d[i + 4]), as(d[i + 5]), as(d[i + 6]), \
      as(d[i + 7])
#define TRIHIP_ACCUMULATORS(as, i) \
  TRIHIP_EIGHT(as, i), TRIHIP_EIGHT(as, i + 8), TRIHIP_EIGHT(as, i + 16), TRIHIP_EIGHT(as, i + 24)
#define TRIHIP_ACCUMULATORS64(as) TRIHIP_ACCUMULATORS(as, 0)
#define TRIHIP_ACCUMULATORS128(as) TRIHIP_ACCUMULATORS64(as), TRIHIP_ACCUMULATORS(as, 32)
#define TRIHIP_ACCUMULATORS192(as) TRIHIP_ACCUMULATORS128(as), TRIHIP_ACCUMULATORS(as, 64)
#define TRIHIP_ACCUMULATORS256(as) TRIHIP_ACCUMULATORS192(as), TRIHIP_ACCUMULATORS(as, 96)
#define TRIHIP_ISSUE(columns, types, as, operands)                             \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns types operands ";" \
               : TRIHIP_ACCUMULATORS##columns(as)                              \
               : "l"(a), "l"(b), "n"(int(!AKMajor)), "n"(int(!BKMajor)), "n"(int(Adds)))
#define TRIHIP_WGMMA(columns, names, descriptors, transposes, adds)                       \
  if constexpr (Columns != columns) {                                                     \
  } else if constexpr (kSame<T, F16>) {                                                   \
    TRIHIP_ISSUE(columns, "k16.f32.f16.f16", "+f",                                        \
                 " {" names "}, " descriptors ", " adds ", 1, 1, " transposes);           \
  } else if constexpr (kSame<T, BF16>) {                                                  \
    TRIHIP_ISSUE(columns, "k16.f32.bf16.bf16", "+f",                                      \
                 " {" names "}, " descriptors ", " adds ", 1, 1, " transposes);           \
  } else if constexpr (kSame<T, FLOAT8_E4M3FN>) {                                         \
    TRIHIP_ISSUE(columns, "k32.f32.e4m3.e4m3", "+f",                                      \
                 " {" names "}, " descriptors ", " adds ", 1, 1");                        \
  } else if constexpr (kSame<T, FLOAT8_E5M2>) {                                           \
    TRIHIP_ISSUE(columns, "k32.f32.e5m2.e5m2", "+f",                                      \
                 " {" names "}, " descriptors ", " adds ", 1, 1");                        \
  } else {                                                                                \
    TRIHIP_ISSUE(columns, "k32.s32.s8.s8", "+r", " {" names "}, " descriptors ", " adds); \
  }

// Adds A times B to `d`, or without Adds overwrites it. Thread t's accumulator i is at row t / 32 *
// 16 + t % 32 / 4 + i / 2 % 2 * 8, and at column i / 4 * 8 + t % 4 * 2 + i % 2.
template <class T, int Columns, bool AKMajor, bool BKMajor, bool Adds>
TRIHIP_DEVICE void wgmma(AccumulatorOf<T> (&d)[Columns / 2], uint64_t a, uint64_t b) {
  static_assert(Columns % 64 == 0 && Columns <= 256);
  static_assert(kIsFloat16<T> || kIsFloat8<T> || kIsInt8<T>);
  static_assert(kWgmmaTransposes<T> || (AKMajor && BKMajor),
                "only 16-bit operands can be transposed");
  TRIHIP_WGMMA(64, TRIHIP_NAMES0, "%32, %33", "%34, %35", "%36")
  TRIHIP_WGMMA(128, TRIHIP_NAMES0 TRIHIP_NAMES1, "%64, %65", "%66, %67", "%68")
  TRIHIP_WGMMA(192, TRIHIP_NAMES0 TRIHIP_NAMES1 TRIHIP_NAMES2, "%96, %97", "%98, %99", "%100")
  TRIHIP_WGMMA(256, TRIHIP_NAMES0 TRIHIP_NAMES1 TRIHIP_NAMES2 TRIHIP_NAMES3, "%128, %129",
               "%130, %131", "%132")
}

}  // namespace trihip
