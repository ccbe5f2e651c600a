"""An operator's derivatives, in reverse and in forward mode.

`torch.library.register_autograd` has no forward mode, and `torch.func` refuses it. So this does what
PyTorch's own operators do: it records one level of derivative, and lets the dispatcher come back for
each further level. Derivatives are themselves made of operators, so any order works.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction

from .. import _core
from ._autocast import suspended
from ._operator import Operator, Returned


class _Unsaved(NamedTuple):
    """What `backward` has of a tensor whose values it did not ask for."""

    shape: torch.Size
    ndim: int
    dtype: torch.dtype


class _Caller(NamedTuple):
    """What holds outside `forward`, in which PyTorch turns both modes off."""

    below: DispatchKeySet
    has_grad: bool
    has_forward_grad: bool


def kernel(cls: type[Operator], overload: Any) -> Callable[..., Returned]:
    positions = cls.tensor_positions()

    def needs(ctx: Any) -> set[str]:
        return {name for name, position in positions.items() if ctx.needs_input_grad[position]}

    def forward(ctx: Any, *arguments: Any) -> Returned:
        *values, caller = arguments
        call = cls.unflatten(values)
        wanted = needs(ctx) if caller.has_grad else ()
        ctx.saved_names = call.saved(wanted) if wanted else ()
        if _is_backend(caller.below):
            returned = _core.directly(call.launch)
        else:
            returned = _redispatch(overload, caller, values)

        tensors = call.tensors()
        ctx.call = call.replace(
            **{name: _Unsaved(x.shape, x.ndim, x.dtype) for name, x in tensors.items()}
        )
        tensors |= cls.named(returned)
        if cls.constants:
            ctx.mark_non_differentiable(*[tensors[name] for name in cls.constants])
        ctx.names = list(tensors)
        ctx.save_for_backward(*[x if n in ctx.saved_names else None for n, x in tensors.items()])
        # PyTorch lets go of these as soon as `jvp` has run, or would have.
        ctx.save_for_forward(*tensors.values())
        ctx.set_materialize_grads(False)
        return returned

    def backward(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        gradients: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
        grads = {name: x for name, x in zip(cls.results, given, strict=True) if x is not None}
        if any(name not in cls.constants for name in grads):
            saved = zip(ctx.names, ctx.saved_tensors, strict=True)
            tensors = {name: x for name, x in saved if x is not None}
            results = {name: tensors.pop(name, None) for name in cls.results}
            found = suspended(
                ctx.call.replace(**tensors).backward_of_all, grads, results, needs(ctx)
            )
            for name, gradient in found.items():
                gradients[positions[name]] = gradient
        return tuple(gradients)

    def jvp(ctx: Any, *values: Any) -> Returned:
        tangents = {name: values[at] for name, at in positions.items() if values[at] is not None}
        # PyTorch turns forward mode off here, which would lose the tangents of an enclosing
        # `torch.func.jvp`. With it on, this level's own must be taken off the tensors.
        with _set_fwd_grad_enabled(True):
            saved = zip(ctx.names, ctx.saved_tensors, strict=True)
            tensors = {name: torch._unpack_dual(x, 0).primal for name, x in saved}
            results = {name: tensors.pop(name) for name in cls.results}
            call = ctx.call.replace(**tensors)
            call.saved(tangents)  # What has no gradient has no tangent either.
            return cls.returning(suspended(call.jvp_of_all, tangents, results))

    methods = {method.__name__: staticmethod(method) for method in (forward, backward, jvp)}
    function: Any = type(f"Trihip{cls.__name__}", (_SingleLevelFunction,), methods)

    def differentiate(keyset: DispatchKeySet, *values: Any) -> Returned:
        has_grad = torch.is_grad_enabled()
        below = keyset & torch._C._after_autograd_keyset
        # Every call of an ordinary backward pass has nothing to record.
        if _is_backend(below) and not any(
            _has_derivative(values[at], has_grad) for at in positions.values()
        ):
            return _core.directly(cls.unflatten(values).launch)
        caller = _Caller(below, has_grad, torch._C._is_fwd_grad_enabled())
        if not torch._C._are_functorch_transforms_active():
            return function.apply(*values, caller)
        with enable_single_level_autograd_function():
            return function.apply(*values, caller)

    return differentiate


def _is_backend(keys: DispatchKeySet) -> bool:
    """Whether the dispatcher would go straight to our kernel, with no mode, transform or subclass
    between. The way back through it takes longer than the launch."""
    return keys.highestPriorityTypeId() in (DispatchKey.CPU, DispatchKey.CUDA)


def _has_derivative(x: Tensor | None, has_grad: bool) -> bool:
    # A compiled graph enters forward mode without telling Python, so only the tensor knows of that.
    return x is not None and (
        (has_grad and x.requires_grad) or torch._unpack_dual(x, 0).tangent is not None
    )


def _redispatch(overload: Any, caller: _Caller, values: list[Any]) -> Returned:
    with torch._C._AutoDispatchBelowAutograd():
        if not torch._C._are_functorch_transforms_active():
            return overload.redispatch(caller.below, *values)
        # Enclosing transforms record this call too.
        with (
            torch.set_grad_enabled(caller.has_grad),
            _set_fwd_grad_enabled(caller.has_forward_grad),
        ):
            return overload.redispatch(caller.below, *values)
