"""Masks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _parts, _types
from ._arguments import FAR, Integer, Number, Operand, Rest, Triangle, flatten_part
from ._functions import public, store
from ._operator import Operator, Shape, is_fp8
from ._regions import mirrors, shifted, stored, without_fill
from ._registry import register


@register("band")
@dataclass(eq=False)
class Band(Operator):
    x: Operand
    lowest: Integer
    highest: Integer
    fill: Number = 0

    axes = {"x": "mn", "result": "mn"}

    def result_shape(self) -> Shape:
        return tuple(self.x.shape)

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        return {"x": self.replace(x=grad, fill=0)()}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        return self.replace(x=tangents["x"], fill=0)()

    def splits(self) -> str:
        return "mn"

    def shard(self, starts: Mapping[str, int]) -> "Band":
        shift = starts["m"] - starts["n"]
        return self.replace(lowest=self.lowest + shift, highest=self.highest + shift)


@register("copy_triangle")
@dataclass(eq=False)
class CopyTriangle(Operator):
    x: Operand
    part: Triangle
    rest: Rest = None

    axes = {"x": "mn", "result": "mn"}

    def result_shape(self) -> Shape:
        return tuple(self.x.shape)

    def saved(self, needs: Collection[str]) -> Collection[str]:
        check_foldable(self.x.dtype, self.rest)
        return ()

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        return {"x": masked(folded(grad, self.part, self.rest), stored(self.part))}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        return CopyTriangle(tangents["x"], stored(self.part), without_fill(self.rest))()

    def splits(self) -> str:
        return "" if mirrors(self.rest) else "mn"

    def shard(self, starts: Mapping[str, int]) -> "CopyTriangle":
        return self.replace(part=shifted(self.part, starts["m"], starts["n"]))


def masked(x: Tensor, part: _types.Part | None) -> Tensor:
    """With zeros outside the part, whatever was there."""
    if part is None:
        return x
    lowest, highest, _ = flatten_part(part)
    return Band(x, -FAR if lowest is None else lowest, FAR if highest is None else highest)()


def elements_of(part: _types.Part | None, like: Tensor) -> Tensor:
    return masked(torch.ones_like(like, dtype=torch.bool), part)


def folded(grad: Tensor, part: _types.Part | None, rest: object) -> Tensor:
    """The gradient of a result's live elements, each of which a mirror uses twice. What this has
    outside the part means nothing."""
    if not mirrors(rest):
        return grad
    image = grad.mT.conj() if rest == "hermitian" else grad.mT
    strict = _parts.Lower(-1) if isinstance(part, _parts.Lower) else _parts.Upper(1)
    total = grad + masked(image, strict)
    return with_real_diagonal(total) if rest == "hermitian" else total


def check_foldable(dtype: torch.dtype, rest: object) -> None:
    if mirrors(rest) and is_fp8(dtype):
        raise TypeError(f"x has type {dtype}, in which a mirror's gradient cannot be summed")


def with_real_diagonal(x: Tensor) -> Tensor:
    return x - Band(x - x.conj(), 0, 0)() / 2 if x.is_complex() else x


@public
def band(out: Tensor | None, *arguments: Any) -> Tensor:
    return store(out, Band.of(*arguments)())


@public
def triu(out: Tensor | None, x: Any, k: Any, fill: Any) -> Tensor:
    return band(out, x, k, FAR, fill)


@public
def tril(out: Tensor | None, x: Any, k: Any, fill: Any) -> Tensor:
    return band(out, x, -FAR, k, fill)


@public
def copy_triangle(out: Tensor | None, x: Any, part: Any, rest: Any) -> Tensor:
    result, written = CopyTriangle.of(x, part, rest)(), None
    if out is not None and rest is None:
        written = elements_of(part, result)
    elif out is x and mirrors(rest):
        # In place, the gap between a strict triangle and its image is kept.
        written = elements_of(part, result) | elements_of(part.T, result)
    return store(out, result, written=written)


@public
def mirror(out: Tensor | None, x: Any, part: Any, hermitian: bool) -> Tensor:
    return copy_triangle(out, x, part, "hermitian" if hermitian else "mirror")
