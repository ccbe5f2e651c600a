//! Solves and inverses.

use pyo3::prelude::*;
use trihip::dynamic::Solve;
use trihip::{DType, Element, Solvable, Value, reference};

use crate::call::Call;
use crate::errors::Result;
use crate::library::Object;
use crate::operation::Operation;
use crate::oracle::{Operand, Oracle, Outcome, element, with_solvable_type};
use crate::parts::Part;

impl Operation for Solve<'_> {
    fn is_changed_by_autocast(&self, _: DType) -> bool {
        self.b.is_some_and(|b| b.dtype() != self.a.dtype())
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        with_solvable_type!(self.a.dtype(), T => {
            match self.b {
                Some(b) => compare_solution::<T>(self, oracle, oracle.operand(b)?),
                None => compare_inverse::<T>(self, oracle),
            }
        })
    }
}

fn compare_solution<T: Solvable + Element>(
    system: &Solve,
    oracle: &Oracle,
    b: Operand,
) -> Result<Outcome> {
    let x = oracle.actual.clone();
    if b.shape().len() > 1 {
        return residual::<T>(system, oracle, x, b, system.left);
    }
    // A vector is a column on the left, and a row on the right.
    let after = usize::from(!system.left);
    residual::<T>(system, oracle, x.with_axis(after)?, b.with_axis(after)?, system.left)
}

/// As `reference::inverse` judges, but so that it can be interrupted: either residual may match.
fn compare_inverse<T: Solvable + Element>(system: &Solve, oracle: &Oracle) -> Result<Outcome> {
    let side = system.a.shape()[system.a.shape().len() - 1];
    let diagonals = (1..2 * side).map(|index| element(Value::from(index == side)));
    let diagonals: Vec<T> = diagonals.collect::<Result<_>>()?;
    let from = |left| {
        residual::<T>(system, oracle, oracle.actual.clone(), Operand::toeplitz(&diagonals)?, left)
    };
    match from(true)? {
        first if first.mismatches == 0 => Ok(first),
        first => from(false).map(|other| if other.mismatches == 0 { other } else { first }),
    }
}

/// Multiplies `x` back. A system that substitution takes from its end is turned round first, so
/// that the first mismatch is at the unknown that went wrong.
fn residual<T: Solvable + Element>(
    system: &Solve,
    oracle: &Oracle,
    mut x: Operand,
    b: Operand,
    left: bool,
) -> Result<Outcome> {
    let (mut a, mut b, mut part) =
        (oracle.operand(system.a)?, b.broadcast_to(x.shape())?, system.part);
    let (is_backward, unknowns) = (part.is_lower() != left, usize::from(left));
    if is_backward {
        (a, part) = (a.reversed(0)?.reversed(1)?, part.transpose());
        (x, b) = (x.reversed(unknowns)?, b.reversed(unknowns)?);
    }
    let product = reference::solve_triangular(part, a.input::<T>()?).left(left);
    let mut outcome = oracle.judge_values(&product.right_sides(x.input()?)?, b)?;

    let &[.., rows, columns] = x.shape() else { unreachable!("vectors have gained an axis") };
    let (size, stride) = if left { (rows, columns) } else { (columns, 1) };
    if is_backward {
        for example in &mut outcome.examples {
            let index = example.position / stride % size;
            example.position = example.position - index * stride + (size - 1 - index) * stride;
        }
    }
    Ok(outcome.of_residual())
}

#[pyfunction]
pub fn solve_triangular<'py>(
    out: Option<&Object<'py>>,
    a: &Object<'py>,
    b: &Object<'py>,
    part: Part,
    left: bool,
) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    let (a, b) = (&call.first, &call.another("b", b)?);
    call.finish(&Solve { a, b: Some(b), part: part.0, left }, out)
}

#[pyfunction]
pub fn inverse<'py>(out: Option<&Object<'py>>, a: &Object<'py>, part: Part) -> Result<Object<'py>> {
    let call = Call::new("a", a)?;
    call.finish(&Solve { a: &call.first, b: None, part: part.0, left: true }, out)
}
