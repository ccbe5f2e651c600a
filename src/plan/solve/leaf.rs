//! Plans one launch that solves.

use crate::kernels::Group;
use crate::kernels::abi::{Divisor, SolveChain, SolveMatrix, SolveParams};
use crate::kernels::solve::{PASS_ROWS, SolveVariant};
use crate::plan::batch::Batch;
use crate::plan::choose::Candidate;
use crate::plan::launch::Geometry;
use crate::plan::operand::{Matrix, pointer};
use crate::plan::pieces::CACHE_LINE;
use crate::plan::{Launch, Limits, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;

/// `A X = B`, with A lower.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pub a: Matrix,
    /// `None` for zeros, and for the identity.
    pub b: Option<Matrix>,
    pub x: Matrix,
    /// Minus the terms that other launches sum, in f32, and the bytes from one matrix to the next.
    /// A solve reads them, and an inverse writes them.
    pub sums: Option<(Matrix, u64)>,
    /// B is the identity, and X is finished only in the diagonal blocks of this side.
    pub inverse_block: Option<u64>,
    /// If the launch is chained.
    pub mailbox: Option<Mailbox>,
    pub unit: bool,
    pub batch: &'a Batch<3>,
    pub dtype: DType,
}

/// Where the blocks of a chained launch leave their unknowns for one another.
#[derive(Clone, Copy)]
pub(super) enum Mailbox {
    /// At this address.
    Workspace(u64),
    /// In X, which must not hold B.
    X,
}

impl Leaf<'_> {
    pub(super) fn candidates(&self, target: &Target) -> Vec<&'static str> {
        target.candidates(Group::Solve(self.dtype), |_, own| self.candidate(own, target.limits))
    }

    pub(super) fn choose(
        &self,
        target: &Target,
        options: &Options,
    ) -> Result<(Geometry, SolveVariant)> {
        let group = Group::Solve(self.dtype);
        target.choose(options, group, |_, own, _| self.candidate(own, target.limits))
    }

    pub(super) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let (geometry, variant) = self.choose(target, options)?;
        let (strips, groups) = self.shares(variant);
        let tasks = strips * self.batch.matrices();
        let describe = |matrix: Matrix| SolveMatrix {
            data: pointer(matrix.address),
            row_stride: matrix.row_stride,
            column_stride: matrix.column_stride,
            by_rows: matrix.is_by_rows().into(),
            conjugate: matrix.conjugate.into(),
        };
        let chain = self.mailbox.map(|mailbox| {
            let chain = SolveChain { tasks: Divisor::new(tasks), ..Default::default() };
            match mailbox {
                Mailbox::Workspace(address) => SolveChain {
                    tickets: pointer(address),
                    mail: pointer(address + CACHE_LINE),
                    column_stride: self.mail_column_bytes() as i64,
                    ..chain
                },
                Mailbox::X => SolveChain {
                    tickets: pointer(self.counter_in_x(variant).unwrap_or_default()),
                    in_x: 1,
                    ..chain
                },
            }
        });
        let params = SolveParams {
            a: describe(self.a),
            b: describe(self.b.unwrap_or(self.x)),
            x: describe(self.x),
            sums: self.sums.map(|(sums, _)| describe(sums)).unwrap_or_default(),
            sums_stride: self.sums.map_or(0, |(_, stride)| stride as i64),
            chain: chain.unwrap_or_default(),
            fold: geometry.fold_params(),
            strips: Divisor::new(strips),
            tasks,
            columns: self.x.columns as i64,
            side: self.x.rows as i32,
            groups_log2: groups.ilog2(),
            unit: self.unit.into(),
            identity: self.inverse_block.is_some().into(),
            reads_b: self.b.is_some().into(),
            reads_sums: (self.sums.is_some() && self.inverse_block.is_none()).into(),
            chained: chain.is_some().into(),
            inverse_block: self.inverse_block.unwrap_or(0) as i32,
            batch: self.batch.params(),
            batch_strides: self.batch.strides(),
        };
        Ok(Launch::new(geometry, variant, params))
    }

    /// An aligned word of X for the tickets, if there is one. It lies in the item of the last ticket:
    /// no block waits for that, and by the time that it is written every ticket has been drawn.
    fn counter_in_x(&self, variant: SolveVariant) -> Option<u64> {
        let SolveVariant::RowBlocks(block) = variant else { return None };
        let last = |size: u64, step: u32| (size - 1) / u64::from(step) * u64::from(step)..size;
        let item = self.x.block(last(self.x.rows, block.rows), last(self.x.columns, block.columns));
        let matrix = self.batch.axes.iter().map(|axis| (axis.size - 1) as i64 * axis.strides[2]);
        let first = item.address.wrapping_add_signed(matrix.sum());
        if self.dtype.size() >= 4 {
            return Some(first);
        }
        // It takes two 16-bit elements that are neighbours.
        let lines = [(item.rows, item.row_stride), (item.columns, item.column_stride)];
        lines.into_iter().filter(|(_, stride)| stride.abs() == 2).find_map(|(count, stride)| {
            let lowest = first.wrapping_add_signed((count as i64 - 1) * stride.min(0));
            let skipped = lowest / 2 % 2;
            (count >= skipped + 2).then(|| lowest.wrapping_add(2 * skipped))
        })
    }

    /// The ticket counter has a cache line to itself, so that drawing does not delay the mail.
    pub(super) fn mailbox_bytes(&self) -> u64 {
        let columns = self.x.columns * self.batch.matrices();
        columns.saturating_mul(self.mail_column_bytes()).saturating_add(CACHE_LINE)
    }

    fn mail_column_bytes(&self) -> u64 {
        (self.x.rows * self.dtype.sum_type().size() as u64).next_multiple_of(CACHE_LINE)
    }

    /// The strips of one matrix, and the lane groups for each.
    pub(super) fn shares(&self, variant: SolveVariant) -> (u64, u64) {
        match variant {
            SolveVariant::Direct => (self.x.columns, 1),
            SolveVariant::LaneGroups(groups) => {
                let slabs = self.x.rows.min(PASS_ROWS.into()).div_ceil(groups.rows.into());
                (self.x.columns.div_ceil(groups.columns().into()), slabs.next_power_of_two())
            }
            SolveVariant::RowBlocks(blocks) => (self.x.columns.div_ceil(blocks.columns.into()), 1),
        }
    }

    fn candidate(&self, variant: SolveVariant, limits: &Limits) -> Option<Candidate> {
        let (strips, groups) = self.shares(variant);
        let (tasks, side) = (strips * self.batch.matrices(), self.x.rows);
        let (inverts, chained) = (self.inverse_block.is_some(), self.mailbox.is_some());
        if matches!(self.mailbox, Some(Mailbox::X)) {
            self.counter_in_x(variant)?;
        }
        let (items, elements) = match variant {
            SolveVariant::Direct if !chained => (tasks, side),
            SolveVariant::LaneGroups(own) if !chained && (own.per_lane == 1 || !inverts) => {
                let passes = side.div_ceil(PASS_ROWS.into());
                let blocks = (tasks * groups).div_ceil(own.count().into());
                (blocks, passes * u64::from(own.rows * own.per_lane))
            }
            SolveVariant::RowBlocks(own) if !inverts => match side.div_ceil(own.rows.into()) {
                blocks if chained => (tasks * blocks, 1),
                blocks => (tasks, blocks),
            },
            _ => return None,
        };
        let cost = self.estimate(variant, items, limits);
        Some(Candidate { cost, items, elements_per_thread: elements as u32 })
    }
}
