//! A factorisation with made-up operands.

use std::ops::Range;

use anyhow::Result;
use bytemuck::Pod;
use trihip::reference::{self, Comparison, Input};
use trihip::{
    DType, DynView, DynViewMut, Element, Layout, Solvable, Stream, Triangle, Value, native,
};

use super::matrices::{self, Exact};
use crate::blas;
use crate::job::{
    Array, Coverage, Index, Job, Launch, Loaded, Number, Pattern, Placement, Scalar, Verdict, Work,
    by_index, conj_if, launchable, live_elements,
};
use crate::ops::solve::{by_type, equal_to};

#[derive(Clone, Debug)]
pub struct CholeskyJob {
    pub dtype: DType,
    pub part: Triangle,
    /// Whether A is conjugated as it is read, which it cannot be in place.
    pub conj: bool,
    /// `None` in place.
    pub a: Option<Placement>,
    pub factor: Placement,
    pub info: Option<Placement>,
}

launchable!(trihip::Cholesky<'_, Value>);

impl CholeskyJob {
    pub fn side(&self) -> usize {
        self.factor.layout.shape().last().copied().unwrap_or(0)
    }

    fn launch<'a>(
        &self,
        a: Option<DynView<'a>>,
        factor: DynViewMut<'a>,
        info: Option<DynViewMut<'a>>,
    ) -> trihip::Cholesky<'a, Value> {
        let cholesky = match a {
            Some(a) => trihip::cholesky(self.part, conj_if!(self.conj, a), factor),
            None => trihip::cholesky_in_place(self.part, factor),
        };
        info.into_iter().fold(cholesky, trihip::Cholesky::info)
    }

    /// With these elements in A. Its dead half is NaN.
    pub fn load_with(
        &self,
        stream: &Stream,
        value: impl Fn(Index) -> Number + Send + Sync + 'static,
    ) -> Result<LoadedCholesky> {
        let (conj, given) = (self.conj, self.a.as_ref().unwrap_or(&self.factor));
        let stored = move |index| conj_if!(conj, value(index));
        let a = Array::from_fn(stream, self.dtype, given, stored, &|row, column| {
            self.part.reads(row, column)
        })?;
        let unset = |dtype, placement| {
            Array::new(stream, dtype, placement, (Pattern::Constant(-7.0), 0), &|_, _| true)
        };
        let (a, factor) = match self.a {
            Some(_) => (Some(a), unset(self.dtype, &self.factor)?),
            None => (None, a),
        };
        let info = self.info.as_ref().map(|info| unset(DType::I32, info)).transpose()?;
        Ok(LoadedCholesky { job: self.clone(), a, factor, info, failures: Vec::new(), known: None })
    }
}

impl Job for CholeskyJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let a = self.a.as_ref().map(|a| a.view(self.dtype)).transpose()?;
        let info = self.info.as_ref().map(|info| info.view_mut(DType::I32)).transpose()?;
        Ok(Box::new(self.launch(a, self.factor.view_mut(self.dtype)?, info)))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        let (dtype, side) = (self.dtype, self.side());
        Ok(Box::new(self.load_with(stream, move |index| matrices::random(dtype, side, index))?))
    }

    fn load_exact(&self, stream: &Stream) -> Result<Option<Box<dyn Loaded>>> {
        let exact = Exact(self.dtype);
        let broadcasts = self.a.as_ref().is_some_and(|a| a.layout.len() < self.factor.layout.len());
        if broadcasts || !exact.is_exact_at(self.side()) {
            return Ok(None);
        }
        let loaded = self.load_with(stream, move |index| exact.a(index))?;
        Ok(Some(Box::new(LoadedCholesky { known: Some(exact), ..loaded })))
    }

    /// A factorisation has no dense counterpart, so these are its own operations.
    fn work(&self) -> Work {
        let (size, layout) = (self.dtype.size() as f64, &self.factor.layout);
        Work {
            read: size * live_elements(layout, Some(self.part)),
            written: size * layout.len() as f64,
            operations: Work::per_term(self.dtype) * layout.len() as f64 * self.side() as f64 / 6.0,
        }
    }

    fn peers(&self, addresses: &[usize]) -> Option<Vec<blas::Routine>> {
        let (&[a, factor], layout) = (addresses, &self.factor.layout) else { return None };
        let operand = |address| blas::Operand::new(self.dtype, layout, address, Some(self.part));
        let a = match &self.a {
            Some(own) => Some(operand(a).filter(|_| own.layout == *layout)?),
            None => None,
        };
        Some(vec![blas::potrf(a, operand(factor)?)])
    }
}

