//! Products and solves.

use pyo3::prelude::*;

use trihip::Value::{Float, Int};

use crate::call::{Call, finish};
use crate::errors::{Result, wrong_value};
use crate::library::Object;
use crate::options::{Number, ONE, Part, RestOption, ZERO, rest_of};

/// `alpha * a @ b + beta * out`, with NumPy's broadcasting and its vectors.
///
/// `a_part` and `b_part` take a factor to be zero outside a triangle, and `out_part` computes only
/// one; the dead halves are skipped. `rest` is what becomes of the output's: None keeps that of `out`
/// and gives zeros in a new array; a number fills it; "mirror" and "hermitian" reflect the live half.
#[pyfunction]
#[pyo3(signature = (
    a, b, *, out = None, alpha = ONE, beta = ZERO, a_part = None, b_part = None, out_part = None, rest = None,
    real_diagonal = false
))]
#[pyo3(text_signature = "(a, b, *, out=None, alpha=1, beta=0, a_part=None, b_part=None, \
                         out_part=None, rest=None, real_diagonal=False)")]
#[allow(clippy::too_many_arguments)]
pub fn matmul<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    out: Option<&Object<'py>>,
    alpha: Number,
    beta: Number,
    a_part: Option<Part>,
    b_part: Option<Part>,
    out_part: Option<Part>,
    rest: Option<RestOption>,
    real_diagonal: bool,
) -> Result<Object<'py>> {
    if out.is_none() && ![Int(0), Float(0.0)].contains(&beta.0) {
        return wrong_value(format!("beta is {}, but without out it must be 0", beta.0));
    }
    let call = Call::new("a", a)?;
    let b = call.another("b", b)?;
    let shape = || Ok(trihip::matmul_shape(&call.first.shape, &b.shape)?);
    let output = call.output(out, call.first.dtype.product_type(), shape)?;
    let [a_part, b_part, out_part] = [a_part, b_part, out_part].map(|part| part.map(|part| part.0));
    let rest = rest_of(rest, out.is_none() && out_part.is_some());
    call.with_workspace(|workspace| {
        let product = trihip::matmul(call.view()?, b.view(&call.device)?, output.view(&call)?)
            .alpha(alpha.0)
            .beta(beta.0)
            .a_part(a_part)
            .b_part(b_part)
            .out_part(out_part)
            .rest(rest);
        let product = if real_diagonal { product.real_diagonal() } else { product };
        finish!(
            call,
            output,
            match workspace {
                Some(view) => product.workspace(view),
                None => product,
            }
        )
    })
}

/// Solves `a @ x = b`, or with `left=False` solves `x @ a = b`, using only `part` of `a`.
/// Batch axes broadcast, and a `b` of one axis is a vector. `out=b` works in place.
#[pyfunction]
#[pyo3(signature = (a, b, *, part, left = true, out = None))]
pub fn solve_triangular<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    part: Part,
    left: bool,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    let b = call.another("b", b)?;
    let output = call
        .output(out, call.first.dtype, || Ok(trihip::solve_shape(&call.first.shape, &b.shape)?))?;
    let solve =
        trihip::solve_triangular(part.0, call.view()?, b.view(&call.device)?, output.view(&call)?);
    finish!(call, output, solve.left(left))
}

/// The inverse of `part` of each matrix, with zeros in its other half.
#[pyfunction]
#[pyo3(signature = (a, *, part, out = None))]
pub fn inverse<'py>(a: &Object<'py>, part: Part, out: Option<&Object<'py>>) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    let output = call.output(out, call.first.dtype, || Ok(call.first.shape.clone()))?;
    finish!(call, output, trihip::inverse(part.0, call.view()?, output.view(&call)?))
}
