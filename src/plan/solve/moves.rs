//! The launches of a solve that only move or set bits.

use super::leaf::Mailbox;
use super::system::System;
use crate::kernels::abi::Band;
use crate::plan::batch::{Axis, Batch};
use crate::plan::copy::{Bands, Copy, Source, Storage};
use crate::plan::operand::Matrix;
use crate::plan::{Launch, Operand, Options, Target};
use crate::types::dtype::DType;
use crate::types::error::Result;

/// Copies the system's B, which lies in `b`, to its X.
pub(super) fn copy_b_to_x(
    system: &System,
    b: &Operand,
    target: &Target,
    options: &Options,
) -> Result<Launch> {
    let Some(from) = system.b else { return Ok(Launch::nothing()) };
    let axes = system.batch.axes.iter();
    let axes = axes.map(|&Axis { size, strides: [_, b, x] }| Axis { size, strides: [b, x] });
    let (source, batch) =
        (Source::Input(Storage::strided(from), b), Batch { axes: axes.collect() });
    write(source, system.x, batch, system.dtype, target, options)
}

/// Sets every bit of a mailbox. `bytes` are the workspace's, a multiple of 4.
pub(super) fn empty_mailbox(
    system: &System,
    mailbox: Mailbox,
    bytes: u64,
    target: &Target,
    options: &Options,
) -> Result<Launch> {
    let ones = Source::Value([!0; 4]);
    let Mailbox::Workspace(address) = mailbox else {
        let axes = system.batch.axes.iter();
        let axes = axes.map(|&Axis { size, strides: [.., x] }| Axis { size, strides: [x; 2] });
        return write(
            ones,
            system.x,
            Batch { axes: axes.collect() },
            system.dtype,
            target,
            options,
        );
    };
    let words = Matrix {
        address,
        rows: 1,
        columns: bytes / 4,
        row_stride: 0,
        column_stride: 4,
        conjugate: false,
    };
    write(ones, words, Batch::default(), DType::I32, target, options)
}

fn write(
    source: Source,
    to: Matrix,
    batch: Batch<2>,
    dtype: DType,
    target: &Target,
    options: &Options,
) -> Result<Launch> {
    let all = Bands::only(Band::of(None, to.rows, to.columns));
    let copy = Copy::new(source, Storage::strided(to), [to.rows, to.columns], all, batch, dtype);
    copy.map_or(Ok(Launch::nothing()), |copy| copy.plan(target, options))
}
