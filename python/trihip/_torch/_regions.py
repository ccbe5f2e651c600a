"""What derivatives and shards do to a part."""

from typing import Any, overload

from .._parts import Band, Lower, Upper
from .._types import Part, Triangle


@overload
def stored(part: Triangle) -> Triangle: ...
@overload
def stored(part: Part | None) -> Part | None: ...
def stored(part: Part | None) -> Part | None:
    """The elements that are read: all but a unit edge. Only these have derivatives."""
    if isinstance(part, Lower) and part.unit:
        return Lower(part.k - 1)
    if isinstance(part, Upper) and part.unit:
        return Upper(part.k + 1)
    return part


def plain(part: Triangle) -> Triangle:
    """The same elements, with the edge read like any other."""
    return type(part)(part.k)


def transposed(part: Part | None) -> Part | None:
    return None if part is None else part.T


@overload
def shifted(part: Triangle, row: int, column: int) -> Triangle: ...
@overload
def shifted(part: Part | None, row: int, column: int) -> Part | None: ...
def shifted(part: Part | None, row: int, column: int) -> Part | None:
    """The same elements, in the block that starts at this row and column."""
    if isinstance(part, Band):
        return Band(part.lowest + row - column, part.highest + row - column)
    return None if part is None else type(part)(part.k + row - column, part.unit)


def mirrors(rest: object) -> bool:
    return isinstance(rest, str)


def without_fill(rest: Any) -> Any:
    """A fill is a constant, so a tangent has zeros in its place."""
    return rest if mirrors(rest) else None
