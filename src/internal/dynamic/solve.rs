//! Solves and inverses.

use super::operation::builder;
use super::{Builder, Operation, Outputs, Tensor};
use crate::{DType, Result, Triangle, Value};

pub struct Solve<'a> {
    pub a: &'a Tensor,
    /// An inverse has none.
    pub b: Option<&'a Tensor>,
    pub part: Triangle,
    pub left: bool,
}

builder!(crate::Solve<'static, Value>);

impl Operation for Solve<'_> {
    fn result_type(&self) -> DType {
        self.a.dtype()
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        match self.b {
            Some(b) => crate::solve_shape(self.a.shape(), b.shape()),
            None => Ok(self.a.shape().to_vec()),
        }
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        let (out, a) = (outputs.out.view_mut()?, self.a.view()?);
        Ok(match self.b {
            Some(b) => crate::solve_triangular(self.part, a, b.view()?, out).left(self.left),
            None => crate::inverse(self.part, a, out),
        })
    }
}
