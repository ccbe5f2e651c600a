"""Products with a symmetric or Hermitian operand, and rank-2k updates."""

from typing import Any

from . import _core
from ._dispatch import operation, run
from ._types import Array, Number, Rest, Triangle


@operation
def symm(
    a: Array,
    b: Array,
    *,
    part: Triangle,
    left: bool = True,
    out: Array | None = None,
    out_dtype: Any = None,
    alpha: Number = 1,
    beta: Number | None = None,
    addend: Array | None = None,
) -> Array:
    """`alpha * s @ b + beta * out`, where `s` is the symmetric matrix of which `a` holds `part`.

    With `left=False` it is `b @ s`. The other half of `a` is never used. Batch axes broadcast, and a
    `b` of one axis is a vector. The other options are those of `matmul`.
    """
    beta = int(addend is not None) if beta is None else beta
    return run(_core.symm, out, a, b, out_dtype, alpha, beta, addend, part, False, left)


@operation
def hemm(
    a: Array,
    b: Array,
    *,
    part: Triangle,
    left: bool = True,
    out: Array | None = None,
    out_dtype: Any = None,
    alpha: Number = 1,
    beta: Number | None = None,
    addend: Array | None = None,
) -> Array:
    """`symm` with a Hermitian `s`. The imaginary parts on the diagonal of `a` are never used."""
    beta = int(addend is not None) if beta is None else beta
    return run(_core.symm, out, a, b, out_dtype, alpha, beta, addend, part, True, left)


@operation
def syr2k(
    a: Array,
    b: Array,
    *,
    part: Triangle,
    rest: Rest = None,
    out: Array | None = None,
    out_dtype: Any = None,
    alpha: Number = 1,
    beta: Number | None = None,
    addend: Array | None = None,
) -> Array:
    """`part` of `alpha * (a @ b.mT + b @ a.mT) + beta * out`.

    Batch axes broadcast. `rest` and the other options are those of `matmul`.
    """
    beta = int(addend is not None) if beta is None else beta
    return run(_core.syr2k, out, a, b, out_dtype, alpha, beta, addend, part, False, rest)


@operation
def her2k(
    a: Array,
    b: Array,
    *,
    part: Triangle,
    rest: Rest = None,
    out: Array | None = None,
    out_dtype: Any = None,
    alpha: Number = 1,
    beta: Number | None = None,
    addend: Array | None = None,
) -> Array:
    """`part` of `alpha * a @ b.mH + conj(alpha) * b @ a.mH + beta * out`, with a real diagonal.

    The options are those of `syr2k`.
    """
    beta = int(addend is not None) if beta is None else beta
    return run(_core.syr2k, out, a, b, out_dtype, alpha, beta, addend, part, True, rest)
