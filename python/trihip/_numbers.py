"""Numbers that are not Python's own int, float or complex. The extension comes here for those."""

import math
import numbers
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy

from . import _arrays, _core


def is_symbol(value: object) -> bool:
    """Whether it is a size that PyTorch is tracing. Reading it would fix it at today's value."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, (torch.SymInt, torch.SymFloat))


def _refuse_symbol(value: object) -> None:
    if is_symbol(value):
        raise _core.NeedsDispatcher(f"{value} is symbolic")


def integer_or_symbol(value: Any, name: str = "a diagonal or a size") -> int:
    found: int = value if type(value) is int or is_symbol(value) else integer(value, name)
    return found


def integer(value: Any, name: str = "a diagonal or a size") -> int:
    _refuse_symbol(value)
    _arrays.check_subclass("an integer", value)
    try:
        # CuPy's 0-d arrays have no __index__.
        return operator.index(value.get() if _arrays.library_of(value) == "cupy" else value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}, but it must be an integer") from None


def offsets(value: Any) -> list[int]:
    """From an array of any library, or a sequence. The crate checks their order."""
    _arrays.check_subclass("offsets", value)
    listed = value.tolist() if _arrays.library_of(value) else value
    if not isinstance(listed, Sequence):
        raise TypeError(f"offsets is {value!r}, but it must be a sequence of integers")
    found = []
    for index, entry in enumerate(listed):
        if not (type(entry) is int or hasattr(entry, "__index__")):
            raise TypeError(f"offsets has {entry!r} at index {index}, but each must be an integer")
        found.append(entry if type(entry) is int else integer(entry, "an offset"))
        if not 0 <= found[-1] < 2**63:
            raise ValueError(f"offsets is {entry} at index {index}, but each must count tokens")
    return found


def number(value: Any) -> tuple[int | float | complex, bool]:
    """The nearest of Python's own numbers, and whether that is `value` exactly."""
    _refuse_symbol(value)
    scalar = _item(value)
    if not isinstance(scalar, numbers.Number):
        raise TypeError(f"{value!r} is not a number")
    found: Any = scalar
    try:
        if isinstance(scalar, numbers.Real) or not hasattr(scalar, "imag"):
            return _real(found)
        if found.imag == 0:
            return _real(found.real)
        return complex(_real(found.real)[0], _real(found.imag)[0]), False
    except OverflowError:
        raise ValueError(f"{value!r} is too large for any element type") from None


def _item(value: Any) -> object:
    """What is in a 0-d array, or in a scalar of NumPy or ml_dtypes. On a GPU it waits for that."""
    library = _arrays.library_of(value)
    if library is None and not isinstance(value, numpy.generic):
        return value
    _arrays.check_subclass("a number", value)
    if value.ndim != 0:
        raise TypeError(f"an array of shape {tuple(value.shape)} is not a number: it must be 0-d")
    if library != "torch":
        # A date or a duration would give its count of nanoseconds.
        return None if value.dtype.kind in "mM" else value.item()
    torch = sys.modules["torch"]
    has_tangent = torch.autograd.forward_ad.unpack_dual(value).tangent is not None
    if has_tangent or (value.requires_grad and torch.is_grad_enabled()):
        raise ValueError(
            f"a number {'has a tangent' if has_tangent else 'requires grad'}, but only arrays have"
            " derivatives: detach it, or give it to matmul as row_scale"
        )
    return value.item()


def _real(value: Any) -> tuple[int | float, bool]:
    nearest = float(value)
    if isinstance(value, numbers.Integral):
        return int(value), True
    if nearest == value or math.isnan(nearest):
        return nearest, True
    # A float has too few digits for some whole numbers. For one that is out of its range, as a
    # Decimal or a long double can be, `int` of the infinity raises OverflowError.
    whole = int(value if math.isfinite(nearest) else nearest)
    return (whole, True) if whole == value else (nearest, False)
