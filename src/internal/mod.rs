//! What the `trihip` program needs from inside the crate. None of it is part of the stable surface.

pub mod native;
pub mod probe;
pub mod tuner;
