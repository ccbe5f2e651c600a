//! Inverses, by definition: X is right if its product with A is the identity.

use super::{Comparison, Input, solve_triangular, tri};
use crate::types::element::{Element, Solvable};
use crate::types::error::Result;
use crate::types::triangle::Triangle;

/// An inverse to check or to work out.
///
/// ```
/// use trihip::Triangle;
/// use trihip::reference::{self, Input};
///
/// let a = Input::new(&[2.0f32, 4.0, 7.0, 1.0], [2, 2])?;
/// let inverse = reference::inverse(Triangle::upper(), a);
/// assert_eq!(inverse.solution()?, [0.5, -2.0, 0.0, 1.0]);
/// assert!(inverse.compare(Input::new(&[0.5, -2.0, 0.0, 1.0], [2, 2])?)?.is_match());
/// assert!(!inverse.compare(Input::new(&[0.5, -2.1, 0.0, 1.0], [2, 2])?)?.is_match());
/// # Ok::<(), trihip::Error>(())
/// ```
#[must_use]
pub struct Inverse<'a, T: Solvable + Element> {
    a: Input<'a, T>,
    part: Triangle,
}

/// The inverse of `part(A)`, with zeros in its other half.
pub fn inverse<T: Solvable + Element>(part: Triangle, a: Input<'_, T>) -> Inverse<'_, T> {
    Inverse { a, part }
}

impl<'a, T: Solvable + Element> Inverse<'a, T> {
    /// The inverse in row-major order, by substitution in f64.
    pub fn solution(&self) -> Result<Vec<T>> {
        let (shape, identity) = (self.a.shape(), identity(self.a.shape())?);
        solve_triangular(self.part, self.a.clone()).solution(Input::new(&identity, shape)?)
    }

    /// Compares the identity, as `actual`, with `A * X`, within the bound of a solve's residual.
    ///
    /// A stable method makes `A * X - I` or `X * A - I` small, but where A is ill-conditioned, not
    /// both. So if only `X * A` matches, the comparison is with that.
    pub fn compare(&self, x: Input<'a, T>) -> Result<Comparison<T>> {
        let (batch, ..) = x.matrices("x")?;
        let (_, side, _) = self.a.matrices("a")?;
        x.check_shape("x", &[batch, &[side; 2]].concat())?;
        let identity = identity(x.shape())?;
        let residual = |left| {
            let system = solve_triangular(self.part, self.a.clone()).left(left);
            system.right_sides(x.clone())?.compare(&identity)
        };
        match residual(true)? {
            first if first.is_match() => Ok(first),
            first => residual(false).map(|second| if second.is_match() { second } else { first }),
        }
    }
}

fn identity<T: Solvable + Element>(shape: &[usize]) -> Result<Vec<T>> {
    tri(T::from_i64(1), shape)?.diagonals(0..=0).expected()?.to_vec()
}
