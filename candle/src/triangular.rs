//! The extension trait.

use std::ops::RangeInclusive;

use candle_core::{Result, Tensor};
use trihip::dynamic::Region;
use trihip::{Rest, Triangle};

use crate::causal::Causal;
use crate::cholesky::{cholesky, cholesky_inverse, cholesky_solve};
use crate::masks::mask;
use crate::product::Product;
use crate::solve::{inverse, solve};
use crate::symmetric::{symm, syr2k};

mod sealed {
    pub trait Sealed {}
    impl Sealed for candle_core::Tensor {}
}

/// trihip's operations, as methods of [`Tensor`]. Each works on the last two axes, and gives a new
/// contiguous tensor. Diagonal `k` is the elements with `column - row == k`.
///
/// What is stored outside a triangle never matters, even NaN.
pub trait Triangular: sealed::Sealed {
    /// Keeps the elements on and below diagonal `k` of each matrix, and zeroes the others.
    fn tril(&self, k: i64) -> Result<Tensor>;

    /// Keeps the elements on and above diagonal `k` of each matrix, and zeroes the others.
    fn triu(&self, k: i64) -> Result<Tensor>;

    /// Keeps some diagonals, and fills the others. `band(i64::MIN..=0, f64::NEG_INFINITY)` is a causal mask.
    fn band(&self, diagonals: RangeInclusive<i64>, fill: f64) -> Result<Tensor>;

    /// Keeps a triangle, with ones on a unit edge. The other half is filled, or is its mirror image.
    fn triangle(&self, part: Triangle, rest: Rest<f64>) -> Result<Tensor>;

    /// A product with `b`, in which any of the three matrices may be a triangle or a band. Batch axes
    /// broadcast, and a tensor of one axis is a vector.
    fn product(&self, b: &Tensor) -> Product;

    /// The symmetric matrix of which this holds `part`, times `b`.
    fn symm(&self, part: Triangle, b: &Tensor) -> Result<Tensor>;

    /// `part` of `self * bᵀ + b * selfᵀ`.
    fn syr2k(&self, part: Triangle, b: &Tensor, rest: Rest<f64>) -> Result<Tensor>;

    /// Solves `part(self) * x = b`. Batch axes broadcast, and a `b` of one axis is a vector.
    fn solve_triangular(&self, part: Triangle, b: &Tensor) -> Result<Tensor>;

    /// Solves `x * part(self) = b`.
    fn solve_triangular_right(&self, part: Triangle, b: &Tensor) -> Result<Tensor>;

    /// The inverse of `part` of each matrix, with zeros in its other half.
    fn triangular_inverse(&self, part: Triangle) -> Result<Tensor>;

    /// The Cholesky factor of the matrix of which this holds `part`, with zeros in its other half. That
    /// of a matrix that is not positive definite holds NaN. As in PyTorch, the gradient is symmetric.
    fn cholesky(&self, part: Triangle) -> Result<Tensor>;

    /// Also gives an i32 for each matrix: 0, or the order of its first leading minor that is not
    /// positive definite.
    fn cholesky_with_info(&self, part: Triangle) -> Result<(Tensor, Tensor)>;

    /// Solves `a * x = b`, where this is the Cholesky factor of `a`.
    fn cholesky_solve(&self, part: Triangle, b: &Tensor) -> Result<Tensor>;

    /// The inverse of the matrix whose Cholesky factor this is.
    fn cholesky_inverse(&self, part: Triangle) -> Result<Tensor>;

    /// Linear attention, with this as the queries: see [`trihip::causal_matmul`].
    fn causal_matmul(&self, k: &Tensor, v: &Tensor) -> Causal;

    /// The gated delta rule, with this as the queries: see [`trihip::delta_rule`]. It has no gradient.
    fn delta_rule(&self, k: &Tensor, v: &Tensor, beta: &Tensor) -> Causal;
}

impl Triangular for Tensor {
    fn tril(&self, k: i64) -> Result<Tensor> {
        self.band(i64::MIN..=k, 0.0)
    }

    fn triu(&self, k: i64) -> Result<Tensor> {
        self.band(k..=i64::MAX, 0.0)
    }

    fn band(&self, diagonals: RangeInclusive<i64>, fill: f64) -> Result<Tensor> {
        mask(self, Region::Band(*diagonals.start(), *diagonals.end()), Rest::Fill(fill))
    }

    fn triangle(&self, part: Triangle, rest: Rest<f64>) -> Result<Tensor> {
        mask(self, Region::Triangle(part), rest)
    }

    fn product(&self, b: &Tensor) -> Product {
        Product::new(self, b)
    }

    fn symm(&self, part: Triangle, b: &Tensor) -> Result<Tensor> {
        symm(part, self, b)
    }

    fn syr2k(&self, part: Triangle, b: &Tensor, rest: Rest<f64>) -> Result<Tensor> {
        syr2k(part, self, b, rest)
    }

    fn solve_triangular(&self, part: Triangle, b: &Tensor) -> Result<Tensor> {
        solve(part, self, b, true)
    }

    fn solve_triangular_right(&self, part: Triangle, b: &Tensor) -> Result<Tensor> {
        solve(part, self, b, false)
    }

    fn triangular_inverse(&self, part: Triangle) -> Result<Tensor> {
        inverse(part, self)
    }

    fn cholesky(&self, part: Triangle) -> Result<Tensor> {
        Ok(cholesky(part, self, false)?.0)
    }

    fn cholesky_with_info(&self, part: Triangle) -> Result<(Tensor, Tensor)> {
        let (factor, info) = cholesky(part, self, true)?;
        Ok((factor, info.expect("it has a second result")))
    }

    fn cholesky_solve(&self, part: Triangle, b: &Tensor) -> Result<Tensor> {
        cholesky_solve(part, self, b)
    }

    fn cholesky_inverse(&self, part: Triangle) -> Result<Tensor> {
        cholesky_inverse(part, self)
    }

    fn causal_matmul(&self, k: &Tensor, v: &Tensor) -> Causal {
        Causal::new([self, k, v], None)
    }

    fn delta_rule(&self, k: &Tensor, v: &Tensor, beta: &Tensor) -> Causal {
        Causal::new([self, k, v], Some(beta))
    }
}
