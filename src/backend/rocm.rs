//! AMD GPUs, through HIP's module API.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use hip_runtime_sys as sys;
use sys::hipFunction_attribute::*;

use super::fork;
use super::images::{IMAGES, not_built};
use super::{Backend, Opened, RawEvent, RawStream};
use crate::kernels::{Kernel, kernels};
use crate::plan::{KernelLimits, Limits};
use crate::types::error::{Error, Result};

const OUT_OF_MEMORY: u32 = sys::hipError_t::hipErrorOutOfMemory as u32;
const NO_DEVICE: u32 = sys::hipError_t::hipErrorNoDevice as u32;
const INVALID_DEVICE: u32 = sys::hipError_t::hipErrorInvalidDevice as u32;
const NOT_READY: u32 = sys::hipError_t::hipErrorNotReady as u32;
const CAPTURE_IMPLICIT: u32 = sys::hipError_t::hipErrorStreamCaptureImplicit as u32;

/// A HIP function, called as one that returns its status as an integer. The bindings return a Rust
/// enum, for which a code from a newer runtime would be undefined behaviour.
trait Call<Arguments> {
    /// # Safety
    /// As for the function.
    unsafe fn status(self, arguments: Arguments) -> u32;
}

macro_rules! arities {
    ($(($($T:ident)*))*) => {$(
        #[allow(non_snake_case)]
        impl<$($T),*> Call<($($T,)*)> for unsafe extern "C" fn($($T),*) -> sys::hipError_t {
            unsafe fn status(self, ($($T,)*): ($($T,)*)) -> u32 {
                // SAFETY: the C function returns a 32-bit integer; the caller vouches for the rest.
                unsafe { std::mem::transmute::<Self, unsafe extern "C" fn($($T),*) -> u32>(self)($($T),*) }
            }
        }
    )*};
}

arities! { (A) (A B) (A B C) (A B C D) (A B C D E F G H I J K) }

macro_rules! hip {
    (@infer $argument:expr) => { _ };
    ($device:expr, $function:ident($($argument:expr),*)) => {{
        let function: unsafe extern "C" fn($(hip!(@infer $argument)),*) -> _ = sys::$function;
        check($device, stringify!($function), function.status(($($argument,)*)))
    }};
}

fn check(device: &str, call: &'static str, code: u32) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    type Describe<Status> = unsafe extern "C" fn(Status) -> *const c_char;
    type Forget<Status> = unsafe extern "C" fn() -> Status;
    // SAFETY: the C functions' codes are any 32-bit integers, and the string is static.
    let message = unsafe {
        // From HIP 7 a failure stays the thread's last error, which a tensor library would take for
        // that of its own next launch.
        std::mem::transmute::<Forget<sys::hipError_t>, Forget<u32>>(sys::hipGetLastError)();
        let describe =
            std::mem::transmute::<Describe<sys::hipError_t>, Describe<u32>>(sys::hipGetErrorString);
        CStr::from_ptr(describe(code)).to_string_lossy().into_owned()
    };
    Err(Error::Runtime { device: device.to_owned(), call, code, message })
}

struct Rocm {
    id: String,
    ordinal: c_int,
    /// `hipFunction_t` by kernel index, or 0. Modules stay loaded for the life of the process.
    functions: Vec<usize>,
}

pub(crate) fn count() -> Result<usize> {
    fork::check_gpu_runtime("rocm")?;
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    match unsafe { hip!("rocm", hipGetDeviceCount(&raw mut count)) } {
        Err(Error::Runtime { code: NO_DEVICE | INVALID_DEVICE, .. }) => Ok(0),
        outcome => outcome.map(|()| count as usize),
    }
}

