//! Systems that are solved with no rounding error; job/exact.rs says how.

use trihip::DType;

use super::job::System;
use crate::job::{Index, Line, Number};

/// A system whose solution is known, and which substitution solves exactly, in blocks or not.
#[derive(Clone, Copy)]
pub(super) struct Equations {
    pub dtype: DType,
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

    fn row(self, matrix: usize, row: usize) -> Line {
        Line::new(self.dtype, [0, if self.shares_a { 0 } else { matrix }, row])
    }

    /// The sign of a row, and that of its pivot.
    fn signs(self, matrix: usize, row: usize) -> [f64; 2] {
        let bits = self.row(matrix, row).seed;
        [bits & 1 == 1, bits & 2 == 2 && self.system.part.reads(row, row)]
            .map(|minus| if minus { -1.0 } else { 1.0 })
    }

    /// An inverse has no B to choose. Apart from random signs, its A has the coefficients of the power
    /// series `(1 + z + z²) / (1 - z)` on its diagonals: 1, 2, 3, 3, ... So X has those of the reciprocal:
    /// 1, -2, 1, over and over. A run of terms cancels only if 3 divides its length.
    pub(super) fn a(self, index: Index) -> Number {
        if self.system.inverts {
            let [matrix, row, column] = index;
            let ([down, pivot], [across, _]) =
                (self.signs(matrix, row), self.signs(matrix, column));
            return Number::from(pivot * down * across * (1 + row.abs_diff(column).min(2)) as f64);
        }
        let [matrix, row, k] = self.on_the_left(index);
        let value = match row == k {
            true => self.signs(matrix, row)[1].into(),
            false => self.row(matrix, row).as_row(k) * OFF_DIAGONAL,
        };
        if self.system.conj[0] { value.conj() } else { value }
    }

    pub(super) fn x(self, index: Index) -> Number {
        if self.system.inverts {
            let [matrix, row, column] = index;
            let ([down, _], [across, pivot]) =
                (self.signs(matrix, row), self.signs(matrix, column));
            let live = row == column || self.system.part.reads(row, column);
            let value = pivot * down * across * [1.0, -2.0, 1.0][row.abs_diff(column) % 3];
            return Number::from(if live { value } else { 0.0 });
        }
        let [matrix, k, column] = self.on_the_left(index);
        Line::new(self.dtype, [1, matrix, column]).as_column(k)
    }

    /// `A * X`, or with `conj` what must be stored for its conjugate to be that.
    pub(super) fn b(self, index: Index, conj: bool) -> Number {
        let [matrix, row, column] = self.on_the_left(index);
        let (a, x) = (self.row(matrix, row), Line::new(self.dtype, [1, matrix, column]));
        let upper = self.system.part.reads(0, 1) != self.system.right;
        let [first, end] = if upper { [row + 1, self.side] } else { [0, row] };
        let others = (a.running_sum(x, end) - a.running_sum(x, first)) * OFF_DIAGONAL;
        let value = others + x.as_column(row) * self.signs(matrix, row)[1];
        if conj { value.conj() } else { value }
    }
}

#[cfg(test)]
mod tests {
    use trihip::reference::{self, Input};
    use trihip::{Result, Triangle, bf16};

    use super::*;
    use crate::job::matrix;

    #[test]
    fn a_times_x_is_b_with_no_rounding_to_bf16() -> Result<()> {
        let side = 150;
        for flags in 0..16 {
            let [upper, unit, right, inverts] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
            let part = if upper { Triangle::upper() } else { Triangle::lower() };
            let part = if unit { part.unit() } else { part };
            let system = System { part, right, inverts, conj: [false; 2] };
            let equations = Equations { dtype: DType::BF16, system, side, shares_a: false };
            let a = matrix([side; 2], |index| bf16::from_f64(equations.a(index).re));
            let x = matrix([side; 2], |index| bf16::from_f64(equations.x(index).re));
            let b = matrix([side; 2], |index @ [_, row, column]| match inverts {
                true => f32::from(row == column),
                false => bf16::from_f64(equations.b(index, false).re).to_f32(),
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
