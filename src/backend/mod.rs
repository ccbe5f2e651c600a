//! The three ways to run a kernel, behind one trait. All the FFI lives here.

#[cfg(feature = "cuda")]
pub(crate) mod cuda;
pub(crate) mod fork;
#[cfg(feature = "host")]
pub(crate) mod host;
pub(crate) mod images;
pub(crate) mod interrupt;
#[cfg(amd)]
pub(crate) mod rocm;

use std::ffi::c_void;
use std::time::Duration;

use crate::kernels::Kernel;
use crate::plan::{KernelLimits, Limits};
use crate::types::error::Result;

/// The runtime's handle of a stream.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(any(amd, feature = "cuda")), allow(dead_code))]
pub(crate) struct RawStream(pub usize);

/// The runtime's handle of an event.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(any(amd, feature = "cuda")), allow(dead_code))]
pub(crate) struct RawEvent(pub usize);

/// One device. Every method leaves the thread's current device as it found it, and takes only
/// streams, events and addresses of this device that are still alive.
pub(crate) trait Backend: Send + Sync {
    /// Gives the address of `bytes`, which is not zero, aligned to 16.
    fn allocate(&self, bytes: usize) -> Result<usize>;

    /// Waits for work that may use the memory, then frees it.
    ///
    /// # Safety
    /// The arguments are an allocation's, and it is not used again.
    unsafe fn free(&self, address: usize, bytes: usize);

    fn create_stream(&self) -> Result<RawStream>;

    /// # Safety
    /// The stream is not used again.
    unsafe fn destroy_stream(&self, stream: RawStream);

    fn synchronize(&self, stream: RawStream) -> Result<()>;

    /// Whether all work has finished when its call returns.
    fn is_synchronous(&self) -> bool {
        false
    }

    /// Whether the stream is capturing a graph, or cannot be used because another is.
    fn is_capturing(&self, stream: RawStream) -> Result<bool>;

    /// A new event, after the work that is on the stream now.
    fn record_event(&self, stream: RawStream) -> Result<RawEvent>;

    /// Makes the stream's later work wait for the event.
    fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()>;

    fn synchronize_event(&self, event: RawEvent) -> Result<()>;

    /// Whether the event has completed.
    fn query_event(&self, event: RawEvent) -> Result<bool>;

    /// Streams that already wait for the event go on waiting.
    ///
    /// # Safety
    /// The event is not used again.
    unsafe fn destroy_event(&self, event: RawEvent);

    /// Copies to the device in stream order, and waits.
    ///
    /// # Safety
    /// `to` has room for `from`.
    unsafe fn write(&self, stream: RawStream, to: usize, from: &[u8]) -> Result<()>;

    /// Copies from the device in stream order, and waits.
    ///
    /// # Safety
    /// `from` has as many bytes as `to`.
    unsafe fn read(&self, stream: RawStream, to: &mut [u8], from: usize) -> Result<()>;

    /// # Safety
    /// The kernel is loaded, and `params` are of its type and describe memory that it may use.
    unsafe fn launch(
        &self,
        stream: RawStream,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: *const c_void,
    ) -> Result<()>;

    /// The device's time for what `work` puts on the stream.
    fn time(&self, stream: RawStream, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration>;

    /// The driver and its version.
    #[cfg(feature = "cli")]
    fn driver(&self) -> Result<String>;

    /// Makes this the thread's device, and leaves it so.
    #[cfg(feature = "cli")]
    fn bind_thread(&self) -> Result<()>;

    /// The runtime's own copy within the device, in stream order.
    ///
    /// # Safety
    /// Both have room for `bytes`, and do not overlap.
    #[cfg(feature = "cli")]
    unsafe fn copy(&self, stream: RawStream, to: usize, from: usize, bytes: usize) -> Result<()>;

    /// The runtime's own fill with zeros, in stream order.
    ///
    /// # Safety
    /// `to` has room for `bytes`.
    #[cfg(feature = "cli")]
    unsafe fn clear(&self, stream: RawStream, to: usize, bytes: usize) -> Result<()>;

    /// The runtime's own count of resident blocks, where it is exact.
    #[cfg(feature = "cli")]
    fn resident_blocks(&self, _: &Kernel, _threads: u32, _shared: u32) -> Option<Result<u32>> {
        None
    }
}

/// A device with its kernels loaded.
pub(crate) struct Opened {
    pub backend: Box<dyn Backend>,
    pub name: String,
    pub memory: Option<u64>,
    pub limits: Limits,
    /// In the order of the variant table.
    pub kernels: Vec<Option<KernelLimits>>,
}
