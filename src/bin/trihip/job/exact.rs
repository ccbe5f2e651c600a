//! Operands on which products and solves make no rounding error, so that one wrong term shows.
//!
//! No term is zero, and yet the sum of any run of consecutive terms is small enough for bf16 to hold
//! exactly, however long the run. Each element is a function of its index, so none need be stored.

use trihip::{Complex, DType};

use super::sample::{Sample, noise};
use super::solve::System;

type Number = Complex<f64>;

/// A matrix of the batch, a row and a column.
pub(super) type Index = [usize; 3];

/// Up to this K, the magnitudes of real terms add up to less than 2^24, so f32 sums them exactly in
/// any order. Complex terms are four times as large.
const MOST_DENSE_K: usize = 1 << 21;

/// A row of A or a column of B, made from a random sequence.
///
/// A row of `u` is `u1 - u0, u1, u2 - u1, u2, ...` and a column of `v` is `v0, v1 - v0, v1, v2 - v1, ...`,
/// so their product telescopes: its first `2m` terms add up to `um * vm - u0 * v0`. Those of a step
/// of k do not cancel, so a step that is dropped or repeated shows too.
#[derive(Clone, Copy)]
struct Line {
    seed: u64,
    complex: bool,
    /// One element of the sequence in this many is not zero.
    sparsity: u64,
}

impl Line {
    fn new(dtype: DType, [operand, matrix, number]: [usize; 3]) -> Self {
        let seed = noise(noise(2 * matrix as u64 + operand as u64) ^ number as u64);
        Self { seed, complex: dtype.is_complex(), sparsity: 1 }
    }

    /// It is odd and even in turn, so that no difference is zero.
    fn sequence(self, m: usize) -> Number {
        let noise = noise(self.seed.wrapping_add(m as u64));
        if self.sparsity > 1 && !(noise >> 4).is_multiple_of(self.sparsity) {
            return 0.0.into();
        }
        let values = [[-3.0, -1.0, 1.0, 3.0], [-2.0, -2.0, 2.0, 2.0]][m % 2];
        let part = |bits: u64| values[bits as usize % 4];
        Number::new(part(noise), if self.complex { part(noise >> 2) } else { 0.0 })
    }

    fn as_row(self, k: usize) -> Number {
        let next = self.sequence(k / 2 + 1);
        if k.is_multiple_of(2) { next - self.sequence(k / 2) } else { next }
    }

    fn as_column(self, k: usize) -> Number {
        let own = self.sequence(k / 2);
        if k.is_multiple_of(2) { own } else { self.sequence(k / 2 + 1) - own }
    }

    /// The sum of the first `count` terms of this row times a column, plus a constant.
    fn running_sum(self, column: Self, count: usize) -> Number {
        self.sequence(count.div_ceil(2)) * column.sequence(count / 2)
    }
}

/// The factors of a product. No sum of consecutive real terms is over 18.
#[derive(Clone, Copy)]
pub(super) struct Factors {
    pub k: usize,
    /// B is A transposed. Its odd rows are then made as columns, so that half the sums telescope.
    /// Not all can: those on the diagonal are of squares.
    pub gram: bool,
}

impl Factors {
    fn line<T: Sample>(self, which: [usize; 3]) -> Line {
        let growth = if T::DTYPE.is_complex() { 4 } else { 1 };
        Line {
            sparsity: (self.k * growth).div_ceil(MOST_DENSE_K) as u64,
            ..Line::new(T::DTYPE, which)
        }
    }

    pub(super) fn a<T: Sample>(self, [matrix, row, k]: Index) -> T {
        let line = self.line::<T>([0, matrix, row]);
        T::from_complex(if self.gram && row % 2 == 1 { line.as_column(k) } else { line.as_row(k) })
    }

    pub(super) fn b<T: Sample>(self, [matrix, k, column]: Index) -> T {
        T::from_complex(self.line::<T>([1, matrix, column]).as_column(k))
    }
}

/// A system whose solution is known, and which substitution solves exactly, in blocks or not.
#[derive(Clone, Copy)]
pub(super) struct Equations {
    pub system: System,
    pub side: usize,
    /// Whether every matrix of the batch has the same A.
    pub shares_a: bool,
}

/// Scales A off its diagonal. Then no partial right-hand side is zero, so that rounding it to 16 bits
/// removes the small errors of inexact matrix cores. It is at most 178 of these, which bf16 holds.
const OFF_DIAGONAL: f64 = 1.0 / 32.0;

impl Equations {
    /// A system on the right is the transpose of one on the left.
    fn on_the_left(self, [matrix, row, column]: Index) -> Index {
        if self.system.right { [matrix, column, row] } else { [matrix, row, column] }
    }

    fn row<T: Sample>(self, matrix: usize, row: usize) -> Line {
        Line::new(T::DTYPE, [0, if self.shares_a { 0 } else { matrix }, row])
    }

    /// The sign of a row, and that of its pivot.
    fn signs<T: Sample>(self, matrix: usize, row: usize) -> [f64; 2] {
        let bits = self.row::<T>(matrix, row).seed;
        [bits & 1 == 1, bits & 2 == 2 && self.system.part.reads(row, row)]
            .map(|minus| if minus { -1.0 } else { 1.0 })
    }

