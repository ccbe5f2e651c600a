//! An operation with made-up operands: what `run`, `plan`, `check` and `sweep` all work on.

mod array;
mod mask;
mod matmul;
mod sample;

use anyhow::Result;
pub use array::{Coverage, Placement, Verdict};
pub use mask::MaskJob;
pub use matmul::{MatmulJob, PRODUCT_TYPES};
pub use sample::Pattern;
use trihip::plan::{Limits, Plan};
use trihip::{Device, Layout, Stream, Triangle};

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

/// The least bytes that a job must move, and its multiplications and additions, counted as if dense.
pub struct Work {
    pub read: f64,
    pub written: f64,
    pub operations: f64,
}

/// A job whose operands are on a device.
pub trait Loaded {
    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>>;
    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan>;
    /// Compares the output with the reference, and the memory round it with what was there.
    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict>;
    /// Puts back what the output held at first, wherever `verify` will look.
    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()>;
    /// Of the operands' buffers, for a vendor's library. The output is last.
    fn addresses(&self) -> Vec<usize>;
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

    pub fn work(&self) -> Work {
        match self {
            Self::Mask(job) => job.work(),
            Self::Matmul(job) => job.work(),
        }
    }

    pub fn rate(&self, seconds: f64) -> String {
        match self.work() {
            Work { operations: 0.0, read, written } => {
                format!("{:.1} GB/s of necessary traffic", (read + written) / seconds / 1e9)
            }
            work => format!("{:.1} GFLOP/s, counted as if dense", work.operations / seconds / 1e9),
        }
    }
}

/// The elements of an array that a triangle reads.
fn live_elements(layout: &Layout, part: Option<Triangle>) -> f64 {
    let (&[.., rows, columns], Some(part)) = (layout.shape(), part) else {
        return layout.len() as f64;
    };
    let on_diagonal = |row: usize, column: usize| {
        usize::from(part.reads(row, column)) * (rows - row).min(columns - column)
    };
    let above = (0..columns).map(|column| on_diagonal(0, column));
    let live: usize = above.chain((1..rows).map(|row| on_diagonal(row, 0))).sum();
    (layout.len() / (rows * columns).max(1) * live) as f64
}
