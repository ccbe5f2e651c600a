"""The functions with no input. Their operators take an empty tensor, for its type and device."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._dispatch import run
from .._parts import Lower, Upper
from ._arguments import FAR, Integer, Number, Operand, Triangle, element_type, tensor
from ._functions import public, store
from ._operator import Operator, Shape
from ._registry import register


@dataclass(eq=False)
class _Factory(Operator):
    like: Operand
    n: Integer
    m: Integer

    axes = {"like": "", "result": "ij"}
    extras = ("like",)

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        return {}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        return torch.zeros_like(result)


@register("tri")
@dataclass(eq=False)
class Tri(_Factory):
    lowest: Integer
    highest: Integer
    value: Number
    fill: Number

    def launch(self) -> Tensor:
        options = (self.highest, self.lowest, self.value, self.fill)
        return run(_core.tri, None, self.n, self.m, *options, None, self.like)

    def result_shape(self) -> Shape:
        return (self.n, self.m)


@register("indices")
@dataclass(eq=False)
class Indices(_Factory):
    part: Triangle

    def launch(self) -> Tensor:
        if not isinstance(self.part, Lower | Upper):
            raise TypeError(f"part is {self.part}, but it must be a triangle")
        function = _core.tril_indices if self.part.is_lower else _core.triu_indices
        return run(function, None, self.n, self.part.k, self.m, False, self.like.dtype, self.like)

    def result_shape(self) -> Shape:
        return (2, self.part.count(self.n, self.m))


def _empty(out: Tensor | None, like: Any, dtype: Any, default: torch.dtype | None) -> Tensor:
    if out is None:
        return tensor("like", like).new_empty(0, dtype=element_type("dtype", dtype) or default)
    if like is not None or dtype is not None:
        raise ValueError("out is given, so like and dtype must not be")
    return out.new_empty(0)


@public
def tri(out: Tensor | None, n: Any, m: Any, k: Any, lowest: Any, *options: Any) -> Tensor:
    value, fill, dtype, like = options
    m, lowest = n if m is None else m, -FAR if lowest is None else lowest
    return store(out, Tri.of(_empty(out, like, dtype, None), n, m, lowest, k, value, fill)(), 2)


def _indices(out: Tensor | None, part: Triangle, n: Any, m: Any, *options: Any) -> Any:
    as_tuple, dtype, like = options
    empty = _empty(out, like, dtype, torch.int64)
    indices = store(out, Indices.of(empty, n, n if m is None else m, part)())
    return (indices[0], indices[1]) if as_tuple else indices


@public
def tril_indices(out: Tensor | None, n: Any, k: Any, *options: Any) -> Any:
    return _indices(out, Lower(k), n, *options)


@public
def triu_indices(out: Tensor | None, n: Any, k: Any, *options: Any) -> Any:
    return _indices(out, Upper(k), n, *options)