    /// An inverse has no B to choose. Apart from random signs, its A has the coefficients of the power
    /// series `(1 + z + z²) / (1 - z)` on its diagonals: 1, 2, 3, 3, ... So X has those of the reciprocal:
    /// 1, -2, 1, over and over. A run of terms cancels only if 3 divides its length.
    pub(super) fn a<T: Sample>(self, index: Index) -> T {
        if self.system.inverts {
            let [matrix, row, column] = index;
            let ([down, pivot], [across, _]) =
                (self.signs::<T>(matrix, row), self.signs::<T>(matrix, column));
            return T::from_f64(pivot * down * across * (1 + row.abs_diff(column).min(2)) as f64);
        }
        let [matrix, row, k] = self.on_the_left(index);
        let value = match row == k {
            true => self.signs::<T>(matrix, row)[1].into(),
            false => self.row::<T>(matrix, row).as_row(k) * OFF_DIAGONAL,
        };
        T::from_complex(if self.system.conj[0] { value.conj() } else { value })
    }

    pub(super) fn x<T: Sample>(self, index: Index) -> T {
        if self.system.inverts {
            let [matrix, row, column] = index;
            let ([down, _], [across, pivot]) =
                (self.signs::<T>(matrix, row), self.signs::<T>(matrix, column));
            let live = row == column || self.system.part.reads(row, column);
            let value = pivot * down * across * [1.0, -2.0, 1.0][row.abs_diff(column) % 3];
            return T::from_f64(if live { value } else { 0.0 });
        }
        let [matrix, k, column] = self.on_the_left(index);
        T::from_complex(Line::new(T::DTYPE, [1, matrix, column]).as_column(k))
    }

    /// `A * X`, or with `conj` what must be stored for its conjugate to be that.
    pub(super) fn b<T: Sample>(self, index: Index, conj: bool) -> T {
        let [matrix, row, column] = self.on_the_left(index);
        let (a, x) = (self.row::<T>(matrix, row), Line::new(T::DTYPE, [1, matrix, column]));
        let upper = self.system.part.reads(0, 1) != self.system.right;
        let [first, end] = if upper { [row + 1, self.side] } else { [0, row] };
        let others = (a.running_sum(x, end) - a.running_sum(x, first)) * OFF_DIAGONAL;
        let value = others + x.as_column(row) * self.signs::<T>(matrix, row)[1];
        T::from_complex(if conj { value.conj() } else { value })
    }
}

#[cfg(test)]
mod tests {
    use trihip::reference::{self, Input};
    use trihip::{Result, Triangle, bf16};

    use super::*;

    fn matrix<T>([rows, columns]: [usize; 2], value: impl Fn(Index) -> T) -> Vec<T> {
        (0..rows * columns).map(|at| value([0, at / columns, at % columns])).collect()
    }

    #[test]
    fn any_dropped_term_and_most_dropped_steps_show_in_bf16() -> Result<()> {
        let (side, k) = (6, 100_001);
        let factors = Factors { k, gram: false };
        let a = matrix([side, k], |index| factors.a::<bf16>(index));
        let b = matrix([k, side], |index| factors.b::<bf16>(index));
        let c = vec![bf16::ZERO; side * side];
        let (left, right) = (Input::new(&a, [side, k])?, Input::new(&b, [k, side])?);
        let expected = reference::matmul(left, right, Input::new(&c, [side, side])?).expected()?;
        let mismatches = |dropped: std::ops::Range<usize>| {
            let found = matrix([side, side], |[_, i, j]| {
                let kept = (0..dropped.start).chain(dropped.end..k);
                bf16::from_f32(
                    kept.map(|at| a[i * k + at].to_f32() * b[at * side + j].to_f32()).sum(),
                )
            });
            expected.compare(&found).map(|comparison| comparison.mismatches)
        };
        assert_eq!(mismatches(0..0)?, 0);
        for term in [0, 1, 54_322, 77_775, k - 1] {
            assert_eq!(mismatches(term..term + 1)?, 36, "term {term}");
        }
        assert!(mismatches(6400..6464)? > 18);
        Ok(())
    }

    #[test]
    fn the_longest_products_are_still_exact() -> Result<()> {
        for k in [MOST_DENSE_K, 2 * MOST_DENSE_K] {
            let factors = Factors { k, gram: true };
            let a = matrix([1, k], |index| factors.a::<f32>(index));
            let (a, c) = (Input::new(&a, [1, k])?, Input::new(&[0.0f32], [1, 1])?);
            let expected = reference::matmul(a.clone(), a.transpose(), c).expected()?;
            assert_eq!(expected.compare(&[-1.0])?.examples[0].bound, Some(0.0), "K = {k}");
        }
        Ok(())
    }

    #[test]
    fn a_times_x_is_b_with_no_rounding_to_bf16() -> Result<()> {
        let side = 150;
        for flags in 0..16 {
            let [upper, unit, right, inverts] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
            let part = if upper { Triangle::upper() } else { Triangle::lower() };
            let part = if unit { part.unit() } else { part };
            let system = System { part, right, inverts, conj: [false; 2] };
            let equations = Equations { system, side, shares_a: false };
            let a = matrix([side; 2], |index| equations.a::<bf16>(index));
            let x = matrix([side; 2], |index| equations.x::<bf16>(index));
            let b = matrix([side; 2], |index @ [_, row, column]| match inverts {
                true => f32::from(row == column),
                false => equations.b::<bf16>(index, false).to_f32(),
            });
            let (a, x, c) = (
                Input::new(&a, [side; 2])?,
                Input::new(&x, [side; 2])?,
                Input::new(&b, [side; 2])?,
            );
            let product = match right {
                false => reference::matmul(a, x, c).a_part(part),
                true => reference::matmul(x, a, c).b_part(part),
            };
            assert!(product.expected()?.to_vec()? == b, "{system:?}");
        }
        Ok(())
    }
}
