//! AMD GPUs, through HIP's module API.

mod api;
#[cfg(not(feature = "rocm"))]
mod loader;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use api::{Api, Handle, Properties};

use super::fork;
use super::images::{IMAGES, not_built};
use super::{Backend, Opened, RawEvent, RawStream};
use crate::kernels::{Kernel, kernels};
use crate::plan::{KernelLimits, Limits};
use crate::types::error::{Error, Result};

/// Calls a function of the runtime, for the device `$rocm`.
macro_rules! hip {
    ($rocm:expr, $function:ident($($argument:expr),*)) => {
        $rocm.api.check(&$rocm.id, stringify!($function), ($rocm.api.$function)($($argument),*))
    };
}

struct Rocm {
    api: &'static Api,
    id: String,
    ordinal: c_int,
    /// `hipFunction_t` by kernel index, or 0. Modules stay loaded for the life of the process.
    functions: Vec<usize>,
}

/// Zero where there is no runtime.
pub(crate) fn count() -> Result<usize> {
    let Ok(api) = Api::get() else { return Ok(0) };
    fork::check_gpu_runtime("rocm")?;
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    match api.check("rocm", "hipGetDeviceCount", unsafe { (api.hipGetDeviceCount)(&raw mut count) })
    {
        Err(Error::Runtime { code: api::NO_DEVICE | api::INVALID_DEVICE, .. }) => Ok(0),
        outcome => outcome.map(|()| count as usize),
    }
}

pub(crate) fn open(id: &str, ordinal: usize) -> Result<Opened> {
    let api = Api::get().map_err(|reason| Error::unavailable(id, reason))?;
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
    let mut rocm =
        Rocm { api, id: id.to_owned(), ordinal: ordinal as c_int, functions: Vec::new() };
    let mut properties: Properties = bytemuck::Zeroable::zeroed();
    // SAFETY: the pointer is to a local of the layout that this function fills.
    unsafe { hip!(rocm, hipGetDeviceProperties(&raw mut properties, rocm.ordinal))? };
    let architecture = text(&properties.architecture);
    let target = architecture.split(':').next().unwrap_or_default();
    if !IMAGES.iter().any(|image| image.target == target) {
        return Err(not_built(id, target));
    }

    let mut limits = Limits::for_target(target)?;
    let lower = |limit: &mut u32, reported: c_int| *limit = (*limit).min(reported as u32);
    for axis in 0..3 {
        lower(&mut limits.max_grid[axis], properties.max_grid[axis]);
        lower(&mut limits.max_block[axis], properties.max_block[axis]);
    }
    lower(&mut limits.max_threads_per_block, properties.max_threads_per_block);
    lower(&mut limits.max_shared_bytes_per_block, properties.shared_bytes_per_block as c_int);
    let units = properties.units.max(1) as u32;
    // MI300A has fewer dies, and a partition may be one.
    limits.dies = (limits.dies * units).div_ceil(limits.units).clamp(1, limits.dies);
    limits.units = units;

    let (functions, kernels) = rocm.current(|| rocm.load(target, &limits))?.into_iter().unzip();
    rocm.functions = functions;
    let (name, memory) = (text(&properties.name), Some(properties.memory as u64));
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
            hip!(self, hipGetDevice(&raw mut previous))?;
            if previous == self.ordinal {
                return body();
            }
            hip!(self, hipSetDevice(self.ordinal))?;
            let outcome = body();
            hip!(self, hipSetDevice(previous)).and(outcome)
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
            unsafe { hip!(self, hipModuleLoadData(&raw mut module, code))? };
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
                hip!(self, hipModuleGetFunction(&raw mut function, module, symbol.as_ptr()))?
            };
            let attribute = |which| {
                let mut value = 0;
                // SAFETY: the function was just found, and the pointer is to a local.
                unsafe { hip!(self, hipFuncGetAttribute(&raw mut value, which, function))? };
                Ok(value as u32)
            };
            let needs = KernelLimits::new()
                .max_threads(attribute(api::FUNCTION_MAX_THREADS)?)
                .registers(attribute(api::FUNCTION_REGISTERS)?)
                .shared(attribute(api::FUNCTION_SHARED_BYTES)?);
            Ok((function as usize, Some(needs)))
        };
        kernels().iter().map(load).collect()
    }
}

struct TimingEvent<'a>(Handle, &'a Rocm);

impl<'a> TimingEvent<'a> {
    fn new(rocm: &'a Rocm) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { hip!(rocm, hipEventCreate(&raw mut event)) }.map(|()| Self(event, rocm))
    }
}

impl Drop for TimingEvent<'_> {
    fn drop(&mut self) {
        // SAFETY: this owns the event.
        let _ = unsafe { hip!(self.1, hipEventDestroy(self.0)) };
    }
}

