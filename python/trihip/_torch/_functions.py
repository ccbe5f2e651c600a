"""The public functions in terms of operators. `torch.compile` traces through these.

An operator always makes a new tensor, so here `out=` is a copy, which a compiler can fuse.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from ._operator import Shape

_Function = TypeVar("_Function", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}


def public(function: _Function) -> _Function:
    """Marks what stands in for the extension's function of the same name and arguments."""
    FUNCTIONS[function.__name__] = function
    return function


def check_output(out: Tensor, shape: Shape, own_axes: int) -> None:
    """All but the last `own_axes` of the result's shape may broadcast to that of `out`."""
    sizes = list(zip(reversed(shape), reversed(out.shape), strict=False))
    if out.ndim < len(shape) or not all(
        own == other or (back >= own_axes and own == 1) for back, (own, other) in enumerate(sizes)
    ):
        raise ValueError(f"out has shape {list(out.shape)}, but the result has {list(shape)}")


def store(
    out: Tensor | None, result: Tensor, own_axes: int | None = None, written: Tensor | None = None
) -> Tensor:
    """Puts the result in `out`, if there is one: everywhere, or where `written` is true.

    With `own_axes`, the others are batch axes that broadcast.
    """
    if out is None:
        return result
    if out.dtype != result.dtype:
        raise TypeError(f"out has type {out.dtype}, but the result has {result.dtype}")
    if out.device != result.device:
        raise ValueError(f"out is on {out.device}, but the inputs are on {result.device}")
    if own_axes is None and out.shape != result.shape:
        raise ValueError(f"out has shape {list(out.shape)}, but it must be {list(result.shape)}")
    check_output(out, result.shape, own_axes or 0)
    out.copy_(result if written is None else torch.where(written, result, out))
    return out
