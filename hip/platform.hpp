// Turns the compiler's and the architecture's macros into TRIHIP_* ones, which are all that the
// kernels test. Only include/trihip/range.hpp, which users compile on its own, also reads the
// compiler's. Kernels get their builtins through this file and no vendor header, so they build with
// any ROCm or CUDA release, and as plain C++.
#pragma once

#include "abi/common.h"

#if defined(__HIP__)
#define TRIHIP_AMD 1
#elif defined(__CUDACC__)
#define TRIHIP_NVIDIA 1
#else
#define TRIHIP_HOST 1
#endif

#if TRIHIP_AMD
#define TRIHIP_HAS_NONTEMPORAL 1
#if defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || \
    defined(__gfx950__) || defined(__GFX10__)
#define TRIHIP_HAS_SDOT4 1
#endif
// gfx90a has the instruction too, but flushes subnormal inputs. It uses its matrix cores.
#if defined(__gfx906__) || defined(__GFX10__)
#define TRIHIP_HAS_F16_DOT 1
#endif
#if defined(__GFX12__)
#define TRIHIP_HAS_SPLIT_BARRIER 1
#endif
#if __clang_major__ >= 19
#define TRIHIP_HAS_SHARED_FENCE 1
#endif
#if __has_builtin(__builtin_amdgcn_sched_barrier)
#define TRIHIP_HAS_SCHEDULE_BARRIER 1
#endif
#if defined(__gfx950__)
#define TRIHIP_HAS_BF16_CONVERT 1
#endif
#include "arch/amd.hpp"
#if defined(__gfx950__)
#include "arch/lds.hpp"
#endif
#elif TRIHIP_NVIDIA
#if __CUDA_ARCH__ >= 900
#define TRIHIP_HAS_WIDE_F64_MMA 1
#define TRIHIP_HAS_DEPENDENT_LAUNCH 1
#endif
#define TRIHIP_HAS_BF16_CONVERT 1
#include "arch/nvidia.hpp"
#else
#define TRIHIP_HAS_F16_DOT 1
#include "host/lds.hpp"
#include "host/matrix.hpp"
#include "host/thread.hpp"
#endif
