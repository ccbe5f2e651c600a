//! Causal products, by definition: the recurrence, a token at a time, in f64.

mod recurrence;
mod results;
mod walk;

use std::marker::PhantomData;
use std::sync::Arc;

use results::{FinalStates, Outputs};
use walk::Walk;

use super::{Expected, Input};
use crate::types::dtype::DType;
use crate::types::element::{Element, Multiplicand};
use crate::types::error::{Error, Result};

/// A causal product to check. Its options are those of [`crate::Causal`].
///
/// ```
/// use trihip::reference::{self, Input};
///
/// let (ones, v) = (Input::new(&[1.0f32; 3], [3, 1])?, Input::new(&[1.0, 2.0, 3.0], [3, 1])?);
/// let product = reference::causal_matmul(ones.clone(), ones, v).scale(2.0);
/// assert_eq!(product.expected()?.to_vec()?, [2.0, 6.0, 12.0]);
/// assert!(product.expected_state()?.compare(&[6.0])?.is_match());
/// # Ok::<(), trihip::Error>(())
/// ```
#[must_use]
pub struct Causal<'a, T: Multiplicand + Element>(Operands<'a>, PhantomData<T>);

/// With their types erased, so that the recurrence is compiled once.
#[derive(Clone)]
struct Operands<'a> {
    dtype: DType,
    inputs: [Reals<'a>; 3],
    beta: Option<Reals<'a>>,
    log_decay: Option<Reals<'a>>,
    state: Option<Reals<'a>>,
    offsets: Option<Vec<usize>>,
    scale: f32,
    reverse: bool,
}

/// An input of any real type.
#[derive(Clone)]
struct Reals<'a> {
    shape: Vec<usize>,
    /// Reads along the last axis, given an index of the axes before it to which they broadcast.
    #[allow(clippy::type_complexity)]
    read: Arc<dyn Fn(&[usize], usize, usize, &mut [f64]) + Send + Sync + 'a>,
}

impl<'a> Reals<'a> {
    fn new<T: Multiplicand + Element>(input: Input<'a, T>) -> Self {
        let shape = input.shape().to_vec();
        let read = move |outer: &[usize], line, first: usize, run: &mut [f64]| {
            for (index, value) in (first..).zip(run) {
                *value = input.broadcast_element(outer, line, index).to_complex().re;
            }
        };
        Self { shape, read: Arc::new(read) }
    }

    /// Its last axes must be `own`, and those before must broadcast to `batch`.
    fn check(&self, name: &'static str, batch: &[usize], own: &[usize]) -> Result<()> {
        let fits = self.shape.strip_suffix(own).is_some_and(|outer| {
            let mut pairs = outer.iter().rev().zip(batch.iter().rev());
            outer.len() <= batch.len() && pairs.all(|(&own, &size)| own == size || own == 1)
        });
        let rule = || format!("it must end in {own:?}, after axes that broadcast to {batch:?}");
        if fits { Ok(()) } else { Err(Error::shape(name, &self.shape, rule())) }
    }
}

/// `S = exp(g) * S + kᵀ v` and then `scale * q S`, for each token.
pub fn causal_matmul<'a, T: Multiplicand + Element>(
    q: Input<'a, T>,
    k: Input<'a, T>,
    v: Input<'a, T>,
) -> Causal<'a, T> {
    Causal(
        Operands {
            dtype: T::DTYPE,
            inputs: [q, k, v].map(Reals::new),
            beta: None,
            log_decay: None,
            state: None,
            offsets: None,
            scale: 1.0,
            reverse: false,
        },
        PhantomData,
    )
}

/// `S = exp(g) * S`, `S = S + beta * kᵀ (v - k S)` and then `scale * q S`, for each token.
pub fn delta_rule<'a, T: Multiplicand + Element, B: Multiplicand + Element>(
    q: Input<'a, T>,
    k: Input<'a, T>,
    v: Input<'a, T>,
    beta: Input<'a, B>,
) -> Causal<'a, T> {
    let mut rule = causal_matmul(q, k, v);
    rule.0.beta = Some(Reals::new(beta));
    rule
}

impl<'a, T: Multiplicand + Element> Causal<'a, T> {
    /// Each token's g.
    pub fn log_decay<G: Multiplicand + Element>(mut self, log_decay: Input<'a, G>) -> Self {
        self.0.log_decay = Some(Reals::new(log_decay));
        self
    }

    /// Multiplies the output.
    pub fn scale(mut self, scale: f32) -> Self {
        self.0.scale = scale;
        self
    }

    /// The state before the first token.
    pub fn state(mut self, state: Input<'a, f32>) -> Self {
        self.0.state = Some(Reals::new(state));
        self
    }

    /// Cuts the tokens into sequences.
    pub fn offsets(mut self, offsets: impl Into<Vec<usize>>) -> Self {
        self.0.offsets = Some(offsets.into());
        self
    }

    /// With `true`, takes each sequence's tokens from the last to the first.
    pub fn reverse(mut self, reverse: bool) -> Self {
        self.0.reverse = reverse;
        self
    }

    /// The output. docs/oracle.md gives the error that it allows.
    pub fn expected(&self) -> Result<Expected<'a, T>> {
        let walk = Walk::new(self.0.clone())?;
        Ok(Expected { shape: walk.output.clone(), definition: Box::new(Outputs(walk)) })
    }

    /// The state after the last token.
    pub fn expected_state(&self) -> Result<Expected<'a, f32>> {
        let walk = Walk::new(self.0.clone())?;
        Ok(Expected { shape: walk.states.clone(), definition: Box::new(FinalStates(walk)) })
    }
}
