"""The one way from a public function to the extension."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _arrays, _core

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")
_OPERATIONS: list[Callable[..., Any]] = []


def operation(function: _Function) -> _Function:
    """Marks a function that `plan` and `testing` take. It adds nothing to a call."""
    _OPERATIONS.append(function)
    return function


def check_operation(function: object) -> None:
    if not any(function is known for known in _OPERATIONS):
        raise TypeError(
            f"operation is {function}, but it must be a function of trihip that makes an array"
        )


def run(function: Callable[..., Any], out: _Result | None, *arguments: Any) -> _Result:
    """Calls a function of the extension, which takes its output first.

    Kernels load a complex number whole, so it must be aligned to its size. NumPy and CuPy ask only
    for half of that, and such an array goes through an aligned copy.
    """
    try:
        result: _Result = function(out, *arguments)
        return result
    except _core.HalfAligned as refusal:
        (original,) = refusal.args
    copy = _arrays.aligned_copy(original)
    operands = (copy if _arrays.is_same_view(x, original) else x for x in (out, *arguments))
    result = run(function, *operands)
    if result is copy:
        _arrays.copy_parts(out, copy)
        return cast(_Result, out)
    return result
