//! Causal products.

use trihip::dynamic::{Causal, element};

use crate::call::{call, trihip_context};
use crate::growing::Growing;
use crate::status::trihip_status;
use crate::tensor::{DLTensor, sizes};
use crate::values::trihip_scalar;

/// The options of a causal product.
#[repr(C)]
pub struct trihip_causal_options {
    /// The struct's sizeof.
    pub size: usize,
    /// Multiplies the output. The default is one.
    pub scale: trihip_scalar,
    /// Each token's g, which is at most 0: [..., T]. With NULL nothing decays.
    pub log_decay: *const DLTensor,
    /// The state before the first token: [..., Dk, Dv], of float32. With NULL it is zero.
    pub state: *const DLTensor,
    /// Where to write the state after the last token, or NULL. It may be `state`.
    pub final_state: *const DLTensor,
    /// In host memory: where each sequence starts, and where the last one ends. The states then have a
    /// first axis for the sequences. With NULL the tokens are one sequence.
    pub offsets: *const i64,
    /// The number of offsets, which is one more than of sequences.
    pub offset_count: usize,
    /// Whether each sequence's tokens are taken from the last to the first.
    pub reverse: i64,
}

// SAFETY: it starts with its size, and has only numbers and raw pointers of 8 bytes.
unsafe impl Growing for trihip_causal_options {}

/// Linear attention. With a state S, each token does S = exp(g) * S + k^T * v, and gives
/// scale * q * S. q and k are [..., T, Dk], and v and `out` [..., T, Dv].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_causal_matmul(
    q: *const DLTensor,
    k: *const DLTensor,
    v: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_causal_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { causal([q, k, v, out], None, options, context) }
}

/// The gated delta rule. Each token does S = exp(g) * S, then S = S + beta * k^T * (v - k * S), and
/// gives scale * q * S. `beta` is [..., T].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trihip_delta_rule(
    q: *const DLTensor,
    k: *const DLTensor,
    v: *const DLTensor,
    beta: *const DLTensor,
    out: *const DLTensor,
    options: *const trihip_causal_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the contract is the same.
    unsafe { causal([q, k, v, out], Some(beta), options, context) }
}

unsafe fn causal(
    [q, k, v, out]: [*const DLTensor; 4],
    beta: Option<*const DLTensor>,
    options: *const trihip_causal_options,
    context: *const trihip_context,
) -> trihip_status {
    // SAFETY: the caller keeps the header's contract, which covers the offsets too.
    unsafe {
        call(options, context, |call, options| {
            let (q, k, v) = (call.tensor("q", q)?, call.tensor("k", k)?, call.tensor("v", v)?);
            let beta = beta.map(|beta| call.tensor("beta", beta)).transpose()?;
            let log_decay = call.optional("log_decay", options.log_decay)?;
            let state = call.optional("state", options.state)?;
            let final_state = call.optional("final_state", options.final_state)?;
            let has_offsets = !options.offsets.is_null() || options.offset_count != 0;
            let offsets =
                has_offsets.then(|| sizes(&"offsets", options.offsets, options.offset_count));
            let product = Causal {
                q: &q,
                k: &k,
                v: &v,
                beta: beta.as_ref(),
                log_decay: log_decay.as_ref(),
                state: state.as_ref(),
                offsets: offsets.transpose()?,
                scale: element("scale", options.scale.or_one("scale")?)?,
                reverse: options.reverse != 0,
            };
            call.finish(&product, ("out", out), final_state.as_ref())
        })
    }
}
