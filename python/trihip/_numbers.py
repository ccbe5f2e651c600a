"""Numbers that are not Python's own int, float or complex. The extension comes here for those."""

import math
import numbers
import operator
import sys
from typing import Any

import numpy

from . import _arrays


def integer(value: Any) -> int:
    _arrays.check_subclass("an integer", value)
    # CuPy's 0-d arrays have no __index__.
    return operator.index(value.get() if _arrays.library_of(value) == "cupy" else value)


def number(value: Any) -> tuple[int | float | complex, bool]:
    """The nearest of Python's own numbers, and whether that is `value` exactly."""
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
    if value.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError("a number requires grad, but trihip has no gradients: detach it")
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
