#![doc = include_str!("../README.md")]

// The layers. Each uses only those above it.
mod types;

pub mod reference;

mod kernels;

pub mod plan;

mod backend;

mod runtime;

mod ops;

#[cfg(feature = "tuning")]
mod tuning;

mod internal;

#[cfg(doctest)]
mod manual;

#[doc(hidden)]
pub use backend::interrupt::interruptible;
pub use half::{bf16, f16};
#[doc(hidden)]
pub use internal::dynamic;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use internal::{native, probe, tuner};
pub use num_complex::Complex;
pub use ops::*;
pub use runtime::buffer::Buffer;
pub use runtime::device::Device;
pub use runtime::event::Event;
pub use runtime::stream::Stream;
pub use runtime::view::{DynView, DynViewMut, View, ViewMut};
pub use types::dtype::DType;
pub use types::element::{Element, IndexType, Item, Multiplicand, ProductOf, Solvable};
pub use types::error::{Error, Result, TuningFault};
pub use types::float8::{float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz};
pub use types::layout::{IntoLayout, Layout};
pub use types::triangle::{Packing, Rest, Triangle};
pub use types::value::Value;
