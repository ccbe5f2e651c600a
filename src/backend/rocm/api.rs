//! The part of HIP's C interface that the backend calls. It is the same in HIP 5, 6 and 7.
//!
//! Statuses and other C enums are integers here. hip-runtime-sys makes them Rust enums, for which a
//! code from a newer runtime would be undefined behaviour.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use crate::types::error::{Error, Result};

pub(super) type Handle = *mut c_void;

pub(super) const OUT_OF_MEMORY: u32 = 2;
pub(super) const NO_DEVICE: u32 = 100;
pub(super) const INVALID_DEVICE: u32 = 101;
pub(super) const NOT_READY: u32 = 600;
pub(super) const CAPTURE_IMPLICIT: u32 = 906;

pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;

pub(super) const FUNCTION_MAX_THREADS: c_uint = 0;
pub(super) const FUNCTION_SHARED_BYTES: c_uint = 1;
pub(super) const FUNCTION_REGISTERS: c_uint = 4;

/// HIP 5's `hipDeviceProp_t`, which the unversioned `hipGetDeviceProperties` still fills in HIP 6 and 7.
#[repr(C)]
pub(super) struct Properties {
    pub name: [c_char; 256],
    pub memory: usize,
    pub shared_bytes_per_block: usize,
    _registers_and_wave_size: [c_int; 2],
    pub max_threads_per_block: c_int,
    pub max_block: [c_int; 3],
    pub max_grid: [c_int; 3],
    _clocks_and_versions: [c_int; 7],
    pub units: c_int,
    _cache_and_bus: [c_int; 14],
    pub architecture: [c_char; 256],
    _rest: [c_int; 35],
}

// SAFETY: it has only integers.
unsafe impl bytemuck::Zeroable for Properties {}

/// The numbers above, beside those that bindgen read from HIP's headers.
#[cfg(feature = "rocm")]
const _: () = {
    use std::mem::offset_of;

    use hip_runtime_sys::hipError_t::*;
    use hip_runtime_sys::hipFunction_attribute::*;
    use hip_runtime_sys::{hipDeviceProp_t, hipEventDisableTiming, hipStreamNonBlocking};

    macro_rules! same_offsets {
        ($($ours:ident $theirs:ident),*) => {
            $(assert!(offset_of!(Properties, $ours) == offset_of!(hipDeviceProp_t, $theirs));)*
        };
    }
    same_offsets!(
        memory totalGlobalMem, shared_bytes_per_block sharedMemPerBlock,
        max_threads_per_block maxThreadsPerBlock, max_block maxThreadsDim, max_grid maxGridSize,
        units multiProcessorCount, architecture gcnArchName
    );
    assert!(size_of::<Properties>() == size_of::<hipDeviceProp_t>());
    assert!(OUT_OF_MEMORY == hipErrorOutOfMemory as u32 && NOT_READY == hipErrorNotReady as u32);
    assert!(NO_DEVICE == hipErrorNoDevice as u32 && INVALID_DEVICE == hipErrorInvalidDevice as u32);
    assert!(CAPTURE_IMPLICIT == hipErrorStreamCaptureImplicit as u32);
    assert!(STREAM_NON_BLOCKING == hipStreamNonBlocking);
    assert!(EVENT_DISABLE_TIMING == hipEventDisableTiming);
    assert!(FUNCTION_MAX_THREADS == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK as u32);
    assert!(FUNCTION_SHARED_BYTES == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as u32);
    assert!(FUNCTION_REGISTERS == HIP_FUNC_ATTRIBUTE_NUM_REGS as u32);
};

macro_rules! functions {
    ($($name:ident($($Argument:ty),*) -> $Value:ty;)*) => {
        /// The functions of one copy of the runtime.
        #[allow(non_snake_case)]
        #[cfg_attr(not(feature = "cli"), allow(dead_code))]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($Argument),*) -> $Value,)*
        }

        impl Api {
            /// The runtime that the program was linked to.
            #[cfg(feature = "rocm")]
            pub(super) fn get() -> std::result::Result<&'static Self, String> {
                static LINKED: Api = Api {$(
                    // SAFETY: the signatures differ only in how they name pointers and 32-bit enums.
                    $name: unsafe {
                        std::mem::transmute::<*const (), unsafe extern "C" fn($($Argument),*) -> $Value>(
                            hip_runtime_sys::$name as *const (),
                        )
                    },
                )*};
                Ok(&LINKED)
            }

            /// # Safety
            /// The library is a HIP runtime, and is never closed.
            #[cfg(not(feature = "rocm"))]
            pub(super) unsafe fn of(
                library: &libloading::Library,
            ) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: these are the signatures of HIP's functions of these names.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

functions! {
    hipGetLastError() -> u32;
    hipGetErrorString(u32) -> *const c_char;
    hipDriverGetVersion(*mut c_int) -> u32;
    hipGetDeviceCount(*mut c_int) -> u32;
    hipGetDeviceProperties(*mut Properties, c_int) -> u32;
    hipGetDevice(*mut c_int) -> u32;
    hipSetDevice(c_int) -> u32;
    hipModuleLoadData(*mut Handle, *const c_void) -> u32;
    hipModuleGetFunction(*mut Handle, Handle, *const c_char) -> u32;
    hipFuncGetAttribute(*mut c_int, c_uint, Handle) -> u32;
    hipModuleLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut Handle, *mut Handle
    ) -> u32;
    hipMalloc(*mut Handle, usize) -> u32;
    hipFree(Handle) -> u32;
    hipMemcpyHtoDAsync(Handle, *mut c_void, usize, Handle) -> u32;
    hipMemcpyDtoHAsync(*mut c_void, Handle, usize, Handle) -> u32;
    hipMemcpyDtoDAsync(Handle, Handle, usize, Handle) -> u32;
    hipMemsetAsync(Handle, c_int, usize, Handle) -> u32;
    hipStreamCreateWithFlags(*mut Handle, c_uint) -> u32;
    hipStreamDestroy(Handle) -> u32;
    hipStreamSynchronize(Handle) -> u32;
    hipStreamIsCapturing(Handle, *mut c_uint) -> u32;
    hipStreamWaitEvent(Handle, Handle, c_uint) -> u32;
    hipEventCreate(*mut Handle) -> u32;
    hipEventCreateWithFlags(*mut Handle, c_uint) -> u32;
    hipEventDestroy(Handle) -> u32;
    hipEventRecord(Handle, Handle) -> u32;
    hipEventQuery(Handle) -> u32;
    hipEventSynchronize(Handle) -> u32;
    hipEventElapsedTime(*mut f32, Handle, Handle) -> u32;
}

impl Api {
    /// Turns a call's status into an error.
    pub(super) fn check(&self, device: &str, call: &'static str, code: u32) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: these take any code, and the string is static.
        let message = unsafe {
            // From HIP 7 a failure stays the thread's last error, which a tensor library would take
            // for that of its own next launch.
            (self.hipGetLastError)();
            CStr::from_ptr((self.hipGetErrorString)(code)).to_string_lossy().into_owned()
        };
        Err(Error::Runtime { device: device.to_owned(), call, code, message })
    }
}
