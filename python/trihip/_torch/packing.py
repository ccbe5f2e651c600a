"""Packed triangles."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ._arguments import Integer, Operand, Packing, Rest, Triangle
from ._functions import public, store
from ._operator import Operator, Shape
from ._regions import plain, stored, without_fill
from ._registry import register
from .masks import CopyTriangle, check_foldable, elements_of, folded, masked


@register("pack")
@dataclass(eq=False)
class Pack(Operator):
    x: Operand
    part: Triangle
    packing: Packing

    axes = {"x": "mn", "result": "p"}

    def result_shape(self) -> Shape:
        return (*self.x.shape[:-2], self.part.count(*self.x.shape[-2:]))

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        rows, columns = self.x.shape[-2:]
        full = Unpack(grad, rows, columns, plain(self.part), self.packing)()
        return {"x": masked(full, stored(self.part)) if self.part.unit else full}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        return _pack_derivative(tangents["x"], self.part, self.packing)


@register("unpack")
@dataclass(eq=False)
class Unpack(Operator):
    x: Operand
    n: Integer
    m: Integer
    part: Triangle
    packing: Packing
    rest: Rest = None

    axes = {"x": "p", "result": "mn"}

    def result_shape(self) -> Shape:
        return (*self.x.shape[:-1], self.n, self.m)

    def _held(self) -> Triangle:
        """What the vector has places for, which may or may not include a unit edge."""
        is_short = self.part.unit and self.x.shape[-1] != self.part.count(self.n, self.m)
        return stored(self.part) if is_short else self.part

    def saved(self, needs: Collection[str]) -> Collection[str]:
        check_foldable(self.x.dtype, self.rest)
        return ()

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        grad = folded(grad, self.part, self.rest)
        return {"x": _pack_derivative(grad, self._held(), self.packing)}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        held, rest = self._held(), without_fill(self.rest)
        full = self.replace(x=tangents["x"], part=plain(held), rest=rest)()
        return CopyTriangle(full, stored(held), rest)() if held.unit else full


def _pack_derivative(x: Tensor, part: Triangle, packing: Packing) -> Tensor:
    """With zeros, not ones, in the places of a unit edge."""
    return Pack(masked(x, stored(part)) if part.unit else x, plain(part), packing)()


@public
def pack(out: Tensor | None, *arguments: Any) -> Tensor:
    call = Pack.of(*arguments)
    result = call()
    if out is not None and call.part.unit and out.shape[-1:] != result.shape[-1:]:
        result = call.replace(part=stored(call.part))()
    return store(out, result, 1)


@public
def unpack(out: Tensor | None, x: Any, n: Any, m: Any, *options: Any) -> Tensor:
    call = Unpack.of(x, n, n if m is None else m, *options)
    result = call()
    keeps = out is not None and call.rest is None
    return store(out, result, 2, elements_of(call.part, result) if keeps else None)
