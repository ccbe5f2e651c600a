"""How a call would be launched, and the tuning that steers that."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._dispatch import check_operation, run, uncompiled
from ._types import Shared


def plan(
    operation: Callable[..., Any], /, *args: Any, target: str | None = None, **kwargs: Any
) -> _core.Plan:
    """How `operation(*args, **kwargs)` would be launched. Nothing is run or written.

    The plan is for the arrays' device, or for an architecture such as "gfx942".
    """
    check_operation(operation)
    return _core.plan(uncompiled(lambda: operation(*args, **kwargs)), target)


def load_tuning(path: str | os.PathLike[str], *, like: Shared | None = None) -> None:
    """Corrects the planner's choice of kernel with a file that `trihip tune` saved.

    It holds for every later call on one device: that of the array `like`, or else the first GPU,
    or else the CPU.
    """
    _import_torch_first(like)
    _core.directly(uncompiled(lambda: run(_core.load_tuning, like, path)))


def clear_tuning(*, like: Shared | None = None) -> None:
    """Goes back to the built-in estimates, on the device that `load_tuning` would take."""
    _import_torch_first(like)
    _core.directly(uncompiled(lambda: run(_core.clear_tuning, like)))


def _import_torch_first(like: Shared | None) -> None:
    """Lets PyTorch load its HIP runtime before a device is looked for without an array.

    The search would load the system's runtime, and PyTorch would later add its own. Each refuses
    the other's streams.
    """
    if like is None and "cupy" not in sys.modules and importlib.util.find_spec("torch"):
        importlib.import_module("torch")
