//! Matrices of B that share one A are the columns of one wide system.
//!
//! Where their columns follow one another in memory, that only takes other strides. Otherwise B is
//! gathered into the workspace, solved there, and scattered to X.

use super::cost::{LAUNCH, memory_time};
use super::method::{Choice, MOST_WORKSPACE_BYTES};
use super::moves::copy_b_to_x;
use super::system::System;
use crate::plan::batch::{Axis, Batch};
use crate::plan::operand::Matrix;
use crate::plan::pieces::CACHE_LINE;
use crate::plan::{Launch, Limits, Operand, Options, Target};
use crate::types::error::Result;
use crate::types::layout::Layout;

/// A system whose right-hand sides have been put side by side, from offset zero of the workspace.
pub(super) struct Gathered {
    pub wide: System,
    /// The same elements, as the matrices of the caller's batch: one, and the stride of each axis.
    narrow: (Matrix, Batch<1>),
    pub bytes: u64,
}

impl System {
    /// Turns into columns the batch axes that share A and continue the columns of B and X.
    pub(super) fn widen(&mut self) {
        let Some(b) = &mut self.b else { return };
        let x = &mut self.x;
        self.batch.axes.retain(|axis| {
            let columns = Axis { size: x.columns, strides: [0, b.column_stride, x.column_stride] };
            if axis.strides[0] != 0 || x.columns > 1 && !columns.continues_as(axis) {
                return true;
            }
            if x.columns == 1 {
                [_, b.column_stride, x.column_stride] = axis.strides;
            }
            x.columns *= axis.size;
            b.columns = x.columns;
            false
        });
    }

    /// `None` unless some batch axis still shares A.
    pub(super) fn gathered(&self, address: u64) -> Option<Gathered> {
        let shares = |axis: &&Axis<3>| axis.strides[0] == 0;
        let sharing = self.batch.axes.iter().filter(shares).map(|axis| axis.size).product::<u64>();
        if self.b.is_none() || sharing == 1 {
            return None;
        }
        let (size, Matrix { rows, columns, .. }) = (self.dtype.size() as u64, self.x);
        let pitch = (sharing * columns * size).next_multiple_of(CACHE_LINE);
        let bytes = pitch.checked_mul(rows)?.checked_mul(self.batch.matrices() / sharing);
        let bytes = bytes.filter(|&own| own <= MOST_WORKSPACE_BYTES)?;

        let (mut all, mut kept) = (Batch::default(), Batch::default());
        let (mut across, mut apart) = (columns * size, rows * pitch);
        for axis in &self.batch.axes {
            let next = if shares(&axis) { &mut across } else { &mut apart };
            let stride = *next as i64;
            *next *= axis.size;
            all.axes.push(Axis { size: axis.size, strides: [stride] });
            if !shares(&axis) {
                kept.axes
                    .push(Axis { size: axis.size, strides: [axis.strides[0], stride, stride] });
            }
        }
        let x = Matrix {
            address,
            rows,
            columns: sharing * columns,
            row_stride: if rows > 1 { pitch as i64 } else { 0 },
            column_stride: size as i64,
            conjugate: false,
        };
        let wide = System { b: Some(x), x, in_place: true, batch: kept, ..*self };
        Some(Gathered { wide, narrow: (x.block(0..rows, 0..columns), all), bytes })
    }
}

impl Gathered {
    /// Of the two copies. Their lines are short, so they run at about half the memory's rate.
    pub(super) fn copying_time(&self, limits: &Limits) -> f32 {
        2.0 * (LAUNCH + memory_time(4.0 * self.bytes as f32, limits))
    }

    /// As [`System::launches`]. `choice` is for the wide system, and its workspace comes next.
    pub(super) fn launches(
        &self,
        system: &System,
        choice: Choice,
        b: &Operand,
        target: &Target,
        options: &Options,
    ) -> Result<(Vec<Launch>, usize)> {
        let (narrow, own) = &self.narrow;
        // The batch with the workspace in place of its operand `index`.
        let batch_with = |index: usize| {
            let mut batch = system.batch.clone();
            let axes = batch.axes.iter_mut().zip(&own.axes);
            axes.for_each(|(axis, own)| axis.strides[index] = own.strides[0]);
            batch
        };
        let gather = System { x: *narrow, batch: batch_with(2), ..*system };
        let scatter = System { b: Some(*narrow), batch: batch_with(1), ..*system };
        let layout = &Layout::row_major([self.bytes as usize / system.dtype.size()])?;
        let workspace = Operand { layout, base: Some(narrow.address as usize), ..*b };

        let (rest, others) = (narrow.address + self.bytes, options.unforced());
        let (mut launches, shown) =
            self.wide.launches(choice, rest, &workspace, target, options)?;
        launches.insert(0, copy_b_to_x(&gather, b, target, &others)?);
        launches.push(copy_b_to_x(&scatter, &workspace, target, &others)?);
        Ok((launches, shown + 1))
    }
}
