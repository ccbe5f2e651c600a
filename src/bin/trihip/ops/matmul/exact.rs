//! Operands whose product makes no rounding error; job/exact.rs says how.

use trihip::DType;

use crate::job::{Index, Line, Number};

/// Up to this K, the magnitudes of real terms add up to less than 2^24, so f32 sums them exactly in
/// any order. Complex terms are four times as large.
const MOST_DENSE_K: usize = 1 << 21;

/// The operands of a product. No sum of consecutive real terms is over 18.
#[derive(Clone, Copy)]
pub(super) struct ExactOperands {
    pub dtype: DType,
    pub k: usize,
    /// B is A transposed. Its odd rows are then made as columns, so that half the sums telescope.
    /// Not all can: those on the diagonal are of squares.
    pub gram: bool,
}

impl ExactOperands {
    fn line(self, which: [usize; 3]) -> Line {
        let growth = if self.dtype.is_complex() { 4 } else { 1 };
        Line {
            sparsity: (self.k * growth).div_ceil(MOST_DENSE_K) as u64,
            ..Line::new(self.dtype, which)
        }
    }

    pub(super) fn a(self, [matrix, row, k]: Index) -> Number {
        let line = self.line([0, matrix, row]);
        if self.gram && row % 2 == 1 { line.as_column(k) } else { line.as_row(k) }
    }

    pub(super) fn b(self, [matrix, k, column]: Index) -> Number {
        self.line([1, matrix, column]).as_column(k)
    }
}

#[cfg(test)]
mod tests {
    use trihip::reference::{self, Input};
    use trihip::{Result, bf16};

    use super::*;
    use crate::job::matrix;

    #[test]
    fn any_dropped_term_and_most_dropped_k_tiles_show_in_bf16() -> Result<()> {
        let (side, k) = (6, 100_001);
        let operands = ExactOperands { dtype: DType::BF16, k, gram: false };
        let a = matrix([side, k], |index| bf16::from_f64(operands.a(index).re));
        let b = matrix([k, side], |index| bf16::from_f64(operands.b(index).re));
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
            let operands = ExactOperands { dtype: DType::F32, k, gram: true };
            let a = matrix([1, k], |index| operands.a(index).re as f32);
            let (a, c) = (Input::new(&a, [1, k])?, Input::new(&[0.0f32], [1, 1])?);
            let expected = reference::matmul(a.clone(), a.transpose(), c).expected()?;
            assert_eq!(expected.compare(&[-1.0])?.examples[0].bound, Some(0.0), "K = {k}");
        }
        Ok(())
    }
}
