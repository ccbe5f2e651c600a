//! Masks.

use std::ops::RangeInclusive;

use super::operation::builder;
use super::{Builder, Operation, Outputs, Tensor};
use crate::{DType, Rest, Result, Triangle, Value};

pub struct Mask<'a> {
    pub kept: Kept<'a>,
    pub rest: Rest<Value>,
}

pub enum Kept<'a> {
    Band(RangeInclusive<i64>, &'a Tensor),
    Triangle(Triangle, &'a Tensor),
    /// One value on a band.
    Constant {
        band: RangeInclusive<i64>,
        value: Value,
        /// Of a new result.
        dtype: DType,
        /// The rows and columns, which a new result needs and a given one must have.
        size: Option<[usize; 2]>,
    },
}

builder!(crate::Mask<'static, Value>);

impl Operation for Mask<'_> {
    fn result_type(&self) -> DType {
        match self.kept {
            Kept::Band(_, x) | Kept::Triangle(_, x) => x.dtype(),
            Kept::Constant { dtype, .. } => dtype,
        }
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        Ok(match self.kept {
            Kept::Band(_, x) | Kept::Triangle(_, x) => x.shape().to_vec(),
            Kept::Constant { size, .. } => size.into_iter().flatten().collect(),
        })
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        let out = outputs.out.view_mut()?;
        let mask = match &self.kept {
            Kept::Band(band, x) => crate::band(band.clone(), x.view()?, out),
            Kept::Triangle(part, x) => crate::copy_triangle(*part, x.view()?, out),
            Kept::Constant { band, value, size, .. } => {
                outputs.out.check_matrices(*size)?;
                crate::tri(*value, out).diagonals(band.clone())
            }
        };
        Ok(mask.rest(outputs.rest(self.rest)))
    }
}
