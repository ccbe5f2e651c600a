"""The one way from a public function to the extension: straight, or by PyTorch's dispatcher."""

import importlib
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from . import _arrays, _core

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")
if TYPE_CHECKING:
    from typing_extensions import Unpack

    # The output has no parameter of its own, so that a call passes on the tuple that it was given.
    _OutputFirst = tuple[_Result | None, Unpack[tuple[Any, ...]]]

_OPERATIONS: list[Callable[..., Any]] = []
# PyTorch 2.11's compiler cannot read the __name__ of an extension's function.
_NAMES = {value: name for name, value in vars(_core).items() if callable(value)}

# These are set when PyTorch is imported.
_is_compiling: Callable[[], bool] = bool
_call_operator: Callable[..., Any]


def operation(function: _Function) -> _Function:
    """Marks a function that `plan` and `testing` take. It adds nothing to a call."""
    _OPERATIONS.append(function)
    return function


def check_operation(function: object) -> None:
    if not any(function is known for known in _OPERATIONS):
        raise TypeError(
            f"operation is {function}, but it must be a function of trihip that makes an array"
        )


def run(function: Callable[..., Any], *arguments: "Unpack[_OutputFirst[_Result]]") -> _Result:
    """Calls a function of the extension, which takes its output first.

    A plain call costs only the `try`. The extension declines one that PyTorch must see, for a
    gradient, a trace or a transform, and that becomes a call of an operator.
    """
    result: _Result
    if not (_is_compiling() and _has_tensor(*arguments)):
        try:
            result = function(*arguments)
            return result
        except _core.NeedsDispatcher:
            misaligned = None
        except _core.HalfAligned as refusal:
            (misaligned,) = refusal.args
        if misaligned is not None:
            return _run_aligned(misaligned, function, *arguments)
    result = _call_operator(_NAMES[function], *arguments)
    return result


def _has_tensor(*arguments: Any) -> bool:
    return any(isinstance(argument, sys.modules["torch"].Tensor) for argument in arguments)


def _run_aligned(
    original: Any, function: Callable[..., Any], out: _Result | None, *arguments: Any
) -> _Result:
    """Kernels load a complex number whole, so it must be aligned to its size. NumPy and CuPy ask
    only for half of that, and such an array goes through an aligned copy."""
    copy = _arrays.aligned_copy(original)
    operands = (copy if _arrays.is_same_view(x, original) else x for x in (out, *arguments))
    result: _Result = run(function, *operands)
    if result is copy:
        _arrays.copy_parts(out, copy)
        return cast(_Result, out)
    return result


def uncompiled(call: Callable[[], _Result]) -> Callable[[], _Result]:
    """For a call that must reach the extension even from inside `torch.compile`."""
    if "torch._dynamo" in sys.modules:
        call = sys.modules["torch"].compiler.disable(call)
    return call


def use_operators(is_compiling: Callable[[], bool], call_operator: Callable[..., Any]) -> None:
    global _is_compiling, _call_operator
    _call_operator, _is_compiling = call_operator, is_compiling


def define_operators() -> None:
    """This runs inside the user's `import torch`, which it must not break. So a failure, as with a
    PyTorch that is too old, is kept for the first call that needs an operator."""
    try:
        importlib.import_module("._torch", __package__)
    except Exception as error:  # noqa: BLE001
        cause = error

        def refuse(name: str, *arguments: Any) -> None:
            raise RuntimeError(
                f"this call of {name} needs trihip's PyTorch operators, which this PyTorch did not"
                f" accept: {cause!r}"
            ) from cause

        use_operators(bool, refuse)
