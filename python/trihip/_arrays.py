"""Arrays that DLPack cannot describe, or would describe wrongly.

The extension comes here only for a subclass, a named type, or after an export has failed, so a
plain call pays for none of this. No library is imported but NumPy: whoever has an array has
imported its library.
"""

import contextlib
import functools
import sys
from types import ModuleType
from typing import Any, Literal

import numpy

from . import _core

Library = Literal["torch", "cupy", "numpy"]

# What NumPy, with ml_dtypes, and PyTorch before 2.9 cannot export; and integers of the same size.
_STAND_INS = {
    "bfloat16": "int16",
    "float8_e4m3fn": "uint8",
    "float8_e4m3fnuz": "uint8",
    "float8_e5m2": "uint8",
    "float8_e5m2fnuz": "uint8",
}

# What PyTorch traces with, its distributed tensors, and the pending results of their collectives.
_DISPATCHED = [
    ("torch._subclasses.fake_tensor", "FakeTensor"),
    ("torch._subclasses.functional_tensor", "FunctionalTensor"),
    ("torch.distributed.tensor", "DTensor"),
    ("torch.distributed._functional_collectives", "AsyncCollectiveTensor"),
]


class LazyViewError(TypeError, ValueError):
    """A TypeError like the others here, and the ValueError that release 0.1 raised."""


def library_of(value: object) -> Library | None:
    if isinstance(value, numpy.ndarray):
        return "numpy"
    if isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
        return "torch"
    if isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return "cupy"
    return None


def check_subclass(name: str, array: Any) -> None:
    """Refuses an array whose meaning is more than its memory."""
    kind, library = type(array), library_of(array)
    if library == "numpy" and isinstance(array, numpy.ma.MaskedArray):
        cause = "is a masked array, and trihip would not see its mask: call filled() first"
    elif library == "numpy" and kind.__array_ufunc__ is not numpy.ndarray.__array_ufunc__:
        cause = f"is a {kind.__name__}, which has its own arithmetic: pass numpy.asarray() of it"
    elif library == "torch" and _has_own_dispatch(kind):
        cause = f"is a {kind.__name__}, whose values are not its memory: pass a plain tensor"
    else:
        return
    raise TypeError(f"{name} {cause}")


def _has_own_dispatch(kind: Any) -> bool:
    """As PyTorch's masked, jagged and distributed tensors do, and those of quantizing libraries."""
    return kind.__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__


def is_for_dispatcher(tensor: Any) -> bool:
    """Whether it is one of the tensors without memory of their own that our operators take."""
    kinds = (getattr(sys.modules.get(module), name, ()) for module, name in _DISPATCHED)
    return bool(tensor.is_meta) or isinstance(tensor, tuple(kinds))


def stand_in(name: str, array: Any, failure: str) -> tuple[Any, str]:
    """For an array that was not exported: a view of its memory that can be, and its own type."""
    library = library_of(array)
    if library == "cupy" and "cudaErrorInitializationError" in failure:
        rule = "which a forked child cannot use: start it with 'spawn'"
        raise RuntimeError(f"{name} is on a GPU, {rule} ({failure})")
    if library == "torch":
        _check_dense(name, array)
        dtype = str(array.dtype).removeprefix("torch.")
        if array.is_conj():
            return array.conj(), dtype
    elif not array.dtype.isnative:
        dtype, failure = "", "its byte order is not this machine's"
    else:
        dtype = array.dtype.name
    if library == "numpy" and dtype in ("complex64", "complex128") and array.flags.aligned:
        raise _core.HalfAligned(array)
    if library and dtype in _STAND_INS:
        bits = array.view(getattr(sys.modules[library], _STAND_INS[dtype]))
        return bits, dtype
    raise TypeError(f"{name}, of type {array.dtype}, cannot be shared through DLPack: {failure}")


def _check_dense(name: str, tensor: Any) -> None:
    if tensor.is_quantized:
        cause = "is quantized, and trihip would not see its scale: call dequantize() first"
    elif tensor.is_nested:
        cause = "is a nested tensor: call to_padded_tensor() first"
    elif tensor.layout != sys.modules["torch"].strided:
        cause = f"has the layout {tensor.layout}, but it must be dense: call to_dense() first"
    else:
        return
    raise TypeError(f"{name} {cause}")


@functools.cache
def type_name(name: str, library: ModuleType, dtype: Any) -> str:
    """The usual name of what `library` means by `dtype`, which is the argument `name`."""
    if library.__name__ == "torch":
        # PyTorch also takes Python's own number types.
        with contextlib.suppress(TypeError):
            return str(library.empty(0, dtype=dtype, device="meta").dtype).removeprefix("torch.")
        raise TypeError(f"{name} is {dtype!r}, but the arrays are PyTorch's, and so must it be")
    try:
        found = numpy.dtype(dtype)
    except TypeError:
        raise TypeError(f"{name} is {dtype!r}, but it must be a type that NumPy knows") from None
    return found.name if found.isnative else str(found)


def is_same_view(value: Any, array: Any) -> bool:
    """Whether `value` is an array of the very elements of `array`."""
    return library_of(value) == library_of(array) and _placement(value) == _placement(array)


def _placement(array: Any) -> tuple[object, ...]:
    library = library_of(array)
    if library == "torch":
        if array.layout != sys.modules["torch"].strided or array.is_nested:
            return (id(array),)
        start: object = (array.data_ptr(), array.is_conj(), array.is_neg())
    else:
        start = array.data.ptr if library == "cupy" else array.ctypes.data
    steps = [step for step, size in zip(_strides(array), array.shape, strict=True) if size > 1]
    return type(array), array.dtype, array.device, start, array.shape, steps


def _strides(array: Any) -> Any:
    return array.stride() if library_of(array) == "torch" else array.strides


def _on_device_of(array: Any) -> Any:
    return array.device if library_of(array) == "cupy" else contextlib.nullcontext()


def aligned_copy(array: Any) -> Any:
    """Of a complex array. What was broadcast or read-only stays so."""
    library = library_of(array) or "numpy"
    module = sys.modules[library]
    stored = array[(*(slice(None if step else 1) for step in _strides(array)), ...)]
    with _on_device_of(array):
        copy = module.empty_like(stored)
    copy_parts(copy, stored)
    if library == "numpy":
        copy.flags.writeable = array.flags.writeable
    return copy if copy.shape == array.shape else module.broadcast_to(copy, array.shape)


def copy_parts(target: Any, source: Any) -> None:
    """A part at a time, since the libraries' GPU kernels also load a complex number whole."""
    with _on_device_of(target):
        target.real[...] = source.real
        target.imag[...] = source.imag
