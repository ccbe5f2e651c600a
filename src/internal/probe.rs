//! What `trihip check` needs from inside the crate: stand-ins for a user's kernel, with which it tests
//! the range planner on a device, and the sizes of the products' pipelines. Not part of the stable
//! surface.

use crate::kernels::abi::ProbeParams;
use crate::kernels::matmul::MatmulVariant;
use crate::kernels::{Group, Kernel, Variant, kernels};
use crate::plan::{KernelLimits, RangePlan, validate};
use crate::runtime::device::Device;
use crate::runtime::stream::Stream;
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};

/// A tiled product's loop over k.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pipeline {
    /// Of the tile.
    pub rows: usize,
    /// Of the tile.
    pub columns: usize,
    /// Bytes of k in one step.
    pub k_tile_bytes: usize,
    /// The steps that shared memory holds.
    pub buffers: usize,
}

/// Every tiled variant for factors of this type, on any device, by name.
pub fn pipelines(dtype: DType) -> Vec<(&'static str, Pipeline)> {
    let describe = |kernel: &'static Kernel| {
        let variant = MatmulVariant::of(kernel.body)?;
        let tile = variant.tile()?;
        let buffers = match variant {
            MatmulVariant::Hopper(own) => own.stages,
            _ => tile.mainloop.buffers(),
        };
        let [rows, columns, k_tile_bytes, buffers] =
            [tile.rows, tile.columns, tile.k_tile_bytes, buffers].map(|size| size as usize);
        Some((kernel.name.as_str(), Pipeline { rows, columns, k_tile_bytes, buffers }))
    };
    kernels()
        .iter()
        .filter(|kernel| kernel.groups().any(|group| group == Group::Matmul(dtype)))
        .filter_map(describe)
        .collect()
}

/// A kernel that is loaded on a device.
pub struct Loaded {
    device: Device,
    kernel: &'static Kernel,
    /// What the runtime reports.
    pub limits: KernelLimits,
}

/// Every loaded kernel. The probes among them come last, by rising use of registers.
pub fn loaded(device: &Device) -> Vec<Loaded> {
    let reported = device.target().loaded.unwrap_or_default();
    let all = kernels().iter().zip(reported);
    all.filter_map(|(kernel, limits)| {
        Some(Loaded { device: device.clone(), kernel, limits: (*limits)? })
    })
    .collect()
}

impl Loaded {
    /// Its name in the variant table.
    pub fn name(&self) -> &'static str {
        &self.kernel.name
    }

    /// Whether it is a probe, and so has no launch bound on NVIDIA.
    pub fn is_probe(&self) -> bool {
        self.kernel.group == Group::Probe
    }

    /// The driver's own count of resident blocks, if it has an exact one.
    pub fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Option<Result<u32>> {
        self.device.backend().resident_blocks(self.kernel, threads, shared_bytes)
    }

    /// Runs a probe. Gives its visits to each index, x fastest, and then those out of range.
    pub fn count_visits(&self, size: [u64; 3], plan: &RangePlan) -> Result<Vec<u32>> {
        let [grid, block] = [plan.grid(), plan.block()].map(|sides| sides.map(u64::from));
        let violations = validate(self.device.limits(), &self.limits, grid, block);
        if !violations.is_empty() {
            return Err(Error::Launch { target: self.device.id().to_owned(), violations });
        }
        self.count_visits_unchecked(size, plan.grid(), plan.block())
    }

    /// The same with no check of ours, to learn what the runtime itself accepts.
    pub fn count_visits_unchecked(
        &self,
        size: [u64; 3],
        grid: [u32; 3],
        block: [u32; 3],
    ) -> Result<Vec<u32>> {
        if !self.is_probe() {
            return Err(Error::argument("the kernel", self.name(), "it must be a probe"));
        }
        let stream: Stream = self.device.stream()?;
        let len = crate::Layout::row_major(size.map(|side| side as usize))?.len() + 1;
        let mut visits = stream.zeros::<u32>(len)?;
        let base = visits.view_mut([len])?.raw.memory.map_or(0, |(_, address)| address);
        let params =
            ProbeParams { visits: std::ptr::with_exposed_provenance_mut(base), size, rounds: 0 };
        let params = (&raw const params).cast();
        // SAFETY: on any grid, a probe with no rounds touches only these `len` counts.
        unsafe { self.device.backend().launch(stream.raw, self.kernel, grid, block, params)? };
        stream.download(&visits)
    }
}
