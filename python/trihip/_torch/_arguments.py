"""The kinds of argument that an operator can have, and the form that each takes in a schema.

A schema holds only tensors and plain values. So a part is its lowest and its highest diagonal, with
None for an open end, and whether it is unit; and `rest` is a number or the name of a mirror.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeAlias

import torch
from torch import Tensor

from .. import _arrays, _numbers, _types
from .._parts import Band, Lower, Upper

# No matrix reaches this diagonal, since none has over 2^58 elements, and a shard's offset can be
# added to it within 64 bits.
FAR = 2**60


@dataclass(frozen=True)
class Kind:
    schema: tuple[str, ...]
    """Each of its values, with {} for the argument's name."""
    accept: Callable[[str, Any, Tensor], Any]
    """Checks and converts what a user gave, given its name and the operator's first tensor."""
    flatten: Callable[[Any], Sequence[Any]] | None = None
    unflatten: Callable[..., Any] | None = None
    """These two are for a kind that has several values."""

    @cached_property
    def is_tensor(self) -> bool:
        return self.schema[0].startswith("Tensor")


def tensor(name: str, value: Any, first: Any = None) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(
            f"{name} is of type {type(value).__name__}, but it must be a PyTorch tensor"
        )
    return value


def _optional_tensor(name: str, value: Any, first: Tensor) -> Tensor | None:
    return None if value is None else tensor(name, value)


def _near(value: Any) -> int:
    k = _numbers.integer_or_symbol(value)
    # A size cannot be that far, and comparing one that depends on data would fail.
    return k if _numbers.is_symbol(k) or -FAR <= k <= FAR else FAR if k > 0 else -FAR


def _integer(name: str, value: Any, first: Tensor) -> int:
    return _near(value)


def _number(name: str, value: Any, first: Tensor) -> Any:
    if isinstance(value, (float, complex)) or _numbers.is_symbol(value):
        return value
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return value
    nearest, is_exact = _numbers.number(value)
    if not (is_exact or first.is_floating_point() or first.is_complex()):
        raise ValueError(f"{name} is {value}, but for {first.dtype} it must be a whole number")
    is_long = isinstance(nearest, int) and not -(2**63) <= nearest < 2**64
    return float(nearest.real) if is_long else nearest


def _flag(name: str, value: Any, first: Tensor) -> bool:
    if value not in (False, True):
        raise TypeError(f"{name} is {value!r}, but it must be a bool")
    return bool(value)


def _packing(name: str, value: Any, first: Tensor) -> Any:
    if value not in ("row", "column"):
        raise ValueError(f"{name} is {value!r}, but it must be 'row' or 'column'")
    return value


def element_type(name: str, value: Any, first: Any = None) -> torch.dtype | None:
    if value is None or isinstance(value, torch.dtype):
        return value
    return getattr(torch, _arrays.type_name(name, torch, value))


def _triangle(name: str, value: Any, first: Tensor) -> Any:
    if not isinstance(value, (Lower, Upper)):
        raise TypeError(f"{name} is {value!r}, but it must be a Lower or an Upper")
    return value


def _part(name: str, value: Any, first: Tensor) -> Any:
    if value is not None and not isinstance(value, (Band, Lower, Upper)):
        raise TypeError(f"{name} is {value!r}, but it must be a Band, a Lower or an Upper")
    return value


def flatten_part(part: _types.Part | None) -> tuple[int | None, int | None, bool]:
    if part is None:
        return None, None, False
    if isinstance(part, Band):
        return _near(part.lowest), _near(part.highest), False
    return (None, _near(part.k), part.unit) if part.is_lower else (_near(part.k), None, part.unit)


def _unflatten_part(lowest: int | None, highest: int | None, unit: bool) -> _types.Part | None:
    if lowest is None and highest is not None:
        return Lower(highest, unit)
    if highest is None and lowest is not None:
        return Upper(lowest, unit)
    if unit:
        raise ValueError("a part is unit, but only one with just one end can be")
    return None if lowest is None or highest is None else Band(lowest, highest)


def _rest(name: str, value: Any, first: Tensor) -> Any:
    if not isinstance(value, str):
        return None if value is None else _number(name, value, first)
    if value not in ("mirror", "hermitian"):
        raise ValueError(
            f"{name} is {value!r}, but it must be None, a number, 'mirror' or 'hermitian'"
        )
    return value


def _flatten_rest(rest: Any) -> tuple[Any, str | None]:
    return (None, rest) if isinstance(rest, str) else (rest, None)


def _unflatten_rest(fill: Any, mirror: str | None) -> Any:
    if fill is not None and mirror is not None:
        raise ValueError(f"the rest is to be both {fill} and {mirror!r}, but it can be only one")
    return fill if mirror is None else mirror


_PART = ("SymInt? {}_lowest", "SymInt? {}_highest", "bool {}_unit")
_REST = ("Scalar? {}_fill", "str? {}_mirror")

Operand: TypeAlias = Annotated[Tensor, Kind(("Tensor {}",), tensor)]
OptionalOperand: TypeAlias = Annotated[Tensor | None, Kind(("Tensor? {}",), _optional_tensor)]
Integer: TypeAlias = Annotated[int, Kind(("SymInt {}",), _integer)]
Number: TypeAlias = Annotated[complex, Kind(("Scalar {}",), _number)]
Flag: TypeAlias = Annotated[bool, Kind(("bool {}",), _flag)]
Packing: TypeAlias = Annotated[_types.Packing, Kind(("str {}",), _packing)]
ElementType: TypeAlias = Annotated[torch.dtype | None, Kind(("ScalarType? {}",), element_type)]
Triangle: TypeAlias = Annotated[
    Lower | Upper, Kind(_PART, _triangle, flatten_part, _unflatten_part)
]
Part: TypeAlias = Annotated[_types.Part | None, Kind(_PART, _part, flatten_part, _unflatten_part)]
Rest: TypeAlias = Annotated[
    complex | str | None, Kind(_REST, _rest, _flatten_rest, _unflatten_rest)
]
