//! The oracle: every operation on the CPU, written from its definition.
//!
//! It shares no index arithmetic with the kernels or the planner. Describe an operation, take its
//! [`Expected`] result, and compare yours with it, whole or in pieces. Results are in row-major
//! order, whatever the strides of the inputs.
//!
//! ```
//! use trihip::reference::{self, Input};
//!
//! let values = [1.0f32, 2.0, 3.0, 4.0];
//! let expected = reference::triu(Input::new(&values, [2, 2])?).expected()?;
//! assert_eq!(expected.to_vec()?, [1.0, 2.0, 0.0, 4.0]);
//!
//! let comparison = expected.compare(&[1.0, 2.0, 3.0, 4.0])?;
//! assert_eq!((comparison.mismatches, &comparison.examples[0].index[..]), (1, &[1, 0][..]));
//! # Ok::<(), trihip::Error>(())
//! ```

mod blas;
mod bound;
mod causal;
mod cholesky;
mod comparison;
mod expected;
mod factors;
mod format;
mod indices;
mod input;
mod inverse;
mod listing;
mod live;
mod mask;
mod matmul;
mod pack;
mod product;
mod rest;
mod scales;
mod solve;
mod sums;
mod symmetric;

pub use blas::{gemmt, herk, syrk, trmm};
pub use causal::{Causal, causal_matmul, delta_rule};
pub use cholesky::{
    Cholesky, CholeskyInverse, CholeskySolve, cholesky, cholesky_inverse, cholesky_solve,
};
pub use comparison::{Comparison, Mismatch};
pub use expected::Expected;
pub use indices::{Indices, tril_indices, triu_indices};
pub use input::Input;
pub use inverse::{Inverse, inverse};
pub use mask::{Mask, band, copy_triangle, mirror, tri, tril, triu};
pub use matmul::{Matmul, matmul};
pub use pack::{Pack, Unpack, pack, unpack};
pub use solve::{Solve, solve_triangular};
pub use symmetric::{Symm, Syr2k, hemm, her2k, symm, syr2k};

fn diagonal_of(row: usize, column: usize) -> i128 {
    column as i128 - row as i128
}

/// Cuts the elements from row-major `position` on into rows, and gives each with its matrix, row
/// and first column.
fn for_rows<T>(
    [rows, columns]: [usize; 2],
    mut position: usize,
    mut values: &mut [T],
    mut visit: impl FnMut(usize, usize, usize, &mut [T]),
) {
    while !values.is_empty() {
        let (line, first) = (position / columns, position % columns);
        let (run, later) = values.split_at_mut(values.len().min(columns - first));
        visit(line / rows, line % rows, first, run);
        position += run.len();
        values = later;
    }
}
