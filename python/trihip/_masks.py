"""Masks."""

from typing import Any, SupportsIndex, overload

from . import _core
from ._dispatch import operation, run
from ._types import Array, Number, NumPyArray, Rest, Triangle


@operation
def triu(x: Array, k: SupportsIndex = 0, *, fill: Number = 0, out: Array | None = None) -> Array:
    """Keeps the elements on and above diagonal `k` of each matrix, and fills the others.

    `out=x` works in place.
    """
    return run(_core.triu, out, x, k, fill)


@operation
def tril(x: Array, k: SupportsIndex = 0, *, fill: Number = 0, out: Array | None = None) -> Array:
    """Keeps the elements on and below diagonal `k` of each matrix, and fills the others.

    `out=x` works in place.
    """
    return run(_core.tril, out, x, k, fill)


@operation
def band(
    x: Array,
    lowest: SupportsIndex,
    highest: SupportsIndex,
    *,
    fill: Number = 0,
    out: Array | None = None,
) -> Array:
    """Keeps diagonals `lowest` to `highest` of each matrix, both included, and fills the others."""
    return run(_core.band, out, x, lowest, highest, fill)


@operation
def copy_triangle(
    x: Array, *, part: Triangle, rest: Rest = None, out: Array | None = None
) -> Array:
    """Copies a triangle of each matrix, with ones on the edge of a unit one.

    `rest` says what becomes of the other half, as in `matmul`.
    """
    return run(_core.copy_triangle, out, x, part, rest)


@operation
def mirror(x: Array, *, part: Triangle, hermitian: bool = False, out: Array | None = None) -> Array:
    """The symmetric, or Hermitian, matrices that have this half of `x`. `out=x` works in place.

    A strict triangle, such as `Upper(1)`, leaves a gap between itself and its image. The gap
    becomes zero, except in place, where it is kept.
    """
    return run(_core.mirror, out, x, part, hermitian)


@overload
def tri(
    n: SupportsIndex,
    m: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    *,
    lowest: SupportsIndex | None = None,
    value: Number = 1,
    fill: Number = 0,
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> NumPyArray: ...
@overload
def tri(
    n: SupportsIndex,
    m: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    *,
    lowest: SupportsIndex | None = None,
    value: Number = 1,
    fill: Number = 0,
    dtype: Any = None,
    like: Array | None = None,
    out: Array | None = None,
) -> Array: ...
@operation
def tri(
    n: SupportsIndex,
    m: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    *,
    lowest: SupportsIndex | None = None,
    value: Number = 1,
    fill: Number = 0,
    dtype: Any = None,
    like: Any = None,
    out: Any = None,
) -> Any:
    """An `n` by `m` matrix with `value` on diagonals `lowest` to `k`, and `fill` elsewhere.

    It has the library, device and type of `like`, or is NumPy's; `dtype` gives another type. `out`
    may be a batch.
    """
    return run(_core.tri, out, n, m, k, lowest, value, fill, dtype, like)
