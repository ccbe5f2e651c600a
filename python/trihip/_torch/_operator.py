"""What an operation says of itself in order to be an operator."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias, TypeVar

import torch
from torch import Tensor

from .. import _core
from .._dispatch import run
from ._arguments import Kind

_Call = TypeVar("_Call", bound="Operator")
Shape = Sequence[int]
# A tensor, or a tuple of them from an operator that has several results.
Returned: TypeAlias = Any


@dataclasses.dataclass(eq=False)
class Operator(ABC):
    """One call of an operator. Calling it goes through the dispatcher, and gives a new tensor.

    A subclass is a dataclass whose fields are the arguments of the extension's function, in order,
    each annotated with a kind of `_arguments`. The first is a tensor.
    """

    name: ClassVar[str]
    kinds: ClassVar[dict[str, Kind]]

    axes: ClassVar[dict[str, str]]
    """The last axes of each tensor and of each result, as in einsum. All others are batch axes."""

    results: ClassVar[Sequence[str]] = ("result",)
    """The first is always "result". The extension writes any others to its last arguments."""

    constants: ClassVar[Collection[str]] = ()
    """The results that have no derivative."""

    extras: ClassVar[Collection[str]] = ()
    """The tensors that broadcast to the result, and add no batch axes to it."""

    @abstractmethod
    def result_shape(self) -> Shape:
        """Sizes may be symbolic. The planner has accepted the call."""

    def result_type(self) -> torch.dtype:
        return next(iter(self.tensors().values())).dtype

    def other_results(self) -> Mapping[str, tuple[Shape, torch.dtype]]:
        """The shape and the type of each result after the first, in order."""
        return {}

    def backward(self, grad: Tensor, result: Tensor, needs: Collection[str]) -> dict[str, Tensor]:
        """The gradient of each tensor in `needs`. Autograd sums it over any broadcast axes."""
        raise NotImplementedError(f"{self.name} has no gradient")

    def jvp(self, tangents: Mapping[str, Tensor], result: Tensor) -> Tensor:
        """The result's tangent, from those of the tensors that have one."""
        raise NotImplementedError(f"{self.name} has no forward-mode derivative")

    def backward_of_all(
        self, grads: Mapping[str, Tensor], results: Mapping[str, Any], needs: Collection[str]
    ) -> dict[str, Tensor]:
        """Takes the place of `backward` where several results have derivatives. `grads` has those
        that were used, and a result that was not saved is None."""
        return self.backward(grads["result"], results["result"], needs)

    def jvp_of_all(
        self, tangents: Mapping[str, Tensor], results: Mapping[str, Tensor]
    ) -> dict[str, Tensor]:
        """Likewise for `jvp`. It gives the tangent of each result that is not a constant."""
        return {"result": self.jvp(tangents, results["result"])}

    def saved(self, needs: Collection[str]) -> Collection[str]:
        """The tensors, or the results, whose values `backward` reads. Of the others it has only the
        shape and the type. This is also the place to refuse a gradient."""
        return ()

    def autocast(self: _Call, lower: torch.dtype) -> _Call:
        """The call with its tensors cast, where autocast's type is `lower`."""
        return self

    def splits(self) -> str:
        """The axes besides the batch along which devices can share the work without talking. Their
        results are to be summed if the result lacks the axis."""
        return ""

    def shard(self: _Call, starts: Mapping[str, int]) -> _Call:
        """The options for the block that starts at these indices, given for each of `axes`."""
        return self

    def with_valid_values(self: _Call) -> _Call:
        """For a call on tensors of no particular values, which is only checked: with valid ones in
        any tensor that the host reads."""
        return self

    def launch(self) -> Returned:
        """Calls the extension."""
        others = self.new_other_results()
        result: Tensor = run(getattr(_core, self.name), None, *vars(self).values(), *others)
        return (result, *others) if others else result

    def new_other_results(self) -> list[Tensor]:
        return [
            next(iter(self.tensors().values())).new_empty(shape, dtype=dtype)
            for shape, dtype in self.other_results().values()
        ]

    def dispatch(self) -> Returned:
        return getattr(torch.ops.trihip, self.name).default(*self.flatten())

    def __call__(self) -> Tensor:
        """Gives the first result."""
        returned = self.dispatch()
        return returned if len(self.results) == 1 else returned[0]

    def all_results(self) -> dict[str, Tensor]:
        return self.named(self.dispatch())

    @classmethod
    def named(cls, returned: Returned) -> dict[str, Tensor]:
        listed = [returned] if len(cls.results) == 1 else returned
        return dict(zip(cls.results, listed, strict=True))

    @classmethod
    def returning(cls, results: Mapping[str, Any]) -> Returned:
        """As the schema has them, with None for one that is missing."""
        listed = tuple(results.get(name) for name in cls.results)
        return listed[0] if len(listed) == 1 else listed

    def replace(self: _Call, **changes: Any) -> _Call:
        return type(self)(*[changes.get(name, getattr(self, name)) for name in self.kinds])

    def tensors(self) -> dict[str, Tensor]:
        return {n: x for n, x in vars(self).items() if x is not None and self.kinds[n].is_tensor}

    @classmethod
    def of(cls: type[_Call], *arguments: Any) -> _Call:
        """From the arguments that a user gave."""
        named = zip(cls.kinds.items(), arguments, strict=True)
        return cls(*[kind.accept(name, value, arguments[0]) for (name, kind), value in named])

    def flatten(self) -> list[Any]:
        """As the schema has them."""
        values = []
        for name, kind in self.kinds.items():
            if kind.flatten is None:
                values.append(getattr(self, name))
            else:
                values.extend(kind.flatten(getattr(self, name)))
        return values

    @classmethod
    def unflatten(cls: type[_Call], values: Sequence[Any]) -> _Call:
        fields = list(values)
        for at, kind in enumerate(cls.kinds.values()):
            if kind.unflatten is not None:
                own = slice(at, at + len(kind.schema))
                fields[own] = [kind.unflatten(*fields[own])]
        return cls(*fields)

    @classmethod
    def tensor_positions(cls) -> dict[str, int]:
        """Where each tensor is in the schema."""
        owners = [(name, kind) for name, kind in cls.kinds.items() for _ in kind.schema]
        return {name: position for position, (name, kind) in enumerate(owners) if kind.is_tensor}


def check_axes(name: str, shape: Shape, count: int) -> None:
    if len(shape) < count:
        least = "one axis" if count == 1 else "two axes"
        raise ValueError(f"{name} has shape {list(shape)}, but it needs at least {least}")


def batch_shape(a: Tensor, b: Tensor) -> Shape:
    """Of two batches of matrices."""
    shape: Shape = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return shape


def is_fp8(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point and dtype.itemsize == 1)
