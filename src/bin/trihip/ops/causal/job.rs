//! A causal product with made-up operands.

use std::ops::Range;

use anyhow::Result;
use bytemuck::Pod;
use trihip::DType::{self, BF16, F16, F32};
use trihip::reference::{self, Expected, Input};
use trihip::{DynView, DynViewMut, Element, Multiplicand, ProductOf, Stream, Value, bf16, f16};

use super::data::{Data, Role};
use crate::job::{
    Array, Coverage, Job, Launch, Loaded, Pattern, Placement, Verdict, Work, launchable,
};

pub const CAUSAL_TYPES: [DType; 3] = [F16, BF16, F32];

#[derive(Clone, Debug)]
pub struct CausalJob {
    pub dtype: DType,
    /// q, k, v and the output.
    pub tokens: [Placement; 4],
    pub log_decay: Option<(Placement, DType)>,
    /// With one, it is the delta rule.
    pub beta: Option<(Placement, DType)>,
    pub state: Option<Placement>,
    pub final_state: FinalState,
    pub offsets: Option<Vec<usize>>,
    pub scale: f32,
    pub reverse: bool,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum FinalState {
    None,
    Apart(Placement),
    InPlace,
}

/// In place, the state is only the final one.
struct Views<'a> {
    inputs: [DynView<'a>; 3],
    out: DynViewMut<'a>,
    log_decay: Option<DynView<'a>>,
    beta: Option<DynView<'a>>,
    state: Option<DynView<'a>>,
    final_state: Option<DynViewMut<'a>>,
}

launchable!(trihip::Causal<'_, Value>);

impl CausalJob {
    /// T, Dk and Dv.
    fn sizes(&self) -> [usize; 3] {
        let size = |operand: usize, back| self.tokens[operand].layout.shape().iter().nth_back(back);
        [size(0, 1), size(0, 0), size(2, 0)].map(|size| size.copied().unwrap_or(0))
    }

    /// Of the state that is only read, and of the one that is written.
    fn states(&self) -> [Option<&Placement>; 2] {
        match &self.final_state {
            FinalState::None => [self.state.as_ref(), None],
            FinalState::Apart(last) => [self.state.as_ref(), Some(last)],
            FinalState::InPlace => [None, self.state.as_ref()],
        }
    }

    fn launch<'a>(&self, views: Views<'a>) -> Box<dyn Launch + 'a> {
        let Views { inputs: [q, k, v], out, log_decay, beta, state, final_state } = views;
        let mut call = match beta {
            Some(beta) => trihip::delta_rule(q, k, v, beta, out),
            None => trihip::causal_matmul(q, k, v, out),
        };
        call = log_decay.into_iter().fold(call, trihip::Causal::log_decay);
        call = state.into_iter().fold(call, trihip::Causal::state);
        call = self.offsets.clone().into_iter().fold(call, trihip::Causal::offsets);
        call = match (final_state, &self.final_state) {
            (Some(both), FinalState::InPlace) => call.state_in_place(both),
            (Some(last), _) => call.final_state(last),
            (None, _) => call,
        };
        Box::new(call.scale(self.scale).reverse(self.reverse))
    }

    pub fn load_own(&self, stream: &Stream) -> trihip::Result<LoadedCausal> {
        let ([tokens, keys, _], data) = (self.sizes(), self.data);
        let used = self.offsets.as_ref().map_or(0..tokens, |own| own[0]..own[own.len() - 1]);
        let input = |role, dtype, placement: &Placement| {
            // A token in no sequence is left as NaN.
            let matters = |row, column| match role {
                Role::State => true,
                Role::LogDecay | Role::Beta => used.contains(&column),
                _ => used.contains(&row),
            };
            let value = move |index| data.element(role, keys, index).into();
            Array::from_fn(stream, dtype, placement, value, &matters)
        };
        let output = |dtype, placement| {
            Array::new(stream, dtype, placement, (Pattern::Constant(f64::NAN), 0), &|_, _| false)
        };
        let gate = |role, own: &Option<(Placement, DType)>| {
            own.as_ref().map(|(placement, dtype)| input(role, *dtype, placement)).transpose()
        };
        let ([q, k, v, out], [first, last]) = (&self.tokens, self.states());
        let last = last.map(|placement| match self.final_state {
            FinalState::InPlace => input(Role::State, F32, placement),
            _ => output(F32, placement),
        });
        Ok(LoadedCausal {
            job: self.clone(),
            inputs: [
                input(Role::Query, self.dtype, q)?,
                input(Role::Key, self.dtype, k)?,
                input(Role::Value, self.dtype, v)?,
            ],
            out: output(self.dtype, out)?,
            log_decay: gate(Role::LogDecay, &self.log_decay)?,
            beta: gate(Role::Beta, &self.beta)?,
            state: first.map(|placement| input(Role::State, F32, placement)).transpose()?,
            final_state: last.transpose()?,
        })
    }
}

