//! Estimates of a solve's time, in microseconds.
//!
//! The constants are fitted to 1300 timings on an H200, with an error of 13% at the root mean
//! square. For AMD cards they are assumed to hold for a compute unit as for an SM.

use super::leaf::{Leaf, Mailbox};
use super::system::System;
use crate::kernels::solve::{LaneGroups, PASS_ROWS, RowBlocks, SolveVariant};
use crate::plan::{Limits, Options, Target};
use crate::types::dtype::DType;
use crate::types::family::Family;

/// What a launch adds to a sequence, at any size.
pub(super) const LAUNCH: f32 = 2.0;

/// What a product takes beyond its own estimate, between two launches that it depends on and feeds.
const DEPENDENT: f32 = 5.0;

/// A unit of an H200 moves about 25 bytes in a nanosecond, and one of an MI300X half as many.
pub(super) fn memory_time(bytes: f32, limits: &Limits) -> f32 {
    bytes / (limits.units as f32 * if limits.family == Family::Hopper { 25e3 } else { 12e3 })
}

struct Times {
    /// Of the longest chain of steps, which no parallelism shortens.
    latency: f32,
    /// That a full unit spends on each item.
    each: f32,
}

impl Leaf<'_> {
    pub(super) fn estimate(&self, variant: SolveVariant, items: u64, limits: &Limits) -> f32 {
        let Times { latency, each } = match variant {
            SolveVariant::Direct => self.direct_times(limits),
            SolveVariant::LaneGroups(groups) => self.lane_group_times(groups),
            SolveVariant::RowBlocks(blocks) => self.row_block_times(blocks),
        };
        let busy = each * items as f32 / limits.units as f32;
        // A soft maximum, the norm of order 1.5.
        let time = LAUNCH + (latency * latency.sqrt() + busy * busy.sqrt()).cbrt().powi(2);
        if limits.family != Family::Host {
            return time;
        }
        // On the host every barrier switches through all the block's fibers, and products are the
        // only kernels that spread one large system over the cores.
        let fibers = if variant == SolveVariant::Direct { 0.0 } else { 1e3 * busy };
        let is_large = self.solved_rows() == self.x.rows && self.x.rows > PASS_ROWS.into();
        (time + fibers) * if is_large { 1e6 } else { 1.0 }
    }

    /// The most rows of one column that the launch solves.
    fn solved_rows(&self) -> u64 {
        self.inverse_block.map_or(self.x.rows, |block| block.min(self.x.rows))
    }

    /// The 32-bit words of a sum.
    fn words(&self) -> f32 {
        (self.dtype.size() / 4).max(1) as f32
    }

    fn direct_times(&self, limits: &Limits) -> Times {
        // A row's load, division and store count as three more multiply-adds.
        let (side, solved) = (self.x.rows as f32, self.solved_rows() as f32);
        let terms = solved * (2.0 * side - solved + 5.0) / 2.0;
        // The threads of one matrix share their loads of A, and tiny matrices share cache lines.
        let loads = 7.1e-4 * (side / 8.0).min(1.0) / self.x.columns as f32;
        // Where X lies by columns, neighbouring threads take different cache lines of it.
        let column = (side * self.dtype.size() as f32 / 128.0).min(1.0);
        let apart = if self.x.is_by_rows() { 0.0 } else { 4.5e-4 * column };
        // With many matrices on a unit, most terms wait for a load that misses its cache.
        let crowding = (self.batch.matrices() as f32 / (16.0 * limits.units as f32)).min(1.0);
        Times {
            latency: 0.085 * terms * (1.0 + 2.5 * crowding),
            each: (9.2e-5 + loads + apart) * terms * self.words().sqrt(),
        }
    }

    fn lane_group_times(&self, groups: LaneGroups) -> Times {
        // A step's arithmetic, beside that of f32 with one column for each lane.
        let work = match self.dtype {
            DType::Complex64 => 3.0,
            DType::Complex128 => 2.0,
            _ => groups.per_lane as f32 * self.words(),
        };
        let (side, solved) = (self.x.rows, self.solved_rows());
        let [passes, solving] = [side, solved].map(|rows| rows.div_ceil(PASS_ROWS.into()) as f32);
        // The steps that solve, and those that read back: in the passes that solve, and below them.
        let steps = solved.div_ceil(groups.rows.into()) as f32;
        let earlier = solving * (solving - 1.0) / 2.0 * groups.count() as f32;
        let below = (passes - solving) * steps;
        let latency = steps * (1.3 + 0.54 * work) + (earlier + below) * (0.69 + 0.34 * work);
        // The average strip of an inverse starts half way down.
        let (steps, earlier) = match self.inverse_block {
            Some(_) => (0.6 * steps, 0.4 * earlier + 0.3 * below),
            None => (steps, earlier),
        };
        let each =
            passes * 0.59 * work + steps * (0.38 + 0.43 * work) + earlier * (0.19 + 0.28 * work);
        Times { latency, each }
    }

    fn row_block_times(&self, shape: RowBlocks) -> Times {
        let (side, rows, words) = (self.x.rows as f32, shape.rows as f32, self.words());
        let columns = self.x.columns.min(shape.columns.into()) as f32;
        let blocks = (side / rows).ceil();
        let tiles = blocks * (blocks + 1.0) / 2.0;
        // The waves of several columns wait for one another's reads of shared memory.
        let per_row = (0.027 + 0.0048 * (columns - 1.0) * rows / 64.0) * (0.68 + 0.32 * words);
        let substituting = side * per_row + 0.7 * blocks;
        let threads = (shape.rows * shape.columns) as f32;
        let each = (0.1 * blocks + 0.015 * side) * words * threads / 128.0
            + tiles * rows * rows * (7.3e-5 + 1.2e-5 * columns) * (0.42 + 0.58 * words);
        let Some(mailbox) = self.mailbox else {
            // The first tile is loaded together with B.
            return Times { latency: substituting - 0.69 + tiles * (0.69 + 0.0033 * rows), each };
        };
        // In the rows of a wide X, each element that a block waits for has a cache line to itself.
        let scattered = matches!(mailbox, Mailbox::X) && self.x.row_stride.abs() >= 128;
        let slower = if scattered { 1.25 } else { 1.0 };
        Times {
            latency: slower * (substituting + 0.52 * blocks),
            each: slower * 1.05 * each / blocks,
        }
    }
}

