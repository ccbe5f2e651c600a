//! Products.

use pyo3::prelude::*;
use trihip::dynamic::{Matmul, Tensor};
use trihip::{DType, Element, Multiplicand, ProductOf, reference};

use crate::call::Call;
use crate::dispatcher::is_autocast;
use crate::errors::Result;
use crate::library::Object;
use crate::operation::Operation;
use crate::options::{Number, RestOption, rest_of};
use crate::oracle::{Oracle, Outcome, element, typed_rest, with_product_types};
use crate::parts::ProductPart;

/// Whether autocast, to the type `lower`, would cast a factor or the addend.
pub fn autocasts_product([a, b]: [&Tensor; 2], addend: Option<&Tensor>, lower: DType) -> bool {
    is_autocast(a.dtype()) && [a, b].into_iter().chain(addend).any(|array| array.dtype() != lower)
}

impl Operation for Matmul<'_> {
    fn is_changed_by_autocast(&self, lower: DType) -> bool {
        let mut scales = self.row_scale.into_iter().chain(self.column_scale);
        autocasts_product([self.a, self.b], self.addend, lower)
            || is_autocast(self.a.dtype())
                && scales.any(|scale| ![lower, DType::F32].contains(&scale.dtype()))
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        let (input, output) = (self.a.dtype(), oracle.actual.dtype);
        with_product_types!(input, output, A, C => compare_as::<A, C>(self, oracle))
    }
}

fn compare_as<A, C>(call: &Matmul, oracle: &Oracle) -> Result<Outcome>
where
    A: Multiplicand<Scalar: ProductOf<A> + Element> + Element,
    C: ProductOf<A> + Element,
{
    let (mut a, mut b) = (oracle.operand(call.a)?, oracle.operand(call.b)?);
    let mut c = oracle.old.clone();
    let addend = call.addend.map(|addend| oracle.operand(addend)?.broadcast_to(c.shape()));
    let mut addend = addend.transpose()?;
    // The oracle takes only matrices: a vector is a column on the right, and a row on the left.
    for (factor, after) in [(&mut b, 0), (&mut a, 1)] {
        if factor.shape().len() == 1 {
            for operand in [factor, &mut c].into_iter().chain(&mut addend) {
                *operand = operand.clone().with_axis(after)?;
            }
        }
    }
    let mut product = reference::matmul::<A, C>(a.input()?, b.input()?, c.input()?);
    if let Some(scale) = call.row_scale {
        product = product.row_scale(oracle.operand(scale)?.widened::<A::Scalar>()?);
    }
    if let Some(scale) = call.column_scale {
        product = product.column_scale(oracle.operand(scale)?.widened::<A::Scalar>()?);
    }
    if let Some(addend) = addend {
        product = product.addend(addend.input()?);
    }
    if let Some(beta) = call.beta {
        product = product.beta(element(beta)?);
    }
    if call.real_diagonal {
        product = product.real_diagonal();
    }
    let [a, b, out] = call.live;
    let product = product.a_part(a.triangle()).b_part(b.triangle()).out_part(out.triangle());
    let product = product.a_band(a.band()).b_band(b.band()).out_band(out.band());
    let product =
        product.alpha(element(call.alpha)?).rest(typed_rest(call.rest_of(oracle.outputs))?);
    oracle.judge(&product.slack(oracle.slack).expected()?)
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn matmul<'py>(
    out: Option<&Object<'py>>,
    a: &Object<'py>,
    b: &Object<'py>,
    out_dtype: Option<&Object<'py>>,
    alpha: Number,
    beta: Number,
    addend: Option<&Object<'py>>,
    row_scale: Option<&Object<'py>>,
    column_scale: Option<&Object<'py>>,
    a_part: ProductPart,
    b_part: ProductPart,
    out_part: ProductPart,
    rest: Option<RestOption>,
    real_diagonal: bool,
) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    let (a, b) = (&call.first, &call.another("b", b)?);
    let row_scale = call.optional("row_scale", row_scale)?;
    let column_scale = call.optional("column_scale", column_scale)?;
    let addend = call.optional("addend", addend)?;
    let product = Matmul {
        a,
        b,
        row_scale: row_scale.as_deref(),
        column_scale: column_scale.as_deref(),
        addend: addend.as_deref(),
        alpha: alpha.for_type("alpha", a.dtype())?,
        beta: Some(beta.for_type("beta", a.dtype())?),
        out_dtype: out_dtype.map(|dtype| a.type_named("out_dtype", dtype)).transpose()?,
        live: [a_part.0, b_part.0, out_part.0],
        rest: rest_of(rest, a.dtype().product_type())?,
        real_diagonal,
    };
    call.finish(&product, out)
}
