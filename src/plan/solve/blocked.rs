//! Solves and inverses in which products do most of the work.
//!
//! A system is halved: one half is solved, its product with a block of A is taken from the other's
//! right-hand sides, and the other is solved. The partial sums stay in X, or for 16-bit types in an
//! array of f32 in the workspace.
//!
//! An inverse starts with one launch that inverts the diagonal blocks and sums their terms. Then each
//! block of rows in turn is solved, left of the diagonal, and its terms are taken from all the rows
//! below. So no product has a dead element, whose zero would spread a NaN of A.

use std::ops::Range;

use super::leaf::Leaf;
use super::system::System;
use crate::plan::matmul::{Product, Scalars, Settings};
use crate::plan::operand::Matrix;
use crate::plan::pieces::CACHE_LINE;
use crate::plan::{Launch, Options, Target};
use crate::types::error::Result;
use crate::types::value::Value;

/// The launches of a blocked solve, as they are planned.
pub(super) struct Blocked<'a> {
    system: &'a System,
    /// The most rows that one launch solves.
    leaf: u64,
    /// And the bytes from one matrix to the next.
    sums: Option<(Matrix, u64)>,
    target: &'a Target<'a>,
    options: &'a Options,
    /// For the launches that do not solve.
    others: Options,
    launches: Vec<Launch>,
}

impl System {
    /// The array for the sums, if X cannot hold them, and the bytes of one matrix of it.
    pub(super) fn sums_at(&self, address: u64) -> Option<(Matrix, u64)> {
        let (size, Matrix { rows, columns, .. }) = (self.dtype.sum_type().size() as u64, self.x);
        let line = columns * size;
        let pitch = line.next_multiple_of(line.next_power_of_two().min(CACHE_LINE));
        let column_stride = if columns > 1 { size as i64 } else { 0 };
        let sums = Matrix {
            address,
            rows,
            columns,
            row_stride: pitch as i64,
            column_stride,
            conjugate: false,
        };
        self.has_wide_sums().then_some((sums, rows.saturating_mul(pitch)))
    }

    /// Takes `A[rows, solved] * X[solved, columns]` from the sums of `rows`.
    pub(super) fn product(
        &self,
        [rows, columns, solved]: [Range<u64>; 3],
        sums: Option<(Matrix, u64)>,
        has_terms: bool,
    ) -> Option<Product> {
        let Self { a, x, dtype, .. } = *self;
        let mut batch = self.batch.clone().reassigned([0, 2, 2]);
        if let Some((_, mut stride)) = sums {
            for axis in &mut batch.axes {
                axis.strides[2] = stride as i64;
                stride *= axis.size;
            }
        }
        let matrices = [
            a.block(rows.clone(), solved.clone()),
            x.block(solved, columns.clone()),
            sums.map_or(x, |(sums, _)| sums).block(rows, columns),
        ];
        // X starts with B in it, and the workspace with anything.
        let (sum, beta) = (dtype.sum_type(), has_terms || sums.is_none());
        let scalars =
            [-1, beta.into()].map(|value| Value::Int(value).bits(sum).unwrap_or_default());
        Product::new(matrices, batch, [dtype, sum], &Settings::dense(Scalars::new(scalars, sum)))
    }

    /// The side of an inverse's diagonal blocks. It is the K of its products, so a large inverse
    /// wants them larger than a leaf.
    pub(super) fn inverse_block(&self, leaf: u64) -> u64 {
        (self.side() / 32).next_power_of_two().min(512).max(leaf)
    }
}

impl<'a> Blocked<'a> {
    /// Unless the sums are wide, a solve must be in place. They are put at `workspace`.
    pub(super) fn plan(
        system: &'a System,
        leaf: u64,
        workspace: u64,
        target: &'a Target<'a>,
        options: &'a Options,
    ) -> Result<Vec<Launch>> {
        let (sums, others) = (system.sums_at(workspace), options.unforced());
        let mut steps = Self { system, leaf, sums, target, options, others, launches: Vec::new() };
        match system.b {
            Some(_) => steps.solve(0..system.side(), 0..system.x.columns, false)?,
            None => steps.invert()?,
        }
        Ok(steps.launches)
    }

    /// `has_terms` says whether any launch has summed terms of these rows.
    fn solve(&mut self, rows: Range<u64>, columns: Range<u64>, has_terms: bool) -> Result<()> {
        let System { b, x, part, .. } = *self.system;
        if rows.end - rows.start <= self.leaf {
            let cut = |sums: Matrix| self.system.turned(sums.block(rows.clone(), columns.clone()));
            let sums = self.sums.filter(|_| has_terms).map(|(sums, stride)| (cut(sums), stride));
            let b = if self.sums.is_some() { b } else { Some(x) };
            return self.push(Leaf { sums, ..self.system.leaf(b, rows, columns) });
        }
        let middle = rows.start + (rows.end - rows.start).div_ceil(2 * self.leaf) * self.leaf;
        let (top, bottom) = (rows.start..middle, middle..rows.end);
        let [first, second] = if part.upper { [bottom, top] } else { [top, bottom] };
        self.solve(first.clone(), columns.clone(), has_terms)?;
        self.subtract([second.clone(), columns.clone(), first], has_terms)?;
        self.solve(second, columns, true)
    }

    fn invert(&mut self) -> Result<()> {
        let (system, side) = (self.system, self.system.side());
        let block = system.inverse_block(self.leaf);
        let turned = |(sums, stride)| (system.turned_across(system.turned(sums)), stride);
        self.push(Leaf {
            sums: self.sums.map(turned),
            inverse_block: Some(block),
            ..system.whole()
        })?;
        for start in (block..side).step_by(block as usize) {
            let end = side.min(start + block);
            let [left, rows, below] =
                [0..start, start..end, end..side].map(|at| system.in_order(at));
            self.solve(rows.clone(), left.clone(), true)?;
            if !below.is_empty() {
                self.subtract([below, left, rows], true)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, leaf: Leaf) -> Result<()> {
        self.launches.push(leaf.plan(self.target, self.options)?);
        Ok(())
    }

    fn subtract(&mut self, ranges: [Range<u64>; 3], has_terms: bool) -> Result<()> {
        let product = self.system.product(ranges, self.sums, has_terms);
        self.launches.extend(product.map(|p| p.plan(self.target, &self.others)).transpose()?);
        Ok(())
    }
}
