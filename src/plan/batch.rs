//! The batch axes of two inputs and an output.

use smallvec::SmallVec;

use super::Operand;
use super::operand::too_many_batch_axes;
use crate::abi::{self, BatchAxis, Divisor, TRIHIP_MAX_BATCH_AXES};
use crate::error::Result;

/// The strides, in bytes, are the inputs' and then the output's.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: u64,
    pub strides: [i64; 3],
}

/// The fewest axes that will do, by rising output stride.
#[derive(Clone, Default)]
pub(super) struct Batch {
    pub axes: SmallVec<[Axis; TRIHIP_MAX_BATCH_AXES as usize]>,
}

/// An operand, and how many of its last axes are not batch axes.
pub(super) type Batched<'a> = (&'a Operand<'a>, usize);

impl Axis {
    pub(super) fn continues_as(&self, outer: &Axis) -> bool {
        let run = self.strides.map(|stride| stride.checked_mul(self.size as i64));
        run == outer.strides.map(Some)
    }
}

impl Batch {
    /// The inputs' axes must broadcast to the output's.
    pub(super) fn new(operands: [Batched; 3]) -> Result<Self> {
        let sizes = |(operand, own): Batched<'_>| operand.layout.shape().len() - own;
        let axis = |(operand, own): Batched, back| operand.axis_from_end(own + back);
        let [a, b, output] = operands;
        let rank = sizes(output);
        for input in [a, b] {
            let fits = |back| [1, axis(output, back).0].contains(&axis(input, back).0);
            if sizes(input) > rank || !(0..sizes(input)).all(fits) {
                let (name, batch) = (output.0.name, &output.0.layout.shape()[..rank]);
                let rule = format!("its batch axes must broadcast to those of {name}, {batch:?}");
                return Err(input.0.shape_error(rule));
            }
        }
        if output.0.layout.is_empty() {
            return Ok(Self::default());
        }

        let whole = |back| Axis {
            size: axis(output, back).0,
            strides: operands.map(|operand| axis(operand, back).1),
        };
        let mut batch = Self { axes: (0..rank).map(whole).filter(|axis| axis.size > 1).collect() };
        batch.axes.sort_unstable_by_key(|axis| axis.strides[2].abs());
        batch.axes.dedup_by(|outer, inner| {
            let merges = inner.continues_as(outer);
            if merges {
                inner.size *= outer.size;
            }
            merges
        });
        match batch.axes.len() {
            rank if rank > TRIHIP_MAX_BATCH_AXES as usize => {
                Err(too_many_batch_axes(output.0, rank))
            }
            _ => Ok(batch),
        }
    }

    pub(super) fn matrices(&self) -> u64 {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// The same axes, in which operand `i` is what was operand `order[i]`.
    pub(super) fn reassigned(mut self, order: [usize; 3]) -> Self {
        self.axes.iter_mut().for_each(|axis| axis.strides = order.map(|from| axis.strides[from]));
        self
    }

    /// Its low zeros are those that every line of an operand starts with.
    pub(super) fn address_bits(&self, operand: usize, address: u64, stride: i64) -> u64 {
        address | self.axes.iter().fold(stride, |all, axis| all | axis.strides[operand]) as u64
    }

    pub(super) fn params(&self) -> abi::Batch {
        let mut params = abi::Batch { rank: self.axes.len() as u64, ..Default::default() };
        for (to, axis) in params.axes.iter_mut().zip(&self.axes) {
            let [a_stride, b_stride, c_stride] = axis.strides;
            *to = BatchAxis { size: Divisor::new(axis.size), a_stride, b_stride, c_stride };
        }
        params
    }
}
