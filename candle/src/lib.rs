//! trihip's operations on candle's tensors, with gradients.
//!
//! They run on candle's own memory and stream, and take any strides, so nothing is copied. Bring
//! [`Triangular`] into scope to use them.
//!
//! ```
//! use candle_core::{Device, Tensor};
//! use trihip_candle::{Triangle, Triangular};
//!
//! let a = Tensor::new(&[[2.0f32, 99.0], [3.0, 4.0]], &Device::Cpu)?;
//! let x = Tensor::new(&[1.0f32, 10.0], &Device::Cpu)?;
//! let b = a.product(&x).a_part(Triangle::lower()).run()?;
//! assert_eq!(b.to_vec1::<f32>()?, [2.0, 43.0]);
//! assert_eq!(a.solve_triangular(Triangle::lower(), &b)?.to_vec1::<f32>()?, [1.0, 10.0]);
//! # Ok::<(), candle_core::Error>(())
//! ```

mod causal;
mod cholesky;
mod device;
mod graph;
mod launch;
mod masks;
mod product;
mod solve;
mod symmetric;
mod triangular;

// The manual's example is a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/candle.md")]
mod manual {}

pub use causal::Causal;
pub use product::Product;
pub use triangular::Triangular;
pub use trihip::{Rest, Triangle};
