//! Runs the kernels on the CPU's cores. A launch returns when it has finished.

mod fibers;
mod workers;

use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::{Backend, Opened, RawEvent, RawStream};
use crate::kernels::abi::HostThread;
use crate::kernels::{Kernel, kernels};
use crate::plan::{KernelLimits, Limits};
use crate::types::error::{Error, Result};

type Entry = unsafe extern "C" fn(*const c_void, *mut HostThread);

include!(concat!(env!("OUT_DIR"), "/host_kernels.rs"));

struct Host {
    id: String,
    max_shared_bytes: u32,
}

/// The limits of the host as itself.
pub(crate) fn limits() -> Result<Limits> {
    let mut limits = Limits::for_target("host")?;
    limits.units = workers::count() as u32;
    Ok(limits)
}

pub(crate) fn open(id: &str, limits: Limits) -> Result<Opened> {
    limits.check()?;
    if limits.family.is_nvidia() {
        return Err(Error::unavailable(id, "the host emulates only AMD architectures"));
    }
    let needs = |kernel: &Kernel| {
        let needs = KernelLimits::new().max_threads(kernel.threads).shared(kernel.shared_bytes);
        kernel.is_built_for(limits.family).then_some(needs)
    };
    let max_shared_bytes = Limits::for_target(limits.target())?.max_shared_bytes_per_block;
    Ok(Opened {
        backend: Box::new(Host { id: id.to_owned(), max_shared_bytes }),
        name: format!("CPU, {} threads", workers::count()),
        memory: None,
        kernels: kernels().iter().map(needs).collect(),
        limits,
    })
}

/// A launch's kernel and parameters, which all workers read.
#[derive(Clone, Copy)]
struct Call {
    entry: Entry,
    params: *const c_void,
}

// SAFETY: kernels only read their parameters, which outlive the launch.
unsafe impl Send for Call {}
// SAFETY: as above.
unsafe impl Sync for Call {}

impl Host {
    fn failure(&self, message: impl Into<String>) -> Error {
        Error::Runtime { device: self.id.clone(), call: "launch", code: 1, message: message.into() }
    }

    /// What ROCm or CUDA would refuse. Stated apart from the planner, to catch its mistakes.
    fn refusal(&self, kernel: &Kernel, grid: [u32; 3], block: [u32; 3]) -> Option<&'static str> {
        let [blocks, threads] = [grid, block].map(|d| d.map(u128::from).iter().product::<u128>());
        let rules = [
            (blocks == 0 || threads == 0, "the grid or the block is empty"),
            (grid[0] >= 1 << 31 || grid[1] > 65535 || grid[2] > 65535, "the grid is too large"),
            (threads > 1024 || block[2] > 64, "the block is too large for the device"),
            (threads > kernel.threads.into(), "the block is over the kernel's launch bound"),
            (blocks.saturating_mul(threads) >= 1 << 32, "the launch has 2^32 threads or more"),
            (kernel.shared_bytes > self.max_shared_bytes, "the block needs too much shared memory"),
            (
                kernel.is_cooperative() && block != [kernel.threads, 1, 1],
                "the kernel was compiled for another block",
            ),
        ];
        rules.into_iter().find(|(broken, _)| *broken).map(|(_, rule)| rule)
    }
}

