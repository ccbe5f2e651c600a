//! What a device allows, and what a kernel needs.

use crate::types::error::{Error, Result};
use crate::types::family::Family;

/// The limits of a device.
///
/// Take them from [`Limits::for_target`] or [`Device::limits`](crate::Device::limits). For custom
/// limits, change the fields of either. A unit is what one block runs on: a compute unit on CDNA,
/// a work-group processor on RDNA, a multiprocessor on NVIDIA.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) target: String,
    pub(crate) family: Family,
    /// The most blocks times threads in one launch.
    pub max_threads_per_launch: u32,
    /// The most blocks in x, y and z.
    pub max_grid: [u32; 3],
    /// The most threads in x, y and z of a block. They cannot all be reached at once.
    pub max_block: [u32; 3],
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The most shared memory (LDS) for a block, with NVIDIA's opt-in.
    pub max_shared_bytes_per_block: u32,
    /// Threads in a wave (a warp).
    pub wave_size: u32,
    /// The most 32-bit vector registers for a thread.
    pub max_registers_per_thread: u32,
    /// A thread's registers are allotted in multiples of this.
    pub register_granule: u32,
    /// The 32-bit vector registers of a unit, and so the most for a block.
    pub registers_per_unit: u32,
    /// Waves are spread over this many SIMDs, each with an equal share of the registers.
    pub simds_per_unit: u32,
    /// The most waves on a unit at once.
    pub max_waves_per_unit: u32,
    /// The most blocks on a unit at once.
    pub max_blocks_per_unit: u32,
    /// The shared memory of a unit.
    pub shared_bytes_per_unit: u32,
    /// Shared memory that the driver adds to each block.
    pub reserved_shared_bytes: u32,
    /// A block's shared memory is allotted in multiples of this.
    pub shared_granule: u32,
    /// The number of units. It affects only speed.
    pub units: u32,
    /// Dies that each have their own L2 cache and take blocks in turn. It affects only speed.
    pub dies: u32,
}

/// What a compiled kernel needs, as the runtime reports it (`hipFuncGetAttribute`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelLimits {
    /// The kernel's own largest block: on ROCm, its launch bound.
    pub max_threads_per_block: u32,
    /// 32-bit vector registers, or 0 if not known.
    pub registers_per_thread: u32,
    /// Static and dynamic shared memory for a block.
    pub shared_bytes: u32,
}

impl KernelLimits {
    /// A kernel that needs nothing.
    pub const fn new() -> Self {
        Self { max_threads_per_block: u32::MAX, registers_per_thread: 0, shared_bytes: 0 }
    }

    /// Sets the kernel's own largest block.
    #[must_use]
    pub const fn max_threads(self, max_threads_per_block: u32) -> Self {
        Self { max_threads_per_block, ..self }
    }

    /// Sets the registers per thread.
    #[must_use]
    pub const fn registers(self, registers_per_thread: u32) -> Self {
        Self { registers_per_thread, ..self }
    }

    /// Sets the bytes of shared memory per block.
    #[must_use]
    pub const fn shared(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }
}

impl Default for KernelLimits {
    fn default() -> Self {
        Self::new()
    }
}

impl Limits {
    /// The architecture, such as `gfx942` or `sm_90`, or `host`.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The most threads that a block of this kernel can have, in any shape. Zero if it cannot run.
    pub fn max_threads_for(&self, kernel: &KernelLimits) -> u32 {
        if kernel.shared_bytes > self.max_shared_bytes_per_block {
            return 0;
        }
        let by_registers = self.waves_by_registers(kernel).saturating_mul(self.wave_size);
        let by_dimensions = self.max_block.iter().fold(1u32, |all, &one| all.saturating_mul(one));
        (self.max_threads_per_block.min(kernel.max_threads_per_block))
            .min(self.max_threads_per_launch)
            .min(by_registers.min(by_dimensions))
    }

    /// The block with the most threads that is within both the total and each dimension's limit.
    /// Of equals it is the longest in x, then in y. All zeros if the kernel cannot run.
    pub fn largest_block(&self, kernel: &KernelLimits) -> [u32; 3] {
        let most = self.max_threads_for(kernel);
        let [max_x, max_y, max_z] = self.max_block;
        let (mut best, mut threads) = ([0; 3], 0);
        for x in (1..=max_x.min(most)).rev() {
            for y in (1..=max_y.min(most / x)).rev() {
                let z = max_z.min(most / (x * y));
                if x * y * z > threads {
                    (best, threads) = ([x, y, z], x * y * z);
                }
                if threads == most {
                    return best;
                }
            }
        }
        best
    }

    /// The waves in [`largest_block`](Self::largest_block), a partial one included.
    pub fn max_waves_per_block(&self, kernel: &KernelLimits) -> u32 {
        self.largest_block(kernel).iter().product::<u32>().div_ceil(self.wave_size.max(1))
    }

    /// Whether 16 bytes can be accessed at an address with these bits. AMD GPUs and CPUs take any.
    pub(super) fn takes_chunks_at(&self, address_bits: u64) -> bool {
        !self.family.is_nvidia() || address_bits.is_multiple_of(16)
    }

    /// The registers allotted to one wave.
    pub(super) fn wave_registers(&self, kernel: &KernelLimits) -> u128 {
        let granule = u64::from(self.register_granule.max(1));
        let allotted = u64::from(kernel.registers_per_thread).next_multiple_of(granule);
        u128::from(allotted) * u128::from(self.wave_size)
    }

    /// The waves that a unit's registers hold.
    pub(super) fn waves_by_registers(&self, kernel: &KernelLimits) -> u32 {
        if kernel.registers_per_thread > self.max_registers_per_thread {
            return 0;
        }
        let simds = self.simds_per_unit.max(1);
        let per_wave = u32::try_from(self.wave_registers(kernel)).unwrap_or(u32::MAX);
        (self.registers_per_unit / simds).checked_div(per_wave).map_or(u32::MAX, |n| n * simds)
    }

    /// Refuses custom limits that no launch could meet, or that planning would divide by.
    pub(crate) fn check(&self) -> Result<()> {
        let least = |values: [u32; 3]| values[0].min(values[1]).min(values[2]);
        let required = [
            ("max_threads_per_launch", self.max_threads_per_launch),
            ("a dimension of max_grid", least(self.max_grid)),
            ("a dimension of max_block", least(self.max_block)),
            ("max_threads_per_block", self.max_threads_per_block),
            ("wave_size", self.wave_size),
            ("simds_per_unit", self.simds_per_unit),
            ("units", self.units),
            ("dies", self.dies),
        ];
        match required.iter().find(|(_, value)| *value == 0) {
            Some(&(name, value)) => Err(Error::argument(name, value, "it must be at least 1")),
            None => Ok(()),
        }
    }
}
