"""The classes that say which elements of a matrix are live.

They are written in Python so that `torch.compile` can follow them, and a diagonal may then be a
symbolic size. The extension reads their slots.
"""

from typing import ClassVar, SupportsIndex, TypeVar, final

import numpy

from . import _numbers

_Half = TypeVar("_Half", bound="_Triangle")


class _Triangle:
    __slots__ = ("_k", "_unit")
    _k: int
    _unit: bool
    _is_lower: ClassVar[bool]

    # Release 0.1's pickles call `__new__` alone.
    def __new__(cls: type[_Half], k: SupportsIndex = 0, unit: bool = False) -> _Half:
        self = object.__new__(cls)
        self._k = k if type(k) is int else _numbers.integer_or_symbol(k, "k")
        self._unit = unit if type(unit) is bool else _flag(unit)
        return self

    @property
    def k(self) -> int:
        """The diagonal that its edge is on."""
        return self._k

    @property
    def unit(self) -> bool:
        """Whether its edge is taken to be ones."""
        return self._unit

    @property
    def is_lower(self) -> bool:
        """Whether it lies below its edge, and not above."""
        return self._is_lower

    def count(self, rows: SupportsIndex, columns: SupportsIndex) -> int:
        """The elements of a matrix that are in the triangle: the length of its packed form."""
        lines, width, k = _size(rows), _size(columns), self._k
        if not self._is_lower:
            lines, width, k = width, lines, -k
        return _staircase(max(lines + k, 0), width) - _staircase(max(k, 0), width)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self._k == other._k and self._unit == other._unit

    def __hash__(self) -> int:
        return hash((self._is_lower, self._k, self._unit))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._k, self._unit)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(k={self._k}, unit={self._unit})"


@final
class Lower(_Triangle):
    """Diagonal `k` and what is below it. With `unit`, that diagonal is taken to be ones."""

    __slots__ = ()
    __module__ = "trihip"
    _is_lower = True

    @property
    def T(self) -> "Upper":
        """The same elements of the transposed matrix."""
        return Upper(-self._k, self._unit)


@final
class Upper(_Triangle):
    """Diagonal `k` and what is above it. With `unit`, that diagonal is taken to be ones."""

    __slots__ = ()
    __module__ = "trihip"
    _is_lower = False

    @property
    def T(self) -> Lower:
        """The same elements of the transposed matrix."""
        return Lower(-self._k, self._unit)


@final
class Band:
    """Diagonals `lowest` to `highest`, both included.

    A causal window of w tokens is `Band(1 - w, 0)`.
    """

    __slots__ = ("_highest", "_lowest")
    __module__ = "trihip"

    def __init__(self, lowest: SupportsIndex, highest: SupportsIndex) -> None:
        self._lowest = _numbers.integer_or_symbol(lowest, "lowest")
        self._highest = _numbers.integer_or_symbol(highest, "highest")

    @property
    def lowest(self) -> int:
        return self._lowest

    @property
    def highest(self) -> int:
        return self._highest

    @property
    def T(self) -> "Band":
        """The same elements of the transposed matrix."""
        return Band(-self._highest, -self._lowest)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Band):
            return NotImplemented
        return self._lowest == other._lowest and self._highest == other._highest

    def __hash__(self) -> int:
        return hash((self._lowest, self._highest))

    def __reduce__(self) -> tuple[object, ...]:
        return Band, (self._lowest, self._highest)

    def __repr__(self) -> str:
        return f"Band(lowest={self._lowest}, highest={self._highest})"


def _flag(unit: object) -> bool:
    if not isinstance(unit, bool | numpy.bool_):
        raise TypeError(f"unit is {unit!r}, but it must be a bool")
    return bool(unit)


def _size(value: SupportsIndex) -> int:
    size = _numbers.integer_or_symbol(value, "a size")
    if size < 0:
        raise ValueError(f"a size is {size}, but it must not be negative")
    return size


def _staircase(steps: int, width: int) -> int:
    """The sum of 1 to `steps`, with no term over `width`."""
    rising = min(steps, width)
    return rising * (rising + 1) // 2 + (steps - rising) * width
