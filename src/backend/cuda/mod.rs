//! NVIDIA GPUs, through the driver API, which is loaded at run time.

mod tensor_maps;

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::time::Duration;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::{DriverError, result as driver, sys};

use super::fork;
use super::images::{self, IMAGES, not_built};
use super::{Backend, Opened, RawEvent, RawStream};
use crate::kernels::{Kernel, kernels};
use crate::plan::{KernelLimits, Limits};
use crate::types::error::{Error, Result};
use crate::types::family::{Family, compute_capability};

type Outcome<T> = std::result::Result<T, DriverError>;

struct Cuda {
    id: String,
    /// The device's primary context. It and the modules are kept for the life of the process.
    context: usize,
    /// `CUfunction` by kernel index, or 0.
    functions: Vec<usize>,
    /// Whether a dependent kernel may start before the one before it has finished.
    overlaps_launches: bool,
}

fn failure(device: &str, call: &'static str, error: DriverError) -> Error {
    let message = error.error_string().unwrap_or_default().to_string_lossy().into_owned();
    Error::Runtime { device: device.to_owned(), call, code: error.0 as u32, message }
}

/// cudarc has this test too, but not where another crate, such as candle, makes it link to the driver.
fn has_driver() -> bool {
    // SAFETY: loading the driver's library runs only its own initializers.
    let loads = |file: &&str| unsafe { libloading::Library::new(*file) }.is_ok();
    ["libcuda.so.1", "libcuda.so", "nvcuda.dll"].iter().any(loads)
}

pub(crate) fn count() -> Result<usize> {
    if !has_driver() {
        return Ok(0);
    }
    fork::check_gpu_runtime("cuda")?;
    match driver::init().and_then(|()| driver::device::get_count()) {
        // Another library started the driver before the fork.
        Err(DriverError(sys::CUresult::CUDA_ERROR_NOT_INITIALIZED)) => Err(Error::unavailable(
            "cuda",
            format!("cuInit failed with code 3, as it does because {}", fork::GPU_RULE),
        )),
        Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        outcome => outcome.map(|count| count as usize).map_err(|e| failure("cuda", "cuInit", e)),
    }
}

