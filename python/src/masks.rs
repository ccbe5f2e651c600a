//! Masks.

use pyo3::prelude::*;
use trihip::dynamic::{Kept, Mask};
use trihip::{Rest, reference};

use crate::call::Call;
use crate::errors::Result;
use crate::library::Object;
use crate::operation::Operation;
use crate::options::{Diagonal, Number, RestOption, Size, rest_of};
use crate::oracle::{Oracle, Outcome, element, typed_rest, with_type};
use crate::parts::Part;

impl Operation for Mask<'_> {
    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        with_type!(oracle.actual.dtype, T => {
            let mask = match &self.kept {
                Kept::Band(band, x) => reference::band(band.clone(), oracle.operand(x)?.input()?),
                Kept::Triangle(part, x) => match oracle.operand(x)? {
                    x if x == oracle.old => reference::mirror(*part, x.input()?),
                    x => reference::copy_triangle(*part, x.input()?, oracle.old.input()?),
                },
                Kept::Constant { band, value, .. } => {
                    reference::tri(element(*value)?, oracle.actual.shape())?.diagonals(band.clone())
                }
            };
            oracle.judge(&mask.rest(typed_rest::<T>(oracle.outputs.rest(self.rest))?).expected()?)
        })
    }
}

#[pyfunction]
pub fn triu<'py>(
    out: Option<&Object<'py>>,
    x: &Object<'py>,
    k: Diagonal,
    fill: Number,
) -> Result<Object<'py>> {
    band(out, x, k, Diagonal(i64::MAX), fill)
}

#[pyfunction]
pub fn tril<'py>(
    out: Option<&Object<'py>>,
    x: &Object<'py>,
    k: Diagonal,
    fill: Number,
) -> Result<Object<'py>> {
    band(out, x, Diagonal(i64::MIN), k, fill)
}

#[pyfunction]
pub fn band<'py>(
    out: Option<&Object<'py>>,
    x: &Object<'py>,
    lowest: Diagonal,
    highest: Diagonal,
    fill: Number,
) -> Result<Object<'py>> {
    let call = Call::new("x", x)?;
    let x = &call.first;
    let rest = Rest::Fill(fill.for_type("fill", x.dtype())?);
    call.finish(&Mask { kept: Kept::Band(lowest.0..=highest.0, x), rest }, out)
}

#[pyfunction]
pub fn copy_triangle<'py>(
    out: Option<&Object<'py>>,
    x: &Object<'py>,
    part: Part,
    rest: Option<RestOption>,
) -> Result<Object<'py>> {
    let call = Call::new("x", x)?;
    let x = &call.first;
    call.finish(&Mask { kept: Kept::Triangle(part.0, x), rest: rest_of(rest, x.dtype())? }, out)
}

#[pyfunction]
pub fn mirror<'py>(
    out: Option<&Object<'py>>,
    x: &Object<'py>,
    part: Part,
    hermitian: bool,
) -> Result<Object<'py>> {
    let rest = if hermitian { RestOption::Hermitian } else { RestOption::Mirror };
    copy_triangle(out, x, part, Some(rest))
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn tri<'py>(
    py: Python<'py>,
    out: Option<&Object<'py>>,
    n: Size,
    m: Option<Size>,
    k: Diagonal,
    lowest: Option<Diagonal>,
    value: Number,
    fill: Number,
    dtype: Option<&Object<'py>>,
    like: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let (call, dtype) = Call::without_input(py, out, like, dtype)?;
    let (dtype, size) = (dtype.unwrap_or(call.first.dtype()), Some([n.0, m.unwrap_or(n).0]));
    let band = lowest.map_or(i64::MIN, |lowest| lowest.0)..=k.0;
    let kept = Kept::Constant { band, value: value.for_type("value", dtype)?, dtype, size };
    call.finish(&Mask { kept, rest: Rest::Fill(fill.for_type("fill", dtype)?) }, out)
}
