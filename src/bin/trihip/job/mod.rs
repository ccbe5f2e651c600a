//! An operation with made-up operands: what `run`, `plan`, `check` and `sweep` all work on.

mod array;
mod exact;
mod format;
mod oracle;
mod pattern;
mod runner;

use std::fmt::Debug;

use anyhow::{Result, ensure};
pub use array::{Array, Coverage, Placement, Verdict};
#[cfg(test)]
pub use exact::matrix;
pub use exact::{Index, Line};
pub use format::{Elements, Format, Number, Scalar, map_fill, parse_rest};
pub(crate) use oracle::by_bits;
pub use oracle::{Oracle, Plain, erased, generated};
pub use pattern::{Generate, Pattern, by_index};
pub use runner::Runner;
use trihip::plan::{Limits, Plan};
use trihip::{DType, Device, Layout, Stream, Triangle, ViewMut};

use crate::blas;

pub trait Job: Debug + Send + Sync {
    /// The operation on views with no memory, which is enough to plan it.
    fn placeholder(&self) -> Result<Box<dyn Launch>>;
    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>>;
    fn work(&self) -> Work;

    /// The same job on data that leave no room for a wrong term; see exact.rs. `None` if its own data
    /// leave none, as with masks and integers.
    fn load_exact(&self, _: &Stream) -> Result<Option<Box<dyn Loaded>>> {
        Ok(None)
    }

    /// What a sweep times beside it, on the operands at [`Loaded::addresses`].
    fn peers(&self, _addresses: &[usize]) -> Option<Vec<blas::Routine>> {
        None
    }

    /// With no workspace.
    fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        Ok(self.placeholder()?.plan(planner, tuning)?)
    }

    /// As a [`Runner`] would run it.
    fn plan_lending(&self, planner: &Planner, tuning: &Tuning, lends: bool) -> Result<Plan> {
        let plan = self.plan(planner, tuning)?;
        if !lends || plan.workspace_bytes() == 0 {
            return Ok(plan);
        }
        let workspace = ViewMut::placeholder([plan.workspace_bytes()])?;
        Ok(self.placeholder()?.with_workspace(workspace).plan(planner, tuning)?)
    }
}

#[derive(Clone, Default)]
pub struct Tuning {
    pub max_threads: Option<u64>,
    pub kernel: Option<String>,
}

impl Tuning {
    pub fn forcing(kernel: &str) -> Self {
        Self { max_threads: None, kernel: Some(kernel.to_owned()) }
    }

    pub fn apply<T>(&self, operation: T, limit: fn(T, u64) -> T, force: fn(T, String) -> T) -> T {
        let operation = limit(operation, self.max_threads.unwrap_or(u64::MAX));
        self.kernel.iter().cloned().fold(operation, force)
    }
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
    pub fn per_term(dtype: DType) -> f64 {
        if dtype.is_complex() { 8.0 } else { 2.0 }
    }

    pub fn rate(&self, seconds: f64) -> String {
        let giga = |amount: f64| amount / seconds / 1e9;
        match self.operations {
            0.0 => format!("{:.1} GB/s of necessary traffic", giga(self.read + self.written)),
            operations => format!("{:.1} GFLOP/s, counted as if dense", giga(operations)),
        }
    }
}

/// A job whose operands are on a device.
pub trait Loaded {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>>;
    /// Compares the output with the reference, and the memory round it with what was there.
    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict>;
    /// Puts back what the output held at first, wherever `verify` will look.
    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()>;

    /// As `verify`, but a wrong element is an error.
    fn check(&self, stream: &Stream, coverage: Coverage) -> Result<Verdict> {
        let verdict = self.verify(stream, coverage)?;
        ensure!(verdict.mismatches == 0, "{}", verdict.report);
        Ok(verdict)
    }

    /// Of the operands' buffers, for a vendor's library. The output is last.
    fn addresses(&self) -> Vec<usize> {
        Vec::new()
    }

    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>> {
        self.launch()?.kernels(device)
    }

    /// With no workspace.
    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan> {
        self.launch()?.run(stream, tuning)
    }
}

/// The methods that all the library's operations have. They take [`trihip::DynView`]s here, so that
/// each is compiled once and not for every element type.
pub trait Launch {
    fn kernels(&self, device: &Device) -> trihip::Result<Vec<&'static str>>;
    fn plan(self: Box<Self>, planner: &Planner, tuning: &Tuning) -> trihip::Result<Plan>;
    fn run(self: Box<Self>, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan>;
    fn with_workspace<'w>(self: Box<Self>, view: ViewMut<'w, u8>) -> Box<dyn Launch + 'w>
    where
        Self: 'w;
}

/// Implements [`Launch`] for one of the library's operations.
macro_rules! launchable {
    ($Operation:ty) => {
        const _: () = {
            use trihip::plan::Plan;
            use trihip::{Device, Result, Stream, ViewMut};
            use $crate::job::{Launch, Planner, Tuning};

            impl Launch for $Operation {
                fn kernels(&self, device: &Device) -> Result<Vec<&'static str>> {
                    Self::kernels(self, device)
                }

                fn plan(self: Box<Self>, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
                    let operation = tuning.apply(*self, Self::max_threads, Self::kernel);
                    match planner {
                        Planner::Device(device) => Self::plan(&operation, device),
                        Planner::Limits(limits) => operation.plan_for(limits),
                    }
                }

                fn run(self: Box<Self>, stream: &Stream, tuning: &Tuning) -> Result<Plan> {
                    tuning.apply(*self, Self::max_threads, Self::kernel).run(stream)
                }

                fn with_workspace<'w>(
                    self: Box<Self>,
                    view: ViewMut<'w, u8>,
                ) -> Box<dyn Launch + 'w>
                where
                    Self: 'w,
                {
                    Box::new(self.workspace(view))
                }
            }
        };
    };
}

/// Conjugates a view, or the reference's input.
macro_rules! conj_if {
    ($conj:expr, $array:expr) => {{
        let array = $array;
        if $conj { array.conj() } else { array }
    }};
}

pub(crate) use {conj_if, launchable};

pub fn is_out_of_memory(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(trihip::Error::OutOfMemory { .. }))
}

/// The elements of an array that a triangle reads.
pub fn live_elements(layout: &Layout, part: Option<Triangle>) -> f64 {
    part.map_or(layout.len() as f64, |part| {
        elements_where(layout, |row, column| part.reads(row, column))
    })
}

/// `is_live` is the same along each diagonal.
pub fn elements_where(layout: &Layout, is_live: impl Fn(usize, usize) -> bool) -> f64 {
    let &[.., rows, columns] = layout.shape() else { return 0.0 };
    let on_diagonal = |row: usize, column: usize| {
        usize::from(is_live(row, column)) * (rows - row).min(columns - column)
    };
    let above = (0..columns).map(|column| on_diagonal(0, column));
    let live: usize = above.chain((1..rows).map(|row| on_diagonal(row, 0))).sum();
    (layout.len() / (rows * columns).max(1) * live) as f64
}
