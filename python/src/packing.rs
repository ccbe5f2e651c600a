//! Packed triangles, and their indices.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use trihip::{DType, Device, DynViewMut, Packing, Rest, Triangle, Value, reference};

use crate::array::Array;
use crate::call::Call;
use crate::errors::{Result, wrong_value};
use crate::library::Object;
use crate::operation::{Builder, Operation};
use crate::options::{Diagonal, PackingOption, RestOption, Size, rest_of};
use crate::oracle::{Oracle, Outcome, typed_rest, with_type};
use crate::parts::Part;

struct Pack<'a> {
    x: &'a Array<'a>,
    part: Triangle,
    packing: Packing,
}

impl Operation for Pack<'_> {
    fn build<'a>(&'a self, device: &'a Device, out: DynViewMut<'a>) -> Result<impl Builder<'a>> {
        Ok(trihip::pack(self.part, self.x.view(device)?, out).packing(self.packing))
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        let (x, mut part) = (oracle.operand(self.x)?, self.part);
        // A vector with no places for a unit edge holds the strict triangle.
        if oracle.actual.shape() != packed_shape(x.shape(), part)? {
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

fn packed_shape(matrices: &[usize], part: Triangle) -> Result<Vec<usize>> {
    match matrices {
        [batch @ .., rows, columns] => Ok([batch, &[part.count(*rows, *columns)?]].concat()),
        shape => wrong_value(format!("x has shape {shape:?}, but it needs at least two axes")),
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
    let x = &call.first;
    let output = call.output(out, x.dtype, || packed_shape(&x.shape, part.0))?;
    call.finish(&Pack { x, part: part.0, packing: packing.0 }, output)
}

struct Unpack<'a> {
    x: &'a Array<'a>,
    part: Triangle,
    packing: Packing,
    rest: Rest<Value>,
}

impl Operation for Unpack<'_> {
    fn build<'a>(&'a self, device: &'a Device, out: DynViewMut<'a>) -> Result<impl Builder<'a>> {
        let unpack = trihip::unpack(self.part, self.x.view(device)?, out);
        Ok(unpack.packing(self.packing).rest(self.rest))
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        // The vectors' batch axes broadcast to the output's.
        let (matrices, length) = (oracle.old.shape(), self.x.shape[self.x.shape.len() - 1]);
        let shape = [&matrices[..matrices.len() - 2], &[length]].concat();
        let x = oracle.operand(self.x)?.broadcast_to(&shape)?;
        with_type!(x.dtype, T => {
            let unpack = reference::unpack(self.part, x.input::<T>()?, oracle.old.input()?);
            oracle.judge(&unpack.packing(self.packing).rest(typed_rest(self.rest)?).expected()?)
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
    let (call, size) = (Call::new("x", x)?, [n.0, m.unwrap_or(n).0]);
    let x = &call.first;
    let batch = x.shape.split_last().map_or(&[][..], |(_, batch)| batch);
    let output = call.output(out, x.dtype, || Ok([batch, &size].concat()))?;
    output.check_matrices(size)?;
    let rest = rest_of(rest, out.is_none(), x.dtype)?;
    call.finish(&Unpack { x, part: part.0, packing: packing.0, rest }, output)
}

struct Indices {
    part: Triangle,
    rows: usize,
    columns: usize,
}

impl Operation for Indices {
    fn build<'a>(&'a self, _: &'a Device, out: DynViewMut<'a>) -> Result<impl Builder<'a>> {
        let list = if self.part.is_lower() { trihip::tril_indices } else { trihip::triu_indices };
        Ok(list(self.rows, self.columns, out).diagonal(self.part.edge()))
    }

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
            let shape = || Ok(vec![2, part.count(rows, columns)?]);
            let output = call.output(out, dtype.unwrap_or(DType::I64), shape)?;
            call.finish_with(&Indices { part, rows, columns }, output, |list| match as_tuple {
                true => Ok(PyTuple::new(py, [list.get_item(0)?, list.get_item(1)?])?.into_any()),
                false => Ok(list),
            })
        }
    };
}

indices!(tril_indices, Triangle::lower());
indices!(triu_indices, Triangle::upper());
