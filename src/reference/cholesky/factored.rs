//! Solves and inverses from a Cholesky factor, by definition: X is right if `L * L^H * X` is B.

use std::ops::Range;

use super::wide::{Errors, Judge, Lower, Number, Wide, magnitude, zeros};
use crate::reference::input::matrices_of;
use crate::reference::solve::quotient;
use crate::reference::{Comparison, Input};
use crate::types::element::{Element, Solvable};
use crate::types::error::Result;
use crate::types::triangle::Triangle;

/// A system to check or to solve. B has rows and columns: a single right-hand side is one column.
///
/// ```
/// use trihip::Triangle;
/// use trihip::reference::{self, Input};
///
/// let l = Input::new(&[2.0f32, f32::NAN, 1.0, 3.0], [2, 2])?;
/// let system = reference::cholesky_solve(Triangle::lower(), l, Input::new(&[8.0, 22.0], [2, 1])?);
/// assert_eq!(system.solution()?, [1.0, 2.0]);
/// assert!(system.compare(Input::new(&[1.0, 2.0], [2, 1])?)?.is_match());
/// assert!(!system.compare(Input::new(&[1.0, 2.1], [2, 1])?)?.is_match());
/// # Ok::<(), trihip::Error>(())
/// ```
#[must_use]
pub struct CholeskySolve<'a, T: Solvable + Element> {
    factor: Input<'a, T>,
    b: Input<'a, T>,
    part: Triangle,
}

/// The system `A * X = B`, where `part` of `factor` is A's Cholesky factor.
pub fn cholesky_solve<'a, T: Solvable + Element>(
    part: Triangle,
    factor: Input<'a, T>,
    b: Input<'a, T>,
) -> CholeskySolve<'a, T> {
    CholeskySolve { factor, b, part }
}

impl<'a, T: Solvable + Element> CholeskySolve<'a, T> {
    /// X in row-major order, by substitution in f64. It has B's shape, to which the factor
    /// broadcasts.
    pub fn solution(&self) -> Result<Vec<T>> {
        Ok(self.system()?.solution()?.into_iter().map(T::from_complex).collect())
    }

    /// Compares B, as `actual`, with `A * X`, within the bound that docs/oracle.md derives.
    pub fn compare(&self, x: Input<'a, T>) -> Result<Comparison<T>> {
        self.compare_piece(0..x.shape().iter().product(), x)
    }

    /// The same for the elements at some row-major positions.
    pub fn compare_piece(&self, piece: Range<usize>, x: Input<'a, T>) -> Result<Comparison<T>> {
        self.system()?.compare_piece(piece, &x)
    }

    fn system(&self) -> Result<System<'_>> {
        let l = Lower::new("the factor", Wide::of(&self.factor), self.part)?;
        Ok(System { l, b: Some(Wide::of(&self.b)) })
    }
}

/// An inverse to check or to work out.
///
/// ```
/// use trihip::Triangle;
/// use trihip::reference::{self, Input};
///
/// let l = Input::new(&[1.0f32, f32::NAN, 2.0, 1.0], [2, 2])?;
/// let inverse = reference::cholesky_inverse(Triangle::lower(), l);
/// assert_eq!(inverse.solution()?, [5.0, -2.0, -2.0, 1.0]);
/// assert!(inverse.compare(Input::new(&[5.0, -2.0, -2.0, 1.0], [2, 2])?)?.is_match());
/// assert!(!inverse.compare(Input::new(&[5.0, 0.0, -2.0, 1.0], [2, 2])?)?.is_match());
/// # Ok::<(), trihip::Error>(())
/// ```
#[must_use]
pub struct CholeskyInverse<'a, T: Solvable + Element> {
    factor: Input<'a, T>,
    part: Triangle,
}

/// The inverse of A, where `part` of `factor` is A's Cholesky factor.
pub fn cholesky_inverse<T: Solvable + Element>(
    part: Triangle,
    factor: Input<'_, T>,
) -> CholeskyInverse<'_, T> {
    CholeskyInverse { factor, part }
}

impl<'a, T: Solvable + Element> CholeskyInverse<'a, T> {
    /// The inverse in row-major order, by substitution in f64.
    pub fn solution(&self) -> Result<Vec<T>> {
        Ok(self.system()?.solution()?.into_iter().map(T::from_complex).collect())
    }

    /// Compares the identity, as `actual`, with `A * X`, within the bound that docs/oracle.md gives.
    pub fn compare(&self, x: Input<'a, T>) -> Result<Comparison<T>> {
        self.compare_piece(0..x.shape().iter().product(), x)
    }

    /// The same for the elements at some row-major positions.
    pub fn compare_piece(&self, piece: Range<usize>, x: Input<'a, T>) -> Result<Comparison<T>> {
        self.system()?.compare_piece(piece, &x)
    }

    fn system(&self) -> Result<System<'_>> {
        Ok(System { l: Lower::new("the factor", Wide::of(&self.factor), self.part)?, b: None })
    }
}

