//! How masks and copies cut a line into pieces, each shared by a few threads.

use crate::kernels::CHUNK_BYTES;
use crate::kernels::abi::{TRIHIP_BURST_BYTES, TRIHIP_SECTOR_BYTES};

pub(super) const CHUNK: u64 = CHUNK_BYTES as u64;
pub(super) const SECTOR: u64 = TRIHIP_SECTOR_BYTES as u64;
pub(super) const BURST: u64 = TRIHIP_BURST_BYTES as u64;
/// Of the L2 cache, on NVIDIA and on CDNA2 and later.
pub(super) const CACHE_LINE: u64 = 128;
/// A line of at least this many bytes is cut where cache lines are, so that a wave touches whole
/// ones. That idles up to one cache line's threads, which is assumed to pay from eight on.
pub(super) const LONG_LINE: u64 = 8 * CACHE_LINE;

/// The threads that share a piece: one warp, since a warp that moves one unbroken piece is faster
/// than several that interleave. The same width is assumed for AMD's waves of 64.
const MOST_LANES: u64 = 32;

pub(super) struct Pieces {
    pub lanes: u64,
    pub per_line: u64,
    pub align_mask: u64,
}

impl Pieces {
    /// For lines of `accesses`, of which each thread makes `per_thread`.
    pub(super) fn new(accesses: u64, per_thread: u32, align: u64) -> Self {
        let threads = accesses.div_ceil(per_thread.into());
        // Each piece must start aligned.
        let least_lanes = (align / CHUNK).div_ceil(per_thread.into()).max(1);
        let lanes = threads.next_power_of_two().clamp(least_lanes, MOST_LANES);
        Self { lanes, per_line: threads.div_ceil(lanes), align_mask: align - 1 }
    }

    /// What idle threads and short accesses add to the cost of lines of `length` elements. The two
    /// weights are assumed.
    pub(super) fn waste(&self, length: u64, elements_per_thread: u32, access_bytes: u64) -> f32 {
        let covered = self.per_line * self.lanes * u64::from(elements_per_thread);
        let idle = covered as f32 / length as f32 - 1.0;
        let scattered = (CACHE_LINE as f32 / (self.lanes * access_bytes) as f32 - 1.0).max(0.0);
        0.2 * idle + 0.1 * scattered
    }
}

/// The most bytes by which a line starts past a multiple of `align`. `strides` has the bits of every
/// step from the line at `address` to another.
pub(super) fn longest_lead(address: u64, strides: u64, align: u64) -> u64 {
    let period = 1 << (strides | align).trailing_zeros();
    align - period + address % period
}
