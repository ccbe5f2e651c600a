//! Products.

use super::operation::builder;
use super::{Builder, Operation, Outputs, Region, Tensor};
use crate::{DType, Error, Rest, Result, Value};

#[derive(Clone, Copy)]
pub struct Matmul<'a> {
    pub a: &'a Tensor,
    pub b: &'a Tensor,
    pub row_scale: Option<&'a Tensor>,
    pub column_scale: Option<&'a Tensor>,
    pub addend: Option<&'a Tensor>,
    pub alpha: Value,
    /// By default zero, or one if there is an addend.
    pub beta: Option<Value>,
    /// Of a, b and the output.
    pub live: [Region; 3],
    pub rest: Rest<Value>,
    pub real_diagonal: bool,
    /// The type of a new result, which a given one must have.
    pub out_dtype: Option<DType>,
}

builder!(crate::Matmul<'static, Value, Value>);

impl<'a> Matmul<'a> {
    /// The dense product, with every option at its default.
    pub fn new(a: &'a Tensor, b: &'a Tensor) -> Self {
        Self {
            a,
            b,
            row_scale: None,
            column_scale: None,
            addend: None,
            alpha: Value::Int(1),
            beta: None,
            live: [Region::Whole; 3],
            rest: Rest::Keep,
            real_diagonal: false,
            out_dtype: None,
        }
    }

    /// What becomes of the output outside its live part. A dense product has no such elements.
    pub fn rest_of(&self, outputs: Outputs) -> Rest<Value> {
        if self.live[2] == Region::Whole { self.rest } else { outputs.rest(self.rest) }
    }
}

impl Operation for Matmul<'_> {
    fn result_type(&self) -> DType {
        self.out_dtype.unwrap_or(self.a.dtype().product_type())
    }

    fn result_shape(&self) -> Result<Vec<usize>> {
        crate::matmul_shape(self.a.shape(), self.b.shape())
    }

    fn build(&self, outputs: Outputs) -> Result<impl Builder> {
        check_product_output(outputs.out, self.out_dtype, self.beta, self.addend)?;
        let out = outputs.out.view_mut()?;
        let mut product = crate::matmul(self.a.view()?, self.b.view()?, out);
        if let Some(scale) = self.row_scale {
            product = product.row_scale(scale.view()?);
        }
        if let Some(scale) = self.column_scale {
            product = product.column_scale(scale.view()?);
        }
        if let Some(addend) = self.addend {
            product = product.addend(addend.view()?);
        }
        if let Some(beta) = self.beta {
            product = product.beta(beta);
        }
        if self.real_diagonal {
            product = product.real_diagonal();
        }
        product.set_live(self.live.map(Region::triangle), self.live.map(Region::band));
        Ok(product.alpha(self.alpha).rest(self.rest_of(outputs)))
    }
}

/// The rules of any product's output: it has the type that was named, and a new one is not read.
pub(super) fn check_product_output(
    out: &Tensor,
    named: Option<DType>,
    beta: Option<Value>,
    addend: Option<&Tensor>,
) -> Result<()> {
    if let Some(beta) = beta
        && out.is_new()
        && addend.is_none()
        && beta.to_element() != Some(0.0f64)
    {
        let rule = "without out it must be 0, unless there is an addend".to_owned();
        return Err(Error::Argument { name: "beta", value: beta.to_string(), rule });
    }
    match named {
        Some(named) if named != out.dtype() => Err(Error::DType {
            operand: out.name(),
            dtype: out.dtype(),
            rule: format!("out_dtype is {named}"),
        }),
        _ => Ok(()),
    }
}
