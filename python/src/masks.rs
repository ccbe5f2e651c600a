//! Masks.

use pyo3::prelude::*;
use trihip::{DynView, DynViewMut, Mask, Rest, Value};

use crate::call::{Call, finish};
use crate::errors::{Result, wrong_value};
use crate::library::Object;
use crate::options::{Diagonal, Number, ONE, Part, RestOption, Size, ZERO, rest_of};

fn masked<'py>(
    x: &Object<'py>,
    out: Option<&Object<'py>>,
    mask: impl for<'a> FnOnce(DynView<'a>, DynViewMut<'a>) -> Mask<'a, Value>,
) -> Result<Object<'py>> {
    let call = Call::new("x", x)?;
    let output = call.output(out, call.first.dtype, || Ok(call.first.shape.clone()))?;
    finish!(call, output, mask(call.view()?, output.view(&call)?))
}

/// Keeps the elements on and above diagonal `k` of each matrix, and fills the others.
/// `out=x` works in place.
#[pyfunction]
#[pyo3(signature = (x, k = Diagonal(0), *, fill = ZERO, out = None))]
#[pyo3(text_signature = "(x, k=0, *, fill=0, out=None)")]
pub fn triu<'py>(
    x: &Object<'py>,
    k: Diagonal,
    fill: Number,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    masked(x, out, |x, out| trihip::triu(x, out).diagonal(k.0).fill(fill.0))
}

/// Keeps the elements on and below diagonal `k` of each matrix, and fills the others.
/// `out=x` works in place.
#[pyfunction]
#[pyo3(signature = (x, k = Diagonal(0), *, fill = ZERO, out = None))]
#[pyo3(text_signature = "(x, k=0, *, fill=0, out=None)")]
pub fn tril<'py>(
    x: &Object<'py>,
    k: Diagonal,
    fill: Number,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    masked(x, out, |x, out| trihip::tril(x, out).diagonal(k.0).fill(fill.0))
}

/// Keeps the elements on diagonals `lowest` to `highest`, both included, and fills the others.
#[pyfunction]
#[pyo3(signature = (x, lowest, highest, *, fill = ZERO, out = None))]
#[pyo3(text_signature = "(x, lowest, highest, *, fill=0, out=None)")]
pub fn band<'py>(
    x: &Object<'py>,
    lowest: Diagonal,
    highest: Diagonal,
    fill: Number,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    masked(x, out, |x, out| trihip::band(lowest.0..=highest.0, x, out).fill(fill.0))
}

/// Copies a triangle of each matrix. `rest` says what becomes of the other half, as in `matmul`.
#[pyfunction]
#[pyo3(signature = (x, *, part, rest = None, out = None))]
pub fn copy_triangle<'py>(
    x: &Object<'py>,
    part: Part,
    rest: Option<RestOption>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let rest = rest_of(rest, out.is_none());
    masked(x, out, |x, out| trihip::copy_triangle(part.0, x, out).rest(rest))
}

/// The symmetric, or Hermitian, matrices that have this half of `x`. `out=x` works in place.
#[pyfunction]
#[pyo3(signature = (x, *, part, hermitian = false, out = None))]
pub fn mirror<'py>(
    x: &Object<'py>,
    part: Part,
    hermitian: bool,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let rest = if hermitian { Rest::Hermitian } else { Rest::Mirror };
    masked(x, out, |x, out| trihip::copy_triangle(part.0, x, out).rest(rest))
}

/// An `n` by `m` matrix with `value` on diagonals `lowest` to `k`, and `fill` elsewhere. It has the
/// library, device and type of `like`, or is NumPy's; `dtype` gives another type. `out` may be a batch.
#[pyfunction]
#[pyo3(signature = (
    n, m = None, k = Diagonal(0), *, lowest = None, value = ONE, fill = ZERO, dtype = None, like = None, out = None
))]
#[pyo3(
    text_signature = "(n, m=None, k=0, *, lowest=None, value=1, fill=0, dtype=None, like=None, out=None)"
)]
#[allow(clippy::too_many_arguments)]
pub fn tri<'py>(
    py: Python<'py>,
    n: Size,
    m: Option<Size>,
    k: Diagonal,
    lowest: Option<Diagonal>,
    value: Number,
    fill: Number,
    dtype: Option<&Object<'py>>,
    like: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let (call, size) = (Call::without_input(py, out, like, dtype)?, [n.0, m.unwrap_or(n).0]);
    if out.is_some() && !call.first.shape.ends_with(&size) {
        return wrong_value(format!(
            "out has shape {:?}, but it must end with {size:?}",
            call.first.shape
        ));
    }
    let output = call.output(out, call.first.dtype, || Ok(size.to_vec()))?;
    let kept = lowest.map_or(i64::MIN, |lowest| lowest.0)..=k.0;
    finish!(call, output, trihip::tri(value.0, output.view(&call)?).diagonals(kept).fill(fill.0))
}
