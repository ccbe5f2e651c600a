//! The kernels of hip/solve.

use super::{Body, Entry, Group, Kernel, Source, Takes, abi};
use crate::types::dtype::DType::{self, *};

/// The largest system that one launch solves. With two lanes for each row it takes a block of 256.
pub(crate) const SOLVE_SIDE: u32 = 128;

pub(crate) const SOLVE_TYPES: &[DType] = &[F16, BF16, F32, F64, Complex64, Complex128];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SolveVariant {
    /// A thread for each right-hand side.
    Direct,
    LaneGroups(LaneGroups),
}

/// A lane group holds `rows` rows of the system, and each of its lanes `per_lane` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaneGroups {
    pub rows: u32,
    pub per_lane: u32,
}

impl Takes for SolveVariant {
    type Params = abi::SolveParams;
}

const SOLVES: &[(SolveVariant, &[DType])] = &[
    (SolveVariant::Direct, SOLVE_TYPES),
    (lane_groups(16, 1), &[F16, BF16, F32, F64, Complex64]),
    (lane_groups(16, 2), &[F16, BF16, F32]),
    (lane_groups(8, 1), &[Complex128]),
];

const fn lane_groups(rows: u32, per_lane: u32) -> SolveVariant {
    SolveVariant::LaneGroups(LaneGroups { rows, per_lane })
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
        SOLVE_SIDE / self.rows
    }
}

impl SolveVariant {
    fn kernel(self, dtype: DType) -> Kernel {
        let named = |method: &str| {
            let name = format!("solve_{dtype}_{method}");
            Kernel::new(Group::Solve(dtype), Body::Solve(self), name, "solve")
        };
        let Self::LaneGroups(groups) = self else { return named("direct") };
        // 16-bit values are held as f32.
        let shared_bytes = SOLVE_SIDE * groups.columns() * dtype.size().max(4) as u32;
        Kernel { shared_bytes, ..named(&format!("groups_{}x{}", groups.rows, groups.columns())) }
    }

    pub(super) fn source(self, kernel: &Kernel) -> Source {
        let (Kernel { threads, shared_bytes, .. }, input) = (kernel, kernel.group.cpp_type());
        let Self::LaneGroups(LaneGroups { per_lane, .. }) = self else {
            let function = format!("solve_direct<{input}>");
            return Source::new::<Self>("solve/direct", Entry::Threads, function);
        };
        // Assumed: the fewer registers a lane's columns take, the more blocks an SM should hold.
        let blocks = if kernel.group.element_size() > 4 { 2 } else { 5 - per_lane };
        // On AMD the 64 KiB of LDS limit the blocks, and each has a wave on every SIMD.
        let entry = Entry::Block { blocks, waves: (64 << 10) / shared_bytes };
        let function =
            format!("LaneGroupSolve<{input}, {per_lane}>::run<{threads}, {shared_bytes}>");
        Source::new::<Self>("solve/lane_groups", entry, function)
    }
}
