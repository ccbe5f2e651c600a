//! Plans one launch, for systems of up to 128.

use crate::kernels::Group;
use crate::kernels::abi::{Divisor, SolveMatrix, SolveParams};
use crate::kernels::solve::{LaneGroups, SolveVariant};
use crate::plan::batch::Batch;
use crate::plan::choose::Candidate;
use crate::plan::operand::{Matrix, pointer};
use crate::plan::{Launch, Limits, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;
use crate::types::family::Family;

/// `A X = B`, with A lower.
pub(super) struct Leaf<'a> {
    pub a: Matrix,
    /// `None` for the identity.
    pub b: Option<Matrix>,
    pub x: Matrix,
    pub unit: bool,
    pub batch: &'a Batch<3>,
    pub dtype: DType,
}

impl Leaf<'_> {
    pub(super) fn candidates(&self, target: &Target) -> Vec<&'static str> {
        target.candidates(Group::Solve(self.dtype), |_, own| self.candidate(own, target.limits))
    }

    pub(super) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let group = Group::Solve(self.dtype);
        let (geometry, variant) =
            target.choose(options, group, |_, own, _| self.candidate(own, target.limits))?;
        let (strips, groups) = self.shares(variant);
        let describe = |matrix: Matrix| SolveMatrix {
            data: pointer(matrix.address),
            row_stride: matrix.row_stride,
            column_stride: matrix.column_stride,
            by_rows: matrix.is_by_rows().into(),
            conjugate: matrix.conjugate.into(),
        };
        let params = SolveParams {
            a: describe(self.a),
            b: describe(self.b.unwrap_or(self.x)),
            x: describe(self.x),
            fold: geometry.fold_params(),
            strips: Divisor::new(strips),
            tasks: strips * self.batch.matrices(),
            columns: self.x.columns as i64,
            side: self.x.rows as i32,
            groups_log2: groups.ilog2(),
            unit: self.unit.into(),
            identity: self.b.is_none().into(),
            batch: self.batch.params(),
            batch_strides: self.batch.strides(),
        };
        Ok(Launch::new(geometry, variant, params))
    }

    /// The strips of one matrix, and the lane groups for each.
    fn shares(&self, variant: SolveVariant) -> (u64, u64) {
        let SolveVariant::LaneGroups(groups) = variant else { return (self.x.columns, 1) };
        let slabs = self.x.rows.div_ceil(groups.rows.into());
        (self.x.columns.div_ceil(groups.columns().into()), slabs.next_power_of_two())
    }

    /// The cost is in microseconds. It is the `latency` of one item, which no parallelism shortens,
    /// plus the time that a unit spends on `each` of its share of the items. The constants are
    /// assumed.
    fn candidate(&self, variant: SolveVariant, limits: &Limits) -> Option<Candidate> {
        let (strips, groups) = self.shares(variant);
        let (tasks, side) = (strips * self.batch.matrices(), self.x.rows as f32);
        let words = (self.dtype.size() / 4).max(1) as f32;
        let (items, latency, each, elements_per_thread) = match variant {
            SolveVariant::Direct => {
                // A thread does side * (side - 1) / 2 multiply-adds, and each row's load, division
                // and store count as three more.
                let terms = side * (side + 5.0) / 2.0;
                (tasks, 0.06 * terms, 1.2e-4 * terms, self.x.rows as u32)
            }
            SolveVariant::LaneGroups(own @ LaneGroups { rows, per_lane }) => {
                // A block takes a step for each slab of rows. Loading, storing and each step take
                // longer with the 32-bit words that a lane holds of each row.
                let (steps, width) = ((side / rows as f32).ceil(), per_lane as f32 * words);
                let blocks = (tasks * groups).div_ceil(own.count().into());
                let each = 0.5 * width + steps * (0.1 + 0.08 * width);
                // On the host every barrier switches through all the block's fibers.
                let each = if limits.family == Family::Host { 1e3 * each } else { each };
                (blocks, steps * (0.5 + 0.2 * width), each, rows * per_lane)
            }
        };
        let cost = latency + each * items as f32 / limits.units as f32;
        Some(Candidate { cost, items, elements_per_thread })
    }
}
