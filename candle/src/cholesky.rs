//! Cholesky factorisations, and the solves and inverses that use a factor.
//!
//! The gradients are written for a lower factor L. An upper one is its transpose.

use candle_core::{Result, Tensor};
use trihip::dynamic::{Cholesky, CholeskySolve};
use trihip::{Rest, Triangle};

use crate::graph::{Tracked, constant, of};
use crate::launch::launch;
use crate::product::Product;
use crate::solve::{Sides, solve};

const LOWER: Triangle = Triangle::lower();
const UPPER: Triangle = Triangle::upper();

/// From `part` to the lower half, or back.
fn turned(part: Triangle, x: &Tensor) -> Result<Tensor> {
    if part.is_lower() { Ok(x.clone()) } else { x.t() }
}

/// The factor, and `info` if it is `wanted`.
pub(crate) fn cholesky(
    part: Triangle,
    a: &Tensor,
    wanted: bool,
) -> Result<(Tensor, Option<Tensor>)> {
    let inputs = [("a", Some(a))];
    let (factor, info) =
        launch(inputs, |call| call.run_with(&Cholesky { a: call.input(0), part }, wanted))?;
    let factor = Tracked::among(inputs).record(factor, move |factor, grad| {
        // It is L⁻ᵀ P L⁻¹, where P is half of the lower half of LᵀG, mirrored.
        let lower = turned(part, factor)?;
        let half = Product::new(&lower.t()?, &turned(part, grad)?).a_part(UPPER).b_part(LOWER);
        let inner = half.alpha(0.5).out_part(LOWER).rest(Rest::Mirror).run()?;
        Ok([Some(solve(LOWER, &lower, &solve(UPPER, &lower.t()?, &inner, true)?, false)?)])
    })?;
    Ok((factor, info.map(constant)))
}

pub(crate) fn cholesky_solve(part: Triangle, factor: &Tensor, b: &Tensor) -> Result<Tensor> {
    let inputs = [("the factor", Some(factor)), ("b", Some(b))];
    let result = launch(inputs, |call| {
        call.run(&CholeskySolve { factor: call.input(0), b: call.optional(1), part })
    })?;
    let (tracked, factor, sides) = (Tracked::among(inputs), factor.clone(), Sides::new(b, true));
    tracked.record(result, move |x, grad| {
        let solved = cholesky_solve(part, &factor, &sides.to_matrices(grad)?)?;
        // With S for `solved` it is -(S Xᵀ + X Sᵀ) L. From the right, no product is of two squares.
        let of_factor = of(&factor, || {
            let (x, lower) = (sides.to_matrices(x)?, turned(part, &factor)?);
            let term = |left: &Tensor, right: &Tensor| -> Result<_> {
                let inner = Product::new(&right.t()?, &lower).b_part(LOWER).run()?;
                Ok(Product::new(left, &inner).alpha(-1.0).out_part(LOWER))
            };
            turned(part, &term(&solved, &x)?.addend(&term(&x, &solved)?.run()?).run()?)
        })?;
        Ok([of_factor, Some(sides.to_own(&solved)?)])
    })
}

pub(crate) fn cholesky_inverse(part: Triangle, factor: &Tensor) -> Result<Tensor> {
    let inputs = [("the factor", Some(factor))];
    let result =
        launch(inputs, |call| call.run(&CholeskySolve { factor: call.input(0), b: None, part }))?;
    let (tracked, factor) = (Tracked::among(inputs), factor.clone());
    tracked.record(result, move |x, grad| {
        // It is -X (G + Gᵀ) X L, where X L is the upper triangle L⁻ᵀ.
        let root = Product::new(x, &turned(part, &factor)?).b_part(LOWER).out_part(UPPER).run()?;
        let inner = Product::new(&(grad + grad.t()?)?, &root).b_part(UPPER).run()?;
        Ok([Some(turned(part, &Product::new(x, &inner).alpha(-1.0).out_part(LOWER).run()?)?)])
    })
}
