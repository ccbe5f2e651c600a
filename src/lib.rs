#![doc = include_str!("../README.md")]

// Each group uses only the groups above it.
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, dead_code, missing_docs)]
#[rustfmt::skip]
mod abi;
mod dtype;
mod element;
mod error;
mod family;
mod layout;
mod triangle;
mod value;
mod variants;
mod violation;

pub mod reference;

pub mod plan;

mod backend;

mod borrow;
mod buffer;
mod device;
mod stream;
mod view;

mod ops;

#[cfg(feature = "tuning")]
mod tuning;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod native;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod probe;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod tuner;

pub use buffer::Buffer;
pub use device::Device;
pub use dtype::DType;
pub use element::{Element, IndexType, Item, Multiplicand, ProductOf, Solvable};
pub use error::{Error, Result, TuningFault};
pub use half::{bf16, f16};
pub use layout::{IntoLayout, Layout};
pub use num_complex::Complex;
pub use ops::*;
pub use stream::Stream;
pub use triangle::{Packing, Rest, Triangle};
pub use value::Value;
pub use view::{DynView, DynViewMut, View, ViewMut};