impl Backend for Host {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        // SAFETY: `bytes` is not zero.
        let zeroed = |layout| unsafe { std::alloc::alloc_zeroed(layout) };
        match Layout::from_size_align(bytes, 16).map(zeroed) {
            Ok(memory) if !memory.is_null() => Ok(memory.expose_provenance()),
            _ => Err(Error::OutOfMemory { device: self.id.clone(), bytes }),
        }
    }

    unsafe fn free(&self, address: usize, bytes: usize) {
        // SAFETY: `allocate` made this address with this layout.
        unsafe {
            let layout = Layout::from_size_align_unchecked(bytes, 16);
            std::alloc::dealloc(with_exposed_provenance_mut(address), layout);
        }
    }

    fn create_stream(&self) -> Result<RawStream> {
        Ok(RawStream(0))
    }

    unsafe fn destroy_stream(&self, _: RawStream) {}

    fn synchronize(&self, _: RawStream) -> Result<()> {
        Ok(())
    }

    fn is_synchronous(&self) -> bool {
        true
    }

    fn is_capturing(&self, _: RawStream) -> Result<bool> {
        Ok(false)
    }

    // The calls before an event have finished, so it is complete from the start.
    fn record_event(&self, _: RawStream) -> Result<RawEvent> {
        Ok(RawEvent(0))
    }

    fn wait_event(&self, _: RawStream, _: RawEvent) -> Result<()> {
        Ok(())
    }

    fn synchronize_event(&self, _: RawEvent) -> Result<()> {
        Ok(())
    }

    fn query_event(&self, _: RawEvent) -> Result<bool> {
        Ok(true)
    }

    unsafe fn destroy_event(&self, _: RawEvent) {}

    unsafe fn write(&self, _: RawStream, to: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller promises the room.
        unsafe { std::ptr::copy(from.as_ptr(), with_exposed_provenance_mut(to), from.len()) };
        Ok(())
    }

    unsafe fn read(&self, _: RawStream, to: &mut [u8], from: usize) -> Result<()> {
        // SAFETY: the caller promises the bytes.
        unsafe { std::ptr::copy(with_exposed_provenance(from), to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    #[cfg(feature = "cli")]
    fn driver(&self) -> Result<String> {
        Ok("no driver".to_owned())
    }

    #[cfg(feature = "cli")]
    fn bind_thread(&self) -> Result<()> {
        Ok(())
    }

    #[cfg(feature = "cli")]
    unsafe fn copy(&self, _: RawStream, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        unsafe {
            with_exposed_provenance_mut::<u8>(to)
                .copy_from_nonoverlapping(with_exposed_provenance(from), bytes)
        };
        Ok(())
    }

    #[cfg(feature = "cli")]
    unsafe fn clear(&self, _: RawStream, to: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller promises the room.
        unsafe { with_exposed_provenance_mut::<u8>(to).write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn launch(
        &self,
        _: RawStream,
        kernel: &Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        params: *const c_void,
    ) -> Result<()> {
        if let Some(rule) = self.refusal(kernel, grid, block) {
            return Err(self.failure(format!("{rule}: grid {grid:?}, block {block:?}")));
        }
        let entry = ENTRIES[kernel.index].ok_or_else(|| self.failure("no such kernel"))?;
        let (call, kernel) = (Call { entry, params }, &kernels()[kernel.index]);
        let run_block = move |index: u32, stop: &AtomicBool| {
            let block = HostThread {
                block: [index % grid[0], index / grid[0] % grid[1], index / grid[0] / grid[1]],
                block_size: block,
                grid_size: grid,
                ..Default::default()
            };
            // SAFETY: the caller vouches for the parameters, and the block is a legal one.
            unsafe {
                match kernel.is_cooperative() {
                    true => fibers::run_cooperative(call, kernel, block, index.into(), stop),
                    false => fibers::run_independent(call, block, stop),
                }
            }
        };
        let outcome = workers::run(grid.iter().product(), run_block)?;
        outcome.map_err(|reason| self.failure(format!("{}: {reason}", kernel.name)))
    }

    fn time(&self, _: RawStream, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::Group;
    use crate::kernels::abi::MaskParams;

    #[test]
    fn refuses_what_a_gpu_would() {
        let host = open("host", limits().unwrap()).unwrap().backend;
        let kernel = Group::Mask { size: 4 }.kernels(crate::types::family::Family::Host)[0];
        let params = MaskParams::default();
        let launch = |grid, block| {
            // SAFETY: the parameters hold no item of work.
            unsafe { host.launch(RawStream(0), kernel, grid, block, (&raw const params).cast()) }
        };
        assert_eq!(launch([3, 2, 2], [64, 2, 2]), Ok(()));
        for (grid, block, rule) in [
            ([0, 1, 1], [1, 1, 1], "empty"),
            ([1 << 31, 1, 1], [1, 1, 1], "grid is too large"),
            ([1, 65536, 1], [1, 1, 1], "grid is too large"),
            ([1, 1, 65536], [1, 1, 1], "grid is too large"),
            ([1, 1, 1], [1, 1, 65], "too large for the device"),
            ([1, 1, 1], [1025, 1, 1], "too large for the device"),
            ([1, 1, 1], [257, 1, 1], "launch bound"),
            ([1 << 24, 1, 1], [256, 1, 1], "2^32"),
            ([1 << 12, 1 << 12, 1], [16, 16, 1], "2^32"),
        ] {
            let message = launch(grid, block).unwrap_err().to_string();
            assert!(message.contains(rule), "{message}");
        }
    }
}
