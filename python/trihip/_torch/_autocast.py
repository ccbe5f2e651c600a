"""Autocast, which applies to the user's calls and not to those that make up their derivatives.

It is often still on when those run, as it is while `torch.compile` traces a backward pass. Turning it
off there would not do: `torch.func` turns it back on for each enclosing level.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
from torch._C import DispatchKey, DispatchKeySet

from ._operator import Operator, Returned

_Result = TypeVar("_Result")
_IS_SUSPENDED = ContextVar("is_suspended", default=False)

KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA"}


def kernel(cls: type[Operator], device: str) -> Callable[..., Returned]:
    own = DispatchKeySet(getattr(DispatchKey, KEYS[device]))

    def cast(*values: Any) -> Returned:
        call = cls.unflatten(values)
        with torch._C._ExcludeDispatchKeyGuard(own):
            if not _IS_SUSPENDED.get():
                call = call.autocast(torch.get_autocast_dtype(device))
            return call.dispatch()

    return cast


def suspended(function: Callable[..., _Result], *arguments: Any) -> _Result:
    token = _IS_SUSPENDED.set(True)
    try:
        return function(*arguments)
    finally:
        _IS_SUSPENDED.reset(token)
