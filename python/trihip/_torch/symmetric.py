"""symm, hemm, syr2k and her2k."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

from .._parts import Band
from ._arguments import ElementType, Flag, Number, Operand, OptionalOperand, Rest, Triangle
from ._functions import check_output, public, store
from ._operator import Operator, Returned, Shape, batch_shape, check_axes
from ._regions import mirrors, stored, without_fill
from ._registry import register
from .masks import elements_of, folded, masked, with_real_diagonal
from .matmul import Matmul

_Call = TypeVar("_Call", bound="_Product")
# syr2k sums twice as many terms as its operands have columns.
_MAX_K = 2**30 - 1


@dataclass(eq=False)
class _Product(Operator):
    """What the two operators have in common. They take only matrices."""

    a: Operand
    b: Operand
    out_dtype: ElementType
    alpha: Number
    beta: Number
    addend: OptionalOperand
    part: Triangle
    hermitian: Flag

    extras = ("addend",)

    def launch(self) -> Returned:
        check_axes("b", self.b.shape, 2)
        return super().launch()

    def result_type(self) -> torch.dtype:
        return Matmul(self.a, self.b, self.out_dtype).result_type()

    def saved(self, needs: Collection[str]) -> Collection[str]:
        return {*Matmul(self.a, self.b).saved(needs)} & {"a", "b"}

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        # There is a term for each tangent, and each term is the addend of the next.
        addend = tangents.get("addend")
        term = self.replace(addend=addend, beta=0 if addend is None else self.beta)
        factors = [name for name in tangents if name != "addend"]
        if not factors:
            return term.replace(alpha=0).along("b", self.b)()
        for name in factors:
            total = term.along(name, tangents[name])()
            term = term.replace(addend=total, beta=1)
        return total

    @abstractmethod
    def along(self: _Call, name: str, tangent: Tensor) -> _Call:
        """The call with a tangent in place of a factor, and none of its constants."""

    def autocast(self: _Call, lower: torch.dtype) -> _Call:
        cast = Matmul(self.a, self.b, self.out_dtype, addend=self.addend).autocast(lower)
        return self.replace(a=cast.a, b=cast.b, addend=cast.addend)

    def into(self, out: Tensor, written: Tensor | None = None) -> None:
        """Does the call with `out`, which has been checked to have the result's shape."""
        if self.out_dtype not in (None, out.dtype):
            raise TypeError(f"out has type {out.dtype}, but out_dtype is {self.out_dtype}")
        result = self.replace(
            b=self.b.expand(*out.shape[:-2], *self.b.shape[-2:]),
            out_dtype=out.dtype,
            addend=out if self.addend is None and self.beta != 0 else self.addend,
        )()
        store(out, result, written=written)


@register("symm")
@dataclass(eq=False)
class Symm(_Product):
    left: Flag

    axes = {"a": "ij", "b": "mn", "addend": "mn", "result": "mn"}

    def result_shape(self) -> Shape:
        return (*batch_shape(self.a, self.b), *self.b.shape[-2:])

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        found = {"addend": grad * _conjugate(self.beta)} if "addend" in needs else {}
        alpha = _conjugate(self.alpha)
        if "b" in needs:
            adjoint = self.a if self.hermitian else self.a.conj()
            product = Symm(
                adjoint,
                grad.to(self.a.dtype),
                None,
                alpha,
                0,
                None,
                self.part,
                self.hermitian,
                self.left,
            )
            found["b"] = product()
        if "a" in needs:
            found["a"] = self._gradient_of_a(grad.to(self.a.dtype), alpha)
        return found

    def _gradient_of_a(self, grad: Tensor, alpha: complex) -> Tensor:
        """That of the whole matrix is x·yᴴ. A stored element stands for its image too, so it gets a
        rank-2k update, which counts the diagonal twice."""
        b = self.b.expand(grad.shape)
        x, y = (grad, b) if self.left else (b.mT.conj(), grad.mT.conj())
        # Where a whole batch shared the matrix, the batch is laid along k, as for a product.
        is_shared = self.a.ndim == 2 and x.ndim > 2 and not hasattr(x, "placements")
        if is_shared and (k := math.prod(x.mT.shape[:-1])) <= _MAX_K:
            x, y = (z.mT.reshape(k, z.shape[-2]).mT for z in (x, y))
        y, part = y if self.hermitian else y.conj(), stored(self.part)
        both = Syr2k(x, y, None, alpha, 0, None, part, self.hermitian, None)()
        return torch.sub(both, masked(both, Band(0, 0)), alpha=0.5)

    def along(self, name: str, tangent: Tensor) -> "Symm":
        if name == "a":
            return self.replace(a=tangent, part=stored(self.part))
        return self.replace(b=tangent)

    def splits(self) -> str:
        return "n" if self.left else "m"


@register("syr2k")
@dataclass(eq=False)
class Syr2k(_Product):
    rest: Rest

    axes = {"a": "ik", "b": "ik", "addend": "mn", "result": "mn"}

    def result_shape(self) -> Shape:
        return (*batch_shape(self.a, self.b), self.a.shape[-2], self.a.shape[-2])

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        grad = masked(folded(grad, self.part, self.rest), self.part)
        if self.hermitian:
            grad = with_real_diagonal(grad)
        found = {"addend": grad * _conjugate(self.beta)} if "addend" in needs else {}
        if "a" not in needs and "b" not in needs:
            return found
        # Each factor is in both terms, one of which is the other's image.
        both = (grad + (grad.mT.conj() if self.hermitian else grad.mT)).to(self.a.dtype)
        for name, other in (("a", self.b), ("b", self.a)):
            if name in needs:
                alpha = self.alpha if self.hermitian and name == "b" else _conjugate(self.alpha)
                found[name] = Matmul(both, other if self.hermitian else other.conj(), alpha=alpha)()
        return found

    def along(self, name: str, tangent: Tensor) -> "Syr2k":
        return self.replace(**{name: tangent}, rest=without_fill(self.rest))

    def splits(self) -> str:
        # Along k, each device would add the addend and the fill again. Bools have no such sum.
        is_linear = self.addend is None and (mirrors(self.rest) or not self.rest)
        return "k" if is_linear and self.a.dtype != torch.bool else ""


def _conjugate(number: complex) -> complex:
    return number.conjugate() if isinstance(number, complex) else number


@public
def symm(out: Tensor | None, *arguments: Any) -> Tensor:
    call = Symm.of(*arguments)
    check_axes("a", call.a.shape, 2)
    check_axes("b", call.b.shape, 1)
    if call.b.ndim > 1:
        if out is None:
            return call()
        check_output(out, call.result_shape(), 2)
        call.into(out)
        return out

    # A vector is a column on the right of A, and a row on its left.
    axis, addend = -1 if call.left else -2, call.addend
    if addend is not None and addend.ndim > 0:
        addend = addend.unsqueeze(axis)
    shape = (*call.a.shape[:-2], *call.b.shape)
    call = call.replace(b=call.b.unsqueeze(axis), addend=addend)
    if out is None:
        return call().squeeze(axis)
    check_output(out, shape, 1)
    call.into(out.unsqueeze(axis))
    return out


@public
def syr2k(out: Tensor | None, *arguments: Any) -> Tensor:
    call = Syr2k.of(*arguments)
    check_axes("a", call.a.shape, 2)
    check_axes("b", call.b.shape, 2)
    if out is None:
        return call()
    check_output(out, call.result_shape(), 2)
    call.into(out, elements_of(call.part, out) if call.rest is None else None)
    return out
