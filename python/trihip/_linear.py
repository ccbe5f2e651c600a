"""Products and solves."""

from typing import Any

from . import _core
from ._dispatch import operation, run
from ._types import Array, Number, Part, Rest, Triangle


@operation
def matmul(
    a: Array,
    b: Array,
    *,
    out: Array | None = None,
    out_dtype: Any = None,
    alpha: Number = 1,
    beta: Number | None = None,
    addend: Array | None = None,
    row_scale: Array | None = None,
    column_scale: Array | None = None,
    a_part: Part | None = None,
    b_part: Part | None = None,
    out_part: Part | None = None,
    rest: Rest = None,
    real_diagonal: bool = False,
) -> Array:
    """`alpha * a @ b + beta * out`, with NumPy's broadcasting and its vectors.

    With an `addend`, which has the output's type and broadcasts to its shape, it is
    `alpha * a @ b + beta * addend`. `beta` is 1 by default if there is an addend, and else 0.

    `a_part` and `b_part` take a factor to be zero outside a triangle or a band, and `out_part`
    computes only one; the dead work is skipped. `rest` is what becomes of the other elements of the
    output: None keeps those of `out` and gives zeros in a new array; a number fills them; "mirror"
    and "hermitian" reflect the live half.

    `row_scale`, of shape (..., M), and `column_scale`, (..., N), multiply the sums before they are
    rounded. They broadcast, stay on the device, and have any type that the output could.

    A new array has the type `out_dtype`, or else its factors' type, but int32 for int8 and float32
    for fp8.
    """
    return run(
        _core.matmul,
        out,
        a,
        b,
        out_dtype,
        alpha,
        int(addend is not None) if beta is None else beta,
        addend,
        row_scale,
        column_scale,
        a_part,
        b_part,
        out_part,
        rest,
        real_diagonal,
    )


@operation
def solve_triangular(
    a: Array, b: Array, *, part: Triangle, left: bool = True, out: Array | None = None
) -> Array:
    """Solves `a @ x = b`, or with `left=False` solves `x @ a = b`, using only `part` of `a`.

    Batch axes broadcast, and a `b` of one axis is a vector. `out=b` works in place.
    """
    return run(_core.solve_triangular, out, a, b, part, left)


@operation
def inverse(a: Array, *, part: Triangle, out: Array | None = None) -> Array:
    """The inverse of `part` of each matrix, with zeros in its other half."""
    return run(_core.inverse, out, a, part)
