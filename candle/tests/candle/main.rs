//! Each operation, and its gradients, against the same thing composed of candle's own operations. They
//! run on candle's CUDA device if the `cuda` feature is on, and otherwise on its CPU.

mod causal;
mod harness;
mod masks;
mod products;
mod refusals;
mod solves;
