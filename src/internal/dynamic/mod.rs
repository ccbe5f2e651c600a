//! The operations, for callers that learn types and options at run time: Python, C and candle.
//!
//! A face describes its arrays as [`Tensor`]s, fills in an operation's struct, and calls the methods
//! of [`Operation`]. The shape and type of a new result, the defaults, and every check that the
//! crate's own functions do not make are here, so that the faces agree.

#![allow(missing_docs, reason = "the fields are the options of the public operations")]

mod causal;
mod cholesky;
mod dlpack;
mod location;
mod masks;
mod matmul;
mod operation;
mod packing;
mod region;
mod solve;
mod symmetric;
mod tensor;

pub use causal::Causal;
pub use cholesky::{Cholesky, CholeskySolve};
pub use dlpack::{dtype_from_dlpack, dtype_to_dlpack};
pub use location::Location;
pub use masks::{Kept, Mask};
pub use matmul::Matmul;
pub use operation::{Builder, Operation, Outputs};
pub use packing::{Indices, Pack, Unpack};
pub use region::Region;
pub use solve::Solve;
pub use symmetric::{Symm, Symmetric, Syr2k};
pub use tensor::Tensor;

use crate::{Element, Error, Result, Value};

/// The argument `name`, where an operation takes a number of one fixed type.
pub fn element<T: Element>(name: &'static str, value: Value) -> Result<T> {
    value.to_element().ok_or_else(|| Error::Argument {
        name,
        value: value.to_string(),
        rule: format!("it must be a value of type {}", T::DTYPE),
    })
}
