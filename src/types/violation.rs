//! The launch limits, as the ways to break them.

use std::fmt;

/// A dimension of a grid or a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The first, along which threads are neighbours.
    X,
    /// The second.
    Y,
    /// The third.
    Z,
}

impl Axis {
    pub(crate) const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["x", "y", "z"][*self as usize])
    }
}

/// One limit that a launch breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// The grid is zero in one dimension.
    #[error("the grid has 0 blocks in {axis}, and needs at least 1")]
    #[non_exhaustive]
    EmptyGrid {
        /// The dimension.
        axis: Axis,
    },

    /// The block is zero in one dimension.
    #[error("the block has 0 threads in {axis}, and needs at least 1")]
    #[non_exhaustive]
    EmptyBlock {
        /// The dimension.
        axis: Axis,
    },

    /// The block is too large in one dimension.
    #[error("the block has {threads} threads in {axis}, over the limit of {limit}")]
    #[non_exhaustive]
    BlockDimension {
        /// The dimension.
        axis: Axis,
        /// The threads asked for.
        threads: u64,
        /// The most allowed.
        limit: u32,
    },

    /// The block is too large for the device.
    #[error("the block has {threads} threads, over the device's limit of {limit}")]
    #[non_exhaustive]
    BlockThreads {
        /// The threads asked for.
        threads: u128,
        /// The most allowed.
        limit: u32,
    },

    /// The block needs more registers than a compute unit has.
    #[error(
        "a block of {threads} threads at {registers_per_thread} registers per thread is allotted \
         {needed} registers, over the limit of {limit} per block"
    )]
    #[non_exhaustive]
    Registers {
        /// The kernel's registers for each thread.
        registers_per_thread: u32,
        /// The threads asked for.
        threads: u128,
        /// The registers of the whole block, rounded up as they are allotted.
        needed: u128,
        /// The most allowed.
        limit: u32,
    },

    /// No thread can have this many registers.
    #[error(
        "the kernel has {registers_per_thread} registers per thread, over the limit of {limit}"
    )]
    #[non_exhaustive]
    ThreadRegisters {
        /// The kernel's registers for each thread.
        registers_per_thread: u32,
        /// The most allowed.
        limit: u32,
    },

    /// The block is larger than the kernel was compiled for.
    #[error("the block has {threads} threads, over the kernel's own limit of {limit}")]
    #[non_exhaustive]
    KernelThreads {
        /// The threads asked for.
        threads: u128,
        /// The most allowed.
        limit: u32,
    },

    /// The block needs too much shared memory.
    #[error("the block needs {bytes} bytes of shared memory, over the limit of {limit}")]
    #[non_exhaustive]
    SharedMemory {
        /// The bytes asked for.
        bytes: u32,
        /// The most allowed.
        limit: u32,
    },

    /// The grid is too large in one dimension.
    #[error("the grid has {blocks} blocks in {axis}, over the limit of {limit}")]
    #[non_exhaustive]
    GridDimension {
        /// The dimension.
        axis: Axis,
        /// The blocks asked for.
        blocks: u64,
        /// The most allowed.
        limit: u32,
    },

    /// Blocks times threads is too large. The count stops at `u128::MAX`.
    #[error("the launch has {threads} threads (blocks x threads), over the limit of {limit}")]
    #[non_exhaustive]
    TotalThreads {
        /// The threads asked for.
        threads: u128,
        /// The most allowed.
        limit: u32,
    },
}

impl Violation {
    /// What to change.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::EmptyGrid { .. } => "launch nothing for an empty range",
            Self::EmptyBlock { .. } => "give the block at least one thread in each dimension",
            Self::BlockDimension { .. }
            | Self::BlockThreads { .. }
            | Self::Registers { .. }
            | Self::KernelThreads { .. } => "use a smaller block, or let the planner choose one",
            Self::ThreadRegisters { .. } => "compile the kernel for this architecture",
            Self::SharedMemory { .. } => "use a kernel with less shared memory",
            Self::GridDimension { .. } => "allow folding, or use a larger block in that dimension",
            Self::TotalThreads { .. } => {
                "allow folding, split the launch, or raise a lowered limit"
            }
        }
    }
}