impl Backend for Rocm {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        let mut memory = null_mut();
        // SAFETY: the pointer is to a local.
        match self.current(|| unsafe { hip!(self, hipMalloc(&raw mut memory, bytes)) }) {
            Err(Error::Runtime { code: api::OUT_OF_MEMORY, .. }) => {
                Err(Error::OutOfMemory { device: self.id.clone(), bytes })
            }
            outcome => outcome.map(|()| memory as usize),
        }
    }

    unsafe fn free(&self, address: usize, _: usize) {
        // SAFETY: the caller gives up the allocation, and hipFree first waits for the device.
        let _ = self.current(|| unsafe { hip!(self, hipFree(address as _)) });
    }

    fn create_stream(&self) -> Result<RawStream> {
        let (mut stream, flags) = (null_mut(), api::STREAM_NON_BLOCKING);
        // SAFETY: the pointer is to a local.
        self.current(|| unsafe { hip!(self, hipStreamCreateWithFlags(&raw mut stream, flags)) })?;
        Ok(RawStream(stream as usize))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) {
        // Once the stream is gone, hipFree may no longer wait for its work.
        let _ = self.synchronize(stream);
        // SAFETY: the caller gives up the stream.
        let _ = self.current(|| unsafe { hip!(self, hipStreamDestroy(stream.0 as _)) });
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the stream is alive.
        self.current(|| unsafe { hip!(self, hipStreamSynchronize(stream.0 as _)) })
    }

    fn is_capturing(&self, stream: RawStream) -> Result<bool> {
        // Zero is "not capturing".
        let mut status = 0;
        // SAFETY: the stream is alive, and the pointer is to a local.
        let ask = || unsafe { hip!(self, hipStreamIsCapturing(stream.0 as _, &raw mut status)) };
        match self.current(ask) {
            Err(Error::Runtime { code: api::CAPTURE_IMPLICIT, .. }) => Ok(true),
            outcome => outcome.map(|()| status != 0),
        }
    }

    fn record_event(&self, stream: RawStream) -> Result<RawEvent> {
        // SAFETY: the pointer is to a local, and the stream and the new event are alive.
        self.current(|| unsafe {
            let mut raw = null_mut();
            hip!(self, hipEventCreateWithFlags(&raw mut raw, api::EVENT_DISABLE_TIMING))?;
            let event = RawEvent(raw as usize);
            hip!(self, hipEventRecord(raw, stream.0 as _))
                .inspect_err(|_| self.destroy_event(event))?;
            Ok(event)
        })
    }

    fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        self.current(|| unsafe { hip!(self, hipStreamWaitEvent(stream.0 as _, event.0 as _, 0)) })
    }

    fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the event is alive.
        self.current(|| unsafe { hip!(self, hipEventSynchronize(event.0 as _)) })
    }

    fn query_event(&self, event: RawEvent) -> Result<bool> {
        // SAFETY: the event is alive.
        match self.current(|| unsafe { hip!(self, hipEventQuery(event.0 as _)) }) {
            Err(Error::Runtime { code: api::NOT_READY, .. }) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        // SAFETY: the caller gives up the event.
        let _ = self.current(|| unsafe { hip!(self, hipEventDestroy(event.0 as _)) });
    }

    unsafe fn write(&self, stream: RawStream, to: usize, from: &[u8]) -> Result<()> {
        let (source, bytes) = (from.as_ptr().cast_mut().cast(), from.len());
        // SAFETY: the caller promises the room. The source is only read, and outlives the wait.
        self.current(|| unsafe {
            hip!(self, hipMemcpyHtoDAsync(to as _, source, bytes, stream.0 as _))
        })?;
        self.synchronize(stream)
    }

    unsafe fn read(&self, stream: RawStream, to: &mut [u8], from: usize) -> Result<()> {
        let (target, bytes) = (to.as_mut_ptr().cast(), to.len());
        // SAFETY: the caller promises the bytes, and the target outlives the wait.
        self.current(|| unsafe {
            hip!(self, hipMemcpyDtoHAsync(target, from as _, bytes, stream.0 as _))
        })?;
        self.synchronize(stream)
    }

    #[cfg(feature = "cli")]
    fn driver(&self) -> Result<String> {
        let mut version = 0;
        // SAFETY: the pointer is to a local.
        unsafe { hip!(self, hipDriverGetVersion(&raw mut version))? };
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
        unsafe { hip!(self, hipSetDevice(self.ordinal)) }
    }

    #[cfg(feature = "cli")]
    unsafe fn copy(&self, stream: RawStream, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        self.current(|| unsafe {
            hip!(self, hipMemcpyDtoDAsync(to as _, from as _, bytes, stream.0 as _))
        })
    }

    #[cfg(feature = "cli")]
    unsafe fn clear(&self, stream: RawStream, to: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        self.current(|| unsafe { hip!(self, hipMemsetAsync(to as _, 0, bytes, stream.0 as _)) })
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
                self,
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
                (TimingEvent::new(self)?, TimingEvent::new(self)?, 0.0);
            // SAFETY: the events and the stream are alive, and the pointer is to a local.
            unsafe {
                hip!(self, hipEventRecord(start.0, stream.0 as _))?;
                work()?;
                hip!(self, hipEventRecord(end.0, stream.0 as _))?;
                hip!(self, hipEventSynchronize(end.0))?;
                hip!(self, hipEventElapsedTime(&raw mut milliseconds, start.0, end.0))?;
            }
            Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
        })
    }
}
