//! What the project's other parts need from inside the crate. None of it is part of the stable surface.

// For the Python, C and candle faces.
pub mod dynamic;

// For the `trihip` program.
#[cfg(feature = "cli")]
pub mod native;
#[cfg(feature = "cli")]
pub mod probe;
#[cfg(feature = "cli")]
pub mod tuner;
