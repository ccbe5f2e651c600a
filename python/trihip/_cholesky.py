"""The Cholesky factorisation, and the solves and inverses that use a factor."""

from . import _core
from ._dispatch import operation, run
from ._parts import Lower
from ._types import Array, Triangle

_LOWER = Lower()


@operation
def cholesky(
    a: Array, *, part: Triangle = _LOWER, out: Array | None = None, info: Array | None = None
) -> Array:
    """The factor of each Hermitian positive definite matrix: `a = l @ l.mH` for a lower `part`, and
    `a = u.mH @ u` for an upper one. Only `part` of `a` is read, and the other half of the result
    is zeros. `out=a` works in place.

    The call does not wait for the device, so a matrix that is not positive definite raises nothing.
    Its factor is NaN from the first bad pivot on. `info`, an int32 array with the result's batch
    axes, gets 0 for a good matrix and otherwise that pivot's number, counted from 1 as in LAPACK.

    The gradient is PyTorch's, which takes `a` to be Hermitian and shares itself between the two
    halves. So `a` must be built whole, or mirrored, though only one half is read.
    """
    return run(_core.cholesky, out, a, part, info)


@operation
def cholesky_solve(
    factor: Array, b: Array, *, part: Triangle = _LOWER, out: Array | None = None
) -> Array:
    """Solves `a @ x = b`, where `part` of `factor` is the Cholesky factor of `a`.

    Batch axes broadcast, and a `b` of one axis is a vector. `out=b` works in place.
    """
    return run(_core.cholesky_solve, out, factor, b, part)


@operation
def cholesky_inverse(factor: Array, *, part: Triangle = _LOWER, out: Array | None = None) -> Array:
    """The inverse of `a`, where `part` of `factor` is its Cholesky factor. It is exactly Hermitian."""
    return run(_core.cholesky_inverse, out, factor, part)
