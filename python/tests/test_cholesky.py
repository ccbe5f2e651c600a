"""Cholesky factorisations, against NumPy's and PyTorch's, and what is done with a factor."""

import numpy as np
import pytest
import trihip
from trihip import Lower, Upper
from trihip.testing import assert_matches, compare

each_half = pytest.mark.parametrize("part", [Lower(), Upper()], ids=repr)


def positive_definite(shape, dtype):
    rng = np.random.default_rng(shape[-1])
    x = rng.standard_normal((*shape, 2)) @ [1, 1j if np.dtype(dtype).kind == "c" else 0]
    return (x @ x.conj().mT / max(shape[-1], 1) + np.eye(shape[-1])).astype(dtype)


def poisoned(a, part):
    live = np.tri(a.shape[-1], dtype=bool)
    return np.where(live if part.is_lower else live.T, a, np.nan)


@each_half
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(3, 3), (2, 3, 20, 20), (200, 200), (0, 4, 4), (2, 0, 0)])
def test_the_factor_the_solve_and_the_inverse_are_numpys(library, part, dtype, shape):
    a = positive_definite(shape, dtype)
    b = np.random.default_rng(1).standard_normal((shape[-1], 2)).astype(dtype)
    given, info = library.array(poisoned(a, part)), library.array(np.ones(shape[:-2], "int32"))
    factor = trihip.cholesky(given, part=part, info=info)
    assert not library.numpy(info).any()
    dirty = library.array(poisoned(library.numpy(factor), part))
    for found, expected in [
        (factor, np.linalg.cholesky(a, upper=not part.is_lower)),
        (trihip.cholesky_solve(dirty, library.array(b), part=part), np.linalg.solve(a, b)),
        (
            trihip.cholesky_solve(dirty, library.array(b[:, 0]), part=part),
            np.linalg.solve(a, b[:, 0]),
        ),
        (trihip.cholesky_inverse(dirty, part=part), np.linalg.inv(a)),
    ]:
        tolerance = 200 * np.finfo(dtype).eps
        np.testing.assert_allclose(library.numpy(found), expected, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_types(library, dtype):
    a = library.narrow(positive_definite((2, 100, 100), "float32"), dtype)
    factor = trihip.cholesky(a)
    assert_matches(factor, trihip.cholesky, a, strict=True)
    assert_matches(trihip.cholesky_solve(factor, a), trihip.cholesky_solve, factor, a)
    assert_matches(trihip.cholesky_inverse(factor), trihip.cholesky_inverse, factor)


def test_in_place(library):
    a, b = library.array(np.array([[4.0, 7], [2, 10]])), library.array(np.array([8.0, 22]))
    assert trihip.cholesky(a, out=a) is a and trihip.cholesky_solve(a, b, out=b) is b
    assert library.numpy(a).tolist() == [[2, 0], [1, 3]] and library.numpy(b).tolist() == [1, 2]


def test_a_failure_has_its_info_and_nan_and_spoils_no_other(library):
    a = library.array(np.stack([np.eye(2), np.ones((2, 2)), np.full((2, 2), np.nan)]))
    info = library.array(np.full(3, -1, "int32"))
    factor = trihip.cholesky(a, info=info)
    assert library.numpy(info).tolist() == [0, 2, 1]
    expected = [np.eye(2), [[1, 0], [1, np.nan]], [[np.nan, 0], [np.nan, np.nan]]]
    np.testing.assert_array_equal(library.numpy(factor), expected)
    assert np.isnan(library.numpy(trihip.cholesky_solve(factor, a[0]))[1:]).all()


def test_bad_arguments_are_refused_before_anything_is_written():
    a, out, info = np.eye(3)[None], np.full((1, 3, 3), 7.0), np.full(1, 7, "int32")
    for error, words, call in [
        (ValueError, "square", lambda: trihip.cholesky(a[:, :2], info=info)),
        (ValueError, "two axes", lambda: trihip.cholesky(a[0, 0])),
        (ValueError, "unit", lambda: trihip.cholesky(a, part=Lower(unit=True), out=out)),
        (TypeError, "a has type i64", lambda: trihip.cholesky(a.astype("int64"))),
        (
            TypeError,
            "info has type i64",
            lambda: trihip.cholesky(a, out=out, info=np.zeros(1, int)),
        ),
        (
            ValueError,
            r"info has shape \[\]",
            lambda: trihip.cholesky(a, out=out, info=info[0, ...]),
        ),
        (TypeError, "info", lambda: trihip.cholesky(a, out=out, info=[0])),
        (ValueError, "3 rows", lambda: trihip.cholesky_solve(a, np.ones(4))),
        (
            ValueError,
            r"those of the factor, \[2\]",
            lambda: trihip.cholesky_solve(np.ones((2, 1, 1)), np.ones((3, 1, 1))),
        ),
        (ValueError, "overlap|share", lambda: trihip.cholesky_inverse(out, out=out)),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert (out == 7).all() and info == 7


@each_half
def test_the_oracle_takes_numpys_results_and_names_a_wrong_element(part):
    a, b = positive_definite((2, 30, 30), "complex64"), np.ones(30, "complex64")
    factor = np.linalg.cholesky(a, upper=not part.is_lower)
    for result, call in [
        (factor, (trihip.cholesky, a)),
        (np.linalg.solve(a, b), (trihip.cholesky_solve, factor, b)),
        (np.linalg.inv(a), (trihip.cholesky_inverse, factor)),
    ]:
        assert_matches(result, *call, part=part, strict=True)
        wrong = result.copy()
        wrong[(1, 0, 0)[: result.ndim]] *= 1.01
        outcome = compare(wrong, *call, part=part)
        assert outcome.examples[0].index == (1, 0, 0)[: result.ndim]
        assert outcome.is_residual == (call[0] is not trihip.cholesky)


@each_half
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_the_derivatives_follow_pytorchs_convention(torch, part, dtype):
    a = torch.from_numpy(positive_definite((2, 5, 5), dtype))
    weights = torch.randn(a.shape, dtype=a.dtype, generator=torch.manual_seed(0))

    def derivatives(function):
        gradient = torch.func.vjp(function, a)[1](weights)
        return gradient, torch.func.jvp(function, (a,), (weights + weights.mH,))

    torch.testing.assert_close(
        derivatives(lambda a: trihip.cholesky(a, part=part)),
        derivatives(lambda a: torch.linalg.cholesky(a, upper=not part.is_lower)),
    )


def test_info_is_written_beside_a_gradient_and_when_compiled(torch):
    def factor(a, info):
        return trihip.cholesky(a, info=info)

    compiled = torch.compile(factor, fullgraph=True, backend="aot_eager")
    for function in (factor, compiled):
        a = torch.stack([4 * torch.eye(2), torch.ones(2, 2)]).requires_grad_()
        info = torch.full((2,), -1, dtype=torch.int32)
        function(a, info)[0].trace().backward()
        assert info.tolist() == [0, 2] and a.grad[0].equal(torch.eye(2) / 4)
    with pytest.raises(TypeError, match="info has type torch.int64"):
        factor(a, info.long())
    with pytest.raises(ValueError, match=r"info has shape \[1\]"):
        factor(a, info[:1])
