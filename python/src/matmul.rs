//! Products.

use pyo3::prelude::*;
use trihip::{
    Complex, DType, Device, DynViewMut, Element, Multiplicand, ProductOf, Rest, Value, bf16, f16,
    float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, reference,
};

use crate::array::Array;
use crate::call::Call;
use crate::dispatcher::is_autocast;
use crate::errors::{Result, wrong_type, wrong_value};
use crate::library::Object;
use crate::operation::{Builder, Operation};
use crate::options::{Number, RestOption, rest_of};
use crate::oracle::{Oracle, Outcome, element, typed_rest, with_type};
use crate::parts::{ProductPart, Region};

struct Matmul<'a> {
    a: &'a Array<'a>,
    b: &'a Array<'a>,
    row_scale: Option<&'a Array<'a>>,
    column_scale: Option<&'a Array<'a>>,
    addend: Option<&'a Array<'a>>,
    alpha: Value,
    beta: Value,
    /// Of a, b and the output.
    live: [Region; 3],
    rest: Rest<Value>,
    real_diagonal: bool,
}

/// Gives the crate's product, or the oracle's, the options that have no element type.
macro_rules! structured {
    ($product:expr, $options:expr) => {{
        let [a, b, out] = $options.live;
        let product = $product.a_part(a.triangle()).b_part(b.triangle()).out_part(out.triangle());
        let product = product.a_band(a.band()).b_band(b.band()).out_band(out.band());
        if $options.real_diagonal { product.real_diagonal() } else { product }
    }};
}

impl Operation for Matmul<'_> {
    fn build<'a>(&'a self, device: &'a Device, out: DynViewMut<'a>) -> Result<impl Builder<'a>> {
        let mut product = trihip::matmul(self.a.view(device)?, self.b.view(device)?, out);
        if let Some(scale) = self.row_scale {
            product = product.row_scale(scale.view(device)?);
        }
        if let Some(scale) = self.column_scale {
            product = product.column_scale(scale.view(device)?);
        }
        if let Some(addend) = self.addend {
            product = product.addend(addend.view(device)?);
        }
        Ok(structured!(product, self).alpha(self.alpha).beta(self.beta).rest(self.rest))
    }

    fn is_changed_by_autocast(&self, lower: DType) -> bool {
        let mut lowered = [self.a, self.b].into_iter().chain(self.addend);
        let mut scales = self.row_scale.into_iter().chain(self.column_scale);
        is_autocast(self.a.dtype)
            && (lowered.any(|array| array.dtype != lower)
                || scales.any(|scale| ![lower, DType::F32].contains(&scale.dtype)))
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        let (input, output) = (self.a.dtype, oracle.actual.dtype);
        match (input, output) {
            _ if input == output => with_type!(
                input,
                [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>],
                A => self.compare_as::<A, A>(oracle)
            ),
            (DType::I8, _) => self.compare_as::<i8, i32>(oracle),
            (DType::F16, _) => self.compare_as::<f16, f32>(oracle),
            (DType::BF16, _) => self.compare_as::<bf16, f32>(oracle),
            _ => with_type!(
                input,
                [float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz],
                A => with_type!(output, [f32, bf16, f16], C => self.compare_as::<A, C>(oracle))
            ),
        }
    }
}

impl Matmul<'_> {
    fn compare_as<A, C>(&self, oracle: &Oracle) -> Result<Outcome>
    where
        A: Multiplicand<Scalar: ProductOf<A> + Element> + Element,
        C: ProductOf<A> + Element,
    {
        let (mut a, mut b) = (oracle.operand(self.a)?, oracle.operand(self.b)?);
        let mut c = oracle.old.clone();
        let addend = self.addend.map(|addend| oracle.operand(addend)?.broadcast_to(c.shape()));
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
        if let Some(scale) = self.row_scale {
            product = product.row_scale(oracle.operand(scale)?.widened::<A::Scalar>()?);
        }
        if let Some(scale) = self.column_scale {
            product = product.column_scale(oracle.operand(scale)?.widened::<A::Scalar>()?);
        }
        if let Some(addend) = addend {
            product = product.addend(addend.input()?);
        }
        let product =
            structured!(product, self).alpha(element(self.alpha)?).beta(element(self.beta)?);
        oracle.judge(&product.rest(typed_rest(self.rest)?).slack(oracle.slack).expected()?)
    }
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
    let row_scale = row_scale.map(|scale| call.another("row_scale", scale)).transpose()?;
    let column_scale = column_scale.map(|scale| call.another("column_scale", scale)).transpose()?;
    let addend = addend.map(|addend| call.another("addend", addend)).transpose()?;
    let (alpha, beta) = (alpha.for_type("alpha", a.dtype)?, beta.for_type("beta", a.dtype)?);
    if out.is_none() && addend.is_none() && beta.to_element() != Some(0.0f64) {
        return wrong_value(format!(
            "beta is {beta}, but without out it must be 0, unless there is an addend"
        ));
    }

    let named = out_dtype.map(|dtype| a.type_named("out_dtype", dtype)).transpose()?;
    let shape = || Ok(trihip::matmul_shape(&a.shape, &b.shape)?);
    let output = call.output(out, named.unwrap_or(a.dtype.product_type()), shape)?;
    let dtype = output.dtype();
    if let Some(named) = named.filter(|&named| named != dtype) {
        return wrong_type(format!("out has type {dtype}, but out_dtype is {named}"));
    }
    let product = Matmul {
        a,
        b,
        row_scale: row_scale.as_ref(),
        column_scale: column_scale.as_ref(),
        addend: addend.as_ref(),
        alpha,
        beta,
        live: [a_part.0, b_part.0, out_part.0],
        rest: rest_of(rest, out.is_none() && out_part.0 != Region::Whole, dtype)?,
        real_diagonal,
    };
    call.finish(&product, output)
}