impl Job for CausalJob {
    fn placeholder(&self) -> Result<Box<dyn Launch>> {
        let ([q, k, v, out], [first, last]) = (&self.tokens, self.states());
        let gate = |own: &Option<(Placement, DType)>| {
            own.as_ref().map(|(at, dtype)| at.view(*dtype)).transpose()
        };
        Ok(self.launch(Views {
            inputs: [q.view(self.dtype)?, k.view(self.dtype)?, v.view(self.dtype)?],
            out: out.view_mut(self.dtype)?,
            log_decay: gate(&self.log_decay)?,
            beta: gate(&self.beta)?,
            state: first.map(|at| at.view(F32)).transpose()?,
            final_state: last.map(|at| at.view_mut(F32)).transpose()?,
        }))
    }

    fn load(&self, stream: &Stream) -> Result<Box<dyn Loaded>> {
        Ok(Box::new(self.load_own(stream)?))
    }

    /// The operations are the recurrence's: two products with the state, and three for the delta rule.
    fn work(&self) -> Work {
        let bytes = |at: &Placement, dtype: DType| at.layout.len() as f64 * dtype.size() as f64;
        let ([inputs @ .., out], [_, last]) = (&self.tokens, self.states());
        let gates = self.log_decay.iter().chain(&self.beta).map(|(at, dtype)| bytes(at, *dtype));
        let read = inputs.iter().map(|at| bytes(at, self.dtype)).chain(gates);
        let products = if self.beta.is_some() { 3.0 } else { 2.0 };
        Work {
            read: read.chain(self.state.iter().map(|at| bytes(at, F32))).sum(),
            written: bytes(out, self.dtype) + last.map_or(0.0, |at| bytes(at, F32)),
            operations: 2.0 * products * out.layout.len() as f64 * self.sizes()[1] as f64,
        }
    }
}

pub struct LoadedCausal {
    job: CausalJob,
    inputs: [Array; 3],
    out: Array,
    log_decay: Option<Array>,
    beta: Option<Array>,
    state: Option<Array>,
    final_state: Option<Array>,
}

/// Evaluates `$body` with `$input` as what an array held at first, in its own type.
macro_rules! with_original {
    ($array:expr, |$input:ident| $body:expr) => {
        match $array.dtype() {
            F16 => $array.original::<f16>().map(|$input| $body),
            BF16 => $array.original::<bf16>().map(|$input| $body),
            _ => $array.original::<f32>().map(|$input| $body),
        }
    };
}

