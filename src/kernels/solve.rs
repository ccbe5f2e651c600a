//! The kernels of hip/solve.

use super::kernel::EVERYWHERE;
use super::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType::{self, *};
use crate::types::family::Family::{self, Ampere, Cdna2, Cdna3, Cdna4, Hopper};

/// The rows that the lane groups of a block hold at once. With two lanes for each row they are 256
/// threads.
pub(crate) const PASS_ROWS: u32 = 128;

pub(crate) const SOLVE_TYPES: &[DType] = &[F16, BF16, F32, F64, Complex64, Complex128];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SolveVariant {
    /// A thread for each right-hand side.
    Direct,
    LaneGroups(LaneGroups),
    RowBlocks(RowBlocks),
}

/// A lane group holds `rows` rows of the system, and each of its lanes `per_lane` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaneGroups {
    pub rows: u32,
    pub per_lane: u32,
}

/// A block has a thread for each of `rows` by `columns` elements of X.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowBlocks {
    pub rows: u32,
    pub columns: u32,
}

impl Takes for SolveVariant {
    type Params = abi::SolveParams;
}

const SOLVES: &[(SolveVariant, &[DType])] = &[
    (SolveVariant::Direct, SOLVE_TYPES),
    (lane_groups(16, 1), &[F16, BF16, F32, F64, Complex64]),
    (lane_groups(16, 2), &[F16, BF16, F32]),
    (lane_groups(8, 1), &[Complex128]),
    // The first has the least latency, and the others keep more systems of a batch in flight.
    (row_blocks(64, 4), &[F16, BF16, F32, F64, Complex64]),
    (row_blocks(32, 4), SOLVE_TYPES),
    (row_blocks(32, 2), &[F32, F64]),
    (row_blocks(16, 4), &[Complex128]),
];

/// Where the large row block of complex64 does not spill. AMD's compiler needs over 256 registers.
const MANY_REGISTERS: &[Family] = &[Cdna2, Cdna3, Cdna4, Ampere, Hopper];

const fn lane_groups(rows: u32, per_lane: u32) -> SolveVariant {
    SolveVariant::LaneGroups(LaneGroups { rows, per_lane })
}

const fn row_blocks(rows: u32, columns: u32) -> SolveVariant {
    SolveVariant::RowBlocks(RowBlocks { rows, columns })
}

pub(super) fn table() -> Vec<Kernel> {
    let rows = SOLVES.iter();
    rows.flat_map(|(variant, dtypes)| dtypes.iter().map(|&dtype| variant.kernel(dtype))).collect()
}

impl LaneGroups {
    /// A block's 256 threads are shared among the groups of 128 rows, so a group has two lanes for
    /// each of its rows.
    pub(crate) fn columns(self) -> u32 {
        2 * self.rows * self.per_lane
    }

    /// In a block.
    pub(crate) fn count(self) -> u32 {
        PASS_ROWS / self.rows
    }
}

impl SolveVariant {
    fn kernel(self, dtype: DType) -> Kernel {
        let named = |method: &str, unit| {
            let name = format!("solve_{dtype}_{method}");
            Kernel::new(Group::Solve(dtype), Body::Solve(self), name, unit)
        };
        // 16-bit values are held as f32.
        let size = dtype.size().max(4) as u32;
        match self {
            Self::Direct => named("direct", "solve"),
            Self::LaneGroups(groups) => Kernel {
                shared_bytes: PASS_ROWS * groups.columns() * size,
                ..named(&format!("groups_{}x{}", groups.rows, groups.columns()), "solve")
            },
            Self::RowBlocks(RowBlocks { rows, columns }) => Kernel {
                threads: rows * columns,
                families: if (rows, dtype) == (64, Complex64) {
                    MANY_REGISTERS
                } else {
                    EVERYWHERE
                },
                // A padded tile, pivots and their reciprocals, unknowns, partial sums, and a ticket.
                shared_bytes: rows * (rows + 1 + 2 + columns + columns * columns) * size + 16,
                ..named(&format!("rows_{rows}x{columns}"), "solve_rows")
            },
        }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let (Kernel { threads, shared_bytes, .. }, input) = (kernel, kernel.group.cpp_type());
        let size = kernel.group.element_size();
        match self {
            Self::Direct => {
                let function = format!("solve_direct<{input}>");
                Source::new::<Self>("solve/direct", Entry::Threads, function)
            }
            Self::LaneGroups(LaneGroups { per_lane, .. }) => {
                // Assumed: the fewer registers a lane's columns take, the more blocks an SM should
                // hold.
                let blocks = if size > 4 { 2 } else { 5 - per_lane };
                // On AMD the 64 KiB of LDS limit the blocks, and each has a wave on every SIMD. A
                // fourth would leave gfx906 only 64 registers, and it would spill.
                let entry = Entry::Block { blocks, waves: ((64 << 10) / shared_bytes).min(3) };
                let function =
                    format!("LaneGroupSolve<{input}, {per_lane}>::run<{threads}, {shared_bytes}>");
                Source::new::<Self>("solve/lane_groups", entry, function)
            }
            Self::RowBlocks(RowBlocks { rows, columns }) => {
                // Of an SM's 65536 registers, a thread gets the fewest with which it does not spill.
                // The registers for each 32-bit word of a sum: the fewest with which ptxas does not
                // spill. The SM's 65536 then give the blocks.
                let per_word = match (rows, columns) {
                    (64, _) => 128,
                    (16, _) => 32,
                    (_, 2) => 80,
                    _ => 64,
                };
                let blocks = 65536 / (per_word * size.max(4) / 4 * threads);
                let function = format!(
                    "RowBlockSolve<{input}, {rows}, {columns}>::run<{threads}, {shared_bytes}>"
                );
                Source::new::<Self>("solve/row_blocks", Entry::Block { blocks, waves: 1 }, function)
            }
        }
    }
}
