import os
from collections.abc import Callable
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, final, overload

import numpy

__all__ = [
    "Lower",
    "Plan",
    "Upper",
    "__version__",
    "band",
    "clear_tuning",
    "copy_triangle",
    "inverse",
    "load_tuning",
    "matmul",
    "mirror",
    "pack",
    "plan",
    "solve_triangular",
    "tri",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "unpack",
]

__version__: str

class _Shared(Protocol):
    def __dlpack_device__(self) -> tuple[Any, Any]: ...

_Array = TypeVar("_Array", bound=_Shared)
_Number: TypeAlias = complex | numpy.number[Any] | numpy.bool
_Part: TypeAlias = Lower | Upper
_Rest: TypeAlias = _Number | Literal["mirror", "hermitian"] | None
_Packing: TypeAlias = Literal["row", "column"]

@final
class Lower:
    def __new__(cls, k: SupportsIndex = 0, unit: bool = False) -> Lower: ...
    @property
    def k(self) -> int: ...
    @property
    def unit(self) -> bool: ...
    def count(self, rows: SupportsIndex, columns: SupportsIndex) -> int: ...

@final
class Upper:
    def __new__(cls, k: SupportsIndex = 0, unit: bool = False) -> Upper: ...
    @property
    def k(self) -> int: ...
    @property
    def unit(self) -> bool: ...
    def count(self, rows: SupportsIndex, columns: SupportsIndex) -> int: ...

@final
class Plan:
    @property
    def kernel(self) -> str: ...
    @property
    def grid(self) -> tuple[int, int, int]: ...
    @property
    def block(self) -> tuple[int, int, int]: ...
    @property
    def fold(self) -> int: ...
    @property
    def elements_per_thread(self) -> int: ...
    @property
    def work_share(self) -> float | None: ...
    @property
    def workspace_bytes(self) -> int: ...
    @property
    def launches(self) -> list[Plan]: ...

def triu(
    x: _Array, k: SupportsIndex = 0, *, fill: _Number = 0, out: _Array | None = None
) -> _Array: ...
def tril(
    x: _Array, k: SupportsIndex = 0, *, fill: _Number = 0, out: _Array | None = None
) -> _Array: ...
def band(
    x: _Array,
    lowest: SupportsIndex,
    highest: SupportsIndex,
    *,
    fill: _Number = 0,
    out: _Array | None = None,
) -> _Array: ...
def copy_triangle(
    x: _Array, *, part: _Part, rest: _Rest = None, out: _Array | None = None
) -> _Array: ...
def mirror(
    x: _Array, *, part: _Part, hermitian: bool = False, out: _Array | None = None
) -> _Array: ...
def matmul(
    a: _Array,
    b: _Array,
    *,
    out: _Array | None = None,
    alpha: _Number = 1,
    beta: _Number = 0,
    a_part: _Part | None = None,
    b_part: _Part | None = None,
    out_part: _Part | None = None,
    rest: _Rest = None,
    real_diagonal: bool = False,
) -> _Array: ...
def solve_triangular(
    a: _Array, b: _Array, *, part: _Part, left: bool = True, out: _Array | None = None
) -> _Array: ...
def inverse(a: _Array, *, part: _Part, out: _Array | None = None) -> _Array: ...
def pack(
    x: _Array, *, part: _Part, packing: _Packing = "row", out: _Array | None = None
) -> _Array: ...
def unpack(
    x: _Array,
    n: SupportsIndex,
    m: SupportsIndex | None = None,
    *,
    part: _Part,
    packing: _Packing = "row",
    rest: _Rest = None,
    out: _Array | None = None,
) -> _Array: ...
@overload
def tri(
    n: SupportsIndex,
    m: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    *,
    lowest: SupportsIndex | None = None,
    value: _Number = 1,
    fill: _Number = 0,
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> numpy.ndarray[Any, Any]: ...
@overload
def tri(
    n: SupportsIndex,
    m: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    *,
    lowest: SupportsIndex | None = None,
    value: _Number = 1,
    fill: _Number = 0,
    dtype: Any = None,
    like: _Array | None = None,
    out: _Array | None = None,
) -> _Array: ...
@overload
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> numpy.ndarray[Any, Any]: ...
@overload
def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    dtype: Any = None,
    like: _Array | None = None,
    out: _Array | None = None,
) -> _Array: ...
@overload
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    dtype: Any = None,
    like: None = None,
    out: None = None,
) -> numpy.ndarray[Any, Any]: ...
@overload
def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    dtype: Any = None,
    like: _Array | None = None,
    out: _Array | None = None,
) -> _Array: ...
def plan(
    operation: Callable[..., Any], /, *args: Any, target: str | None = None, **kwargs: Any
) -> Plan: ...
def load_tuning(path: str | os.PathLike[str], *, like: _Shared | None = None) -> None: ...
def clear_tuning(*, like: _Shared | None = None) -> None: ...
