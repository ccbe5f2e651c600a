//! How many blocks run on one unit at once.

use std::fmt;

use super::validate::require_legal;
use super::{KernelLimits, Limits};
use crate::types::error::Result;

/// What keeps another block off the unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OccupancyBound {
    /// The unit's slots for waves.
    Waves,
    /// Its registers.
    Registers,
    /// Its shared memory.
    SharedMemory,
    /// Its slots for blocks.
    Blocks,
}

/// An estimate of how full a unit is when the grid is large.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Blocks on one unit at once.
    pub blocks_per_unit: u32,
    /// Their waves.
    pub waves_per_unit: u32,
    /// The waves that the unit has room for.
    pub max_waves_per_unit: u32,
    /// The tightest limit. Of equals, the first in [`OccupancyBound`]'s order.
    pub bound: OccupancyBound,
}

/// Estimates the occupancy of a block. Fails if the block cannot be launched.
///
/// ```
/// use trihip::plan::{KernelLimits, Limits, OccupancyBound, occupancy};
///
/// let kernel = KernelLimits::new().registers(108);
/// let estimate = occupancy(&Limits::for_target("sm_90")?, &kernel, [256, 1, 1])?;
/// assert_eq!((estimate.blocks_per_unit, estimate.bound), (2, OccupancyBound::Registers));
/// # Ok::<(), trihip::Error>(())
/// ```
pub fn occupancy(limits: &Limits, kernel: &KernelLimits, block: [u32; 3]) -> Result<Occupancy> {
    limits.check()?;
    require_legal(limits, kernel, [1; 3], block.map(u64::from))?;
    Ok(estimate(limits, kernel, block.iter().product()))
}

/// For a legal block.
pub(super) fn estimate(limits: &Limits, kernel: &KernelLimits, threads: u32) -> Occupancy {
    let waves = threads.div_ceil(limits.wave_size);
    let shared = (u64::from(kernel.shared_bytes) + u64::from(limits.reserved_shared_bytes))
        .next_multiple_of(limits.shared_granule.max(1).into());
    let by_shared = u64::from(limits.shared_bytes_per_unit).checked_div(shared);
    // AMD's limit on blocks is one on barriers, and a block of one wave needs none.
    let counted = waves > 1 || limits.family.is_nvidia();
    let bounds = [
        (limits.max_waves_per_unit / waves, OccupancyBound::Waves),
        (limits.waves_by_registers(kernel) / waves, OccupancyBound::Registers),
        (by_shared.map_or(u32::MAX, |blocks| blocks as u32), OccupancyBound::SharedMemory),
        (if counted { limits.max_blocks_per_unit } else { u32::MAX }, OccupancyBound::Blocks),
    ];
    let tighter = |best: (u32, _), next: (u32, _)| if next.0 < best.0 { next } else { best };
    let (blocks_per_unit, bound) = bounds.into_iter().fold(bounds[0], tighter);
    Occupancy {
        blocks_per_unit,
        waves_per_unit: blocks_per_unit * waves,
        max_waves_per_unit: limits.max_waves_per_unit,
        bound,
    }
}

impl fmt::Display for Occupancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { blocks_per_unit, waves_per_unit, max_waves_per_unit, bound } = self;
        let bound = match bound {
            OccupancyBound::Waves => "wave slots",
            OccupancyBound::Registers => "registers",
            OccupancyBound::SharedMemory => "shared memory",
            OccupancyBound::Blocks => "block slots",
        };
        write!(
            f,
            "{waves_per_unit} of {max_waves_per_unit} waves a unit (blocks: {blocks_per_unit}), \
             bound by {bound}"
        )
    }
}
