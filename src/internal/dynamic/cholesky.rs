//! Cholesky factorisations, and the solves and inverses that use a factor.

use super::operation::builder;
use super::{Builder, Operation, Outputs, Tensor};
use crate::ops::solution_shape;
use crate::{DType, Result, Triangle, Value};

/// Its second result is `info`.
pub struct Cholesky<'a> {
    pub a: &'a Tensor,
    pub part: Triangle,
}

builder!(crate::Cholesky<'static, Value>);

impl Operation for Cholesky<'_> {
    fn result_type(&self) -> DType {
        self.a.dtype()
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        Ok(self.a.shape().to_vec())
    }

    fn second_result(&self) -> Result<Option<(&'static str, DType, Vec<usize>)>> {
        let shape = self.a.shape();
        Ok(Some(("info", DType::I32, shape[..shape.len().saturating_sub(2)].to_vec())))
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        let cholesky = crate::cholesky(self.part, self.a.view()?, outputs.out.view_mut()?);
        Ok(match outputs.second {
            Some(info) => cholesky.info(info.view_mut()?),
            None => cholesky,
        })
    }
}

pub struct CholeskySolve<'a> {
    pub factor: &'a Tensor,
    /// An inverse has none.
    pub b: Option<&'a Tensor>,
    pub part: Triangle,
}

builder!(crate::CholeskySolve<'static, Value>);

impl Operation for CholeskySolve<'_> {
    fn result_type(&self) -> DType {
        self.factor.dtype()
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        match self.b {
            Some(b) => solution_shape(("the factor", self.factor.shape()), b.shape()),
            None => Ok(self.factor.shape().to_vec()),
        }
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        let (out, factor) = (outputs.out.view_mut()?, self.factor.view()?);
        Ok(match self.b {
            Some(b) => crate::cholesky_solve(self.part, factor, b.view()?, out),
            None => crate::cholesky_inverse(self.part, factor, out),
        })
    }
}
