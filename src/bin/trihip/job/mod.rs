//! An operation with made-up operands: what `run`, `plan`, `check` and `sweep` all work on.

mod array;
mod exact;
mod indices;
mod mask;
mod matmul;
mod pack;
mod sample;
mod solve;

use anyhow::Result;
pub use array::{Coverage, Placement, Verdict};
pub use indices::IndicesJob;
pub use mask::{Kept, MaskJob};
pub use matmul::{MatmulJob, PRODUCT_TYPES};
pub use pack::PackJob;
pub use sample::{Pattern, Sample};
pub use solve::{SOLVE_TYPES, SolveJob, System};
use trihip::plan::{Limits, Plan};
use trihip::{DType, Device, Layout, Stream, Triangle};

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)] // Few exist at once.
pub enum Job {
    Mask(MaskJob),
    Matmul(MatmulJob),
    Solve(SolveJob),
    Pack(PackJob),
    Indices(IndicesJob),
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

impl Work {
    /// The real multiplications and additions in one term of a sum.
    fn per_term(dtype: DType) -> f64 {
        if dtype.is_complex() { 8.0 } else { 2.0 }
    }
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
    fn addresses(&self) -> Vec<usize> {
        Vec::new()
    }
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

/// Conjugates a view, or the reference's input.
macro_rules! conj_if {
    ($conj:expr, $array:expr) => {{
        let array = $array;
        if $conj { array.conj() } else { array }
    }};
}

/// Calls a job's method with the Rust type of its `dtype`.
macro_rules! for_any_type {
    ($job:ident.$method:ident($($argument:expr),*)) => {
        match $job.dtype {
            DType::Bool => $job.$method::<bool>($($argument),*),
            DType::U8 => $job.$method::<u8>($($argument),*),
            DType::I8 => $job.$method::<i8>($($argument),*),
            DType::U16 => $job.$method::<u16>($($argument),*),
            DType::I16 => $job.$method::<i16>($($argument),*),
            DType::U32 => $job.$method::<u32>($($argument),*),
            DType::I32 => $job.$method::<i32>($($argument),*),
            DType::U64 => $job.$method::<u64>($($argument),*),
            DType::I64 => $job.$method::<i64>($($argument),*),
            DType::F16 => $job.$method::<trihip::f16>($($argument),*),
            DType::BF16 => $job.$method::<trihip::bf16>($($argument),*),
            DType::F32 => $job.$method::<f32>($($argument),*),
            DType::F64 => $job.$method::<f64>($($argument),*),
            DType::Complex64 => $job.$method::<trihip::Complex<f32>>($($argument),*),
            DType::Complex128 => $job.$method::<trihip::Complex<f64>>($($argument),*),
            other => anyhow::bail!("this program does not know the type {other}"),
        }
    };
}

macro_rules! any_job {
    ($job:expr, $($call:tt)*) => {
        match $job {
            Job::Mask(job) => job.$($call)*,
            Job::Matmul(job) => job.$($call)*,
            Job::Solve(job) => job.$($call)*,
            Job::Pack(job) => job.$($call)*,
            Job::Indices(job) => job.$($call)*,
        }
    };
}

use {conj_if, for_any_type, planned, tuned};

impl Job {
    pub fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        any_job!(self, plan(planner, tuning))
    }

    pub fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        any_job!(self, load(stream))
    }

    /// The same job on data that leave no room for a wrong term; see exact.rs. `None` if its own data
    /// leave none, as with masks and integers.
    pub fn load_exact(&self, stream: &Stream) -> Result<Option<Box<dyn Loaded>>> {
        match self {
            Self::Matmul(job) => job.exact().map(|job| job.load(stream)).transpose(),
            Self::Solve(job) => job.load_exact(stream).map(Some),
            Self::Mask(_) | Self::Pack(_) | Self::Indices(_) => Ok(None),
        }
    }

    pub fn work(&self) -> Work {
        any_job!(self, work())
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
    part.map_or(layout.len() as f64, |part| {
        elements_where(layout, |row, column| part.reads(row, column))
    })
}

/// `is_live` is the same along each diagonal.
fn elements_where(layout: &Layout, is_live: impl Fn(usize, usize) -> bool) -> f64 {
    let &[.., rows, columns] = layout.shape() else { return 0.0 };
    let on_diagonal = |row: usize, column: usize| {
        usize::from(is_live(row, column)) * (rows - row).min(columns - column)
    };
    let above = (0..columns).map(|column| on_diagonal(0, column));
    let live: usize = above.chain((1..rows).map(|row| on_diagonal(row, 0))).sum();
    (layout.len() / (rows * columns).max(1) * live) as f64
}
