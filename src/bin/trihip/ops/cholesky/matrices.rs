//! Positive definite matrices. Each element is a function of its index, so none need be stored.

use trihip::DType;

use crate::job::{Index, Line, Number};

/// Bits that look random, and differ for each matrix and number.
fn noise(dtype: DType, matrix: usize, number: usize) -> u64 {
    Line::new(dtype, [0, matrix, number]).seed
}

/// The diagonal is from 2 to 3. The other elements are random, and shift an eigenvalue by under 1.4.
pub fn random(dtype: DType, side: usize, [matrix, row, column]: Index) -> Number {
    let bits = noise(dtype, matrix, row.max(column) * side + row.min(column));
    let [re, im] = [bits, bits >> 32].map(|half| f64::from(half as i32) / f64::from(i32::MAX));
    let value = Number::new(re, if row > column { im } else { -im }) * 0.8 / (side as f64).sqrt();
    if row == column { (2.5 + re / 2.0).into() } else { value }
}

/// A matrix that is factored with no rounding error, so that one wrong term shows.
///
/// Apart from a sign for each row and column and a power of two for each row, the diagonals of its
/// lower factor hold 1, -2, 1, over and over. No term is zero, and every sum is a small integer.
#[derive(Clone, Copy)]
pub struct Exact(pub DType);

const PERIOD: [f64; 3] = [1.0, -2.0, 1.0];

impl Exact {
    /// A's elements reach twice the side, and bf16 holds the integers only up to 256.
    pub fn is_exact_at(self, side: usize) -> bool {
        self.0.size() > 2 || side <= 126
    }

    /// The sign of a row, which may be imaginary, and its size.
    fn scale(self, matrix: usize, row: usize) -> (Number, f64) {
        let bits = noise(self.0, matrix, row) as usize;
        let signs = [1.0.into(), (-1.0).into(), Number::I, -Number::I];
        (signs[bits % if self.0.is_complex() { 4 } else { 2 }], [0.5, 1.0, 2.0][bits / 4 % 3])
    }

    /// In either half.
    pub fn a(self, [matrix, row, column]: Index) -> Number {
        let [(down, first), (across, second)] = [row, column].map(|at| self.scale(matrix, at));
        let (terms, apart) = (row.min(column) + 1, row.abs_diff(column));
        let sum = |count| (0..count).map(|k| PERIOD[k] * PERIOD[(k + apart) % 3]).sum::<f64>();
        down * across.conj() * first * second * ((terms / 3) as f64 * sum(3) + sum(terms % 3))
    }

    pub fn factor(self, is_lower: bool, [matrix, row, column]: Index) -> Number {
        if !is_lower {
            return self.factor(true, [matrix, column, row]).conj();
        }
        let [(down, size), (across, _)] = [row, column].map(|at| self.scale(matrix, at));
        row.checked_sub(column)
            .map_or(0.0.into(), |apart| down * across.conj() * size * PERIOD[apart % 3])
    }
}