impl System {
    /// For leaves of `leaf` rows, as if every halving were even. `None` if it has no kernel, or is
    /// clearly no less than `to_beat`.
    pub(super) fn blocked_time(
        &self,
        leaf: u64,
        to_beat: f32,
        target: &Target,
        options: &Options,
    ) -> Option<f32> {
        let time_of = |leaf: Leaf| Some(leaf.choose(target, options).ok()?.0.cost);
        let solve = |rows: u64, columns: u64| {
            let one = |rows| time_of(self.leaf(Some(self.x), 0..rows, 0..columns));
            let (leaves, mut time) = (rows.div_ceil(leaf), (rows / leaf) as f32 * one(leaf)?);
            if !rows.is_multiple_of(leaf) {
                time += one(rows % leaf)?;
            }
            // Most small systems leave here, which keeps planning quick.
            if time + (leaves - 1) as f32 * LAUNCH >= to_beat {
                return None;
            }
            for level in 0..leaves.next_power_of_two().ilog2() {
                let (half, count) = (leaf << level, (leaves + (1 << level) - 1) >> (level + 1));
                time += count as f32
                    * self.product_time([half.min(rows - half), columns, half], target)?;
            }
            Some(time)
        };

        let side = self.side();
        if self.b.is_some() {
            let elements = (self.batch.matrices() * side * self.x.columns) as f32;
            let copy =
                LAUNCH + memory_time(2.0 * elements * self.dtype.size() as f32, target.limits);
            return Some(solve(side, self.x.columns)? + if self.needs_copy() { copy } else { 0.0 });
        }
        // On average a block of rows has half the columns, and its product a sixth of the square.
        let block = self.inverse_block(leaf);
        let (steps, across) =
            ((side.div_ceil(block) - 1) as f32, (side as f32 / 6f32.sqrt()) as u64);
        let first = time_of(Leaf { inverse_block: Some(block), ..self.whole() })?;
        let product = self.product_time(
            [across.next_multiple_of(64), across.next_multiple_of(64), block],
            target,
        )?;
        Some(first + steps * solve(block, side / 2)? + (steps - 1.0) * product)
    }

    /// A product's own estimate knows only the caches, and a thin one is bound by memory.
    fn product_time(&self, [m, n, k]: [u64; 3], target: &Target) -> Option<f32> {
        let product = self.product([0..m, 0..n, 0..k], self.sums_at(0), true)?;
        let own = product.plan(target, &Options::default()).ok()?.plan.geometry?.cost;
        let [size, sum_size] = [self.dtype, self.dtype.sum_type()].map(|own| own.size() as f32);
        let [m, n, k] = [m, n, k].map(|size| size as f32);
        let bytes = self.batch.matrices() as f32 * ((m + n) * k * size + 2.0 * m * n * sum_size);
        Some(DEPENDENT + own.max(memory_time(bytes, target.limits)))
    }
}
