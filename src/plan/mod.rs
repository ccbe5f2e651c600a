//! Launches as values, planned without a device.
//!
//! - [`Range`] plans a launch of your own kernel, and [`RANGE_HEADER`] holds its index loop.
//! - [`validate`] lists the limits broken by a launch that someone else chose.
//! - [`Limits`] describes a device, and [`KernelLimits`] a compiled kernel.
//! - [`Plan`] is how one of this crate's operations will be launched.
//!
//! ```
//! use trihip::plan::{KernelLimits, Limits, Range};
//!
//! let limits = Limits::for_target("sm_90")?;
//! let kernel = KernelLimits::new().registers(108);
//! let plan = Range::new([1, 100_000_000]).kernel(kernel).plan(&limits)?;
//! assert_eq!(plan.block(), [1, 512, 1]);
//! assert_eq!(plan.items_per_thread(), [1, 3, 1]);
//! assert!(plan.grid()[1] <= 65535);
//! # Ok::<(), trihip::Error>(())
//! ```

mod band;
mod batch;
mod caching;
pub(crate) mod causal;
pub(crate) mod cholesky;
mod choose;
pub(crate) mod copy;
mod divisor;
mod fold;
pub(crate) mod indices;
mod launch;
mod limits;
mod listing;
pub(crate) mod mask;
pub(crate) mod matmul;
mod occupancy;
mod operand;
mod periods;
mod pieces;
mod range;
pub(crate) mod solve;
pub(crate) mod symmetric;
mod targets;
pub(crate) mod terms;
mod validate;
mod work;
mod workspace;

pub(crate) use choose::{Options, Target};
pub(crate) use launch::Launch;
pub use launch::Plan;
pub use limits::{KernelLimits, Limits};
pub use occupancy::{Occupancy, OccupancyBound, occupancy};
pub(crate) use operand::Operand;
pub use range::{Range, RangePlan};
pub(crate) use terms::Terms;
pub use validate::validate;
pub(crate) use workspace::Workspace;

pub use crate::types::violation::{Axis, Violation};

/// The text of `trihip/range.hpp`, for a build script to write out or a run-time compiler to take.
/// Its `trihip::for_each_index` visits each index of a [`RangePlan`] exactly once.
pub const RANGE_HEADER: &str = include_str!("../../hip/include/trihip/range.hpp");