impl LoadedCausal {
    /// The call on only some of the tokens.
    pub fn launch_on(&mut self, tokens: Range<usize>) -> trihip::Result<Box<dyn Launch + '_>> {
        fn part<'a>(
            array: &'a Array,
            back: usize,
            tokens: &Range<usize>,
        ) -> trihip::Result<DynView<'a>> {
            array.view()?.narrow(array.layout().shape().len() - back, tokens.clone())
        }
        let ([q, k, v], axis) = (&self.inputs, self.out.layout().shape().len() - 2);
        Ok(self.job.launch(Views {
            inputs: [part(q, 2, &tokens)?, part(k, 2, &tokens)?, part(v, 2, &tokens)?],
            log_decay: self.log_decay.as_ref().map(|own| part(own, 1, &tokens)).transpose()?,
            beta: self.beta.as_ref().map(|own| part(own, 1, &tokens)).transpose()?,
            out: self.out.view_mut()?.narrow(axis, tokens)?,
            state: self.state.as_ref().map(Array::view).transpose()?,
            final_state: self.final_state.as_mut().map(Array::view_mut).transpose()?,
        }))
    }

    fn verify_as<T>(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict>
    where
        T: Multiplicand<Scalar = f32> + ProductOf<T> + Element + Pod,
    {
        let (job, [q, k, v]) = (&self.job, &self.inputs);
        let (q, k, v) = (q.original::<T>()?, k.original()?, v.original()?);
        let mut oracle = match &self.beta {
            Some(beta) => with_original!(beta, |beta| reference::delta_rule(q, k, v, beta))?,
            None => reference::causal_matmul(q, k, v),
        };
        if let Some(log_decay) = &self.log_decay {
            oracle = with_original!(log_decay, |log_decay| oracle.log_decay(log_decay))?;
        }
        let in_place = matches!(job.final_state, FinalState::InPlace);
        if let Some(state) = if in_place { &self.final_state } else { &self.state } {
            oracle = oracle.state(state.original()?);
        }
        oracle = job.offsets.clone().into_iter().fold(oracle, reference::Causal::offsets);
        oracle = oracle.scale(job.scale).reverse(job.reverse);

        let out = self.judge(&self.out, stream, coverage, oracle.expected()?)?;
        let Some(last) = &self.final_state else { return Ok(out) };
        let last = self.judge(last, stream, coverage, oracle.expected_state()?)?;
        let worse = |a: [f64; 2], b: [f64; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        Ok(Verdict {
            checked: out.checked + last.checked,
            mismatches: out.mismatches + last.mismatches,
            report: format!("{}\nof the final state, {}", out.report, last.report),
            errors: out.errors.into_iter().chain(last.errors).reduce(worse),
            is_strict_match: out.is_strict_match && last.is_strict_match,
            digest: out.digest.rotate_left(7) ^ last.digest,
        })
    }

    fn judge<T>(
        &self,
        array: &Array,
        stream: &Stream,
        coverage: Coverage,
        expected: Expected<T>,
    ) -> trihip::Result<Verdict>
    where
        T: Multiplicand<Scalar = f32> + ProductOf<T> + Element + Pod,
    {
        // RDNA3's matrix cores are inexact even on small whole numbers, and the other RDNA cards' may be.
        let is_rdna = stream.device().limits().target().starts_with("gfx1");
        if self.job.data != Data::Exact || is_rdna && self.job.dtype != F32 {
            return array.verify(stream, coverage, &expected);
        }
        // Exactly these values, with either sign of zero: `1 * C` plus a product with no terms.
        let (values, shape) = (expected.to_vec()?, expected.shape());
        let [rows, columns] = [2, 1].map(|back| shape[shape.len() - back]);
        let (a, b) = (Input::<T>::new(&[], [rows, 0])?, Input::new(&[], [0, columns])?);
        let exactly = reference::matmul(a, b, Input::new(&values, shape)?).beta(1.0).expected()?;
        array.verify(stream, coverage, &exactly)
    }
}

impl Loaded for LoadedCausal {
    fn launch(&mut self) -> trihip::Result<Box<dyn Launch + '_>> {
        self.launch_on(0..self.job.sizes()[0])
    }

    fn verify(&self, stream: &Stream, coverage: Coverage) -> trihip::Result<Verdict> {
        match self.job.dtype {
            F16 => self.verify_as::<f16>(stream, coverage),
            BF16 => self.verify_as::<bf16>(stream, coverage),
            _ => self.verify_as::<f32>(stream, coverage),
        }
    }

    /// Every output depends on a whole column of the state, so a sample of that will not do.
    fn reset(&mut self, stream: &Stream, coverage: Coverage) -> trihip::Result<()> {
        self.final_state.iter_mut().try_for_each(|state| state.reset(stream, Coverage::All))?;
        self.out.reset(stream, coverage)
    }
}
