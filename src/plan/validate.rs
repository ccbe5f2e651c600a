//! The one statement of what makes a launch legal.

use super::{Axis, KernelLimits, Limits, Violation};
use crate::types::error::{Error, Result};

/// Lists every limit that a launch breaks. It is legal if the list is empty.
///
/// ```
/// use trihip::plan::{KernelLimits, Limits, validate};
///
/// let limits = Limits::for_target("gfx942")?;
/// let broken = validate(&limits, &KernelLimits::new(), [1 << 24, 1, 1], [256, 1, 1]);
/// assert!(broken[0].to_string().contains("4294967296 threads"));
/// # Ok::<(), trihip::Error>(())
/// ```
pub fn validate(
    limits: &Limits,
    kernel: &KernelLimits,
    grid: [u64; 3],
    block: [u64; 3],
) -> Vec<Violation> {
    let mut found = Vec::new();
    let threads = product(&block);
    for (axis, (threads, limit)) in
        Axis::ALL.into_iter().zip(block.into_iter().zip(limits.max_block))
    {
        if threads == 0 {
            found.push(Violation::EmptyBlock { axis });
        } else if threads > limit.into() {
            found.push(Violation::BlockDimension { axis, threads, limit });
        }
    }
    if threads > limits.max_threads_per_block.into() {
        found.push(Violation::BlockThreads { threads, limit: limits.max_threads_per_block });
    }
    found.extend(register_violation(limits, kernel, threads));
    if threads > kernel.max_threads_per_block.into() {
        found.push(Violation::KernelThreads { threads, limit: kernel.max_threads_per_block });
    }
    let (bytes, limit) = (kernel.shared_bytes, limits.max_shared_bytes_per_block);
    if bytes > limit {
        found.push(Violation::SharedMemory { bytes, limit });
    }
    for (axis, (blocks, limit)) in Axis::ALL.into_iter().zip(grid.into_iter().zip(limits.max_grid))
    {
        if blocks == 0 {
            found.push(Violation::EmptyGrid { axis });
        } else if blocks > limit.into() {
            found.push(Violation::GridDimension { axis, blocks, limit });
        }
    }
    let (threads, limit) = (product(&grid).saturating_mul(threads), limits.max_threads_per_launch);
    if threads > limit.into() {
        found.push(Violation::TotalThreads { threads, limit });
    }
    found
}

fn register_violation(limits: &Limits, kernel: &KernelLimits, threads: u128) -> Option<Violation> {
    let registers_per_thread = kernel.registers_per_thread;
    if registers_per_thread > limits.max_registers_per_thread {
        let limit = limits.max_registers_per_thread;
        return Some(Violation::ThreadRegisters { registers_per_thread, limit });
    }
    let fit = u128::from(limits.waves_by_registers(kernel)) * u128::from(limits.wave_size);
    (registers_per_thread > 0 && threads > fit).then(|| {
        let simds = u128::from(limits.simds_per_unit.max(1));
        let rounds = threads.div_ceil(simds * u128::from(limits.wave_size.max(1)));
        let needed = rounds.saturating_mul(simds * limits.wave_registers(kernel));
        let limit = limits.registers_per_unit;
        Violation::Registers { registers_per_thread, threads, needed, limit }
    })
}

/// [`validate`], as an error.
pub(super) fn require_legal(
    limits: &Limits,
    kernel: &KernelLimits,
    grid: [u64; 3],
    block: [u64; 3],
) -> Result<()> {
    let violations = validate(limits, kernel, grid, block);
    if violations.is_empty() {
        return Ok(());
    }
    Err(Error::Launch { target: limits.target.clone(), violations })
}

pub(super) fn product(sizes: &[u64]) -> u128 {
    sizes.iter().fold(1, |all, &size| all.saturating_mul(size.into()))
}
