"""Causal products: linear attention and the delta rule."""

from . import _core
from ._dispatch import operation, run
from ._types import Array, Number, Offsets


@operation
def causal_matmul(
    q: Array,
    k: Array,
    v: Array,
    *,
    log_decay: Array | None = None,
    scale: Number = 1,
    state: Array | None = None,
    final_state: Array | None = None,
    offsets: Offsets | None = None,
    reverse: bool = False,
    out: Array | None = None,
) -> Array:
    """Linear attention: `scale * tril(q @ k.mT) @ v`, in time and memory that are linear in T.

    In general each token does `S = exp(g) * S + outer(k, v)`, and gives `scale * q @ S`.

    q and k are (..., T, Dk) and v is (..., T, Dv), of float16, bfloat16 or float32, with Dk and Dv
    up to 256. Batch axes broadcast. `log_decay` is each token's g, which is at most 0: (..., T).

    `state` is the first S, and `final_state` is given the last. They are (..., Dk, Dv), of float32,
    and may be the same array.

    `offsets` cuts T into sequences, as `cu_seqlens` does elsewhere, and the states then have a
    first axis for the sequences. It is read on the host, so one on a GPU waits for that. A token
    in no sequence is never read, and gives zeros.

    `reverse` takes each sequence's tokens from the last to the first.
    """
    return run(
        _core.causal_matmul, out, q, k, v, log_decay, state, scale, offsets, reverse, final_state
    )


@operation
def delta_rule(
    q: Array,
    k: Array,
    v: Array,
    beta: Array,
    *,
    log_decay: Array | None = None,
    scale: Number = 1,
    state: Array | None = None,
    final_state: Array | None = None,
    offsets: Offsets | None = None,
    reverse: bool = False,
    out: Array | None = None,
) -> Array:
    """The gated delta rule, for inference: it has no gradient.

    Each token does `S = exp(g) * S` and `S += beta * outer(k, v - k @ S)`, and gives
    `scale * q @ S`. `beta` is (..., T), and all else is as for `causal_matmul`. The keys are not
    normalized here, and S can grow without bound if `beta * (k @ k)` is over 2.
    """
    return run(
        _core.delta_rule, out, q, k, v, beta, log_decay, state, scale, offsets, reverse, final_state
    )
