//! Plain values, which know of no device and no kernel.

pub(crate) mod dtype;
pub(crate) mod element;
pub(crate) mod error;
pub(crate) mod family;
pub(crate) mod float8;
pub(crate) mod layout;
pub(crate) mod sequences;
pub(crate) mod triangle;
pub(crate) mod value;
pub(crate) mod violation;
