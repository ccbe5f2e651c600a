"""Checks anyone's result of one of trihip's operations, with the CPU oracle.

Give the result, and then the call of trihip that should have the same one:

    trihip.testing.assert_matches(my_kernel(a, b), trihip.matmul, a, b, a_part=trihip.Lower())

No kernel of trihip runs. Masks, packing, indices and integer products must match in every bit.
Each element of a floating-point product has its own error bound, so there is no tolerance to
choose. A solve, an inverse or a Cholesky factor is multiplied back.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy

from . import _arrays, _core
from ._dispatch import check_operation, run, uncompiled

__all__ = ["Comparison", "Mismatch", "assert_matches", "compare"]


@dataclass(frozen=True)
class Mismatch:
    """One wrong element."""

    index: tuple[int, ...]
    actual: complex
    expected: complex
    """The right value, rounded to the result's type."""
    bound: float | None
    """The error allowed, or None if the bits must match."""
    array: str = "result"
    """Which array it is in: "result" or "final_state"."""


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare`. It is true if the result matches."""

    checked: int
    mismatches: int
    examples: tuple[Mismatch, ...]
    """The first eight mismatches. A solve's come in the order of substitution, so the first is the
    unknown that went wrong, and later ones may only follow from it."""
    is_residual: bool
    """Whether the result was multiplied back. An example's `actual` is then that product, and its
    `expected` is the right-hand side."""
    is_strict_match: bool
    """Whether it matches, with errors no larger than its accumulator should give on random data."""
    worst_error: float | None
    """In units of what an accumulator that truncates loses on random data. None without sums."""
    rms_error: float | None

    @property
    def is_match(self) -> bool:
        return self.mismatches == 0

    def __bool__(self) -> bool:
        return self.is_match

    def __str__(self) -> str:
        heading = f"{self.mismatches} of {self.checked} elements differ"
        if self.is_residual:
            heading += " from the right-hand sides, when the result is multiplied back"
        if self.worst_error is not None:
            heading += (
                f"; the error is {self.worst_error:.3g} at worst"
                f" and {self.rms_error:.3g} at the root mean square"
            )
        lines = [heading]
        for example in self.examples:
            bound = "bit for bit" if example.bound is None else f"within {example.bound:.2e}"
            of = "" if example.array == "result" else f" of {example.array}"
            lines.append(
                f"  at {example.index}{of}: {example.actual}, expected {example.expected} {bound}"
            )
        return "\n".join(lines)


def compare(
    actual: Any, operation: Callable[..., Any], /, *args: Any, slack: float = 0.0, **kwargs: Any
) -> Comparison:
    """Compares `actual` with what `operation(*args, **kwargs)` should give. Nothing is written.

    Arrays on a GPU are copied to the host. `actual` may be of another library than the operands,
    or be anything that `numpy.asarray` takes. `out=` stands for what the output held before the
    call. A causal product's `final_state=` is your own, and is judged too.

    `slack` lets an element of a product be off by that much even where all its partial sums are
    exact, as RDNA3's matrix cores need.
    """
    check_operation(operation)
    if isinstance(actual, tuple):
        actual = numpy.stack([_on_host(axis) for axis in actual])
    elif _arrays.library_of(actual) is None:
        actual = numpy.asarray(actual)
    out = kwargs.get("out")
    if out is not None and _arrays.is_same_view(out, actual) and 0 not in actual.shape:
        raise ValueError("out is the result, but it must hold what the output did before the call")

    last = kwargs.get("final_state")
    if (
        last is not None
        and _arrays.library_of(last)
        and _arrays.is_same_view(kwargs.get("state"), last)
    ):
        raise ValueError("state is the final state, but it must hold what it did before the call")

    old = _on_host(out)

    def operand(value: Any) -> Any:
        """An input that is `out` stays so: a call in place can have another result."""
        is_out = _arrays.library_of(out) and _arrays.is_same_view(value, out)
        return old if is_out else _on_host(value)

    args = tuple(map(operand, args))
    kwargs = {name: operand(value) for name, value in kwargs.items()}
    call, result = uncompiled(lambda: operation(*args, **kwargs)), _on_host(actual)
    outcome = _core.directly(uncompiled(lambda: run(_core.compare, result, call, slack)))

    def mismatch(position: int, **fields: Any) -> Mismatch:
        """The positions of a final state follow those of the result."""
        shape, beyond = actual.shape, position - math.prod(actual.shape)
        if last is not None and beyond >= 0:
            position, shape, fields["array"] = beyond, last.shape, "final_state"
        return Mismatch(tuple(map(int, numpy.unravel_index(position, shape))), **fields)

    examples = tuple(mismatch(**one) for one in outcome.pop("examples"))
    return Comparison(examples=examples, **outcome)


def assert_matches(
    actual: Any,
    operation: Callable[..., Any],
    /,
    *args: Any,
    strict: bool = False,
    slack: float = 0.0,
    **kwargs: Any,
) -> None:
    """As `compare`, but raises an AssertionError that names the first wrong elements.

    On random data, `strict` also catches factors or sums that are less precise than their type,
    such as float32 that was rounded to TF32.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    comparison = compare(actual, operation, *args, slack=slack, **kwargs)
    if not comparison.is_match:
        raise AssertionError(f"not the result of {operation.__name__}: {comparison}")
    if strict and not comparison.is_strict_match:
        raise AssertionError(
            f"less precise than {operation.__name__} should be, with an error of at most 8 at"
            f" worst and about 1 at the root mean square: {comparison}"
        )


def _on_host(value: Any) -> Any:
    library = _arrays.library_of(value)
    if library == "torch":
        return value.detach().cpu().resolve_neg()
    if library != "cupy":
        return value
    # CuPy's own kernels fault on a complex view that is aligned only to a part.
    return (_arrays.aligned_copy(value) if value.dtype.kind == "c" else value).get()
