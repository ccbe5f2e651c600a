//! A list of indices.

use anyhow::{Result, ensure};
use trihip::{DType, DynViewMut, Indices, Stream, Value, reference};

use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Placement, Verdict, Work, erased, launchable,
};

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

launchable!(Indices<'_, Value>);

impl IndicesJob {
    fn launch<'a>(&self, output: DynViewMut<'a>) -> Box<dyn Launch + 'a> {
        let list = if self.upper { trihip::triu_indices } else { trihip::tril_indices };
        let list = list(self.size[0], self.size[1], output).diagonal(self.diagonal);
        Box::new(self.start.into_iter().fold(list, Indices::starting_at))
    }
}

impl Job for IndicesJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let dtype = self.dtype;
        let is_index = matches!(dtype, DType::I32 | DType::I64);
        ensure!(is_index, "the type is {dtype}, but indices are i32 or i64");
        Ok(self.launch(self.output.view_mut(dtype)?))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        Ok(Box::new((self.clone(), Array::of_bits(stream, self.dtype, &self.output, 1)?)))
    }

    fn work(&self) -> Work {
        let written = (self.output.layout.len() * self.dtype.size()) as f64;
        Work { read: 0.0, written, operations: 0.0 }
    }
}

impl Loaded for (IndicesJob, Array) {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        Ok(self.0.launch(self.1.view_mut()?))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let (job, output) = self;
        let list = if job.upper { reference::triu_indices } else { reference::tril_indices };
        let mut list = list(job.size[0], job.size[1]).diagonal(job.diagonal);
        if let Some(start) = job.start {
            list = list.entries(start..start + output.layout().len() / 2);
        }
        let oracle = match job.dtype {
            DType::I32 => erased(list.expected::<i32>()?),
            _ => erased(list.expected::<i64>()?),
        };
        output.verify(stream, coverage, &*oracle)
    }

    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.1.reset(stream, coverage)
    }
}
