"""Products."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._arguments import ElementType, Flag, Number, Operand, OptionalOperand, Part, Rest
from ._functions import check_output, public, store
from ._operator import Operator, Shape, batch_shape, check_axes, is_fp8
from ._regions import mirrors, shifted, stored, transposed, without_fill
from ._registry import register
from .masks import elements_of, folded, masked, with_real_diagonal

_HALVES = (torch.float16, torch.bfloat16)
AUTOCAST_TYPES = (*_HALVES, torch.float32)
_SCALES = ("row_scale", "column_scale")
_MAX_K = 2**31 - 1


@register("matmul")
@dataclass(eq=False)
class Matmul(Operator):
    """It takes only matrices: the public function makes a vector a row or a column."""

    a: Operand
    b: Operand
    out_dtype: ElementType = None
    alpha: Number = 1
    beta: Number = 0
    addend: OptionalOperand = None
    row_scale: OptionalOperand = None
    column_scale: OptionalOperand = None
    a_part: Part = None
    b_part: Part = None
    out_part: Part = None
    rest: Rest = None
    real_diagonal: Flag = False

    axes = {
        "a": "mk",
        "b": "kn",
        "addend": "mn",
        "row_scale": "m",
        "column_scale": "n",
        "result": "mn",
    }
    extras = ("addend", *_SCALES)

    def launch(self) -> Tensor:
        check_axes("a", self.a.shape, 2)
        check_axes("b", self.b.shape, 2)
        return super().launch()

    def result_shape(self) -> Shape:
        return (*batch_shape(self.a, self.b), self.a.shape[-2], self.b.shape[-1])

    def result_type(self) -> torch.dtype:
        if self.out_dtype is not None:
            return self.out_dtype
        dtype = self.a.dtype
        return torch.int32 if dtype == torch.int8 else torch.float32 if is_fp8(dtype) else dtype

    def saved(self, needs: Collection[str]) -> Collection[str]:
        for name in ("a", "b"):
            if name in needs and is_fp8(self.a.dtype):
                raise TypeError(
                    f"{name} has type {self.a.dtype}, but an fp8 factor has no derivative: detach it"
                )
        # The product is linear in each of these, so the gradient of one reads all the others.
        factors = ("a", "b", *_SCALES)
        return {other for name in factors if name in needs for other in factors if other != name}

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        # Its dead half is not cleared: the products below take `out_part` as a factor's part.
        grad = folded(grad, self.out_part, self.rest)
        if self.real_diagonal:
            grad = with_real_diagonal(grad)
        found = {}
        if "a" in needs:
            found["a"] = Matmul(
                _scaled(grad, self.column_scale, -2).to(self.a.dtype),
                self.b.mT.conj(),
                alpha=_conjugate(self.alpha),
                row_scale=_conjugate(self.row_scale),
                a_part=self.out_part,
                b_part=transposed(self.b_part),
                out_part=stored(self.a_part),
            ).gradient_of(self.a)
        if "b" in needs:
            found["b"] = Matmul(
                self.a.mT.conj(),
                _scaled(grad, self.row_scale, -1).to(self.a.dtype),
                alpha=_conjugate(self.alpha),
                column_scale=_conjugate(self.column_scale),
                a_part=transposed(self.a_part),
                b_part=self.out_part,
                out_part=stored(self.b_part),
            ).gradient_of(self.b)
        if "addend" in needs:
            found["addend"] = masked(grad * _conjugate(self.beta), self.out_part)
        if any(name in needs for name in _SCALES):
            terms = masked(grad * self._sums().conj(), self.out_part)
            if "row_scale" in needs:
                found["row_scale"] = _scaled(terms, self.column_scale, -2).sum(-1)
            if "column_scale" in needs:
                found["column_scale"] = _scaled(terms, self.row_scale, -1).sum(-2)
        return found

    def _sums(self) -> Tensor:
        """The product before it is scaled and rounded. Dividing the result would fail at zero."""
        return Matmul(
            self.a,
            self.b,
            out_dtype=torch.float32 if self.a.dtype in _HALVES else None,
            alpha=self.alpha,
            a_part=self.a_part,
            b_part=self.b_part,
            out_part=self.out_part,
        )()

    def gradient_of(self, matrix: Tensor) -> Tensor:
        """Runs a product that is the gradient of `matrix`.

        Where a whole batch shared that, as it does a weight, the batch is laid along k. The sum is
        then the product's own, and no matrix is stored for each member.
        """
        a, b = self.a, self.b
        scales = [x for x in (self.row_scale, self.column_scale) if x is not None]
        if (
            matrix.ndim == 2
            and a.ndim > 2
            # Diagonals do not continue from one member to the next, nor do a DTensor's shards.
            and self.a_part is None
            and self.b_part is None
            and not hasattr(a, "placements")
            and all(scale.ndim <= 1 for scale in scales)
            and (k := math.prod(b.shape[:-1])) <= _MAX_K
        ):
            return self.replace(a=a.mT.reshape(k, a.shape[-2]).mT, b=b.reshape(k, b.shape[-1]))()
        return self()

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        # There is a term for each tangent, and each term is the addend of the next.
        addend = tangents.get("addend")
        term = self.replace(
            addend=addend, beta=0 if addend is None else self.beta, rest=without_fill(self.rest)
        )
        factors = [name for name in tangents if name != "addend"]
        if not factors:
            return term.replace(alpha=0)()
        for name in factors:
            changes: dict[str, Any] = {name: tangents[name]}
            if name not in _SCALES:
                changes[f"{name}_part"] = stored(getattr(self, f"{name}_part"))
            total = term.replace(**changes)()
            term = term.replace(addend=total, beta=1)
        return total

    def autocast(self, lower: torch.dtype) -> "Matmul":
        if self.a.dtype not in AUTOCAST_TYPES or self.b.dtype not in AUTOCAST_TYPES:
            return self
        types = {"a": lower, "b": lower, "addend": self.out_dtype or lower}
        cast = {}
        for name, x in self.tensors().items():
            # A scale keeps its precision.
            dtype = types.get(name, lower if x.dtype == lower else torch.float32)
            cast[name] = x.to(dtype) if x.dtype in AUTOCAST_TYPES else x
        return self.replace(**cast)

    def splits(self) -> str:
        is_moved = mirrors(self.rest) or (self.real_diagonal and self.a.is_complex())
        # Along k, each device would add the addend and the fill again. Bools have no such sum.
        is_linear = self.addend is None and (mirrors(self.rest) or not self.rest)
        return ("" if is_moved else "mn") + (
            "k" if is_linear and self.a.dtype != torch.bool else ""
        )

    def shard(self, starts: Mapping[str, int]) -> "Matmul":
        return self.replace(
            a_part=shifted(self.a_part, starts["m"], starts["k"]),
            b_part=shifted(self.b_part, starts["k"], starts["n"]),
            out_part=shifted(self.out_part, starts["m"], starts["n"]),
        )


def _conjugate(x: Any) -> Any:
    return x.conj() if isinstance(x, Tensor) else x.conjugate() if isinstance(x, complex) else x


def _scaled(x: Tensor, scale: Tensor | None, constant_axis: int) -> Tensor:
    if scale is None:
        return x
    return x * (scale.unsqueeze(constant_axis) if scale.ndim else scale).conj()


@public
def matmul(out: Tensor | None, *arguments: Any) -> Tensor:
    call = Matmul.of(*arguments)
    check_axes("a", call.a.shape, 1)
    check_axes("b", call.b.shape, 1)
    # The axes that the result lacks because a factor is a vector, in the order of adding them.
    absent = [axis for axis, x in ((-1, call.b), (-2, call.a)) if x.ndim == 1]
    if absent:
        call = call.replace(
            a=call.a.unsqueeze(0) if call.a.ndim == 1 else call.a,
            b=call.b.unsqueeze(1) if call.b.ndim == 1 else call.b,
            addend=None if call.addend is None else _with_axes(call.addend, absent),
        )
    if out is None:
        result = call()
        # One axis at a time, since DTensor in PyTorch 2.11 has no rule for several.
        for axis in reversed(absent):
            result = result.squeeze(axis)
        return result

    check_output(out, _without_axes(call.result_shape(), absent), 2 - len(absent))
    if call.out_dtype not in (None, out.dtype):
        raise TypeError(f"out has type {out.dtype}, but out_dtype is {call.out_dtype}")
    matrices = _with_axes(out, absent)
    result = call.replace(
        a=call.a.expand(*matrices.shape[:-2], *call.a.shape[-2:]),
        out_dtype=out.dtype,
        addend=matrices if call.addend is None and call.beta != 0 else call.addend,
    )()
    keeps = call.out_part is not None and call.rest is None
    store(matrices, result, written=elements_of(call.out_part, result) if keeps else None)
    return out


def _with_axes(x: Tensor, absent: list[int]) -> Tensor:
    for axis in absent:
        if x.ndim + 1 >= -axis:
            x = x.unsqueeze(axis)
    return x


def _without_axes(shape: Shape, absent: list[int]) -> Shape:
    return [size for axis, size in enumerate(shape) if axis - len(shape) not in absent]
