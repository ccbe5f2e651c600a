//! The batch axes of N operands: any number of inputs, and then an output.

use smallvec::SmallVec;

use super::Operand;
use super::operand::too_many_batch_axes;
use crate::kernels::abi::{self, Divisor, TRIHIP_MAX_BATCH_AXES};
use crate::types::error::Result;

const MAX_AXES: usize = TRIHIP_MAX_BATCH_AXES as usize;

/// The strides, in bytes, are the inputs' and then the output's.
#[derive(Clone, Copy)]
pub(super) struct Axis<const N: usize> {
    pub size: u64,
    pub strides: [i64; N],
}

/// The fewest axes that will do, by rising output stride.
#[derive(Clone, Default)]
pub(super) struct Batch<const N: usize> {
    pub axes: SmallVec<[Axis<N>; MAX_AXES]>,
}

/// An operand, and how many of its last axes are not batch axes.
pub(super) type Batched<'a> = (&'a Operand<'a>, usize);

impl<const N: usize> Axis<N> {
    pub(super) fn continues_as(&self, outer: &Self) -> bool {
        let run = self.strides.map(|stride| stride.checked_mul(self.size as i64));
        run == outer.strides.map(Some)
    }
}

impl<const N: usize> Batch<N> {
    /// The inputs' axes must broadcast to the output's.
    pub(super) fn new(operands: [Batched; N]) -> Result<Self> {
        let sizes = |(operand, own): Batched<'_>| operand.layout.shape().len() - own;
        let axis = |(operand, own): Batched, back| operand.axis_from_end(own + back);
        let output = operands[N - 1];
        let rank = sizes(output);
        for &input in &operands[..N - 1] {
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
        batch.axes.sort_unstable_by_key(|axis| axis.strides[N - 1].abs());
        batch.axes.dedup_by(|outer, inner| {
            let merges = inner.continues_as(outer);
            if merges {
                inner.size *= outer.size;
            }
            merges
        });
        match batch.axes.len() {
            rank if rank > MAX_AXES => Err(too_many_batch_axes(output.0, rank)),
            _ => Ok(batch),
        }
    }

    pub(super) fn matrices(&self) -> u64 {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// The same axes, in which operand `i` is what was operand `order[i]`.
    pub(super) fn reassigned(mut self, order: [usize; N]) -> Self {
        self.axes.iter_mut().for_each(|axis| axis.strides = order.map(|from| axis.strides[from]));
        self
    }

    /// Its low zeros are those that every line of an operand starts with.
    pub(super) fn address_bits(&self, operand: usize, address: u64, stride: i64) -> u64 {
        address | self.axes.iter().fold(stride, |all, axis| all | axis.strides[operand]) as u64
    }

    pub(super) fn params(&self) -> abi::Batch {
        let mut params = abi::Batch { rank: self.axes.len() as u64, ..Default::default() };
        for (size, axis) in params.sizes.iter_mut().zip(&self.axes) {
            *size = Divisor::new(axis.size);
        }
        params
    }

    /// The `batch_strides` that go with [`params`](Self::params).
    pub(super) fn strides(&self) -> [[i64; N]; MAX_AXES] {
        std::array::from_fn(|axis| self.axes.get(axis).map_or([0; N], |axis| axis.strides))
    }
}
