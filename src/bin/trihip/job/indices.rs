//! A list of indices.

use anyhow::{Result, bail};
use trihip::plan::Plan;
use trihip::{DType, Device, IndexType, Indices, Stream, ViewMut, reference};

use super::array::Array;
use super::sample::Sample;
use super::{Coverage, Loaded, Pattern, Placement, Planner, Tuning, Verdict, Work, planned, tuned};

#[derive(Clone, Debug)]
pub struct IndicesJob {
    pub dtype: DType,
    pub upper: bool,
    pub diagonal: i64,
    pub size: [usize; 2],
    /// Of the first entry, if the output is a window of the list.
    pub start: Option<usize>,
    pub output: Placement,
}

macro_rules! for_index_type {
    ($job:ident.$method:ident($($argument:expr),*)) => {
        match $job.dtype {
            DType::I32 => $job.$method::<i32>($($argument),*),
            DType::I64 => $job.$method::<i64>($($argument),*),
            other => bail!("the type is {other}, but indices are i32 or i64"),
        }
    };
}

impl IndicesJob {
    pub(super) fn plan(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        for_index_type!(self.plan_as(planner, tuning))
    }

    pub(super) fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        for_index_type!(self.load_as(stream))
    }

    pub(super) fn work(&self) -> Work {
        let written = (self.output.layout.len() * self.dtype.size()) as f64;
        Work { read: 0.0, written, operations: 0.0 }
    }

    fn operation<'a, T: IndexType>(&self, output: ViewMut<'a, T>) -> Indices<'a, T> {
        let list = if self.upper { trihip::triu_indices } else { trihip::tril_indices };
        let list = list(self.size[0], self.size[1], output).diagonal(self.diagonal);
        match self.start {
            Some(start) => list.starting_at(start),
            None => list,
        }
    }

    fn plan_as<T: IndexType + Sample>(&self, planner: &Planner, tuning: &Tuning) -> Result<Plan> {
        let operation = self.operation::<T>(ViewMut::placeholder(&self.output.layout)?);
        Ok(planned!(tuned!(operation, tuning), planner)?)
    }

    fn load_as<T: IndexType + Sample>(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let output = Array::<T>::new(stream, &self.output, (Pattern::Bits, 1), &|_, _| true)?;
        Ok(Box::new((self.clone(), output)))
    }
}

impl<T: IndexType + Sample> Loaded for (IndicesJob, Array<T>) {
    fn kernels(&mut self, device: &Device) -> trihip::Result<Vec<&'static str>> {
        self.0.operation(self.1.view_mut()?).kernels(device)
    }

    fn run(&mut self, stream: &Stream, tuning: &Tuning) -> trihip::Result<Plan> {
        tuned!(self.0.operation(self.1.view_mut()?), tuning).run(stream)
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let (job, output) = self;
        let list = if job.upper { reference::triu_indices } else { reference::tril_indices };
        let mut list = list(job.size[0], job.size[1]).diagonal(job.diagonal);
        if let Some(start) = job.start {
            list = list.entries(start..start + output.layout().len() / 2);
        }
        output.verify(stream, coverage, &list.expected()?)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.1.reset(stream, coverage)
    }
}
