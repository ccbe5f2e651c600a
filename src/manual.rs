//! The pages of the manual that have Rust in them, so that `cargo test` compiles and runs it.

#[doc = include_str!("../docs/building.md")]
struct Building;

#[doc = include_str!("../docs/integration.md")]
struct Integration;

#[doc = include_str!("../docs/launch-limits.md")]
struct LaunchLimits;

#[doc = include_str!("../docs/operations.md")]
struct Operations;
