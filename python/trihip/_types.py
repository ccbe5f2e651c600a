"""The types in the functions' signatures. They name no array library but NumPy."""

from collections.abc import Sequence
from typing import (
    Any,
    Literal,
    Protocol,
    SupportsComplex,
    SupportsFloat,
    SupportsIndex,
    TypeAlias,
    TypeVar,
)

import numpy

from ._parts import Band, Lower, Upper


class Shared(Protocol):
    def __dlpack_device__(self) -> tuple[Any, Any]: ...


Array = TypeVar("Array", bound=Shared)
NumPyArray: TypeAlias = numpy.ndarray[Any, Any]
Number: TypeAlias = complex | SupportsFloat | SupportsComplex
Offsets: TypeAlias = Sequence[SupportsIndex] | Shared
Triangle: TypeAlias = Lower | Upper
Part: TypeAlias = Lower | Upper | Band
Rest: TypeAlias = Number | Literal["mirror", "hermitian"] | None
Packing: TypeAlias = Literal["row", "column"]
