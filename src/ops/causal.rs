//! Causal products: linear attention and the delta rule.

use std::borrow::Cow;

use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::causal::Problem;
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::{Item, Multiplicand};
use crate::types::error::Result;

/// A causal product, with its options. Nothing happens until [`run`](Self::run).
///
/// q and k are `[..., T, Dk]`, and v and the output `[..., T, Dv]`, all of f16, bf16 or f32. Dk and Dv
/// are at most 256. The batch axes of every input broadcast to the output's.
#[must_use = "an operation does nothing until it is run"]
pub struct Causal<'a, T: Multiplicand> {
    inputs: [View<'a, T>; 3],
    out: ViewMut<'a, T>,
    beta: Option<RawView<'a>>,
    log_decay: Option<RawView<'a>>,
    state: Option<RawView<'a>>,
    final_state: Option<RawView<'a>>,
    offsets: Option<Cow<'a, [usize]>>,
    scale: f32,
    reverse: bool,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// Linear attention. With a state S of `[Dk, Dv]`, each token does `S = exp(g) * S + kᵀ v` and gives
/// `scale * q S`. With no decay and no first state that is `scale * tril(Q Kᵀ) V`, in time and
/// memory that are linear in T.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (ones, v) = (stream.upload(&[1.0f32; 3])?, stream.upload(&[1.0, 2.0, 3.0])?);
/// let (q, mut out) = (ones.view([3, 1])?, stream.zeros(3)?);
/// causal_matmul(q.clone(), q, v.view([3, 1])?, out.view_mut([3, 1])?).run(&stream)?;
/// assert_eq!(stream.download(&out)?, [1.0, 3.0, 6.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn causal_matmul<'a, T: Multiplicand>(
    q: View<'a, T>,
    k: View<'a, T>,
    v: View<'a, T>,
    out: ViewMut<'a, T>,
) -> Causal<'a, T> {
    Causal {
        inputs: [q, k, v],
        out,
        beta: None,
        log_decay: None,
        state: None,
        final_state: None,
        offsets: None,
        scale: 1.0,
        reverse: false,
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

/// The gated delta rule. Each token does `S = exp(g) * S`, then `S = S + beta * kᵀ (v - k S)`, and
/// gives `scale * q S`. `beta` is `[..., T]`, of f16, bf16 or f32.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// // With one key and a beta of 1, each value replaces the one before.
/// let (ones, v) = (stream.upload(&[1.0f32; 3])?, stream.upload(&[1.0, 2.0, 3.0])?);
/// let (q, beta, mut out) = (ones.view([3, 1])?, ones.view([3])?, stream.zeros(3)?);
/// delta_rule(q.clone(), q, v.view([3, 1])?, beta, out.view_mut([3, 1])?).run(&stream)?;
/// assert_eq!(stream.download(&out)?, [1.0, 2.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn delta_rule<'a, T: Multiplicand, B: Item>(
    q: View<'a, T>,
    k: View<'a, T>,
    v: View<'a, T>,
    beta: View<'a, B>,
    out: ViewMut<'a, T>,
) -> Causal<'a, T> {
    Causal { beta: Some(beta.raw), ..causal_matmul(q, k, v, out) }
}

/// The shape of a causal product's output: that of v, with the batch axes of all three broadcast.
///
/// ```
/// assert_eq!(trihip::causal_shape(&[4, 1, 9, 16], &[1, 9, 16], &[8, 9, 32])?, [4, 8, 9, 32]);
/// # Ok::<(), trihip::Error>(())
/// ```
pub fn causal_shape(q: &[usize], k: &[usize], v: &[usize]) -> Result<Vec<usize>> {
    crate::types::sequences::output_shape(q, k, v)
}

impl<'a, T: Multiplicand> Causal<'a, T> {
    /// Each token's g, which is at most 0: `[..., T]`, of f16, bf16 or f32. Without it nothing decays.
    pub fn log_decay<G: Item>(self, log_decay: View<'a, G>) -> Self {
        Self { log_decay: Some(log_decay.raw), ..self }
    }

    /// Multiplies the output. It is 1 unless set.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// The state before the first token: `[..., Dk, Dv]`, of f32. Without it that is zero.
    pub fn state<S: Item>(self, state: View<'a, S>) -> Self {
        Self { state: Some(state.raw), ..self }
    }

    /// Where to write the state after the last token. It is of f32, with the output's batch axes.
    pub fn final_state<S: Item>(self, final_state: ViewMut<'a, S>) -> Self {
        Self { final_state: Some(final_state.raw), ..self }
    }

    /// One array as both the [`state`](Self::state) and the [`final_state`](Self::final_state).
    ///
    /// ```
    /// # use trihip::*;
    /// # let stream = Device::best()?.stream()?;
    /// let (x, mut out) = (stream.upload(&[2.0f32])?, stream.zeros(1)?);
    /// let (x, mut state) = (x.view([1, 1])?, stream.upload(&[10.0f32])?);
    /// let step = causal_matmul(x.clone(), x.clone(), x, out.view_mut([1, 1])?);
    /// step.state_in_place(state.view_mut([1, 1])?).run(&stream)?;
    /// assert_eq!([stream.download(&state)?, stream.download(&out)?], [[14.0], [28.0]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn state_in_place<S: Item>(self, state: ViewMut<'a, S>) -> Self {
        Self { state: Some(state.raw.clone()), ..self.final_state(state) }
    }

    /// Cuts the tokens into sequences: number `i` has those from `offsets[i]` up to `offsets[i + 1]`.
    /// The states then have a first axis for the sequences. A token in no sequence is never read,
    /// and its output is zero.
    pub fn offsets(self, offsets: impl Into<Cow<'a, [usize]>>) -> Self {
        Self { offsets: Some(offsets.into()), ..self }
    }

    /// With `true`, takes each sequence's tokens from the last to the first, which gives
    /// `triu(Q Kᵀ) V`.
    pub fn reverse(self, reverse: bool) -> Self {
        Self { reverse, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        let [q, k, v] = self.inputs.each_ref().map(|view| &view.raw);
        let optional = [
            ("beta", &self.beta),
            ("log_decay", &self.log_decay),
            ("state", &self.state),
            ("final_state", &self.final_state),
        ];
        [("q", q), ("k", k), ("v", v), ("out", &self.out.raw)]
            .into_iter()
            .chain(optional.into_iter().filter_map(|(name, view)| Some((name, view.as_ref()?))))
            .chain(self.workspace.listed())
    }

    fn problem(&self) -> Result<Problem<'_>> {
        let [q, k, v] = &self.inputs;
        Ok(Problem {
            q: q.raw.operand("q"),
            k: k.raw.operand("k"),
            v: v.raw.operand("v"),
            out: self.out.raw.operand("out"),
            beta: self.beta.as_ref().map(|view| view.operand("beta")),
            log_decay: self.log_decay.as_ref().map(|view| view.operand("log_decay")),
            state: self.state.as_ref().map(|view| view.operand("state")),
            final_state: self.final_state.as_ref().map(|view| view.operand("final_state")),
            offsets: self.offsets.as_deref(),
            scale: self.scale,
            reverse: self.reverse,
        })
    }
}
