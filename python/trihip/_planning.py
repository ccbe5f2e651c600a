"""How a call would be launched, and the tuning that steers that."""

import os
from collections.abc import Callable
from typing import Any

from . import _core
from ._dispatch import check_operation, run
from ._types import Shared


def plan(
    operation: Callable[..., Any], /, *args: Any, target: str | None = None, **kwargs: Any
) -> _core.Plan:
    """How `operation(*args, **kwargs)` would be launched. Nothing is run or written.

    The plan is for the arrays' device, or for an architecture such as "gfx942".
    """
    check_operation(operation)
    return _core.plan(lambda: operation(*args, **kwargs), target)


def load_tuning(path: str | os.PathLike[str], *, like: Shared | None = None) -> None:
    """Corrects the planner's choice of kernel with a file that `trihip tune` saved.

    It holds for every later call on one device: that of the array `like`, or else the first GPU,
    or else the CPU.
    """
    run(_core.load_tuning, like, path)


def clear_tuning(*, like: Shared | None = None) -> None:
    """Goes back to the built-in estimates, on the device that `load_tuning` would take."""
    run(_core.clear_tuning, like)
