"""Cholesky factorisations, and the solves and inverses that use a factor.

The derivatives are written for a lower factor L. An upper one is its adjoint.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _types
from .._parts import Lower, Upper
from ._arguments import Operand, Triangle, tensor
from ._functions import public, store
from ._operator import Operator, Returned, Shape, batch_shape, check_axes
from ._registry import register
from .masks import masked
from .matmul import AUTOCAST_TYPES, Matmul
from .solve import SolveTriangular

_LOWER, _UPPER = Lower(), Upper()


def _adjoint(x: Tensor) -> Tensor:
    return x.mT.conj()


def _as_lower(x: Tensor, part: _types.Triangle) -> Tensor:
    return x if part.is_lower else _adjoint(x)


def _from_lower(x: Tensor, part: _types.Triangle) -> Tensor:
    return x if part.is_lower else _adjoint(x).resolve_conj()


@register("cholesky")
@dataclass(eq=False)
class Cholesky(Operator):
    """As in PyTorch, the derivatives are those along Hermitian matrices."""

    a: Operand
    part: Triangle

    axes = {"a": "mn", "result": "mn", "info": ""}
    results = ("result", "info")
    constants = ("info",)

    def result_shape(self) -> Shape:
        return tuple(self.a.shape)

    def other_results(self) -> Mapping[str, tuple[Shape, torch.dtype]]:
        return {"info": (tuple(self.a.shape[:-2]), torch.int32)}

    def saved(self, needs: Collection[str]) -> Collection[str]:
        return ("result",)

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        # It is L⁻ᴴ P L⁻¹, where P is half of the lower half of LᴴG, mirrored.
        lower, grad = _as_lower(result, self.part), _as_lower(grad, self.part)
        half = Matmul(
            _adjoint(lower), grad, alpha=0.5, a_part=_UPPER, b_part=_LOWER, out_part=_LOWER
        )
        if grad.is_complex():
            # PyTorch keeps the imaginary parts of P's diagonal, which a Hermitian mirror would drop.
            inner = half()
            inner = inner + _adjoint(masked(inner, Lower(-1)))
        else:
            inner = half.replace(rest="mirror")()
        inner = SolveTriangular(_adjoint(lower), inner, _UPPER, True)()
        return {"a": SolveTriangular(lower, inner, _LOWER, False)()}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        # Each step is the transpose of one in `backward`.
        lower = _as_lower(result, self.part)
        inner = SolveTriangular(lower, tangents["a"], _LOWER, True)()
        inner = SolveTriangular(_adjoint(lower), inner, _UPPER, False)()
        inner = inner + masked(_adjoint(inner), Lower(-1))
        half = Matmul(lower, inner, alpha=0.5, a_part=_LOWER, b_part=_LOWER, out_part=_LOWER)
        return _from_lower(half(), self.part)


@register("cholesky_solve")
@dataclass(eq=False)
class CholeskySolve(Operator):
    """It takes only matrices: the public function makes a vector a column."""

    factor: Operand
    b: Operand
    part: Triangle

    axes = {"factor": "ij", "b": "mn", "result": "mn"}

    def launch(self) -> Returned:
        check_axes("b", self.b.shape, 2)
        return super().launch()

    def result_shape(self) -> Shape:
        return (*batch_shape(self.factor, self.b), *self.b.shape[-2:])

    def saved(self, needs: Collection[str]) -> Collection[str]:
        return ("factor", "result") if "factor" in needs else ("factor",)

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        solved = self.replace(b=grad)()
        found = {"b": solved} if "b" in needs else {}
        if "factor" in needs:
            # With S for `solved` it is -(S Xᴴ + X Sᴴ) L. From the right, no product is of two squares.
            lower = _as_lower(self.factor, self.part)
            first, second = (
                Matmul(
                    left, Matmul(_adjoint(right), lower, b_part=_LOWER)(), alpha=-1, out_part=_LOWER
                )
                for left, right in [(solved, result), (result, solved)]
            )
            found["factor"] = _from_lower(first() + second(), self.part)
        return found

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        b = tangents.get("b")
        if "factor" in tangents:
            lower, tangent = (_as_lower(x, self.part) for x in (self.factor, tangents["factor"]))
            for left, right in [(tangent, lower), (lower, tangent)]:
                inner = Matmul(_adjoint(right), result, a_part=_UPPER)()
                term = Matmul(left, inner, alpha=-1, a_part=_LOWER)
                b = term.replace(addend=b, beta=int(b is not None))()
        return self.replace(b=b)()

    def autocast(self, lower: torch.dtype) -> "CholeskySolve":
        """As for a triangular solve, the types are only ever widened, to agree."""
        types = {self.factor.dtype, self.b.dtype}
        if len(types) == 1 or not types <= set(AUTOCAST_TYPES):
            return self
        return self.replace(factor=self.factor.float(), b=self.b.float())

    def splits(self) -> str:
        return "n"


@register("cholesky_inverse")
@dataclass(eq=False)
class CholeskyInverse(Operator):
    factor: Operand
    part: Triangle

    axes = {"factor": "mn", "result": "mn"}

    def result_shape(self) -> Shape:
        return tuple(self.factor.shape)

    def saved(self, needs: Collection[str]) -> Collection[str]:
        return ("factor", "result")

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        # It is -X (G + Gᴴ) X L, where X L is the upper triangle L⁻ᴴ.
        inner = Matmul(grad + _adjoint(grad), self._upper_root(result), b_part=_UPPER)()
        return {
            "factor": _from_lower(Matmul(result, inner, alpha=-1, out_part=_LOWER)(), self.part)
        }

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        tangent, root = _as_lower(tangents["factor"], self.part), _adjoint(self._upper_root(result))
        inner = Matmul(tangent, root, a_part=_LOWER, b_part=_LOWER, out_part=_LOWER)()
        half = Matmul(result, inner, alpha=-1, b_part=_LOWER)()
        return half + _adjoint(half)

    def _upper_root(self, result: Tensor) -> Tensor:
        lower = _as_lower(self.factor, self.part)
        return Matmul(result, lower, b_part=_LOWER, out_part=_UPPER)()


@public
def cholesky(out: Tensor | None, a: Any, part: Any, info: Any) -> Tensor:
    results = Cholesky.of(a, part).all_results()
    if info is not None:
        _check_info(tensor("info", info), results["result"] if out is None else out)
    factor = store(out, results["result"], 2)
    if info is not None:
        info.copy_(results["info"])
    return factor


def _check_info(info: Tensor, factor: Tensor) -> None:
    if info.dtype != torch.int32:
        raise TypeError(f"info has type {info.dtype}, but it must be {torch.int32}")
    if info.device != factor.device:
        raise ValueError(f"info is on {info.device}, but a is on {factor.device}")
    if info.shape != factor.shape[:-2]:
        raise ValueError(
            f"info has shape {list(info.shape)}, but it must be {list(factor.shape[:-2])}, with one"
            " element for each matrix"
        )


@public
def cholesky_solve(out: Tensor | None, *arguments: Any) -> Tensor:
    call = CholeskySolve.of(*arguments)
    if call.b.ndim != 1:
        return store(out, call(), 2)
    return store(out, call.replace(b=call.b.unsqueeze(-1))().squeeze(-1), 1)


@public
def cholesky_inverse(out: Tensor | None, *arguments: Any) -> Tensor:
    return store(out, CholeskyInverse.of(*arguments)(), 2)
