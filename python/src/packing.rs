//! Packed triangles, and their indices.

use pyo3::prelude::*;
use trihip::{DType, Packing, Triangle};

use crate::call::{Call, finish};
use crate::errors::{Result, wrong_value};
use crate::library::Object;
use crate::options::{Diagonal, PackingOption, Part, RestOption, Size, rest_of};

/// A triangle of each matrix as a vector: row by row, or with `packing="column"` as LAPACK has it.
#[pyfunction]
#[pyo3(signature = (x, *, part, packing = PackingOption(Packing::Row), out = None))]
#[pyo3(text_signature = "(x, *, part, packing='row', out=None)")]
pub fn pack<'py>(
    x: &Object<'py>,
    part: Part,
    packing: PackingOption,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("x", x)?;
    let shape = || match &call.first.shape[..] {
        [batch @ .., rows, columns] => Ok([batch, &[part.0.count(*rows, *columns)?]].concat()),
        shape => wrong_value(format!("x has shape {shape:?}, but it needs at least two axes")),
    };
    let output = call.output(out, call.first.dtype, shape)?;
    finish!(
        call,
        output,
        trihip::pack(part.0, call.view()?, output.view(&call)?).packing(packing.0)
    )
}

/// The reverse of `pack`, into `n` by `m` matrices. `rest` is as in `matmul`.
#[pyfunction]
#[pyo3(signature = (x, n, m = None, *, part, packing = PackingOption(Packing::Row), rest = None, out = None))]
#[pyo3(text_signature = "(x, n, m=None, *, part, packing='row', rest=None, out=None)")]
pub fn unpack<'py>(
    x: &Object<'py>,
    n: Size,
    m: Option<Size>,
    part: Part,
    packing: PackingOption,
    rest: Option<RestOption>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let (call, size) = (Call::new("x", x)?, [n.0, m.unwrap_or(n).0]);
    let batch = call.first.shape.split_last().map_or(&[][..], |(_, batch)| batch);
    let output = call.output(out, call.first.dtype, || Ok([batch, &size].concat()))?;
    let matrices = output.view(&call)?;
    if !matrices.shape().ends_with(&size) {
        return wrong_value(format!(
            "out has shape {:?}, but it must end with {size:?}",
            matrices.shape()
        ));
    }
    let unpack = trihip::unpack(part.0, call.view()?, matrices).packing(packing.0);
    finish!(call, output, unpack.rest(rest_of(rest, out.is_none())))
}

macro_rules! indices {
    ($(#[$doc:meta])* $name:ident, $half:expr) => {
        $(#[$doc])*
        ///
        /// The result has shape (2, count), with the rows first. It has the library and device of
        /// `like`, or is NumPy's, and is int64 unless `dtype` is int32.
        #[pyfunction]
        #[pyo3(signature = (n, k = Diagonal(0), m = None, *, dtype = None, like = None, out = None))]
        #[pyo3(text_signature = "(n, k=0, m=None, *, dtype=None, like=None, out=None)")]
        pub fn $name<'py>(
            py: Python<'py>,
            n: Size,
            k: Diagonal,
            m: Option<Size>,
            dtype: Option<&Object<'py>>,
            like: Option<&Object<'py>>,
            out: Option<&Object<'py>>,
        ) -> Result<Object<'py>> {
            let (call, m) = (Call::without_input(py, out, like, dtype)?, m.unwrap_or(n));
            let dtype = if dtype.is_some() { call.first.dtype } else { DType::I64 };
            let shape = || Ok(vec![2, $half.diagonal(k.0).count(n.0, m.0)?]);
            let output = call.output(out, dtype, shape)?;
            finish!(call, output, trihip::$name(n.0, m.0, output.view(&call)?).diagonal(k.0))
        }
    };
}

indices! {
    /// The elements on and below diagonal `k` of an `n` by `m` matrix, row by row.
    tril_indices, Triangle::lower()
}
indices! {
    /// The elements on and above diagonal `k` of an `n` by `m` matrix, row by row.
    triu_indices, Triangle::upper()
}
