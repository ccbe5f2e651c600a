import os
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar, final

from ._types import Array, Number, Offsets, Packing, Part, Rest, Shared, Triangle

__all__ = [
    "HalfAligned",
    "NeedsDispatcher",
    "Plan",
    "__version__",
    "band",
    "causal_matmul",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "clear_tuning",
    "compare",
    "copy_triangle",
    "delta_rule",
    "directly",
    "inverse",
    "load_tuning",
    "matmul",
    "mirror",
    "pack",
    "plan",
    "solve_triangular",
    "symm",
    "syr2k",
    "tri",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "unpack",
]

__version__: str

_Result = TypeVar("_Result")

class HalfAligned(Exception): ...
class NeedsDispatcher(TypeError): ...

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

def triu(out: Array | None, x: Array, k: SupportsIndex, fill: Number) -> Array: ...
def tril(out: Array | None, x: Array, k: SupportsIndex, fill: Number) -> Array: ...
def band(
    out: Array | None, x: Array, lowest: SupportsIndex, highest: SupportsIndex, fill: Number
) -> Array: ...
def copy_triangle(out: Array | None, x: Array, part: Triangle, rest: Rest) -> Array: ...
def mirror(out: Array | None, x: Array, part: Triangle, hermitian: bool) -> Array: ...
def tri(
    out: Shared | None,
    n: SupportsIndex,
    m: SupportsIndex | None,
    k: SupportsIndex,
    lowest: SupportsIndex | None,
    value: Number,
    fill: Number,
    dtype: Any,
    like: Shared | None,
) -> Any: ...
def matmul(
    out: Array | None,
    a: Array,
    b: Array,
    out_dtype: Any,
    alpha: Number,
    beta: Number,
    addend: Array | None,
    row_scale: Array | None,
    column_scale: Array | None,
    a_part: Part | None,
    b_part: Part | None,
    out_part: Part | None,
    rest: Rest,
    real_diagonal: bool,
) -> Array: ...
def symm(
    out: Array | None,
    a: Array,
    b: Array,
    out_dtype: Any,
    alpha: Number,
    beta: Number,
    addend: Array | None,
    part: Triangle,
    hermitian: bool,
    left: bool,
) -> Array: ...
def syr2k(
    out: Array | None,
    a: Array,
    b: Array,
    out_dtype: Any,
    alpha: Number,
    beta: Number,
    addend: Array | None,
    part: Triangle,
    hermitian: bool,
    rest: Rest,
) -> Array: ...
def solve_triangular(
    out: Array | None, a: Array, b: Array, part: Triangle, left: bool
) -> Array: ...
def inverse(out: Array | None, a: Array, part: Triangle) -> Array: ...
def cholesky(out: Array | None, a: Array, part: Triangle, info: Array | None) -> Array: ...
def cholesky_solve(out: Array | None, factor: Array, b: Array, part: Triangle) -> Array: ...
def cholesky_inverse(out: Array | None, factor: Array, part: Triangle) -> Array: ...
def causal_matmul(
    out: Array | None,
    q: Array,
    k: Array,
    v: Array,
    log_decay: Array | None,
    state: Array | None,
    scale: Number,
    offsets: Offsets | None,
    reverse: bool,
    final_state: Array | None,
) -> Array: ...
def delta_rule(
    out: Array | None,
    q: Array,
    k: Array,
    v: Array,
    beta: Array,
    log_decay: Array | None,
    state: Array | None,
    scale: Number,
    offsets: Offsets | None,
    reverse: bool,
    final_state: Array | None,
) -> Array: ...
def pack(out: Array | None, x: Array, part: Triangle, packing: Packing) -> Array: ...
def unpack(
    out: Array | None,
    x: Array,
    n: SupportsIndex,
    m: SupportsIndex | None,
    part: Triangle,
    packing: Packing,
    rest: Rest,
) -> Array: ...
def tril_indices(
    out: Shared | None,
    n: SupportsIndex,
    k: SupportsIndex,
    m: SupportsIndex | None,
    as_tuple: bool,
    dtype: Any,
    like: Shared | None,
) -> Any: ...
def triu_indices(
    out: Shared | None,
    n: SupportsIndex,
    k: SupportsIndex,
    m: SupportsIndex | None,
    as_tuple: bool,
    dtype: Any,
    like: Shared | None,
) -> Any: ...
def directly(call: Callable[[], _Result]) -> _Result: ...
def plan(call: Callable[[], object], target: str | None) -> Plan: ...
def compare(actual: Shared, call: Callable[[], object], slack: float) -> dict[str, Any]: ...
def load_tuning(like: Shared | None, path: str | os.PathLike[str]) -> None: ...
def clear_tuning(like: Shared | None) -> None: ...
