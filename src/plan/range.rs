//! Plans a launch over a range of up to three dimensions.

use std::fmt;

use super::fold::least_fold;
use super::occupancy::{Occupancy, estimate};
use super::validate::{product, require_legal, validate};
use super::{KernelLimits, Limits, Violation};
use crate::types::error::{Error, Result};

/// Assumed: enough waves to hide latency, and few enough to leave several blocks on a unit.
const PREFERRED_THREADS: u64 = 256;

/// A range of indices for a kernel of your own to visit. See the [module](super) for an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Range {
    size: Result<[u64; 3]>,
    block: Result<Option<[u64; 3]>>,
    kernel: KernelLimits,
    fold: bool,
}

/// A legal launch that covers a [`Range`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RangePlan {
    grid: [u32; 3],
    block: [u32; 3],
    items_per_thread: [u64; 3],
    occupancy: Option<Occupancy>,
    reasons: Vec<(Choice, Violation)>,
}

/// What a limit forced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Enlarged,
    Capped,
    Folded,
}

fn padded(name: &'static str, sizes: &[u64]) -> Result<[u64; 3]> {
    if !(1..=3).contains(&sizes.len()) {
        return Err(Error::argument(name, sizes, "it must have 1, 2 or 3 dimensions"));
    }
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

impl Range {
    /// A range of `[x]`, `[x, y]` or `[x, y, z]` indices.
    pub fn new(size: impl AsRef<[u64]>) -> Self {
        let size = padded("the range", size.as_ref());
        Self { size, block: Ok(None), kernel: KernelLimits::new(), fold: true }
    }

    /// Insists on a block, in up to three dimensions.
    pub fn block(self, block: impl AsRef<[u64]>) -> Self {
        Self { block: padded("the block", block.as_ref()).map(Some), ..self }
    }

    /// Describes the kernel, so that the block fits it as well as the device.
    pub fn kernel(self, kernel: KernelLimits) -> Self {
        Self { kernel, ..self }
    }

    /// Says whether a thread may take several indices (the default). Turn it off for a kernel with
    /// no index loop: a range that does not fit is then an error.
    pub fn fold(self, fold: bool) -> Self {
        Self { fold, ..self }
    }

    /// Chooses the block, unless one was given, and then the least fold that fits.
    pub fn plan(&self, limits: &Limits) -> Result<RangePlan> {
        limits.check()?;
        let (size, given) = (self.size.clone()?, self.block.clone()?);
        require_legal(limits, &self.kernel, [1; 3], given.unwrap_or([1; 3]))?;
        let mut reasons = Vec::new();
        if size.contains(&0) {
            let (grid, block, items_per_thread) = ([0; 3], [0; 3], [0; 3]);
            return Ok(RangePlan { grid, block, items_per_thread, occupancy: None, reasons });
        }

        let block = given.unwrap_or_else(|| self.choose_block(limits, size, &mut reasons));
        let threads = product(&block) as u32;
        let wanted = divided(size, block);
        let fold = if self.fold { least_fold(limits, wanted, threads) } else { [1; 3] };
        if fold != [1; 3] {
            let unfolded = validate(limits, &self.kernel, wanted, block);
            reasons.extend(unfolded.into_iter().map(|broken| (Choice::Folded, broken)));
        }
        let grid = divided(wanted, fold);
        require_legal(limits, &self.kernel, grid, block)?;
        Ok(RangePlan {
            grid: grid.map(|blocks| blocks as u32),
            block: block.map(|threads| threads as u32),
            items_per_thread: fold,
            occupancy: Some(estimate(limits, &self.kernel, threads)),
            reasons,
        })
    }

    fn choose_block(
        &self,
        limits: &Limits,
        size: [u64; 3],
        reasons: &mut Vec<(Choice, Violation)>,
    ) -> [u64; 3] {
        let most = u64::from(limits.max_threads_for(&self.kernel));
        let needed = divided(size, limits.max_grid.map(u64::from));
        let mut block = [1; 3];
        for axis in [2, 1, 0] {
            raise(&mut block, axis, needed[axis], most, limits);
        }
        let least = block;
        let wanted = product(&needed).max(PREFERRED_THREADS.into());
        if wanted > most.into() {
            let larger = [0, 1, 2].map(|axis| needed[axis].max([PREFERRED_THREADS, 1, 1][axis]));
            let larger = if product(&needed) > most.into() { needed } else { larger };
            let broken = validate(limits, &self.kernel, [1; 3], larger);
            reasons.extend(broken.into_iter().map(|broken| (Choice::Capped, broken)));
        }
        for axis in [2, 1, 0] {
            raise(&mut block, axis, least[axis].next_power_of_two(), most, limits);
        }
        let block = fill(block, size, most, limits);

        let fits = |block| validate(limits, &self.kernel, divided(size, block), block).is_empty();
        if least != [1; 3] {
            let broken = validate(limits, &self.kernel, size, [1; 3]).into_iter();
            let grid = broken.filter(|broken| matches!(broken, Violation::GridDimension { .. }));
            reasons.extend(grid.map(|broken| (Choice::Enlarged, broken)));
        }
        if product(&size) > limits.max_threads_per_launch.into() || fits(block) {
            return block;
        }
        // Only the idle threads at the edges are over the limit: a smaller block has fewer.
        let smallest = if self.fold { limits.wave_size.into() } else { 1 };
        let halved = |block: &[u64; 3]| {
            let idle =
                |axis: &usize| size[*axis].next_multiple_of(block[*axis]) * 1024 / size[*axis];
            let axis = (0..3).filter(|&axis| block[axis] > least[axis]).max_by_key(idle)?;
            let mut smaller = *block;
            smaller[axis] = (block[axis] / 2).max(least[axis]);
            (product(&smaller) >= smallest).then_some(smaller)
        };
        std::iter::successors(Some(block), halved).find(|&block| fits(block)).unwrap_or(block)
    }
}

/// Lengthens one side of a block towards `side`, as far as `most` threads allow.
fn raise(block: &mut [u64; 3], axis: usize, side: u64, most: u64, limits: &Limits) {
    let others = block[(axis + 1) % 3] * block[(axis + 2) % 3];
    let room = (most / others).min(limits.max_block[axis].into());
    block[axis] = block[axis].max(side.min(room));
}

/// Doubles the sides of a block, x first, until it has the preferred number of threads.
fn fill(mut block: [u64; 3], size: [u64; 3], most: u64, limits: &Limits) -> [u64; 3] {
    let most = most.min(PREFERRED_THREADS);
    for frugal in [true, false] {
        for axis in 0..3 {
            while block[axis] < size[axis] {
                let (before, side) = (block[axis], block[axis] * 2);
                // Past one wave, another axis should grow before this one idles an eighth.
                let idle = (side - size[axis] % side) % side;
                if frugal && side > limits.wave_size.into() && idle > size[axis] / 8 {
                    break;
                }
                raise(&mut block, axis, side, most, limits);
                if block[axis] == before {
                    break;
                }
            }
        }
    }
    block
}

fn divided(sizes: [u64; 3], by: [u64; 3]) -> [u64; 3] {
    [0, 1, 2].map(|axis| sizes[axis].div_ceil(by[axis]))
}

impl RangePlan {
    /// Blocks in x, y and z.
    pub fn grid(&self) -> [u32; 3] {
        self.grid
    }

    /// Threads of a block in x, y and z.
    pub fn block(&self) -> [u32; 3] {
        self.block
    }

    /// The most indices that one thread takes in x, y and z.
    pub fn items_per_thread(&self) -> [u64; 3] {
        self.items_per_thread
    }

    /// Whether the range has no index. Launch nothing then: the plan's numbers are all zero.
    pub fn is_empty(&self) -> bool {
        self.grid == [0; 3]
    }

    /// How full a unit will be, unless the plan is empty.
    pub fn occupancy(&self) -> Option<Occupancy> {
        self.occupancy
    }
}

/// The numbers, and the limit behind each choice.
impl fmt::Display for RangePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(occupancy) = self.occupancy else {
            return f.write_str("no launch: the range is empty");
        };
        writeln!(f, "grid              {:?}", self.grid)?;
        writeln!(f, "block             {:?}", self.block)?;
        writeln!(f, "items per thread  {:?}", self.items_per_thread)?;
        write!(f, "occupancy         {occupancy}")?;
        if self.reasons.is_empty() {
            f.write_str("\nno limit forced a choice")?;
        }
        self.reasons.iter().try_for_each(|(choice, broken)| match choice {
            Choice::Enlarged => write!(f, "\nblock shaped: with one index a block, {broken}"),
            Choice::Capped => write!(f, "\nblock capped: otherwise {broken}"),
            Choice::Folded => write!(f, "\nfolded: otherwise {broken}"),
        })
    }
}
