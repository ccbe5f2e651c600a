"""Every test runs on each library and device that is present, and says which it skipped."""

import contextlib
import importlib
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass(repr=False)
class Library:
    name: str
    module: object
    device: str = "cpu"

    def __repr__(self):
        return f"{self.name} on {self.device}"

    def array(self, values):
        """A copy of a NumPy array, with the same strides where the library can have them."""
        if self.name == "numpy":
            return values
        backward = tuple(axis for axis, step in enumerate(values.strides) if step < 0)
        if backward and values.size and self.name == "cupy":
            return self.module.flip(self.array(np.flip(values, backward)), backward)
        if values.size == 0 or backward:
            values = values.copy()
        extent = sum((n - 1) * step for n, step in zip(values.shape, values.strides, strict=True))
        span = extent // values.itemsize + 1 if values.size else 0
        memory = np.lib.stride_tricks.as_strided(values, (span,), (values.itemsize,)).copy()
        if self.name == "cupy":
            memory = self.module.asarray(memory)
            return self.module.ndarray(values.shape, values.dtype, memory.data, values.strides)
        strides = [step // values.itemsize for step in values.strides]
        return self.module.from_numpy(memory).to(self.device).as_strided(values.shape, strides)

    def numpy(self, array):
        if self.name == "torch":
            return array.cpu().numpy()
        return array.get() if self.name == "cupy" else array

    def narrow(self, values, dtype):
        """The same, as a type that NumPy may have only from ml_dtypes."""
        if self.name == "torch":
            return self.array(np.float32(values)).to(getattr(self.module, dtype))
        load("ml_dtypes", "cpu")
        narrowed = np.float32(values).astype(dtype)
        if self.name == "cupy" and narrowed.itemsize == 1:
            pytest.skip("CuPy has no fp8")
        try:
            return self.array(narrowed.view(f"uint{8 * narrowed.itemsize}")).view(dtype)
        except (TypeError, ValueError) as error:
            pytest.skip(f"{self.name} has no {dtype}: {error}")

    def widened(self, array):
        if self.name == "torch":
            return array.cpu().double().numpy()
        bits = self.numpy(array.view(f"uint{8 * array.itemsize}"))
        return bits.view(array.dtype).astype("float64")

    @contextlib.contextmanager
    def side_stream(self):
        if self.device == "cpu":
            yield
        elif self.name == "cupy":
            with self.module.cuda.Stream(non_blocking=True):
                yield
        else:
            with self.module.cuda.stream(self.module.cuda.Stream()):
                yield


def load(name, device):
    try:
        module = importlib.import_module(name)
    except ImportError:
        pytest.skip(f"{name} is not installed")
    if device != "cpu" and not module.cuda.is_available():
        pytest.skip(f"{name} has no GPU")
    return Library(name, module, device)


@pytest.fixture(
    scope="session",
    params=[("numpy", "cpu"), ("torch", "cpu"), ("torch", "cuda"), ("cupy", "cuda")],
    ids="-".join,
)
def library(request):
    chosen = load(*request.param)
    with chosen.side_stream():
        yield chosen


@pytest.fixture(scope="session")
def ml_dtypes():
    return load("ml_dtypes", "cpu").module


@pytest.fixture(scope="session")
def torch():
    return load("torch", "cpu").module


@pytest.fixture(scope="session")
def torch_gpu():
    return load("torch", "cuda").module


@pytest.fixture(scope="session")
def cupy():
    return load("cupy", "cuda").module
