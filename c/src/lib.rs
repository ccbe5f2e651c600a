//! The C interface: it turns `DLTensor`s and structs of options into calls of `trihip::dynamic`.
//!
//! cbindgen makes `trihip.h` from these files, so their public comments are written for C. The
//! contract of every function, which `cbindgen.toml` puts at the top of the header, is that each
//! pointer is null or valid, and that tensors meet the terms of `trihip::View::from_raw`.

#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, reason = "all functions share the contract above")]

#[cfg(not(panic = "unwind"))]
compile_error!(
    "a panic must unwind, to become a status: use a profile without `panic = \"abort\"`"
);

pub mod call;
pub mod causal;
pub mod cholesky;
pub mod devices;
mod growing;
pub mod masks;
pub mod matmul;
pub mod packing;
pub mod solve;
pub mod status;
pub mod symmetric;
pub mod tensor;
pub mod values;