struct System<'a> {
    l: Lower<'a>,
    /// `None` for the identity.
    b: Option<Wide<'a>>,
}

impl System<'_> {
    fn b_at(&self, batch: &[usize], matrix: usize, at: [usize; 2]) -> Number {
        self.b.as_ref().map_or(f64::from(at[0] == at[1]).into(), |b| b.element(batch, matrix, at))
    }

    /// The array that has B's shape, and its columns.
    fn sides(&self) -> Result<(&Wide<'_>, usize)> {
        let b = self.b.as_ref().unwrap_or(&self.l.matrices);
        let (.., columns) = matrices_of("b", b.shape)?;
        b.check_fits("b", [self.l.side, columns], &[])?;
        Ok((b, columns))
    }

    fn rows(&self, batch: &[usize], matrix: usize) -> Vec<Vec<Number>> {
        (0..self.l.side).map(|row| self.l.row(batch, matrix, row)).collect()
    }

    fn solution(&self) -> Result<Vec<Number>> {
        let ((b, columns), side) = (self.sides()?, self.l.side);
        b.check_fits("b", [side, columns], &[&self.l.matrices])?;
        let (batch, ..) = matrices_of("b", b.shape)?;
        let mut all = zeros(b.shape.iter().product())?;
        for (matrix, solved) in all.chunks_mut((side * columns).max(1)).enumerate() {
            let l = self.rows(batch, matrix);
            for column in 0..columns {
                let mut x = Vec::with_capacity(side);
                for (row, own) in l.iter().enumerate() {
                    let known: Number = own.iter().zip(&x).map(|(l, x)| l * x).sum();
                    x.push(quotient(self.b_at(batch, matrix, [row, column]) - known, own[row]));
                }
                for (row, own) in l.iter().enumerate().rev() {
                    let value = quotient(x[row], own[row].conj());
                    solved[row * columns + column] = value;
                    x.iter_mut().zip(own).for_each(|(x, l)| *x -= l.conj() * value);
                }
            }
        }
        Ok(all)
    }

    fn compare_piece<T: Solvable + Element>(
        &self,
        piece: Range<usize>,
        x: &Input<T>,
    ) -> Result<Comparison<T>> {
        let mut judge = Judge::new(x.shape(), T::DTYPE, &piece)?;
        self.compare(piece, &Wide::of(x), &mut judge)?;
        Ok(judge.comparison())
    }

    fn compare(&self, piece: Range<usize>, x: &Wide, judge: &mut Judge) -> Result<()> {
        let ((b, columns), side) = (self.sides()?, self.l.side);
        x.check_fits("x", [side, columns], &[&self.l.matrices, b])?;
        let (batch, ..) = matrices_of("x", x.shape)?;
        // Each of the two solves rounds its result when it halves the system, and once at the end.
        // An inverse also has the errors of a product.
        let errors = Errors::new(judge.dtype, side);
        let stages = if self.b.is_some() { 2.0 } else { 3.0 };
        let halvings = f64::from(side.next_power_of_two().ilog2()) * errors.storing;
        let (mut l, mut held) = (Vec::new(), usize::MAX);
        let mut halves = vec![Vec::new(); columns];
        for position in piece {
            let (matrix, row) = (position / (side * columns), position / columns % side);
            let column = position % columns;
            if std::mem::replace(&mut held, matrix) != matrix {
                l = self.rows(batch, matrix);
                halves.iter_mut().for_each(Vec::clear);
            }
            if halves[column].is_empty() {
                halves[column] =
                    self.half(&l, |at| x.element(batch, matrix, at), column, errors.floor);
            }
            let (mut product, mut size) = (Number::default(), 0.0);
            for (l, (value, bound)) in l[row].iter().zip(&halves[column]) {
                product += l * value;
                size += magnitude(*l) * (bound + errors.floor);
            }
            let bound = stages * errors.bound(size) + halvings * size;
            let unit = stages * errors.unit([size, size * size]);
            judge.within(position, self.b_at(batch, matrix, [row, column]), product, [bound, unit]);
        }
        Ok(())
    }

    /// A column of `L^H * X`, with the sum of the magnitudes of each element's terms.
    ///
    /// An element of an inverse is a sum of products, whose magnitudes add up to no more than the
    /// root of the product of its two diagonal elements. Its error goes by that, not by its own size.
    fn half(
        &self,
        l: &[Vec<Number>],
        x: impl Fn([usize; 2]) -> Number,
        column: usize,
        floor: f64,
    ) -> Vec<(Number, f64)> {
        let mut sums = vec![(Number::default(), 0.0); l.len()];
        let root = |at: usize| x([at, at]).re.abs().sqrt();
        for (row, own) in l.iter().enumerate() {
            let value = x([row, column]);
            let size = if self.b.is_some() { magnitude(value) } else { root(row) * root(column) };
            for (sum, l) in sums.iter_mut().zip(own) {
                *sum = (sum.0 + l.conj() * value, sum.1 + magnitude(*l) * (size + floor));
            }
        }
        sums
    }
}
