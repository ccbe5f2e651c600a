//! Makes a result a node of candle's graph, with a backward pass for any number of inputs.
//!
//! A custom operation of candle's has at most three inputs and one result. So the work is done first,
//! and the operation only hands over its storage. Two results are two nodes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use candle_core::op::BackpropOp;
use candle_core::{CustomOp3, DType, Result, Shape, Tensor, bail};

use crate::device::{Queue, forward_methods};
use crate::launch::{Inputs, New};

/// From the result and its gradient, the gradient of each of a node's inputs.
type Backward = Box<dyn Fn(&Tensor, &Tensor) -> Result<Vec<Tensor>> + Send + Sync>;

/// The tensors that need a gradient, with their places among an operation's inputs.
pub(crate) struct Tracked(Vec<(usize, &'static str, Tensor)>);

impl Tracked {
    pub(crate) fn among<const N: usize>(inputs: Inputs<N>) -> Self {
        let present =
            inputs.into_iter().enumerate().filter_map(|(at, (name, x))| Some((at, name, x?)));
        Self(
            present
                .filter(|own| own.2.track_op())
                .map(|(at, name, x)| (at, name, x.clone()))
                .collect(),
        )
    }

    /// `backward` takes the result and its gradient, and gives the gradient of each input that is
    /// tracked. One may have any floating-point type, and the axes that its input was broadcast along.
    pub(crate) fn record<const N: usize>(
        self,
        result: New,
        backward: impl Fn(&Tensor, &Tensor) -> Result<[Option<Tensor>; N]> + Send + Sync + 'static,
    ) -> Result<Tensor> {
        if self.0.is_empty() || result.0.dtype().is_int() {
            return Ok(constant(result));
        }
        let inputs: Vec<_> = self.0.iter().map(|own| own.2.clone()).collect();
        let fitted = move |result: &Tensor, grad: &Tensor| {
            if let Some((_, name, _)) = self.0.iter().find(|own| own.2.dtype() == DType::F8E4M3) {
                bail!("{name} has an fp8 type, which has no gradient: detach it");
            }
            let mut all = backward(result, grad)?;
            let fit = |(at, name, input): &(usize, &str, Tensor)| match all[*at].take() {
                Some(grad) => summed_to(grad, input),
                None => bail!("this operation of trihip has no gradient for {name}"),
            };
            self.0.iter().map(fit).collect()
        };
        node(result, &inputs, Box::new(fitted))
    }
}

pub(crate) fn constant((storage, shape): New) -> Tensor {
    Tensor::from_storage(storage, shape, BackpropOp::none(), false)
}

/// Works out an input's gradient only if it needs one.
pub(crate) fn of<'a>(
    input: impl Into<Option<&'a Tensor>>,
    gradient: impl FnOnce() -> Result<Tensor>,
) -> Result<Option<Tensor>> {
    input.into().is_some_and(Tensor::track_op).then(gradient).transpose()
}

/// In f32 if it is narrower, so that candle's sums of it do not round at each step.
pub(crate) fn widened(x: &Tensor) -> Result<Tensor> {
    if x.dtype() == DType::F64 { Ok(x.clone()) } else { x.to_dtype(DType::F32) }
}

/// Sums over the axes that `input` was broadcast along, and takes its type.
fn summed_to(grad: Tensor, input: &Tensor) -> Result<Tensor> {
    let extra = grad.rank() - input.rank();
    let is_broadcast = |&axis: &usize| {
        grad.dims()[axis] != 1 && axis.checked_sub(extra).is_none_or(|own| input.dims()[own] == 1)
    };
    let axes: Vec<_> = (0..grad.rank()).filter(is_broadcast).collect();
    let mut sum = if axes.is_empty() { grad } else { widened(&grad)?.sum_keepdim(axes)? };
    if extra > 0 {
        sum = sum.reshape(input.shape())?;
    }
    sum.to_dtype(input.dtype())
}

fn node(result: New, inputs: &[Tensor], backward: Backward) -> Result<Tensor> {
    let [first, second, others @ ..] = inputs else { return small_node(result, inputs, backward) };
    if others.len() <= 1 {
        return small_node(result, inputs, backward);
    }
    // The others are the inputs of a scalar, which is this node's third. candle visits that after this
    // node, on the same thread, and it then passes on the gradients that were put aside for it.
    let aside = Arc::new(Mutex::new(HashMap::new()));
    let (taken, device, scalar) = (aside.clone(), first.device().clone(), Shape::from(()));
    let pass_on = move |_: &Tensor, _: &Tensor| match lock(&taken).remove(&thread::current().id()) {
        Some(gradients) => Ok(gradients),
        None => bail!("candle visited a node before the one that uses it"),
    };
    let unused = Queue::of("the result", &device)?.0.allocate(&scalar, DType::F32)?;
    let carrier = node((unused, scalar), others, Box::new(pass_on))?;
    let put_aside = move |result: &Tensor, grad: &Tensor| {
        let mut gradients = backward(result, grad)?;
        lock(&aside).insert(thread::current().id(), gradients.split_off(2));
        gradients.push(Tensor::zeros((), DType::F32, &device)?);
        Ok(gradients)
    };
    small_node(result, &[first.clone(), second.clone(), carrier], Box::new(put_aside))
}

/// The first input stands in for any that there are not, and gets no gradient there.
fn small_node(result: New, inputs: &[Tensor], backward: Backward) -> Result<Tensor> {
    let [first, second, third] = [0, 1, 2].map(|at| inputs.get(at).unwrap_or(&inputs[0]));
    first.apply_op3(second, third, Node { result: Mutex::new(Some(result)), backward })
}

struct Node {
    result: Mutex<Option<New>>,
    backward: Backward,
}

impl Node {
    fn take(&self) -> Option<New> {
        lock(&self.result).take()
    }
}

impl CustomOp3 for Node {
    fn name(&self) -> &'static str {
        "trihip"
    }

    forward_methods!();

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        _: &Tensor,
        result: &Tensor,
        grad: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let mut gradients = (self.backward)(result, grad)?.into_iter();
        Ok((gradients.next(), gradients.next(), gradients.next()))
    }
}

/// Nothing under these locks can leave their contents half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