pub(crate) fn open(id: &str, ordinal: usize) -> Result<Opened> {
    match count()? {
        0 => {
            let reason = "no NVIDIA GPU was found: install the NVIDIA driver (libcuda), and check \
                          CUDA_VISIBLE_DEVICES";
            return Err(Error::unavailable(id, reason));
        }
        count if ordinal >= count => {
            return Err(Error::unavailable(
                id,
                format!("the last NVIDIA GPU is cuda:{}", count - 1),
            ));
        }
        _ => {}
    }
    let asking = |error| failure(id, "reading the device's properties", error);
    let device = driver::device::get(ordinal as i32).map_err(asking)?;
    let attribute = |which| {
        // SAFETY: the driver gave this device.
        unsafe { driver::device::get_attribute(device, which) }.map(|n| n as u32).map_err(asking)
    };
    let capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
        + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let own = format!("sm_{capability}");
    let target = image_for(capability).ok_or_else(|| not_built(id, &own))?;

    let mut limits = Limits::for_target(&own)?;
    limits.family = Family::of(target).unwrap_or(limits.family);
    let ([grid_x, grid_y, grid_z], [x, y, z]) = (&mut limits.max_grid, &mut limits.max_block);
    for (limit, which) in [
        (grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
        (grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
        (grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z),
        (x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
        (y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
        (z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z),
        (&mut limits.max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        (
            &mut limits.max_shared_bytes_per_block,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        ),
        (&mut limits.registers_per_unit, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        (&mut limits.max_blocks_per_unit, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        (
            &mut limits.shared_bytes_per_unit,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        ),
        (&mut limits.reserved_shared_bytes, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
        (&mut limits.units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
    ] {
        *limit = attribute(which)?;
    }
    limits.max_waves_per_unit =
        attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? / limits.wave_size;

    // SAFETY: the driver gave this device.
    let (context, memory) =
        unsafe { (driver::primary_ctx::retain(device), driver::device::total_mem(device)) };
    let context = context.map_err(|error| failure(id, "cuDevicePrimaryCtxRetain", error))? as usize;
    let mut cuda =
        Cuda { id: id.to_owned(), context, functions: Vec::new(), overlaps_launches: false };
    // Drivers before CUDA 12.3 cannot capture such a launch in a graph.
    cuda.overlaps_launches = limits.family == Family::Hopper && cuda.driver_version()? >= 12030;
    let loaded = cuda.current("loading the kernels", || load(target, &limits))?;
    let (functions, kernels) = loaded.into_iter().unzip();
    cuda.functions = functions;
    let name = driver::device::get_name(device).map_err(asking)?;
    let memory = Some(memory.map_err(asking)? as u64);
    Ok(Opened { backend: Box::new(cuda), name, memory, limits, kernels })
}

/// The newest image that the card can run. Hopper's has no PTX, and runs only there.
fn image_for(capability: u32) -> Option<&'static str> {
    let built = images::targets().into_iter().filter_map(|t| Some((compute_capability(t)?, t)));
    let runs = |&(built, _): &(u32, _)| built == capability || built < capability && built != 90;
    built.filter(runs).max().map(|(_, target)| target)
}

fn load(target: &str, limits: &Limits) -> Outcome<Vec<(usize, Option<KernelLimits>)>> {
    let mut modules = HashMap::new();
    for image in IMAGES.iter().filter(|image| image.target == target) {
        // SAFETY: the image is a whole, static fatbin.
        let module = unsafe { driver::module::load_data(image.bytes.0.as_ptr().cast())? };
        modules.insert(image.unit, module);
    }
    let load = |kernel: &Kernel| {
        if !kernel.is_built_for(limits.family) {
            return Ok((0, None));
        }
        let symbol = CString::new(kernel.symbol()).unwrap_or_default();
        let shared = kernel.shared_bytes.min(limits.max_shared_bytes_per_block) as i32;
        // SAFETY: the module is loaded, and the function is its own.
        unsafe {
            let function = driver::module::get_function(modules[kernel.unit.as_str()], symbol)?;
            let attribute = |which| driver::function::get_function_attribute(function, which);
            if shared > attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)? {
                let opt_in = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                driver::function::set_function_attribute(function, opt_in, shared)?;
            }
            let needs = KernelLimits::new()
                .max_threads(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32)
                .registers(attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)? as u32)
                .shared(
                    attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as u32 + kernel.shared_bytes,
                );
            Ok((function as usize, Some(needs)))
        }
    };
    kernels().iter().map(load).collect()
}

impl Cuda {
    /// The major number times 1000, plus the minor times 10.
    fn driver_version(&self) -> Result<i32> {
        let mut version = 0;
        // SAFETY: the pointer is to a local.
        self.current("cuDriverGetVersion", || unsafe {
            sys::cuDriverGetVersion(&raw mut version).result()
        })?;
        Ok(version)
    }

    /// Runs `body` with this as the thread's device.
    fn current<T>(&self, call: &'static str, body: impl FnOnce() -> Outcome<T>) -> Result<T> {
        fork::check_gpu_runtime(&self.id)?;
        let run = || {
            if driver::ctx::get_current()? == Some(self.context as _) {
                return body();
            }
            // SAFETY: the context is never released, and each push has its pop.
            unsafe {
                sys::cuCtxPushCurrent_v2(self.context as _).result()?;
                let outcome = body();
                sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()).result().and(outcome)
            }
        };
        run().map_err(|error| failure(&self.id, call, error))
    }
}

struct TimingEvent<'a>(&'a Cuda, sys::CUevent);

impl<'a> TimingEvent<'a> {
    fn new(cuda: &'a Cuda) -> Result<Self> {
        let create = || driver::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT);
        Ok(Self(cuda, cuda.current("cuEventCreate", create)?))
    }

    fn record(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the event and the stream are alive.
        self.0.current("cuEventRecord", || unsafe { driver::event::record(self.1, stream.0 as _) })
    }
}

impl Drop for TimingEvent<'_> {
    fn drop(&mut self) {
        // SAFETY: this owns the event.
        let _ = self.0.current("cuEventDestroy", || unsafe { driver::event::destroy(self.1) });
    }
}

impl Backend for Cuda {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        const OUT_OF_MEMORY: u32 = sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;
        // SAFETY: any bytes are valid in device memory.
        match self.current("cuMemAlloc", || unsafe { driver::malloc_sync(bytes) }) {
            Err(Error::Runtime { code: OUT_OF_MEMORY, .. }) => {
                Err(Error::OutOfMemory { device: self.id.clone(), bytes })
            }
            outcome => outcome.map(|address| address as usize),
        }
    }

    unsafe fn free(&self, address: usize, _: usize) {
        // SAFETY: the caller gives up the allocation, and no kernel is running after the wait.
        let _ = self.current("cuMemFree", || unsafe {
            driver::ctx::synchronize().and_then(|()| driver::free_sync(address as _))
        });
    }

    fn create_stream(&self) -> Result<RawStream> {
        let create = || driver::stream::create(driver::stream::StreamKind::NonBlocking);
        Ok(RawStream(self.current("cuStreamCreate", create)? as usize))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) {
        // SAFETY: the caller gives up the stream.
        let _ =
            self.current("cuStreamDestroy", || unsafe { driver::stream::destroy(stream.0 as _) });
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the stream is alive.
        self.current("cuStreamSynchronize", || unsafe {
            driver::stream::synchronize(stream.0 as _)
        })
    }

    fn is_capturing(&self, stream: RawStream) -> Result<bool> {
        // SAFETY: the stream is alive.
        let status = || unsafe { driver::stream::is_capturing(stream.0 as _) };
        self.current("cuStreamIsCapturing", || match status() {
            Err(DriverError(sys::CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)) => Ok(true),
            status => Ok(status? != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE),
        })
    }

    fn record_event(&self, stream: RawStream) -> Result<RawEvent> {
        let create = || driver::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING);
        let event = RawEvent(self.current("cuEventCreate", create)? as usize);
        // SAFETY: the stream and the new event are alive, and a failure leaves the event unused.
        unsafe {
            self.current("cuEventRecord", || driver::event::record(event.0 as _, stream.0 as _))
                .inspect_err(|_| self.destroy_event(event))?;
        }
        Ok(event)
    }

    fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        let flags = sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
        // SAFETY: the stream and the event are alive.
        self.current("cuStreamWaitEvent", || unsafe {
            driver::stream::wait_event(stream.0 as _, event.0 as _, flags)
        })
    }

    fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the event is alive.
        self.current("cuEventSynchronize", || unsafe { driver::event::synchronize(event.0 as _) })
    }

    fn query_event(&self, event: RawEvent) -> Result<bool> {
        // SAFETY: the event is alive.
        self.current("cuEventQuery", || match unsafe { driver::event::query(event.0 as _) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_NOT_READY)) => Ok(false),
            outcome => outcome.map(|()| true),
        })
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        // SAFETY: the caller gives up the event.
        let _ = self.current("cuEventDestroy", || unsafe { driver::event::destroy(event.0 as _) });
    }

    unsafe fn write(&self, stream: RawStream, to: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller promises the room, and the source outlives the wait.
        self.current("cuMemcpyHtoDAsync", || unsafe {
            driver::memcpy_htod_async(to as _, from, stream.0 as _)
        })?;
        self.synchronize(stream)
    }

    unsafe fn read(&self, stream: RawStream, to: &mut [u8], from: usize) -> Result<()> {
        // SAFETY: the caller promises the bytes, and the target outlives the wait.
        self.current("cuMemcpyDtoHAsync", || unsafe {
            driver::memcpy_dtoh_async(to, from as _, stream.0 as _)
        })?;
        self.synchronize(stream)
    }

    #[cfg(feature = "cli")]
    fn driver(&self) -> Result<String> {
        let version = self.driver_version()?;
        Ok(format!("CUDA {}.{}", version / 1000, version % 1000 / 10))
    }

    #[cfg(feature = "cli")]
    fn bind_thread(&self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { driver::ctx::set_current(self.context as _) }
            .map_err(|error| failure(&self.id, "cuCtxSetCurrent", error))
    }

    #[cfg(feature = "cli")]
    unsafe fn copy(&self, stream: RawStream, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        self.current("cuMemcpyDtoDAsync", || unsafe {
            driver::memcpy_dtod_async(to as _, from as _, bytes, stream.0 as _)
        })
    }

    #[cfg(feature = "cli")]
    unsafe fn clear(&self, stream: RawStream, to: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        self.current("cuMemsetD8Async", || unsafe {
            driver::memset_d8_async(to as _, 0, bytes, stream.0 as _)
        })
    }

    unsafe fn launch(
        &self,
        stream: RawStream,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: *const c_void,
    ) -> Result<()> {
        use sys::CUlaunchAttributeID::*;
        let size = kernel.group.element_size();
        // SAFETY: a kernel that takes tensor maps is a product's.
        let product = kernel.tensor_maps.then(|| unsafe { &*params.cast() });
        let encode = |p| self.current("cuTensorMapEncodeTiled", || tensor_maps::encode(p, size));
        let maps = product.map(encode).transpose()?;
        let maps = maps.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        let mut arguments = [params, maps.cast()].map(|argument| argument.cast_mut());

        // SAFETY: all zeros is an attribute that the driver ignores.
        let mut attribute: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
        let is_early = kernel.dependent && self.overlaps_launches;
        if is_early {
            attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            attribute.value.programmaticStreamSerializationAllowed = 1;
        } else {
            attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            attribute.value.clusterDim.x = kernel.cluster;
            (attribute.value.clusterDim.y, attribute.value.clusterDim.z) = (1, 1);
        }
        let config = sys::CUlaunchConfig {
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: kernel.shared_bytes,
            hStream: stream.0 as _,
            attrs: &raw mut attribute,
            numAttrs: (is_early || kernel.cluster > 1).into(),
        };
        let (function, arguments) = (self.functions[kernel.index] as _, arguments.as_mut_ptr());
        // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
        self.current("cuLaunchKernelEx", || unsafe {
            sys::cuLaunchKernelEx(&config, function, arguments, std::ptr::null_mut()).result()
        })
    }

    fn time(&self, stream: RawStream, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let (start, end) = (TimingEvent::new(self)?, TimingEvent::new(self)?);
        start.record(stream)?;
        work()?;
        end.record(stream)?;
        // SAFETY: both events are alive and recorded.
        let milliseconds = self.current("cuEventElapsedTime", || unsafe {
            driver::event::synchronize(end.1).and_then(|()| driver::event::elapsed(start.1, end.1))
        })?;
        Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
    }

    #[cfg(feature = "cli")]
    fn resident_blocks(&self, kernel: &Kernel, threads: u32, shared: u32) -> Option<Result<u32>> {
        let function = self.functions[kernel.index] as _;
        // SAFETY: a function that is not loaded is null, which the driver refuses.
        let blocks = self.current("cuOccupancyMaxActiveBlocksPerMultiprocessor", || unsafe {
            driver::occupancy::max_active_block_per_multiprocessor(
                function,
                threads as _,
                shared as _,
            )
        });
        Some(blocks.map(|blocks| blocks as u32))
    }
}
