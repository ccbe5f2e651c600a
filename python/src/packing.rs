//! Packed triangles, and their indices.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use trihip::dynamic::{Indices, Operation as _, Pack, Unpack};
use trihip::{Triangle, reference};

use crate::call::Call;
use crate::errors::Result;
use crate::library::Object;
use crate::operation::Operation;
use crate::options::{Diagonal, PackingOption, RestOption, Size, rest_of};
use crate::oracle::{Oracle, Outcome, typed_rest, with_type};
use crate::parts::Part;

impl Operation for Pack<'_> {
    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        let (x, mut part) = (oracle.operand(self.x)?, self.part);
        // A vector with no places for a unit edge holds the strict triangle.
        if oracle.actual.shape() != self.result_shape()? {
            part = match part.is_lower() {
                true => Triangle::lower().diagonal(part.edge() - 1),
                false => Triangle::upper().diagonal(part.edge() + 1),
            };
        }
        with_type!(x.dtype, T => {
            oracle.judge(&reference::pack(part, x.input::<T>()?).packing(self.packing).expected()?)
        })
    }
}

#[pyfunction]
pub fn pack<'py>(
    out: Option<&Object<'py>>,
    x: &Object<'py>,
    part: Part,
    packing: PackingOption,
) -> Result<Object<'py>> {
    let call = Call::new("x", x)?;
    call.finish(&Pack { x: &call.first, part: part.0, packing: packing.0 }, out)
}

impl Operation for Unpack<'_> {
    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        // The vectors' batch axes broadcast to the output's.
        let (matrices, length) = (oracle.old.shape(), self.x.shape()[self.x.shape().len() - 1]);
        let shape = [&matrices[..matrices.len() - 2], &[length]].concat();
        let x = oracle.operand(self.x)?.broadcast_to(&shape)?;
        with_type!(x.dtype, T => {
            let unpack = reference::unpack(self.part, x.input::<T>()?, oracle.old.input()?);
            let rest = typed_rest(oracle.outputs.rest(self.rest))?;
            oracle.judge(&unpack.packing(self.packing).rest(rest).expected()?)
        })
    }
}

#[pyfunction]
pub fn unpack<'py>(
    out: Option<&Object<'py>>,
    x: &Object<'py>,
    n: Size,
    m: Option<Size>,
    part: Part,
    packing: PackingOption,
    rest: Option<RestOption>,
) -> Result<Object<'py>> {
    let (call, size) = (Call::new("x", x)?, Some([n.0, m.unwrap_or(n).0]));
    let (x, rest) = (&call.first, rest_of(rest, call.first.dtype())?);
    call.finish(&Unpack { x, part: part.0, packing: packing.0, rest, size }, out)
}

impl Operation for Indices {
    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        let list =
            if self.part.is_lower() { reference::tril_indices } else { reference::triu_indices };
        let list = list(self.rows, self.columns).diagonal(self.part.edge());
        with_type!(oracle.actual.dtype, [i32, i64], T => oracle.judge(&list.expected::<T>()?))
    }
}

macro_rules! indices {
    ($name:ident, $half:expr) => {
        #[pyfunction]
        #[allow(clippy::too_many_arguments)]
        pub fn $name<'py>(
            py: Python<'py>,
            out: Option<&Object<'py>>,
            n: Size,
            k: Diagonal,
            m: Option<Size>,
            as_tuple: bool,
            dtype: Option<&Object<'py>>,
            like: Option<&Object<'py>>,
        ) -> Result<Object<'py>> {
            let (call, dtype) = Call::without_input(py, out, like, dtype)?;
            let (part, rows, columns) = ($half.diagonal(k.0), n.0, m.unwrap_or(n).0);
            let indices = Indices { part, rows, columns, starting_at: None, dtype };
            call.finish_with(&indices, out, None, |list| match as_tuple {
                true => Ok(PyTuple::new(py, [list.get_item(0)?, list.get_item(1)?])?.into_any()),
                false => Ok(list),
            })
        }
    };
}

indices!(tril_indices, Triangle::lower());
indices!(triu_indices, Triangle::upper());
