//! Causal products: linear attention, and the delta rule.

use candle_core::{D, DType, Result, Tensor, bail};
use trihip::dynamic;

use crate::graph::{Tracked, of};
use crate::launch::{Inputs, New, launch};

/// A causal product, with its options, which are those of [`trihip::Causal`]. Nothing happens until
/// [`run`](Self::run).
#[derive(Clone, Debug)]
#[must_use = "an operation does nothing until it is run"]
pub struct Causal {
    /// q, k and v.
    factors: [Tensor; 3],
    beta: Option<Tensor>,
    log_decay: Option<Tensor>,
    state: Option<Tensor>,
    offsets: Option<Vec<usize>>,
    scale: f32,
    reverse: bool,
}

/// Of q, k, v, beta, the decay and the first state.
type Gradients = [Option<Tensor>; 6];

impl Causal {
    pub(crate) fn new(factors: [&Tensor; 3], beta: Option<&Tensor>) -> Self {
        let (factors, beta) = (factors.map(Tensor::clone), beta.cloned());
        Self {
            factors,
            beta,
            log_decay: None,
            state: None,
            offsets: None,
            scale: 1.0,
            reverse: false,
        }
    }

    /// Each token's log of the state's decay, which is at most 0: `[..., T]`.
    pub fn log_decay(self, log_decay: &Tensor) -> Self {
        Self { log_decay: Some(log_decay.clone()), ..self }
    }

    /// Multiplies the output. The default is one.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// The state before the first token: `[..., Dk, Dv]`, of f32. Without it that is zero.
    pub fn state(self, state: &Tensor) -> Self {
        Self { state: Some(state.clone()), ..self }
    }

    /// Cuts the tokens into sequences: number `i` has those from `offsets[i]` up to `offsets[i + 1]`.
    /// The states then have a first axis for the sequences.
    pub fn offsets(self, offsets: impl Into<Vec<usize>>) -> Self {
        Self { offsets: Some(offsets.into()), ..self }
    }

    /// With `true`, takes each sequence's tokens from the last to the first.
    pub fn reverse(self, reverse: bool) -> Self {
        Self { reverse, ..self }
    }

    /// Queues the work, and gives the output.
    pub fn run(self) -> Result<Tensor> {
        let (out, _) = self.launch(false)?;
        self.record_output(out)
    }

    /// Also gives the state after the last token.
    pub fn run_with_state(self) -> Result<(Tensor, Tensor)> {
        let (out, Some(last)) = self.launch(true)? else { unreachable!("it has a second result") };
        let (shape, tracked) = (out.1.clone(), Tracked::among(self.inputs()));
        let out = self.clone().record_output(out)?;
        // The backward pass is linear in the two results' gradients, so each can have its own.
        let last = tracked.record(last, move |last, grad| {
            let zero = Tensor::zeros((), self.factors[0].dtype(), grad.device())?;
            self.clone().scale(1.0).backward(&zero.broadcast_as(&shape)?, Some([last, grad]))
        })?;
        Ok((out, last))
    }

    fn record_output(self, out: New) -> Result<Tensor> {
        Tracked::among(self.inputs()).record(out, move |_, grad| self.backward(grad, None))
    }

