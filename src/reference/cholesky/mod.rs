//! Cholesky factors, by definition: L is right if it is triangular with a positive diagonal, and
//! multiplying it back gives A.

mod factored;
mod wide;

use std::ops::Range;

pub use factored::{CholeskyInverse, CholeskySolve, cholesky_inverse, cholesky_solve};
use wide::{Errors, Judge, Lower, Number, Wide, magnitude};

use super::{Comparison, Input};
use crate::types::element::{Element, Solvable};
use crate::types::error::Result;
use crate::types::triangle::Triangle;

/// A factorisation to check or to work out.
///
/// A correct factor can be far from the true one where A is ill-conditioned, so it is the residual
/// that is checked.
///
/// ```
/// use trihip::Triangle;
/// use trihip::reference::{self, Input};
///
/// let a = Input::new(&[4.0f32, f32::NAN, 2.0, 10.0], [2, 2])?;
/// let cholesky = reference::cholesky(Triangle::lower(), a);
/// assert_eq!(cholesky.solution()?, (vec![2.0, 0.0, 1.0, 3.0], vec![0]));
/// assert!(cholesky.compare(Input::new(&[2.0, 0.0, 1.0, 3.0], [2, 2])?)?.is_match());
/// assert!(!cholesky.compare(Input::new(&[2.0, 0.0, 1.0, -3.0], [2, 2])?)?.is_match());
/// # Ok::<(), trihip::Error>(())
/// ```
#[must_use]
pub struct Cholesky<'a, T: Solvable + Element> {
    a: Input<'a, T>,
    part: Triangle,
}

/// The factor of the Hermitian matrix whose `part` A holds, with zeros in its other half.
pub fn cholesky<T: Solvable + Element>(part: Triangle, a: Input<'_, T>) -> Cholesky<'_, T> {
    Cholesky { a, part }
}

impl<'a, T: Solvable + Element> Cholesky<'a, T> {
    /// The factor in row-major order, worked out in f64, and each matrix's `info`. A factor is NaN
    /// from its first bad pivot on.
    pub fn solution(&self) -> Result<(Vec<T>, Vec<i32>)> {
        let a = Lower::new("a", Wide::of(&self.a), self.part)?;
        let (factor, info) = solution(&a, self.part.upper)?;
        Ok((factor.into_iter().map(T::from_complex).collect(), info))
    }

    /// Compares each element of `factor` with the value that A and the elements before it call for.
    /// That bounds `L * L^H - A` as docs/oracle.md derives. A pivot that is within the bound of
    /// zero may fail or not, but the factor must be NaN from a failure on.
    pub fn compare(&self, factor: Input<'a, T>) -> Result<Comparison<T>> {
        self.compare_piece(0..factor.shape().iter().product(), factor)
    }

    /// The same for the elements at some row-major positions.
    pub fn compare_piece(
        &self,
        piece: Range<usize>,
        factor: Input<'a, T>,
    ) -> Result<Comparison<T>> {
        let a = Lower::new("a", Wide::of(&self.a), self.part)?;
        let mut judge = Judge::new(factor.shape(), T::DTYPE, &piece)?;
        compare(&a, Wide::of(&factor), self.part, piece, &mut judge)?;
        Ok(judge.comparison())
    }
}

/// `a - sum(own[k] * conj(other[k]))`, and the sum of the terms' magnitudes and of their squares.
fn remainder(a: Number, own: &[Number], other: &[Number], floor: f64) -> (Number, [f64; 2]) {
    let (mut left, mut sizes) = (a, [magnitude(a), a.norm_sqr()]);
    for (own, other) in own.iter().zip(other) {
        let term = own * other.conj();
        left -= term;
        sizes[0] += (magnitude(*own) + floor) * (magnitude(*other) + floor);
        sizes[1] += term.norm_sqr();
    }
    (left, sizes)
}

fn root(pivot: f64) -> f64 {
    if pivot > 0.0 && pivot.is_finite() { pivot.sqrt() } else { f64::NAN }
}

fn solution(a: &Lower, upper: bool) -> Result<(Vec<Number>, Vec<i32>)> {
    let (side, batch) = (a.side, a.batch());
    let matrices: usize = batch.iter().product();
    let (mut factors, mut info) = (wide::zeros(matrices * side * side)?, vec![0; matrices]);
    for (matrix, l) in factors.chunks_mut((side * side).max(1)).enumerate() {
        for row in 0..side {
            for (column, given) in a.row(batch, matrix, row).into_iter().enumerate() {
                let [own, other] = [row, column].map(|line| &l[line * side..][..column]);
                let (left, _) = remainder(given, own, other, 0.0);
                l[row * side + column] = match column < row {
                    true => left / l[column * side + column].re,
                    false => root(left.re).into(),
                };
            }
            if info[matrix] == 0 && l[row * side + row].re.is_nan() {
                info[matrix] = row as i32 + 1;
            }
        }
        for row in (0..side).filter(|_| upper) {
            for column in 0..row {
                l[column * side + row] = std::mem::take(&mut l[row * side + column]).conj();
            }
        }
    }
    Ok((factors, info))
}

fn compare(
    a: &Lower,
    factor: Wide,
    part: Triangle,
    piece: Range<usize>,
    judge: &mut Judge,
) -> Result<()> {
    let l = Lower::new("the factor", factor, part)?;
    l.matrices.check_fits("the factor", [a.side; 2], &[&a.matrices])?;
    let (side, batch) = (a.side, l.batch());
    // The rows of L that have been read, of one matrix.
    let (mut rows, mut held) = (vec![Vec::new(); side], usize::MAX);
    for position in piece {
        let (matrix, at) = (position / (side * side), [position / side % side, position % side]);
        let [row, column] = if part.upper { [at[1], at[0]] } else { at };
        if column > row {
            judge.exactly(position, l.matrices.element(batch, matrix, at), 0.0.into());
            continue;
        }
        if std::mem::replace(&mut held, matrix) != matrix {
            rows.iter_mut().for_each(Vec::clear);
        }
        for line in [row, column] {
            if rows[line].is_empty() {
                rows[line] = l.row(batch, matrix, line);
            }
        }
        let (found, pivot) = (rows[row][column], rows[column][column].re);
        let given = a.element(batch, matrix, [row, column]);
        let given = if row == column { given.re.into() } else { given };
        let errors = Errors::new(judge.dtype, column);
        let (left, sizes) =
            remainder(given, &rows[row][..column], &rows[column][..column], errors.floor);
        let turned = |value: Number| if part.upper { value.conj() } else { value };
        if column < row {
            let bound = errors.bound(sizes[0]) / pivot + errors.floor * errors.storing;
            let unit = errors.unit(sizes) / pivot + errors.floor * errors.storing;
            judge.within(position, turned(found), turned(left / pivot), [bound, unit]);
            continue;
        }
        // The pivot itself is compared, since the root of a tiny one magnifies its error.
        let bound = errors.bound(sizes[0] + (errors.floor * pivot).max(0.0));
        let error = (pivot * pivot - left.re).abs();
        let is_right = match found.is_nan() {
            true => root(left.re - bound).is_nan(),
            false => found.im == 0.0 && pivot > 0.0 && error <= bound && bound.is_finite(),
        };
        let expected = root(left.re);
        judge.measure(error / errors.unit(sizes));
        judge.record(is_right, position, found, expected.into(), Some(bound / (2.0 * expected)));
    }
    Ok(())
}
