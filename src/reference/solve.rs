//! Triangular solves, by definition: X is right if multiplying it back gives B.

use num_complex::Complex;

use super::bound::Bound;
use super::{Expected, Input, matmul};
use crate::types::element::{Element, Solvable};
use crate::types::error::{Error, Result};
use crate::types::triangle::Triangle;

/// A system to check or to solve. Its options are those of [`crate::Solve`].
///
/// A correct X can be far from the true one where A is ill-conditioned, so it is the residual that
/// is checked.
///
/// ```
/// use trihip::Triangle;
/// use trihip::reference::{self, Input};
///
/// let (a, b) = ([2.0f32, f32::NAN, 3.0, 4.0], [2.0, 43.0]);
/// let system = reference::solve_triangular(Triangle::lower(), Input::new(&a, [2, 2])?);
/// assert_eq!(system.solution(Input::new(&b, [2, 1])?)?, [1.0, 10.0]);
/// assert!(system.right_sides(Input::new(&[1.0, 10.0], [2, 1])?)?.compare(&b)?.is_match());
/// assert!(!system.right_sides(Input::new(&[1.0, 10.1], [2, 1])?)?.compare(&b)?.is_match());
/// # Ok::<(), trihip::Error>(())
/// ```
#[must_use]
pub struct Solve<'a, T: Solvable + Element> {
    a: Input<'a, T>,
    part: Triangle,
    right: bool,
}

/// The system `part(A) * X = B`. For an inverse, B is the identity.
pub fn solve_triangular<T: Solvable + Element>(part: Triangle, a: Input<'_, T>) -> Solve<'_, T> {
    Solve { a, part, right: false }
}

impl<'a, T: Solvable + Element> Solve<'a, T> {
    /// With `false`, puts A on the right: `X * part(A) = B`.
    pub fn left(self, left: bool) -> Self {
        Self { right: !left, ..self }
    }

    /// What B must have been if `x` is a backward stable solution. Compare B with it.
    /// docs/oracle.md derives the bound.
    pub fn right_sides(&self, x: Input<'a, T>) -> Result<Expected<'a, T>> {
        let (a, side) = (self.a.clone(), self.side()?);
        let product = match self.right {
            false => matmul(a, x.clone(), x).a_part(self.part),
            true => matmul(x.clone(), a, x).b_part(self.part),
        };
        product.within(&|_| Bound::of_residual(T::DTYPE, side, self.right))
    }

    /// X in row-major order, by substitution in f64. It has B's shape, to which A broadcasts.
    pub fn solution(&self, b: Input<'a, T>) -> Result<Vec<T>> {
        let mut x =
            self.right_sides(b.clone()).and(super::band(.., b.clone()).expected())?.to_vec()?;
        let (batch, rows, columns) = b.matrices("b")?;
        let a = if self.right { self.a.clone().transpose() } else { self.a.clone() };
        let (side, strides) =
            if self.right { (columns, [1, columns]) } else { (rows, [columns, 1]) };
        let mut order: Vec<_> = (0..side).collect();
        if self.part.upper != self.right {
            order.reverse();
        }
        for (matrix, x) in x.chunks_mut((rows * columns).max(1)).enumerate() {
            let mut wide: Vec<Complex<f64>> = x.iter().map(|value| value.to_complex()).collect();
            let mut line = vec![T::zeroed(); side];
            for (solved, &row) in order.iter().enumerate() {
                a.read(a.matrix_start(batch, matrix), row, 0, &mut line);
                for column in 0..x.len() / side {
                    let at = |row: usize| row * strides[0] + column * strides[1];
                    let known = order[..solved].iter().map(|&k| line[k].to_complex() * wide[at(k)]);
                    let left = wide[at(row)] - known.sum::<Complex<f64>>();
                    wide[at(row)] =
                        if self.part.unit { left } else { quotient(left, line[row].to_complex()) };
                }
            }
            x.iter_mut().zip(wide).for_each(|(slot, value)| *slot = T::from_complex(value));
        }
        Ok(x)
    }

    fn side(&self) -> Result<usize> {
        let (_, rows, columns) = self.a.matrices("a")?;
        if self.part.diagonal != 0 {
            return Err(Error::argument("the part", self.part, "a solve needs the main diagonal"));
        }
        self.a.check_shape(
            "a",
            &[&self.a.shape()[..self.a.shape().len() - 2], &[rows; 2]].concat(),
        )?;
        Ok(columns)
    }
}

/// The divisor is scaled first, so that its square neither overflows nor vanishes.
pub(super) fn quotient(top: Complex<f64>, bottom: Complex<f64>) -> Complex<f64> {
    let scale = bottom.re.abs().max(bottom.im.abs());
    if bottom.im == 0.0 { top / bottom.re } else { top / scale / (bottom / scale) }
}
