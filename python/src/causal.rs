//! Causal products.

use pyo3::intern;
use pyo3::prelude::*;
use trihip::dynamic::{Causal, element};
use trihip::{DType, Element, Multiplicand, bf16, f16, reference};

use crate::call::Call;
use crate::dispatcher::is_autocast;
use crate::errors::Result;
use crate::helpers::NUMBERS;
use crate::library::Object;
use crate::operation::Operation;
use crate::options::Number;
use crate::oracle::{Oracle, Outcome, with_type};

impl Operation for Causal<'_> {
    fn is_changed_by_autocast(&self, lower: DType) -> bool {
        [self.q, self.k, self.v].iter().any(|x| is_autocast(x.dtype()) && x.dtype() != lower)
    }

    fn compare(&self, oracle: &Oracle) -> Result<Outcome> {
        with_type!(self.q.dtype(), [f16, bf16, f32], T => compare::<T>(self, oracle))
    }
}

/// A final state is judged too, as it stands.
fn compare<T: Multiplicand + Element>(call: &Causal, oracle: &Oracle) -> Result<Outcome> {
    // `out` may have more batch axes than the inputs.
    let v = oracle.operand(call.v)?.broadcast_to(oracle.actual.shape())?.input::<T>()?;
    let (q, k) = (oracle.operand(call.q)?.input()?, oracle.operand(call.k)?.input()?);
    let wide = |array| -> Result<_> { oracle.operand(array)?.widened::<f32>() };
    let mut product = match call.beta {
        Some(beta) => reference::delta_rule(q, k, v, wide(beta)?),
        None => reference::causal_matmul(q, k, v),
    };
    if let Some(log_decay) = call.log_decay {
        product = product.log_decay(wide(log_decay)?);
    }
    if let Some(state) = call.state {
        product = product.state(wide(state)?);
    }
    if let Some(offsets) = call.offsets {
        product = product.offsets(offsets);
    }
    let product = product.scale(call.scale).reverse(call.reverse);
    let outcome = oracle.judge(&product.expected()?)?;
    let Some(state) = oracle.outputs.second else { return Ok(outcome) };
    Ok(outcome
        .followed_by(oracle.judge_values(&product.expected_state()?, oracle.operand(state)?)?))
}

/// The arguments that both functions take after their first ones.
struct Options<'a, 'py> {
    log_decay: Option<&'a Object<'py>>,
    state: Option<&'a Object<'py>>,
    scale: Number,
    offsets: Option<&'a Object<'py>>,
    reverse: bool,
    final_state: Option<&'a Object<'py>>,
}

fn run<'py>(
    out: Option<&Object<'py>>,
    [q, k, v]: [&Object<'py>; 3],
    beta: Option<&Object<'py>>,
    options: Options<'_, 'py>,
) -> Result<Object<'py>> {
    let (py, call) = (q.py(), Call::new("q", q)?);
    let (k, v) = (&call.another("k", k)?, &call.another("v", v)?);
    let (beta, log_decay) =
        (call.optional("beta", beta)?, call.optional("log_decay", options.log_decay)?);
    let state = call.optional("state", options.state)?;
    let final_state = call.optional("final_state", options.final_state)?;
    let read = |offsets| -> PyResult<Vec<usize>> {
        NUMBERS.get(py)?.call_method1(intern!(py, "offsets"), (offsets,))?.extract()
    };
    let offsets = options.offsets.map(read).transpose()?;
    let product = Causal {
        q: &call.first,
        k,
        v,
        beta: beta.as_deref(),
        log_decay: log_decay.as_deref(),
        state: state.as_deref(),
        offsets: offsets.as_deref(),
        scale: element("scale", options.scale.for_type("scale", DType::F32)?)?,
        reverse: options.reverse,
    };
    call.finish_with(&product, out, final_state.as_ref(), Ok)
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the Python function's")]
pub fn causal_matmul<'py>(
    out: Option<&Object<'py>>,
    q: &Object<'py>,
    k: &Object<'py>,
    v: &Object<'py>,
    log_decay: Option<&Object<'py>>,
    state: Option<&Object<'py>>,
    scale: Number,
    offsets: Option<&Object<'py>>,
    reverse: bool,
    final_state: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    run(out, [q, k, v], None, Options { log_decay, state, scale, offsets, reverse, final_state })
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the Python function's")]
pub fn delta_rule<'py>(
    out: Option<&Object<'py>>,
    q: &Object<'py>,
    k: &Object<'py>,
    v: &Object<'py>,
    beta: &Object<'py>,
    log_decay: Option<&Object<'py>>,
    state: Option<&Object<'py>>,
    scale: Number,
    offsets: Option<&Object<'py>>,
    reverse: bool,
    final_state: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let options = Options { log_decay, state, scale, offsets, reverse, final_state };
    run(out, [q, k, v], Some(beta), options)
}
