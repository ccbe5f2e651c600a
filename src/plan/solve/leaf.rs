//! Plans one launch, for systems of up to 128.

use crate::abi::{Divisor, SolveMatrix, SolveParams};
use crate::dtype::DType;
use crate::error::Result;
use crate::family::Family;
use crate::plan::batch::Batch;
use crate::plan::choose::Bid;
use crate::plan::operand::{Matrix, pointer};
use crate::plan::{Launch, Limits, Options, Params, Target};
use crate::variants::{Body, Group, Kernel, Teams};

/// `A X = B`, with A lower.
pub(super) struct Leaf<'a> {
    pub a: Matrix,
    /// `None` for the identity.
    pub b: Option<Matrix>,
    pub x: Matrix,
    pub unit: bool,
    pub batch: &'a Batch,
    pub dtype: DType,
}

impl Leaf<'_> {
    pub(super) fn candidates(&self, target: &Target) -> Vec<&'static str> {
        target.candidates(Group::Solve(self.dtype), |kernel| self.bid(kernel, target.limits))
    }

    pub(super) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let bid = |kernel: &Kernel, _| self.bid(kernel, target.limits);
        let geometry = target.choose(options, Group::Solve(self.dtype), bid)?;
        let (strips, teams) = self.shares(geometry.kernel);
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
            teams_log2: teams.ilog2(),
            unit: self.unit.into(),
            identity: self.b.is_none().into(),
            batch: self.batch.params(),
        };
        Ok(Launch::new(geometry, Params::Solve(params), None))
    }

    /// The strips of one matrix, and the teams for each.
    fn shares(&self, kernel: &Kernel) -> (u64, u64) {
        let Body::TeamSolve(teams) = kernel.body else { return (self.x.columns, 1) };
        let slabs = self.x.rows.div_ceil(teams.rows.into());
        (self.x.columns.div_ceil(teams.columns().into()), slabs.next_power_of_two())
    }

    /// The cost is in microseconds: one thread's or block's latency, and a unit's share of the work.
    fn bid(&self, kernel: &Kernel, limits: &Limits) -> Option<Bid> {
        let (strips, teams) = self.shares(kernel);
        let (tasks, side) = (strips * self.batch.matrices(), self.x.rows as f32);
        let words = (self.dtype.size() / 4).max(1) as f32;
        let (items, latency, each, elements_per_thread) = match kernel.body {
            Body::DirectSolve => {
                let terms = side * (side + 5.0) / 2.0;
                (tasks, 0.06 * terms, 1.2e-4 * terms, self.x.rows as u32)
            }
            Body::TeamSolve(own @ Teams { rows, per_lane }) => {
                let (steps, width) = ((side / rows as f32).ceil(), per_lane as f32 * words);
                let blocks = (tasks * teams).div_ceil(own.count().into());
                let each = 0.5 * width + steps * (0.1 + 0.08 * width);
                // The host pays dearly for barriers.
                let each = if limits.family == Family::Host { 1e3 * each } else { each };
                (blocks, steps * (0.5 + 0.2 * width), each, rows * per_lane)
            }
            _ => return None,
        };
        let cost = latency + each * items as f32 / limits.units as f32;
        Some(Bid { cost, items, elements_per_thread })
    }
}
