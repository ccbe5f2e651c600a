"""symm, hemm, syr2k and her2k, against NumPy."""

import numpy as np
import pytest
import trihip
from numpy.testing import assert_array_equal
from trihip import Lower, Upper

RNG = np.random.default_rng(0)


def integers(dtype, *shape):
    re, im = RNG.integers(-3, 4, (2, *shape))
    return (re + 1j * im if "complex" in dtype else re).astype(dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64", "int32"])
@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize("function", [trihip.symm, trihip.hemm])
def test_one_triangle_stands_for_the_matrix(library, dtype, count, function):
    a, b = integers(dtype, 2, 33, 33), integers(dtype, 33, count)
    strict, diagonal = np.tril(a, -1), np.eye(33, dtype=dtype) * a
    is_hermitian = function is trihip.hemm
    whole = strict + (strict.mT.conj() + diagonal.real if is_hermitian else strict.mT + diagonal)
    if dtype != "int32":
        a[:, ~np.tri(33, dtype=bool)] = np.nan
    if dtype == "complex64" and is_hermitian:
        a.imag[:, np.eye(33, dtype=bool)] = np.nan
    left = function(library.array(a), library.array(b), part=Lower(), alpha=2)
    assert_array_equal(library.numpy(left), 2 * whole @ b, strict=True)
    right = function(library.array(a.mT), library.array(b.T), part=Upper(), left=False)
    assert_array_equal(library.numpy(right), b.T @ whole.mT)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex128", "int8"])
def test_rank_2k_updates(library, dtype):
    a, b = integers(dtype, 2, 20, 7), integers(dtype, 20, 7)
    alpha, ours = 2 + 1j if "complex" in dtype else 2, [library.array(x) for x in (a, b)]
    a, b = a.astype(complex), b.astype(complex)
    found = trihip.syr2k(*ours, part=Upper(), alpha=alpha)
    assert_array_equal(library.numpy(found), np.triu(alpha * (a @ b.T + b @ a.mT)))
    half = alpha * a @ b.conj().T
    found = trihip.her2k(*ours, part=Lower(), alpha=alpha, rest="hermitian")
    assert_array_equal(library.numpy(found), half + half.mT.conj())


def test_a_16_bit_result_is_rounded_once(library):
    """Either product alone is 2049, which float16 rounds to 2048."""
    a, b = np.float16([[2048, 1], [1, 0]]), np.float16([[1, 0], [1, 1]])
    found = trihip.syr2k(library.array(a), library.array(b), part=Upper())
    assert library.numpy(found)[0, 1] == 2050
    a, b = np.float16([[0, 0, 0], [2048, 1, 0], [0, 1, 0]]), np.ones(3, "float16")
    assert library.numpy(trihip.symm(library.array(a), library.array(b), part=Lower()))[1] == 2050


def test_a_call_that_needs_a_workspace_fails_if_there_is_no_room(monkeypatch):
    def full(shape, dtype):
        raise MemoryError("no room")

    x, out = np.ones((9, 9), "float16"), np.full((9, 9), 5, "float16")
    with monkeypatch.context() as patch:
        patch.setattr(np, "empty", full)
        with pytest.raises(MemoryError, match="no room"):
            trihip.symm(x, x, part=Lower(), out=out)
    assert (out == 5).all()


X = np.ones((3, 3))


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("a has shape.*square", lambda out: trihip.symm(X[:2], X, part=Lower(), out=out)),
        ("main diagonal", lambda out: trihip.symm(X, X, part=Lower(1), out=out)),
        ("b has shape.*3 rows", lambda out: trihip.symm(X, X[:2], part=Lower(), out=out)),
        ("b has.*3 columns", lambda out: trihip.hemm(X, X[:, :2], part=Lower(), left=False)),
        ("c has shape", lambda out: trihip.symm(X, X[:, :2], part=Lower(), out=out)),
        ("overlaps a", lambda out: trihip.symm(out, X, part=Lower(), out=out)),
        ("overlaps b", lambda out: trihip.syr2k(X, out, part=Lower(), out=out)),
        ("b has shape.*as a has", lambda out: trihip.syr2k(X, X[:, :2], part=Lower(), out=out)),
        ("b has shape.*two axes", lambda out: trihip.her2k(X, X[0], part=Lower())),
        ("c has shape", lambda out: trihip.syr2k(X[:2], X[:2], part=Lower(), out=out)),
        ("the part.*unit", lambda out: trihip.syr2k(X, X, part=Lower(unit=True), out=out)),
        ("mirroring", lambda out: trihip.syr2k(X, X, part=Lower(1), rest="mirror", out=out)),
        ("beta is 1", lambda out: trihip.syr2k(X, X, part=Lower(), beta=1)),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(words, call):
    out = np.full((3, 3), 5.0)
    with pytest.raises(ValueError, match=words):
        call(out)
    assert (out == 5).all()


@pytest.mark.parametrize("name", ["symm", "hemm", "syr2k", "her2k"])
def test_gradients_with_a_complex_alpha(torch, name):
    from torch_cases import case, value_and_gradients

    call = case(name, a=(3, 3), b=(2, 3, 3), addend=(3,), alpha=1 - 2j, beta=3, part=Upper())
    inputs = call.inputs(torch.complex128)
    found, expected = (value_and_gradients(function, inputs) for function in (call.ours, call.twin))
    torch.testing.assert_close(found, expected)
