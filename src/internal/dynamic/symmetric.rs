//! symm, hemm, syr2k and her2k.

use super::matmul::check_product_output;
use super::operation::builder;
use super::{Builder, Operation, Outputs, Tensor};
use crate::{DType, Error, Rest, Result, Triangle, Value};

/// What the four have in common.
#[derive(Clone, Copy)]
pub struct Symmetric<'a> {
    pub a: &'a Tensor,
    pub b: &'a Tensor,
    pub addend: Option<&'a Tensor>,
    pub alpha: Value,
    /// By default zero, or one if there is an addend.
    pub beta: Option<Value>,
    pub part: Triangle,
    pub hermitian: bool,
    /// The type of a new result, which a given one must have.
    pub out_dtype: Option<DType>,
}

pub struct Symm<'a> {
    pub product: Symmetric<'a>,
    pub left: bool,
}

pub struct Syr2k<'a> {
    pub product: Symmetric<'a>,
    pub rest: Rest<Value>,
}

builder!(crate::Symm<'static, Value, Value>);
builder!(crate::Syr2k<'static, Value, Value>);

/// Calls the first function, or for a Hermitian product the second, and sets the common options.
macro_rules! built {
    ($symmetric:path, $hermitian:path, $own:expr, $outputs:expr) => {{
        let Symmetric { a, b, addend, alpha, beta, part, hermitian, out_dtype } = $own;
        check_product_output($outputs.out, out_dtype, beta, addend)?;
        let (function, out) =
            (if hermitian { $hermitian } else { $symmetric }, $outputs.out.view_mut()?);
        let mut product = function(part, a.view()?, b.view()?, out).alpha(alpha);
        if let Some(addend) = addend {
            product = product.addend(addend.view()?);
        }
        if let Some(beta) = beta {
            product = product.beta(beta);
        }
        product
    }};
}

impl Symmetric<'_> {
    fn result_type(&self) -> DType {
        self.out_dtype.unwrap_or(self.a.dtype().product_type())
    }
}

impl Operation for Symm<'_> {
    fn result_type(&self) -> DType {
        self.product.result_type()
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        crate::solve_shape(self.product.a.shape(), self.product.b.shape())
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        Ok(built!(crate::symm, crate::hemm, self.product, outputs).left(self.left))
    }
}

impl Operation for Syr2k<'_> {
    fn result_type(&self) -> DType {
        self.product.result_type()
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        let Symmetric { a, b, .. } = self.product;
        // It has B's matrices, and the batch axes of both.
        match &crate::solve_shape(a.shape(), b.shape())?[..] {
            [batch @ .., rows, _] if b.shape().len() >= 2 => Ok([batch, &[*rows; 2]].concat()),
            _ => Err(Error::shape(b.name(), b.shape(), "it needs at least two axes")),
        }
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        Ok(built!(crate::syr2k, crate::her2k, self.product, outputs).rest(outputs.rest(self.rest)))
    }
}
