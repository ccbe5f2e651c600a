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

mod bound;
mod expected;
mod input;
mod mask;
mod matmul;

pub use expected::{Comparison, Expected, Mismatch};
pub use input::Input;
pub use mask::{Mask, tril, triu};
pub use matmul::{Matmul, matmul};

use crate::triangle::Triangle;

fn diagonal_of(row: usize, column: usize) -> i128 {
    column as i128 - row as i128
}

fn is_live(part: Option<Triangle>, row: usize, column: usize) -> bool {
    match part {
        None => true,
        Some(part) if part.upper => diagonal_of(row, column) >= part.diagonal.into(),
        Some(part) => diagonal_of(row, column) <= part.diagonal.into(),
    }
}
