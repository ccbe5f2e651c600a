"""An array is read as its library means it, or refused with the cause."""

import warnings

import numpy as np
import pytest
import trihip
from numpy.testing import assert_allclose, assert_array_equal
from trihip import Lower, Upper

X = np.arange(1.0, 10.0).reshape(3, 3)
Z = X + 1j * X.T


def test_a_masked_array_is_refused_wherever_it_is_given():
    masked = np.ma.array([2, 1e6, 5], mask=[False, True, False])
    for name, call in [
        ("a", lambda: trihip.matmul(masked, masked)),
        ("b", lambda: trihip.solve_triangular(X, masked, part=Lower())),
        ("out", lambda: trihip.matmul(X, X[0], out=masked)),
        ("row_scale", lambda: trihip.matmul(X, X, row_scale=masked)),
        ("the result", lambda: trihip.testing.compare(masked, trihip.matmul, X, X[0])),
    ]:
        with pytest.raises(TypeError, match=f"^{name} is a masked array.*mask"):
            call()


def test_subclasses_of_numpys_array(tmp_path):
    class Quantity(np.ndarray):
        def __array_ufunc__(self, *args, **kwargs):
            return NotImplemented

    with pytest.raises(TypeError, match="Quantity, which has its own arithmetic"):
        trihip.triu(X.view(Quantity))
    mapped = np.memmap(tmp_path / "matrix", "float64", "w+", shape=(3, 3))
    assert_array_equal(trihip.triu(X, out=mapped), np.triu(X))


def test_other_byte_orders_are_refused():
    swapped = X.dtype.newbyteorder()
    for dtype in [swapped, Z.dtype.newbyteorder()]:
        with pytest.raises(TypeError, match="byte order"):
            trihip.triu(X.astype(dtype))
    with pytest.raises(TypeError, match="dtype is [<>]f8"):
        trihip.tri(3, dtype=swapped)


def test_types_that_only_look_like_ours_are_refused(ml_dtypes):
    for name in ["float8_e4m3", "float8_e4m3b11fnuz", "float8_e8m0fnu", "int4"]:
        with pytest.raises(TypeError, match=name):
            trihip.triu(X.astype(getattr(ml_dtypes, name)))
    frozen = X.astype(ml_dtypes.bfloat16)
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        trihip.triu(frozen, out=frozen)


def test_tensors_that_are_more_than_their_memory(torch):
    x = torch.ones(2, 2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        causes = {
            "sparse_coo": x.to_sparse(),
            "sparse_csr": x.to_sparse_csr(),
            "quantized": torch.quantize_per_tensor(x, 0.1, 3, torch.quint8),
            "nested": torch.nested.nested_tensor([x, x[:1]]),
            "NestedTensor": torch.nested.nested_tensor([x, x[:1]], layout=torch.jagged),
            "MaskedTensor": torch.masked.masked_tensor(x, x > 0),
            "negated": (x * 1j).conj().imag,
        }
    for cause, tensor in causes.items():
        with pytest.raises(TypeError, match=f"^x .*{cause}"):
            trihip.triu(tensor)


def test_plain_subclasses_of_tensors_are_taken(torch):
    class Tagged(torch.Tensor):
        pass

    x = torch.ones(2, 2)
    for tensor in [torch.nn.Parameter(x, requires_grad=False), x.as_subclass(Tagged)]:
        result = trihip.triu(tensor)
        assert type(result) is torch.Tensor and torch.equal(result, x.triu())


def half_aligned(library, values, start, gap):
    """`values` in an array of their parts, `start` parts in, with `gap` parts after each row."""
    rows, columns = values.shape
    parts = np.zeros(start + rows * (2 * columns + gap), values.real.dtype)

    def view(memory):
        return memory[start:].reshape(rows, -1)[:, : 2 * columns].view(values.dtype)

    view(parts)[...] = values
    if library.name != "torch":
        memory = library.array(parts)
        return view(memory), lambda: view(library.numpy(memory))
    return library.module.from_numpy(view(parts)), lambda: view(parts)


# PyTorch counts strides in elements, and has a half-aligned address only from NumPy.
BYTE_STRIDED = [("numpy", "cpu"), ("cupy", "cuda")]
VIEWS = [(own, *view) for own in BYTE_STRIDED for view in [(1, 0), (0, 1), (1, 1)]]


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize(
    ("library", "start", "gap"), [*VIEWS, (("torch", "cpu"), 1, 0)], indirect=["library"], ids=str
)
def test_complex_views_that_are_aligned_to_a_part(library, dtype, start, gap):
    values = Z.astype(dtype)
    z, _ = half_aligned(library, values, start, gap)
    assert_array_equal(library.numpy(trihip.triu(z)), np.triu(values), strict=True)
    assert trihip.plan(trihip.pack, z, part=Upper()).fold == 1

    out, written = half_aligned(library, values, start, gap)
    assert trihip.matmul(z, z.T, beta=1, out_part=Lower(), out=out) is out
    expected = values + np.tril(values @ values.T)
    assert_array_equal(written(), expected)
    trihip.testing.assert_matches(out, trihip.matmul, z, z.T, beta=1, out_part=Lower(), out=z)

    assert trihip.mirror(out, part=Upper(1), out=out) is out
    expected = np.triu(expected) + np.triu(expected, 1).T
    assert_array_equal(written(), expected)
    trihip.solve_triangular(z, out, part=Upper(), out=out)
    assert_allclose(np.triu(values) @ written(), expected, atol=1e-3)


def test_a_half_aligned_array_stays_read_only_and_broadcast():
    row = np.arange(7.0)[1:].view("complex128")
    z = np.broadcast_to(row, (10**6, 10**6, 3))
    assert trihip.plan(trihip.triu, z).fold >= 1
    with pytest.raises(ValueError, match="out is read-only"):
        trihip.triu(Z, out=z[0, :3])


@pytest.mark.parametrize("library", BYTE_STRIDED, indirect=True, ids="-".join)
def test_strides_that_are_no_whole_elements_are_refused(library):
    words = library.array(np.zeros((3, 9), "uint8"))[:, :8].view("int32")
    with pytest.raises(TypeError, match="strides"):
        trihip.triu(words)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("must be 500000500000", lambda x: trihip.unpack(x[0, :3], 10**6, part=Lower())),
        ("main diagonal", lambda x: trihip.inverse(x, part=Lower(1))),
        ("square", lambda x: trihip.solve_triangular(x[:2], x, part=Lower())),
        ("square", lambda x: trihip.mirror(x[1:], part=Lower())),
        ("f64", lambda x: trihip.triu(x, fill=1j)),
        ("f64", lambda x: trihip.tri(10**6, value=1j)),
        ("out_part", lambda x: trihip.matmul(x, x, rest=0)),
        ("i32", lambda x: trihip.tril_indices(2**32, m=2**10, dtype="int32")),
    ],
)
def test_a_call_is_checked_before_its_output_is_allocated(words, call):
    with pytest.raises((TypeError, ValueError), match=words):
        call(np.broadcast_to(1.0, (10**6, 10**6)))
