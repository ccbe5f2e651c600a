"""trihip's operations as the PyTorch operators `torch.ops.trihip`. Importing this defines them.

A plain call never comes here. One that PyTorch must see does: see `_dispatch.run`.

An operation is one module, listed below, with a subclass of `Operator` and the public functions that
it serves. The modules whose names start with `_` make an operator of any such class.
"""

from typing import Any

import torch
from torch import Tensor

from .._dispatch import use_operators
from .._imports import when_imported
from . import causal, cholesky, factories, masks, matmul, packing, solve, symmetric
from ._functions import FUNCTIONS

__all__ = ["causal", "cholesky", "factories", "masks", "matmul", "packing", "solve", "symmetric"]


def call(name: str, out: Any, *arguments: Any) -> Any:
    """Does what the extension's function of that name does, through PyTorch's dispatcher."""
    function = FUNCTIONS[name]
    if out is None:
        return function(None, *arguments)
    if not isinstance(out, Tensor):
        raise TypeError(f"out is of type {type(out).__name__}, but it must be a PyTorch tensor")
    tensors = [value for value in (out, *arguments) if isinstance(value, Tensor)]
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        raise ValueError(
            f"an argument of {name} requires grad, but a call with out= has no gradient: call it"
            " without out=, or use torch.no_grad()"
        )
    # As in PyTorch, a call with out= is not autocast.
    with torch.autocast("cuda" if out.is_cuda else "cpu", enabled=False):
        return function(out, *arguments)


def _register_sharding() -> None:
    from . import _sharding

    _sharding.register()


use_operators(torch.compiler.is_dynamo_compiling, call)
# DTensor takes a while to import, and few programs use it.
when_imported("torch.distributed.tensor", _register_sharding)
