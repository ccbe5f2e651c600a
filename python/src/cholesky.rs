//! Cholesky factorisations, and the solves and inverses that use a factor.

use pyo3::prelude::*;
use trihip::dynamic::{Cholesky, CholeskySolve};
use trihip::{DType, Element, Solvable, reference};

use crate::call::Call;
use crate::errors::Result;
use crate::library::Object;
use crate::operation::Operation;
use crate::oracle::{Oracle, Outcome, PIECE, with_solvable_type};
use crate::parts::Part;

impl Operation for Cholesky<'_> {
    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        with_solvable_type!(self.a.dtype(), T => {
            let cholesky = reference::cholesky(self.part, oracle.operand(self.a)?.input::<T>()?);
            let factor = oracle.actual.input()?;
            oracle.judge_pieces(oracle.actual.shape(), PIECE, |piece| {
                cholesky.compare_piece(piece, factor.clone())
            })
        })
    }
}

impl Operation for CholeskySolve<'_> {
    fn is_changed_by_autocast(&self, _: DType) -> bool {
        self.b.is_some_and(|b| b.dtype() != self.factor.dtype())
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        with_solvable_type!(self.factor.dtype(), T => Ok(residual::<T>(self, oracle)?.of_residual()))
    }
}

fn residual<T: Solvable + Element>(system: &CholeskySolve, oracle: &Oracle) -> Result<Outcome> {
    let (factor, mut x) = (oracle.operand(system.factor)?.input::<T>()?, oracle.actual.clone());
    let mut b = system.b.map(|b| oracle.operand(b)).transpose()?;
    if let Some(vector) = b.take_if(|b| b.shape().len() == 1) {
        (x, b) = (x.with_axis(0)?, Some(vector.with_axis(0)?));
    }
    // Every piece of a matrix would multiply all its columns by the factor's adjoint again.
    let (shape, found) = (x.shape(), x.input()?);
    let step = PIECE.next_multiple_of(shape.iter().rev().take(2).product::<usize>().max(1));
    match b {
        Some(b) => {
            let solve = reference::cholesky_solve(system.part, factor, b.input()?);
            oracle.judge_pieces(shape, step, |piece| solve.compare_piece(piece, found.clone()))
        }
        None => {
            let inverse = reference::cholesky_inverse(system.part, factor);
            oracle.judge_pieces(shape, step, |piece| inverse.compare_piece(piece, found.clone()))
        }
    }
}

#[pyfunction]
pub fn cholesky<'py>(
    out: Option<&Object<'py>>,
    a: &Object<'py>,
    part: Part,
    info: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    let info = call.optional("info", info)?;
    call.finish_with(&Cholesky { a: &call.first, part: part.0 }, out, info.as_ref(), Ok)
}

#[pyfunction]
pub fn cholesky_solve<'py>(
    out: Option<&Object<'py>>,
    factor: &Object<'py>,
    b: &Object<'py>,
    part: Part,
) -> Result<Object<'py>> {
    let call = Call::new("factor", factor)?;
    let (factor, b) = (&call.first, &call.another("b", b)?);
    call.finish(&CholeskySolve { factor, b: Some(b), part: part.0 }, out)
}

#[pyfunction]
pub fn cholesky_inverse<'py>(
    out: Option<&Object<'py>>,
    factor: &Object<'py>,
    part: Part,
) -> Result<Object<'py>> {
    let call = Call::new("factor", factor)?;
    call.finish(&CholeskySolve { factor: &call.first, b: None, part: part.0 }, out)
}