pub struct LoadedCholesky {
    pub job: CholeskyJob,
    a: Option<Array>,
    pub factor: Array,
    pub info: Option<Array>,
    /// The right `info` of the first few matrices. That of the others is zero.
    pub failures: Vec<i32>,
    /// On exact data the factor is known, and is compared in place of the residual.
    known: Option<Exact>,
}

/// For a report, in which the element type is erased.
pub fn erased<T: Element + Pod>(comparison: Comparison<T>) -> Comparison<Scalar> {
    native::map_values(comparison, |value| Scalar::new(T::DTYPE, bytemuck::bytes_of(&value)))
}

fn compare<T: Solvable + Element + Pod>(
    loaded: &LoadedCholesky,
    buffer: &[u8],
    piece: Range<usize>,
) -> trihip::Result<Comparison<Scalar>> {
    let LoadedCholesky { job, a, factor, .. } = loaded;
    let a = conj_if!(job.conj, a.as_ref().unwrap_or(factor).original::<T>()?);
    let factor = Input::new(bytemuck::cast_slice(buffer), factor.layout())?;
    reference::cholesky(job.part, a).compare_piece(piece, factor).map(erased)
}

impl LoadedCholesky {
    pub fn cholesky(&mut self) -> trihip::Result<trihip::Cholesky<'_, Value>> {
        let a = self.a.as_ref().map(Array::view).transpose()?;
        let info = self.info.as_mut().map(Array::view_mut).transpose()?;
        Ok(self.job.launch(a, self.factor.view_mut()?, info))
    }

    pub fn verify_factor(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let (dtype, is_lower) = (self.job.dtype, self.job.part.is_lower());
        let Some(exact) = self.known else {
            return self.factor.verify_whole(stream, coverage, &|_, buffer, piece| {
                by_type!(dtype, compare)(self, buffer, piece)
            });
        };
        let layout = Layout::row_major(self.factor.layout().shape())?;
        let factor = by_index(dtype, &layout, move |index| exact.factor(is_lower, index));
        self.factor.verify(stream, coverage, &*equal_to(dtype, &factor, &layout)?)
    }
}

impl Loaded for LoadedCholesky {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        Ok(Box::new(self.cholesky()?))
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        let mut verdict = self.verify_factor(stream, coverage)?;
        if let Some(info) = &self.info {
            let mut right = self.failures.clone();
            right.resize(info.layout().len(), 0);
            let right = reference::band(.., Input::new(&right, [1, right.len()])?).expected()?;
            let own = info.verify(stream, coverage, &right)?;
            if own.mismatches > 0 {
                verdict.mismatches += own.mismatches;
                verdict.report =
                    format!("of info, {}\nof the factor, {}", own.report, verdict.report);
            }
        }
        Ok(verdict)
    }

    /// Each element depends on all those before it, so in place a sample will not do.
    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.info.iter_mut().try_for_each(|info| info.reset(stream, Coverage::All))?;
        self.factor.reset(stream, if self.a.is_some() { coverage } else { Coverage::All })
    }

    fn addresses(&self) -> Vec<usize> {
        vec![self.a.as_ref().unwrap_or(&self.factor).address(), self.factor.address()]
    }
}
