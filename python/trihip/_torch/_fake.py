"""Calls on tensors that have no memory: meta tensors, and those that PyTorch traces with."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from .. import _core, _numbers
from ._operator import Operator, Returned


def kernel(cls: type[Operator]) -> Callable[..., Returned]:
    def fake(*values: Any) -> Returned:
        call = cls.unflatten(values)
        check(call)
        first = next(iter(call.tensors().values()))
        result = first.new_empty(call.result_shape(), dtype=call.result_type())
        others = call.new_other_results()
        return (result, *others) if others else result

    return fake


def check(call: Operator) -> None:
    """Refuses what running would. The planner is asked, so that no rule is repeated here."""
    (first_name, first), *others = call.tensors().items()
    for name, other in others:
        if other.device != first.device:
            raise ValueError(f"{name} is on {other.device}, but {first_name} is on {first.device}")
    try:
        with _disable_current_modes():
            example = call.unflatten([_example(value) for value in call.flatten()])
            _core.plan(example.with_valid_values().launch, None)
    except _DependsOnData:
        pass  # The call is checked when it runs.


class _DependsOnData(Exception):
    pass


def _example(value: Any) -> Any:
    """A tensor becomes one element, broadcast. A symbol becomes the value that it was traced with,
    which is read without fixing it there."""
    if isinstance(value, Tensor):
        shape = [_example(size) for size in value.shape]
        return torch.empty_strided(shape, [0] * len(shape), dtype=value.dtype, device="cpu")
    if not _numbers.is_symbol(value):
        return value
    if value.node.hint is None:
        raise _DependsOnData
    return value.node.hint
