//! Operands on which products and solves make no rounding error, so that one wrong term shows.
//!
//! No term is zero, and yet the sum of any run of consecutive terms is small enough for bf16 to hold
//! exactly, however long the run. Each element is a function of its index, so none need be stored.

use trihip::DType;

use super::Number;
use super::pattern::noise;

/// A matrix of the batch, a row and a column.
pub type Index = [usize; 3];

/// A row of A or a column of B, made from a random sequence.
///
/// A row of `u` is `u1 - u0, u1, u2 - u1, u2, ...` and a column of `v` is `v0, v1 - v0, v1, v2 - v1, ...`,
/// so their product telescopes: its first `2m` terms add up to `um * vm - u0 * v0`. Those of a
/// k-tile do not cancel, so a k-tile that is dropped or repeated shows too.
#[derive(Clone, Copy)]
pub struct Line {
    pub seed: u64,
    pub complex: bool,
    /// One element of the sequence in this many is not zero.
    pub sparsity: u64,
}

impl Line {
    pub fn new(dtype: DType, [operand, matrix, number]: [usize; 3]) -> Self {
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

    pub fn as_row(self, k: usize) -> Number {
        let next = self.sequence(k / 2 + 1);
        if k.is_multiple_of(2) { next - self.sequence(k / 2) } else { next }
    }

    pub fn as_column(self, k: usize) -> Number {
        let own = self.sequence(k / 2);
        if k.is_multiple_of(2) { own } else { self.sequence(k / 2 + 1) - own }
    }

    /// The sum of the first `count` terms of this row times a column, plus a constant.
    pub fn running_sum(self, column: Self, count: usize) -> Number {
        self.sequence(count.div_ceil(2)) * column.sequence(count / 2)
    }
}

/// In row-major order.
#[cfg(test)]
pub fn matrix<T>([rows, columns]: [usize; 2], value: impl Fn(Index) -> T) -> Vec<T> {
    (0..rows * columns).map(|at| value([0, at / columns, at % columns])).collect()
}