pub(crate) fn open(id: &str, ordinal: usize) -> Result<Opened> {
    match count()? {
        0 => {
            let reason = "the HIP runtime sees no AMD GPU: install the amdgpu driver, let this user \
                          open /dev/kfd (groups render and video), and check HIP_VISIBLE_DEVICES \
                          and HSA_OVERRIDE_GFX_VERSION";
            return Err(Error::unavailable(id, reason));
        }
        count if ordinal >= count => {
            return Err(Error::unavailable(id, format!("the last AMD GPU is rocm:{}", count - 1)));
        }
        _ => {}
    }
    let mut rocm = Rocm { id: id.to_owned(), ordinal: ordinal as c_int, functions: Vec::new() };
    // The unversioned symbol keeps HIP 5's layout, which is the bindings', in HIP 6 and 7.
    let mut properties = sys::hipDeviceProp_t::default();
    // SAFETY: the pointer is to a local of that layout.
    unsafe { hip!(id, hipGetDeviceProperties(&raw mut properties, rocm.ordinal))? };
    let architecture = text(&properties.gcnArchName);
    let target = architecture.split(':').next().unwrap_or_default();
    if !IMAGES.iter().any(|image| image.target == target) {
        return Err(not_built(id, target));
    }

    let mut limits = Limits::for_target(target)?;
    let lower = |limit: &mut u32, reported: c_int| *limit = (*limit).min(reported as u32);
    for axis in 0..3 {
        lower(&mut limits.max_grid[axis], properties.maxGridSize[axis]);
        lower(&mut limits.max_block[axis], properties.maxThreadsDim[axis]);
    }
    lower(&mut limits.max_threads_per_block, properties.maxThreadsPerBlock);
    lower(&mut limits.max_shared_bytes_per_block, properties.sharedMemPerBlock as c_int);
    let units = properties.multiProcessorCount.max(1) as u32;
    // MI300A has fewer dies, and a partition may be one.
    limits.dies = (limits.dies * units).div_ceil(limits.units).clamp(1, limits.dies);
    limits.units = units;

    let (functions, kernels) = rocm.current(|| rocm.load(target, &limits))?.into_iter().unzip();
    rocm.functions = functions;
    let (name, memory) = (text(&properties.name), Some(properties.totalGlobalMem as u64));
    Ok(Opened { backend: Box::new(rocm), name, memory, limits, kernels })
}

