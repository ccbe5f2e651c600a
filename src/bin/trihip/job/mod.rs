//! An operation with made-up operands: what `run`, `plan` and `check` all work on.

mod array;
mod mask;
mod matmul;
mod sample;

use anyhow::Result;
pub use array::{Placement, Verdict};
pub use mask::MaskJob;
pub use matmul::{MatmulJob, PRODUCT_TYPES};
pub use sample::Pattern;
use trihip::plan::{Limits, Plan};
use trihip::{Device, Stream};

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)] // Few exist at once.
pub enum Job {
    Mask(MaskJob),
    Matmul(MatmulJob),
}

#[derive(Clone, Default)]
pub struct Tuning {
    pub max_threads: Option<u64>,
    pub kernel: Option<String>,
}

pub enum Planner {
    Device(Device),
    Limits(Limits),
}

/// A job whose operands are on a device.
pub trait Loaded {
    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>>;
    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan>;
    /// Compares the output with the reference, and the memory round it with what was there.
    fn verify(&self, stream: &Stream) -> trihip::Result<Verdict>;
    /// Puts back what the output held at first.
    fn reset(&mut self, stream: &Stream) -> trihip::Result<()>;
}

/// Applies a [`Tuning`] to any operation.
macro_rules! tuned {
    ($operation:expr, $tuning:expr) => {{
        let operation = $operation.max_threads($tuning.max_threads.unwrap_or(u64::MAX));
        match &$tuning.kernel {
            Some(name) => operation.kernel(name),
            None => operation,
        }
    }};
}

/// Plans any operation with a [`Planner`].
macro_rules! planned {
    ($operation:expr, $planner:expr) => {
        match $planner {
            Planner::Device(device) => $operation.plan(device),
            Planner::Limits(limits) => $operation.plan_for(limits),
        }
    };
}

use {planned, tuned};

impl Job {
    pub fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        match self {
            Self::Mask(job) => job.plan(planner, tuning),
            Self::Matmul(job) => job.plan(planner, tuning),
        }
    }

    pub fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        match self {
            Self::Mask(job) => job.load(stream),
            Self::Matmul(job) => job.load(stream),
        }
    }

    pub fn rate(&self, seconds: f64) -> String {
        match self {
            Self::Mask(job) => {
                format!("{:.1} GB/s of necessary traffic", job.bytes() / seconds / 1e9)
            }
            Self::Matmul(job) => {
                format!(
                    "{:.1} GFLOP/s, counted as if dense",
                    job.dense_operations() / seconds / 1e9
                )
            }
        }
    }
}
