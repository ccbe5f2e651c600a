"""`torch.vmap`: the mapped axis becomes the first batch axis of one call."""

from collections.abc import Callable
from typing import Any

from ._operator import Operator, Returned, check_axes


def kernel(cls: type[Operator]) -> Callable[..., tuple[Returned, Any]]:
    positions = cls.tensor_positions()

    def batched(info: Any, in_dims: tuple[Any, ...], *values: Any) -> tuple[Returned, Any]:
        call = cls.unflatten(values)
        axes = {name: in_dims[positions[name]] for name in call.tensors()}
        tensors = {
            name: x.unsqueeze(0) if axes[name] is None else x.movedim(axes[name], 0)
            for name, x in call.tensors().items()
        }
        inputs = [name for name in tensors if name not in cls.extras]
        if not inputs:
            # Only their type and device count, so every member of the batch has the same result.
            empty = {name: x.new_empty(0) for name, x in tensors.items()}
            return call.replace(**empty).dispatch(), cls.returning({})

        for name in inputs:
            check_axes(name, tensors[name].shape[1:], len(cls.axes[name]))
        batch_axes = max(tensors[name].ndim - len(cls.axes[name]) for name in inputs)
        for name, x in tensors.items():
            ones = [1] * (batch_axes + len(cls.axes[name]) - x.ndim)
            tensors[name] = x.reshape(x.shape[0], *ones, *x.shape[1:])
        if all(axes[name] is None for name in inputs):
            first = tensors[inputs[0]]
            tensors[inputs[0]] = first.expand(info.batch_size, *first.shape[1:])
        return call.replace(**tensors).dispatch(), cls.returning(dict.fromkeys(cls.results, 0))

    return batched