fn text(characters: &[c_char]) -> String {
    let name = CStr::from_bytes_until_nul(bytemuck::cast_slice(characters));
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Rocm {
    /// Runs `body` with this as the thread's device.
    fn current<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        fork::check_gpu_runtime(&self.id)?;
        let mut previous = 0;
        // SAFETY: the pointer is to a local, and the ordinals are the runtime's own.
        unsafe {
            hip!(&self.id, hipGetDevice(&raw mut previous))?;
            if previous == self.ordinal {
                return body();
            }
            hip!(&self.id, hipSetDevice(self.ordinal))?;
            let outcome = body();
            hip!(&self.id, hipSetDevice(previous)).and(outcome)
        }
    }

    fn load(&self, target: &str, limits: &Limits) -> Result<Vec<(usize, Option<KernelLimits>)>> {
        let mut modules = HashMap::new();
        for image in IMAGES.iter().filter(|image| image.target == target) {
            // Given an address inside the program, ROCm 6 reads the image from the program's file,
            // whose path it cuts at the first space. It takes a copy on the heap as it is.
            let copy = bytemuck::pod_collect_to_vec::<u8, u128>(&image.bytes.0).leak();
            let (mut module, code) = (null_mut(), copy.as_ptr().cast());
            // SAFETY: the copy is a whole code object, and is never freed.
            unsafe { hip!(&self.id, hipModuleLoadData(&raw mut module, code))? };
            modules.insert(image.unit, module);
        }
        let load = |kernel: &Kernel| {
            if !kernel.is_built_for(limits.family) {
                return Ok((0, None));
            }
            let (mut function, module) = (null_mut(), modules[kernel.unit.as_str()]);
            let symbol = CString::new(kernel.symbol()).unwrap_or_default();
            // SAFETY: the module is loaded, and the pointers are to locals.
            unsafe {
                hip!(&self.id, hipModuleGetFunction(&raw mut function, module, symbol.as_ptr()))?
            };
            let attribute = |which| {
                let mut value = 0;
                // SAFETY: the function was just found, and the pointer is to a local.
                unsafe { hip!(&self.id, hipFuncGetAttribute(&raw mut value, which, function))? };
                Ok(value as u32)
            };
            let needs = KernelLimits::new()
                .max_threads(attribute(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?)
                .registers(attribute(HIP_FUNC_ATTRIBUTE_NUM_REGS)?)
                .shared(attribute(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
            Ok((function as usize, Some(needs)))
        };
        kernels().iter().map(load).collect()
    }
}

struct TimingEvent(sys::hipEvent_t);

impl TimingEvent {
    fn new(device: &str) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { hip!(device, hipEventCreate(&raw mut event)) }.map(|()| Self(event))
    }
}

impl Drop for TimingEvent {
    fn drop(&mut self) {
        // SAFETY: this owns the event.
        let _ = unsafe { hip!("rocm", hipEventDestroy(self.0)) };
    }
}

impl Backend for Rocm {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        let mut memory = null_mut();
        // SAFETY: the pointer is to a local.
        match self.current(|| unsafe { hip!(&self.id, hipMalloc(&raw mut memory, bytes)) }) {
            Err(Error::Runtime { code: OUT_OF_MEMORY, .. }) => {
                Err(Error::OutOfMemory { device: self.id.clone(), bytes })
            }
            outcome => outcome.map(|()| memory as usize),
        }
    }

    unsafe fn free(&self, address: usize, _: usize) {
        // SAFETY: the caller gives up the allocation, and hipFree first waits for the device.
        let _ = self.current(|| unsafe { hip!(&self.id, hipFree(address as _)) });
    }

    fn create_stream(&self) -> Result<RawStream> {
        let (mut stream, flags) = (null_mut(), sys::hipStreamNonBlocking);
        // SAFETY: the pointer is to a local.
        self.current(|| unsafe {
            hip!(&self.id, hipStreamCreateWithFlags(&raw mut stream, flags))
        })?;
        Ok(RawStream(stream as usize))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) {
        // Once the stream is gone, hipFree may no longer wait for its work.
        let _ = self.synchronize(stream);
        // SAFETY: the caller gives up the stream.
        let _ = self.current(|| unsafe { hip!(&self.id, hipStreamDestroy(stream.0 as _)) });
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the stream is alive.
        self.current(|| unsafe { hip!(&self.id, hipStreamSynchronize(stream.0 as _)) })
    }

    fn is_capturing(&self, stream: RawStream) -> Result<bool> {
        // An integer, for the same reason as a status. Zero is "not capturing".
        let mut status = 0u32;
        // SAFETY: the stream is alive, and the pointer is to a local of the C enum's size.
        match self.current(|| unsafe {
            hip!(&self.id, hipStreamIsCapturing(stream.0 as _, (&raw mut status).cast()))
        }) {
            Err(Error::Runtime { code: CAPTURE_IMPLICIT, .. }) => Ok(true),
            outcome => outcome.map(|()| status != 0),
        }
    }

    fn record_event(&self, stream: RawStream) -> Result<RawEvent> {
        // SAFETY: the pointer is to a local, and the stream and the new event are alive.
        self.current(|| unsafe {
            let mut raw = null_mut();
            hip!(&self.id, hipEventCreateWithFlags(&raw mut raw, sys::hipEventDisableTiming))?;
            let event = RawEvent(raw as usize);
            hip!(&self.id, hipEventRecord(raw, stream.0 as _))
                .inspect_err(|_| self.destroy_event(event))?;
            Ok(event)
        })
    }

    fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        self.current(|| unsafe {
            hip!(&self.id, hipStreamWaitEvent(stream.0 as _, event.0 as _, 0))
        })
    }

    fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the event is alive.
        self.current(|| unsafe { hip!(&self.id, hipEventSynchronize(event.0 as _)) })
    }

    fn query_event(&self, event: RawEvent) -> Result<bool> {
        // SAFETY: the event is alive.
        match self.current(|| unsafe { hip!(&self.id, hipEventQuery(event.0 as _)) }) {
            Err(Error::Runtime { code: NOT_READY, .. }) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        // SAFETY: the caller gives up the event.
        let _ = self.current(|| unsafe { hip!(&self.id, hipEventDestroy(event.0 as _)) });
    }

    unsafe fn write(&self, stream: RawStream, to: usize, from: &[u8]) -> Result<()> {
        let (source, bytes) = (from.as_ptr().cast_mut().cast(), from.len());
        // SAFETY: the caller promises the room. The source is only read, and outlives the wait.
        self.current(|| unsafe {
            hip!(&self.id, hipMemcpyHtoDAsync(to as _, source, bytes, stream.0 as _))
        })?;
        self.synchronize(stream)
    }

    unsafe fn read(&self, stream: RawStream, to: &mut [u8], from: usize) -> Result<()> {
        let (target, bytes) = (to.as_mut_ptr().cast(), to.len());
        // SAFETY: the caller promises the bytes, and the target outlives the wait.
        self.current(|| unsafe {
            hip!(&self.id, hipMemcpyDtoHAsync(target, from as _, bytes, stream.0 as _))
        })?;
        self.synchronize(stream)
    }

    #[cfg(feature = "cli")]
    fn driver(&self) -> Result<String> {
        let mut version = 0;
        // SAFETY: the pointer is to a local.
        unsafe { hip!(&self.id, hipDriverGetVersion(&raw mut version))? };
        Ok(format!(
            "HIP {}.{}.{}",
            version / 10_000_000,
            version / 100_000 % 100,
            version % 100_000
        ))
    }

    #[cfg(feature = "cli")]
    fn bind_thread(&self) -> Result<()> {
        // SAFETY: the ordinal is the runtime's own.
        unsafe { hip!(&self.id, hipSetDevice(self.ordinal)) }
    }

    #[cfg(feature = "cli")]
    unsafe fn copy(&self, stream: RawStream, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        self.current(|| unsafe {
            hip!(&self.id, hipMemcpyDtoDAsync(to as _, from as _, bytes, stream.0 as _))
        })
    }

    #[cfg(feature = "cli")]
    unsafe fn clear(&self, stream: RawStream, to: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        self.current(|| unsafe { hip!(&self.id, hipMemsetAsync(to as _, 0, bytes, stream.0 as _)) })
    }

    unsafe fn launch(
        &self,
        stream: RawStream,
        kernel: &Kernel,
        [x, y, z]: [u32; 3],
        [width, height, depth]: [u32; 3],
        params: *const c_void,
    ) -> Result<()> {
        let (function, mut arguments) = (self.functions[kernel.index] as _, [params.cast_mut()]);
        let (stream, arguments) = (stream.0 as _, arguments.as_mut_ptr());
        // SAFETY: the caller vouches for the parameters, which HIP copies before it returns.
        self.current(|| unsafe {
            hip!(
                &self.id,
                hipModuleLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    0,
                    stream,
                    arguments,
                    null_mut()
                )
            )
        })
    }

    fn time(&self, stream: RawStream, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        self.current(|| {
            let (start, end, mut milliseconds) =
                (TimingEvent::new(&self.id)?, TimingEvent::new(&self.id)?, 0.0);
            // SAFETY: the events and the stream are alive, and the pointer is to a local.
            unsafe {
                hip!(&self.id, hipEventRecord(start.0, stream.0 as _))?;
                work()?;
                hip!(&self.id, hipEventRecord(end.0, stream.0 as _))?;
                hip!(&self.id, hipEventSynchronize(end.0))?;
                hip!(&self.id, hipEventElapsedTime(&raw mut milliseconds, start.0, end.0))?;
            }
            Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
        })
    }
}
