"""Solves and inverses."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._arguments import Flag, Operand, Triangle
from ._functions import public, store
from ._operator import Operator, Shape, batch_shape, check_axes
from ._regions import plain, stored
from ._registry import register
from .matmul import AUTOCAST_TYPES, Matmul


@register("solve_triangular")
@dataclass(eq=False)
class SolveTriangular(Operator):
    """It takes only matrices: the public function makes a vector a row or a column."""

    a: Operand
    b: Operand
    part: Triangle
    left: Flag

    axes = {"a": "ij", "b": "mn", "result": "mn"}

    def launch(self) -> Tensor:
        check_axes("b", self.b.shape, 2)
        return super().launch()

    def result_shape(self) -> Shape:
        return (*batch_shape(self.a, self.b), *self.b.shape[-2:])

    def saved(self, needs: Collection[str]) -> Collection[str]:
        return ("a", "result") if "a" in needs else ("a",)

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        solved = SolveTriangular(self.a.mT.conj(), grad, self.part.T, self.left)()
        found = {"b": solved} if "b" in needs else {}
        if "a" in needs:
            adjoint = result.mT.conj()
            product = Matmul(solved, adjoint) if self.left else Matmul(adjoint, solved)
            found["a"] = product.replace(alpha=-1, out_part=stored(self.part)).gradient_of(self.a)
        return found

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        b = tangents.get("b")
        if "a" in tangents:
            a, part = tangents["a"], stored(self.part)
            term = Matmul(a, result, a_part=part) if self.left else Matmul(result, a, b_part=part)
            b = term.replace(alpha=-1, addend=b, beta=int(b is not None))()
        return self.replace(b=b)()

    def autocast(self, lower: torch.dtype) -> "SolveTriangular":
        """A solve's errors grow with A's condition, so the types are only ever widened, to agree."""
        types = {self.a.dtype, self.b.dtype}
        if len(types) == 1 or not types <= set(AUTOCAST_TYPES):
            return self
        return self.replace(a=self.a.float(), b=self.b.float())

    def splits(self) -> str:
        return "n" if self.left else "m"


@register("inverse")
@dataclass(eq=False)
class Inverse(Operator):
    a: Operand
    part: Triangle

    axes = {"a": "mn", "result": "mn"}

    def result_shape(self) -> Shape:
        return tuple(self.a.shape)

    def saved(self, needs: Collection[str]) -> Collection[str]:
        return ("result",)

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        # The live half of -XᴴGXᴴ depends only on the live half of GXᴴ.
        adjoint, other, live = result.mT.conj(), plain(self.part).T, stored(self.part)
        inner = Matmul(grad, adjoint, a_part=live, b_part=other, out_part=live)()
        return {"a": Matmul(adjoint, inner, alpha=-1, a_part=other, b_part=live, out_part=live)()}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        half, live = plain(self.part), stored(self.part)
        inner = Matmul(tangents["a"], result, a_part=live, b_part=half, out_part=live)()
        return Matmul(result, inner, alpha=-1, a_part=half, b_part=live, out_part=live)()


@public
def solve_triangular(out: Tensor | None, *arguments: Any) -> Tensor:
    call = SolveTriangular.of(*arguments)
    if call.b.ndim != 1:
        return store(out, call(), 2)
    axis = -1 if call.left else -2
    return store(out, call.replace(b=call.b.unsqueeze(axis))().squeeze(axis), 1)


@public
def inverse(out: Tensor | None, *arguments: Any) -> Tensor:
    return store(out, Inverse.of(*arguments)(), 2)
