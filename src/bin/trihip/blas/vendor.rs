//! The names and constants of rocBLAS (rocblas-types.h) and cuBLAS (cublas_api.h).

use trihip::DType::{self, *};

use super::Int;

/// Each pair is for false and true, or for f32 and f64.
pub struct Vendor {
    pub name: &'static str,
    pub is_amd: bool,
    pub files: &'static [&'static str],
    /// The statuses of a call that did its work.
    pub successes: &'static [Int],
    pub create: &'static str,
    pub destroy: &'static str,
    pub set_stream: &'static str,
    pub trmm: [&'static str; 2],
    pub syrk: [&'static str; 2],
    pub trsm: [&'static str; 2],
    pub transposed: [Int; 2],
    pub right: [Int; 2],
    pub upper: [Int; 2],
    pub unit: [Int; 2],
    pub data_type: fn(DType) -> Int,
    /// For factors of this type.
    pub sum_type: fn(DType) -> Int,
}

pub const ROCBLAS: Vendor = Vendor {
    name: "rocBLAS",
    is_amd: true,
    files: &["librocblas.so", "/opt/rocm/lib/librocblas.so", "librocblas.so.5", "librocblas.so.4"],
    // 7 is rocblas_status_perf_degraded: it had little spare memory, and took a slower way.
    successes: &[0, 7],
    create: "rocblas_create_handle",
    destroy: "rocblas_destroy_handle",
    set_stream: "rocblas_set_stream",
    trmm: ["rocblas_strmm", "rocblas_dtrmm"],
    syrk: ["rocblas_ssyrk", "rocblas_dsyrk"],
    trsm: ["rocblas_strsm", "rocblas_dtrsm"],
    transposed: [111, 112],
    right: [141, 142],
    upper: [122, 121],
    unit: [131, 132],
    data_type: |dtype| match dtype {
        F16 => 150,
        F32 => 151,
        F64 => 152,
        Complex64 => 154,
        Complex128 => 155,
        I8 => 160,
        I32 => 162,
        BF16 => 168,
        _ => 255,
    },
    sum_type: |dtype| match dtype {
        F64 => 152,
        Complex64 => 154,
        Complex128 => 155,
        I8 => 162,
        _ => 151,
    },
};

pub const CUBLAS: Vendor = Vendor {
    name: "cuBLAS",
    is_amd: false,
    files: &[
        "libcublas.so",
        "libcublas.so.13",
        "libcublas.so.12",
        "/usr/local/cuda/lib64/libcublas.so",
    ],
    successes: &[0],
    create: "cublasCreate_v2",
    destroy: "cublasDestroy_v2",
    set_stream: "cublasSetStream_v2",
    trmm: ["cublasStrmm_v2", "cublasDtrmm_v2"],
    syrk: ["cublasSsyrk_v2", "cublasDsyrk_v2"],
    trsm: ["cublasStrsm_v2", "cublasDtrsm_v2"],
    transposed: [0, 1],
    right: [0, 1],
    upper: [0, 1],
    unit: [0, 1],
    data_type: |dtype| match dtype {
        F32 => 0,
        F64 => 1,
        F16 => 2,
        I8 => 3,
        Complex64 => 4,
        Complex128 => 5,
        I32 => 10,
        BF16 => 14,
        _ => -1,
    },
    sum_type: |dtype| match dtype {
        F64 | Complex128 => 70,
        I8 => 72,
        _ => 68,
    },
};
