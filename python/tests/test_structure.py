"""Bands, scales, and strict and unit triangles."""

import pickle

import numpy as np
import pytest
import trihip
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from trihip import Band, Lower, Upper

sides = st.integers(0, 9) | st.integers(0, 80)
diagonals = st.integers(-3, 3) | st.integers(-90, 90) | st.sampled_from([-(10**30), 10**30])
bands = st.builds(Band, diagonals, diagonals)
X = np.arange(1.0, 10.0).reshape(3, 3)


def inside(band, rows, columns):
    above = np.arange(columns) - np.arange(rows)[:, None]
    return (
        np.ones(above.shape, bool)
        if band is None
        else (band.lowest <= above) & (above <= band.highest)
    )


def test_parts_transpose_and_read_back():
    part = Lower(-2, unit=True).T
    assert (part, part.k, part.unit, part.is_lower) == (Upper(2, True), 2, True, False)
    assert part.T.is_lower and Upper().T == Lower()
    window = Band(-511, 0)
    assert (window.T, window.lowest, window.highest) == (Band(0, 511), -511, 0)
    assert eval(repr(window)) == pickle.loads(pickle.dumps(window)) == window != window.T
    assert len({window, Band(lowest=-511, highest=0)}) == 1
    with pytest.raises(TypeError, match="Band.*a Lower or an Upper"):
        trihip.inverse(X, part=window)


@given(*[st.none() | bands] * 3, sides, sides, sides, st.sampled_from([None, 7]), st.booleans())
def test_products_of_bands(library, a_part, b_part, out_part, m, n, k, rest, is_new):
    rng, rest = np.random.default_rng(k), None if out_part is None else rest
    a, b, old = (rng.integers(-3, 4, s).astype("float32") for s in [(2, m, k), (k, n), (2, m, n)])
    live = inside(a_part, m, k), inside(b_part, k, n)
    dead = rest or (0 if is_new else old)
    expected = np.where(inside(out_part, m, n), (a * live[0]) @ (b * live[1]), dead)
    a, b = (library.array(np.where(kept, x, np.nan)) for kept, x in zip(live, (a, b), strict=True))
    parts = {"a_part": a_part, "b_part": b_part, "out_part": out_part}
    product = trihip.matmul(a, b, **parts, rest=rest, out=None if is_new else library.array(old))
    assert_array_equal(library.numpy(product), expected)


def test_a_band_costs_its_share_of_the_work():
    scores, values = (np.empty(shape, "float16") for shape in [(8192, 8192), (8192, 128)])
    shares = [
        trihip.plan(trihip.matmul, scores, values, a_part=part, target="gfx942").work_share
        for part in (Band(-511, 0), Lower())
    ]
    assert shares[0] < shares[1] / 4


@given(
    st.data(), st.sampled_from(["int32", "float16", "float64", "complex64"]), sides, sides, sides
)
def test_scales_broadcast(library, data, dtype, m, n, k):
    rng = np.random.default_rng(k)
    a, b, old = (rng.integers(-1, 2, s).astype(dtype) for s in [(2, 3, m, k), (k, n), (2, 3, m, n)])
    rows, columns = (
        rng.integers(-2, 3, data.draw(st.sampled_from(shapes))).astype(dtype)
        for shapes in ([(), (1,), (side,), (2, 1, side), (3, 1)] for side in (m, n))
    )
    by_row, by_column = np.atleast_1d(rows)[..., None], np.atleast_1d(columns)[..., None, :]
    expected = 2 * by_row * by_column * (np.tril(a) @ b) + old
    a, b, old, rows, columns = (library.array(np.asarray(x)) for x in (a, b, old, rows, columns))
    scales = {"row_scale": rows, "column_scale": columns}
    trihip.matmul(a, b, a_part=Lower(), alpha=2, beta=1, out=old, **scales)
    assert_array_equal(library.numpy(old), expected)


def test_scales_come_before_the_rounding(library):
    x = library.array(np.full((2, 4), 256, "float16"))
    scale = library.array(np.float32([2**-10, 2**-20]))
    product = trihip.matmul(x, x.T, row_scale=scale)
    assert_array_equal(library.numpy(product), np.float16([[256, 256], [0.25, 0.25]]), strict=True)


