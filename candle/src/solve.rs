//! Solves and inverses.

use candle_core::{D, Result, Tensor};
use trihip::Triangle;
use trihip::dynamic::Region::Whole;
use trihip::dynamic::{Region, Solve};

use crate::graph::{Tracked, of};
use crate::launch::launch;
use crate::product::Product;

/// How a solve's X stands to its matrices: where B is a vector, they have an axis that X lacks.
#[derive(Clone, Copy)]
pub(crate) struct Sides(Option<D>);

impl Sides {
    /// A vector is a column on the left, and a row on the right.
    pub(crate) fn new(b: &Tensor, left: bool) -> Self {
        Self((b.rank() == 1).then_some(if left { D::Minus1 } else { D::Minus2 }))
    }

    pub(crate) fn to_matrices(self, x: &Tensor) -> Result<Tensor> {
        self.0.map_or_else(|| Ok(x.clone()), |axis| x.unsqueeze(axis))
    }

    pub(crate) fn to_own(self, matrices: &Tensor) -> Result<Tensor> {
        self.0.map_or_else(|| Ok(matrices.clone()), |axis| matrices.squeeze(axis))
    }
}

pub(crate) fn solve(part: Triangle, a: &Tensor, b: &Tensor, left: bool) -> Result<Tensor> {
    let inputs = [("a", Some(a)), ("b", Some(b))];
    let result = launch(inputs, |call| {
        call.run(&Solve { a: call.input(0), b: call.optional(1), part, left })
    })?;
    let (tracked, a, sides) = (Tracked::among(inputs), a.clone(), Sides::new(b, left));
    tracked.record(result, move |x, grad| {
        let solved = solve(part.transpose(), &a.t()?, &sides.to_matrices(grad)?, left)?;
        let of_a = of(&a, || {
            let x = sides.to_matrices(x)?.t()?;
            let product = if left { Product::new(&solved, &x) } else { Product::new(&x, &solved) };
            product.alpha(-1.0).within([Whole, Whole, Region::Triangle(part).stored()]).run()
        })?;
        Ok([of_a, Some(sides.to_own(&solved)?)])
    })
}

pub(crate) fn inverse(part: Triangle, a: &Tensor) -> Result<Tensor> {
    let inputs = [("a", Some(a))];
    let result =
        launch(inputs, |call| call.run(&Solve { a: call.input(0), b: None, part, left: true }))?;
    Tracked::among(inputs).record(result, move |x, grad| {
        // The live half of -XᵀGXᵀ depends only on the live half of GXᵀ.
        let other =
            Region::Triangle(if part.is_lower() { Triangle::upper() } else { Triangle::lower() });
        let (x, live) = (x.t()?, Region::Triangle(part).stored());
        let inner = Product::new(grad, &x).within([live, other, live]).run()?;
        Ok([Some(Product::new(&x, &inner).alpha(-1.0).within([other, live, live]).run()?)])
    })
}
