"""Packed triangles, and their indices."""

from typing import Any, Literal, SupportsIndex, overload

from . import _core
from ._dispatch import operation, run
from ._types import Array, NumPyArray, Packing, Rest, Triangle


@operation
def pack(x: Array, *, part: Triangle, packing: Packing = "row", out: Array | None = None) -> Array:
    """A triangle of each matrix as a vector: row by row, or with "column" as LAPACK has it."""
    return run(_core.pack, out, x, part, packing)


@operation
def unpack(
    x: Array,
    n: SupportsIndex,
    m: SupportsIndex | None = None,
    *,
    part: Triangle,
    packing: Packing = "row",
    rest: Rest = None,
    out: Array | None = None,
) -> Array:
    """The reverse of `pack`, into `n` by `m` matrices. `rest` is as in `matmul`.

    A unit triangle's edge gets ones, whether or not `x` has places for it. `part=Upper(1)` with
    `rest="mirror"` is SciPy's `squareform`.
    """
    return run(_core.unpack, out, x, n, m, part, packing, rest)


@overload
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[False] = False,
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> NumPyArray: ...
@overload
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[False] = False,
    dtype: Any = None,
    like: Array | None = None,
    out: Array | None = None,
) -> Array: ...
@overload
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[True],
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> tuple[NumPyArray, NumPyArray]: ...
@overload
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[True],
    dtype: Any = None,
    like: Array | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]: ...
@operation
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: bool = False,
    dtype: Any = None,
    like: Any = None,
    out: Any = None,
) -> Any:
    """The elements on and below diagonal `k` of an `n` by `m` matrix, row by row.

    The result has shape (2, count), with the rows first. As an index, that one array would pick
    whole rows: use `as_tuple=True`, which gives the rows and the columns apart, as NumPy does.

    It has the library and device of `like`, or is NumPy's, and is int64 unless `dtype` is int32.
    """
    return run(_core.tril_indices, out, n, k, m, as_tuple, dtype, like)


@overload
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[False] = False,
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> NumPyArray: ...
@overload
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[False] = False,
    dtype: Any = None,
    like: Array | None = None,
    out: Array | None = None,
) -> Array: ...
@overload
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[True],
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> tuple[NumPyArray, NumPyArray]: ...
@overload
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: Literal[True],
    dtype: Any = None,
    like: Array | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]: ...
@operation
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    as_tuple: bool = False,
    dtype: Any = None,
    like: Any = None,
    out: Any = None,
) -> Any:
    """As `tril_indices`, for the elements on and above diagonal `k`."""
    return run(_core.triu_indices, out, n, k, m, as_tuple, dtype, like)
