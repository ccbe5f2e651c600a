"""Defines an `Operator` in PyTorch's dispatcher, with a kernel for each of its layers."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .. import _core
from . import _autocast, _autograd, _batching, _fake
from ._operator import Operator, Returned

_Class = TypeVar("_Class", bound=type[Operator])

# The operators last as long as this does.
_LIBRARY = torch.library.Library("trihip", "DEF")
OPERATORS: dict[Any, type[Operator]] = {}


def register(name: str) -> Callable[[_Class], _Class]:
    def decorate(cls: _Class) -> _Class:
        fields: Any = dataclasses.fields(cls)
        cls.name, cls.kinds = name, {field.name: field.type.__metadata__[0] for field in fields}
        _define(cls)
        return cls

    return decorate


def _define(cls: type[Operator]) -> None:
    values = [value.format(name) for name, kind in cls.kinds.items() for value in kind.schema]
    results = ", ".join(["Tensor"] * len(cls.results))
    _LIBRARY.define(
        f"{cls.name}({', '.join(values)}) -> ({results})", tags=[torch.Tag.pt2_compliant_tag]
    )
    overload = getattr(torch.ops.trihip, cls.name).default
    OPERATORS[overload] = cls

    def kernel(*values: Any) -> Returned:
        return _core.directly(cls.unflatten(values).launch)

    def implement(key: str, function: Callable[..., Returned], with_keyset: bool = False) -> None:
        # After a graph break, torch.compile would otherwise try to compile the kernel itself.
        _LIBRARY.impl(cls.name, torch._disable_dynamo(function), key, with_keyset=with_keyset)

    implement("CompositeExplicitAutograd", kernel)
    implement("Autograd", _autograd.kernel(cls, overload), with_keyset=True)
    if cls.autocast is not Operator.autocast:
        for device, key in _autocast.KEYS.items():
            implement(key, _autocast.kernel(cls, device))
    # Our kernels conjugate as they load, so PyTorch need not make a conjugated copy.
    _LIBRARY.impl(cls.name, torch.library.fallthrough_kernel, "Conjugate")
    torch.library.register_fake(overload, _fake.kernel(cls), lib=_LIBRARY)
    torch.library.register_vmap(overload, _batching.kernel(cls), lib=_LIBRARY)