@given(
    st.data(), sides, sides, sides, st.sampled_from(["float16", "float64", "int32", "complex64"])
)
def test_an_addend_broadcasts_and_out_is_not_read(data, m, n, k, dtype):
    rng = np.random.default_rng(0)
    shape = data.draw(st.sampled_from([(), (n,), (m, 1), (m, n), (2, 1, n), (2, m, n)]))
    a, b, addend = (
        np.asarray(rng.integers(-2, 3, own), dtype) for own in [(2, m, k), (k, n), shape]
    )
    assert_array_equal(trihip.matmul(a, b, addend=addend), a @ b + addend, strict=True)
    out = np.full((2, m, n), 7, dtype)
    trihip.matmul(a, b, alpha=2, beta=-3, addend=addend, out_part=Upper(), out=out)
    live = np.triu(np.ones((m, n), bool))
    assert_array_equal(out, np.where(live, 2 * a @ b - 3 * addend, 7))


def test_a_newton_schulz_polynomial_is_one_launch(library):
    r = library.array(X + X.T)
    options = {"alpha": 2, "beta": -5, "addend": r, "out_part": Lower(), "rest": "mirror"}
    expected = 2 * (X + X.T) @ (X + X.T) - 5 * (X + X.T)
    assert_array_equal(library.numpy(trihip.matmul(r, r, **options)), expected)
    assert len(trihip.plan(trihip.matmul, r, r, **options).launches) == 1


def test_bad_addends_are_refused():
    out = np.full((3, 3), 5.0)
    for error, words, addend in [
        (ValueError, "addend has shape", np.ones(2)),
        (ValueError, "addend has shape", np.ones((2, 3, 3))),
        (ValueError, "overlaps addend", out.T),
        (TypeError, "addend has type f32", np.ones(3, "float32")),
        (TypeError, "addend is of type float", 2.0),
    ]:
        with pytest.raises(error, match=words):
            trihip.matmul(X, X, addend=addend, out=out)
    assert (out == 5).all()


def test_bad_scales_are_refused():
    out = np.full((3, 3), 5.0)
    for error, words, scale in [
        (ValueError, "row_scale has shape.*1 or 3", np.ones(2)),
        (ValueError, "row_scale", np.ones((2, 3))),
        (ValueError, "overlaps row_scale", out[0]),
        (TypeError, "row_scale has type f32", np.ones(3, "float32")),
        (TypeError, "row_scale is of type float", 2.0),
    ]:
        with pytest.raises(error, match=words):
            trihip.matmul(X, X, row_scale=scale, out=out)
    assert (out == 5).all()


def test_a_strict_triangle_mirrors_as_squareform_does(library):
    distances = trihip.unpack(library.array(X[0]), 3, part=Upper(1), rest="mirror")
    assert_array_equal(library.numpy(distances), [[0, 1, 2], [1, 0, 3], [2, 3, 0]])
    x = library.array(X.copy())
    assert_array_equal(
        library.numpy(trihip.mirror(x, part=Lower(-1))), [[0, 4, 7], [4, 0, 8], [7, 8, 0]]
    )
    trihip.mirror(x, part=Lower(-1), out=x)
    assert_array_equal(library.numpy(x), [[1, 4, 7], [4, 5, 8], [7, 8, 9]])


def test_unit_triangles_are_written_with_their_ones(library):
    part, expected = Lower(unit=True), [[1, 0, 0], [4, 1, 0], [7, 8, 1]]
    assert_array_equal(library.numpy(trihip.copy_triangle(library.array(X), part=part)), expected)
    for packed in [[4.0, 7, 8], [np.nan, 4, np.nan, 7, 8, np.nan]]:
        unpacked = trihip.unpack(library.array(np.array(packed)), 3, part=part)
        assert_array_equal(library.numpy(unpacked), expected)


def test_indices_as_a_tuple_index_as_numpys_do(library):
    for ours, theirs in [(trihip.tril_indices, np.tril), (trihip.triu_indices, np.triu)]:
        z = library.array(np.zeros((3, 4)))
        indices = ours(3, 1, 4, as_tuple=True, like=z)
        assert type(indices) is tuple
        z[indices] = 1
        assert_array_equal(library.numpy(z), theirs(np.ones((3, 4)), 1))
    assert trihip.plan(trihip.tril_indices, 3, as_tuple=True).fold == 1
