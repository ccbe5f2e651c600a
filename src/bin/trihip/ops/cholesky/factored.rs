//! A solve or an inverse from a Cholesky factor, with made-up operands.

use std::ops::Range;

use anyhow::Result;
use bytemuck::Pod;
use trihip::reference::{self, Comparison, Input};
use trihip::{DType, DynView, DynViewMut, Element, Solvable, Stream, Triangle, Value};

use super::job::erased;
use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Pattern, Placement, Scalar, Verdict, Work, conj_if,
    launchable, live_elements,
};
use crate::ops::solve::by_type;

#[derive(Clone, Debug)]
pub struct FactoredJob {
    pub dtype: DType,
    pub part: Triangle,
    /// Whether the factor is conjugated as it is read.
    pub conj: bool,
    pub inverts: bool,
    pub factor: Placement,
    /// `None` in place, and for an inverse.
    pub b: Option<Placement>,
    pub x: Placement,
}

launchable!(trihip::CholeskySolve<'_, Value>);

impl FactoredJob {
    fn side(&self) -> usize {
        self.factor.layout.shape().last().copied().unwrap_or(0)
    }

    fn launch<'a>(
        &self,
        factor: DynView<'a>,
        b: Option<DynView<'a>>,
        x: DynViewMut<'a>,
    ) -> Box<dyn Launch + 'a> {
        let factor = conj_if!(self.conj, factor);
        Box::new(match b {
            Some(b) => trihip::cholesky_solve(self.part, factor, b, x),
            None if self.inverts => trihip::cholesky_inverse(self.part, factor, x),
            None => trihip::cholesky_solve_in_place(self.part, factor, x),
        })
    }

    pub fn load_with(&self, stream: &Stream, factor: Array) -> Result<Box<dyn Loaded>> {
        let data = |placement, matters| {
            Array::new(stream, self.dtype, placement, (Pattern::Random, 2), &|_, _| matters)
        };
        let b = self.b.as_ref().map(|b| data(b, true)).transpose()?;
        let x = data(&self.x, b.is_none() && !self.inverts)?;
        Ok(Box::new(LoadedFactored { job: self.clone(), factor, b, x }))
    }
}

impl Job for FactoredJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let b = self.b.as_ref().map(|b| b.view(self.dtype)).transpose()?;
        Ok(self.launch(self.factor.view(self.dtype)?, b, self.x.view_mut(self.dtype)?))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let regular = (Pattern::Regular { side: self.side(), gain: 1.0 }, 1);
        let matters = |row, column| self.part.reads(row, column);
        self.load_with(stream, Array::new(stream, self.dtype, &self.factor, regular, &matters)?)
    }

    fn work(&self) -> Work {
        let (size, x) = (self.dtype.size() as f64, self.x.layout.len() as f64);
        let b = if self.inverts { 0.0 } else { x };
        Work {
            read: size * (live_elements(&self.factor.layout, Some(self.part)) + b),
            written: size * x,
            operations: Work::per_term(self.dtype) * x * self.side() as f64,
        }
    }
}

struct LoadedFactored {
    job: FactoredJob,
    factor: Array,
    b: Option<Array>,
    x: Array,
}

fn compare<T: Solvable + Element + Pod>(
    LoadedFactored { job, factor, b, x }: &LoadedFactored,
    buffer: &[u8],
    piece: Range<usize>,
) -> trihip::Result<Comparison<Scalar>> {
    let factor = conj_if!(job.conj, factor.original::<T>()?);
    let (b, x) = (b.as_ref().unwrap_or(x), Input::new(bytemuck::cast_slice(buffer), x.layout())?);
    let comparison = match job.inverts {
        true => reference::cholesky_inverse(job.part, factor).compare_piece(piece, x),
        false => reference::cholesky_solve(job.part, factor, b.original()?).compare_piece(piece, x),
    };
    comparison.map(erased)
}

impl Loaded for LoadedFactored {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        let b = self.b.as_ref().map(Array::view).transpose()?;
        Ok(self.job.launch(self.factor.view()?, b, self.x.view_mut()?))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        self.x.verify_whole(stream, coverage, &|_, buffer, piece| {
            by_type!(self.job.dtype, compare)(self, buffer, piece)
        })
    }

    /// Each unknown depends on all the others, so a sample will not do.
    fn reset(&mut self, stream: &Stream, _: Coverage) -> trihip::Result<()> {
        self.x.reset(stream, Coverage::All)
    }
}