    fn inputs(&self) -> Inputs<'_, 6> {
        let [q, k, v] = self.factors.each_ref().map(Some);
        let [beta, log_decay, state] =
            [&self.beta, &self.log_decay, &self.state].map(Option::as_ref);
        [("q", q), ("k", k), ("v", v), ("beta", beta), ("log_decay", log_decay), ("state", state)]
    }

    fn launch(&self, wants_state: bool) -> Result<(New, Option<New>)> {
        launch(self.inputs(), |call| {
            let product = dynamic::Causal {
                q: call.input(0),
                k: call.input(1),
                v: call.input(2),
                beta: call.optional(3),
                log_decay: call.optional(4),
                state: call.optional(5),
                offsets: self.offsets.as_deref(),
                scale: self.scale,
                reverse: self.reverse,
            };
            call.run_with(&product, wants_state)
        })
    }

    /// `last` is the final state with its gradient. The scale is one if there is any.
    ///
    /// The state's gradient is itself the state of a causal product, of q and the output's gradient,
    /// that runs the other way.
    fn backward(&self, grad: &Tensor, last: Option<[&Tensor; 2]>) -> Result<Gradients> {
        if self.beta.is_some() {
            bail!("delta_rule has no gradient: it serves inference, so detach its inputs");
        }
        // The decay's gradient is a long sum of terms that nearly cancel, which 16 bits would spoil.
        let is_learnt = self.log_decay.as_ref().is_some_and(Tensor::track_op);
        let dtype = if is_learnt { DType::F32 } else { grad.dtype() };
        let [q, k, v] = self.factors.each_ref().map(|x| x.to_dtype(dtype));
        let (q, k, v, grad) = (q?, k?, v?, grad.to_dtype(dtype)?);
        let transposed = |state: Option<&Tensor>| state.map(Tensor::t).transpose();
        let like = |factors: [&Tensor; 3], state| Self {
            factors: factors.map(Tensor::clone),
            state,
            ..self.clone()
        };
        let decays =
            self.log_decay.as_ref().map(|g| self.shifted(g, grad.dim(D::Minus2)?)).transpose()?;
        let back = |factors, state| Self {
            log_decay: decays.as_ref().map(|own| own.0.clone()),
            reverse: !self.reverse,
            ..like(factors, state)
        };
        let needs = |input: &Tensor| input.track_op() || is_learnt;
        let of_last = last.map(|[_, grad]| grad);

        let of_q = needs(&self.factors[0])
            .then(|| like([&grad, &v, &k], transposed(self.state.as_ref())?).run());
        let of_k =
            needs(&self.factors[1]).then(|| back([&v, &grad, &q], transposed(of_last)?).run());
        let (of_q, of_k) = (of_q.transpose()?, of_k.transpose()?);
        let to_v = back([&k, &q, &grad], of_last.cloned());
        let (of_v, of_state) = match self.state.as_ref().filter(|state| state.track_op()) {
            None => (of(&self.factors[2], || to_v.run())?, None),
            Some(state) => {
                let (of_v, first) = to_v.run_with_state()?;
                (
                    Some(of_v),
                    Some(self.state_gradient(state, &first, decays.as_ref().map(|own| &own.1))?),
                )
            }
        };
        let of_decay = match (&of_q, &of_k) {
            (Some(of_q), Some(of_k)) if is_learnt => {
                let terms =
                    (q.broadcast_mul(of_q)? - k.broadcast_mul(of_k)?)?.sum_keepdim(D::Minus1)?;
                Some(self.decay_gradient(&terms, last)?)
            }
            _ => None,
        };
        Ok([of_q, of_k, of_v, None, of_decay, of_state])
    }

    /// The decay of the token after each, in its sequence's order, or zero for the last; and the decay
    /// of each sequence's first token, along a last axis.
    fn shifted(&self, log_decay: &Tensor, tokens: usize) -> Result<(Tensor, Tensor)> {
        let whole = [0, tokens];
        let offsets = self.offsets.as_deref().unwrap_or(&whole);
        // The index `tokens` is that of a zero.
        let (mut next, mut first) = (vec![tokens as u32; tokens], Vec::new());
        for ends in offsets.windows(2) {
            let mut order: Vec<_> = (ends[0] as u32..ends[1] as u32).collect();
            if self.reverse {
                order.reverse();
            }
            order.windows(2).for_each(|pair| next[pair[0] as usize] = pair[1]);
            first.push(order.first().copied().unwrap_or(tokens as u32));
        }
        let padded =
            log_decay.to_dtype(DType::F32)?.pad_with_zeros(D::Minus1, 0, 1)?.contiguous()?;
        let select = |indices: Vec<u32>| {
            padded.index_select(&Tensor::new(indices, padded.device())?, D::Minus1)
        };
        Ok((select(next)?, select(first)?))
    }

    /// `reached` is the gradient of the state after each sequence's first token, but for the scale.
    fn state_gradient(
        &self,
        state: &Tensor,
        reached: &Tensor,
        first_decays: Option<&Tensor>,
    ) -> Result<Tensor> {
        // With the sequences beside the matrices, the batch axes broadcast as usual.
        let mut grad = match self.offsets {
            Some(_) => moved(reached, 0, reached.rank() - 3)?,
            None => reached.unsqueeze(reached.rank() - 2)?,
        };
        if let Some(decays) = first_decays {
            grad =
                grad.broadcast_mul(&decays.exp()?.unsqueeze(D::Minus1)?.unsqueeze(D::Minus1)?)?;
        }
        grad = (grad * f64::from(self.scale))?;
        if self.offsets.is_none() {
            return grad.squeeze(grad.rank() - 3);
        }
        while grad.rank() > state.rank() {
            grad = grad.sum(0)?;
        }
        moved(&grad, grad.rank() - 3, 0)
    }

    /// A token's decay scales what passes it from earlier keys to later queries, and to the final state.
    /// So its gradient is the sum of `terms`, which are q·dq - k·dk, from that token on.
    fn decay_gradient(&self, terms: &Tensor, last: Option<[&Tensor; 2]>) -> Result<Tensor> {
        let ones = Tensor::ones((), DType::F32, terms.device())?.broadcast_as(terms.shape())?;
        let of_last =
            |[state, grad]: [&Tensor; 2]| (state * grad)?.sum_keepdim((D::Minus2, D::Minus1));
        // candle's own cumsum takes memory for T x T numbers.
        let sums = Self {
            state: last.map(of_last).transpose()?,
            offsets: self.offsets.clone(),
            reverse: !self.reverse,
            ..Self::new([&ones, &ones, terms], None)
        };
        sums.run()?.squeeze(D::Minus1)
    }
}

/// Moves one axis to another place, and keeps the order of the others.
fn moved(x: &Tensor, from: usize, to: usize) -> Result<Tensor> {
    let mut order: Vec<_> = (0..x.rank()).filter(|&axis| axis != from).collect();
    order.insert(to, from);
    x.permute(order)
}
