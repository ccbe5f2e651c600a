"""Random shapes, strides and types against NumPy. On a GPU they run on a side stream."""

import numpy as np
import trihip
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes
from numpy.testing import assert_allclose, assert_array_equal
from trihip import Lower, Upper

FLOATS = ["float16", "float32", "float64", "complex64", "complex128"]
FACTORS = ["int8", "int32", "int64", *FLOATS]
any_type = st.sampled_from(["bool", "uint8", "int16", *FACTORS])
sides = st.integers(0, 9) | st.integers(0, 80)
diagonals = st.integers(-3, 3) | st.integers(-90, 90)
halves = st.sampled_from([Lower, Upper])
batches = array_shapes(min_dims=0, max_dims=2, max_side=3)


def drawn(data, shape, dtype):
    """Small integers, whose sums are exact, in memory of any order, steps and offset."""
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    order = data.draw(st.permutations(range(len(shape))))
    steps = [data.draw(st.sampled_from([1, 1, 1, 2, -1])) for _ in shape]
    margin = data.draw(st.integers(0, 1))
    stored = [shape[axis] * abs(steps[axis]) + margin for axis in order]
    values = rng.integers(-2, 3, stored) + 1j * rng.integers(-2, 3, stored)
    values = np.asarray(values if "complex" in dtype else values.real.astype(int)).astype(dtype)
    return values.transpose(np.argsort(order))[(..., *(slice(margin, None),) * len(shape))][
        (..., *(slice(None, None, step) for step in steps))
    ]


def live(part, rows, columns):
    above = np.arange(columns) - np.arange(rows)[:, None]
    return above >= part.k if isinstance(part, Upper) else above <= part.k


def factor(matrix, part):
    if part is None:
        return matrix
    rows, columns = matrix.shape[-2:]
    kept = np.where(live(part, rows, columns), matrix, 0)
    return np.where(part.unit & np.eye(rows, columns, part.k, bool), 1, kept)


def rested(matrix, part, rest, old):
    kept = live(part, *matrix.shape[-2:])
    if rest == "hermitian":
        diagonal = np.eye(len(kept), dtype=bool)
        return np.where(diagonal, matrix.real, np.where(kept, matrix, matrix.mT.conj()))
    other = matrix.mT if rest == "mirror" else old if rest is None else rest
    return np.where(kept, matrix, other)


def check(library, function, inputs, expected, old, *args, **options):
    """Calls with `old` as the output, or with none, and compares."""
    arrays = [library.array(array) for array in inputs]
    out = None if old is None else library.array(old)
    result = function(*arrays, *args, out=out, **options)
    assert type(result) is type(arrays[0])
    assert out is None or result is out
    assert_array_equal(library.numpy(result), expected, strict=True)


def maybe_output(data, shape, dtype):
    return drawn(data, shape, dtype) if data.draw(st.booleans()) else None


def structure(data):
    """A size, a part and a rest that go together."""
    rest = data.draw(st.sampled_from([None, 1, "mirror", "hermitian"]))
    rows, half = data.draw(sides), data.draw(halves)
    if isinstance(rest, str):
        return (rows, rows), half(), rest
    return (rows, data.draw(sides)), half(data.draw(diagonals)), rest


@given(st.data(), any_type, batches, sides, sides, diagonals, diagonals)
def test_masks(library, data, dtype, batch, rows, columns, k, highest):
    x = drawn(data, (*batch, rows, columns), dtype)
    for ours, theirs in [(trihip.triu, np.triu), (trihip.tril, np.tril)]:
        check(library, ours, [x], theirs(x, k), maybe_output(data, x.shape, dtype), k)
    inside = live(Upper(k), rows, columns) & live(Lower(highest), rows, columns)
    expected = np.where(inside, x, 1).astype(dtype)
    check(library, trihip.band, [x], expected, None, k, highest, fill=1)

    array = library.array(x)
    assert trihip.band(array, k, highest, fill=True, out=array) is array
    assert_array_equal(library.numpy(array), expected)


@given(st.data(), any_type, batches)
def test_copies_and_mirrors(library, data, dtype, batch):
    size, part, rest = structure(data)
    x = drawn(data, (*batch, *size), dtype)
    old = maybe_output(data, x.shape, dtype)
    expected = rested(x, part, rest, 0 if old is None else old).astype(dtype)
    check(library, trihip.copy_triangle, [x], expected, old, part=part, rest=rest)
    if isinstance(rest, str):
        array = library.array(x)
        trihip.mirror(array, part=part, hermitian=rest == "hermitian", out=array)
        assert_array_equal(library.numpy(array), expected)


@given(st.data(), any_type, batches, st.sampled_from(["row", "column"]))
def test_packing(library, data, dtype, batch, packing):
    size, part, rest = structure(data)
    x, kept = drawn(data, (*batch, *size), dtype), live(part, *size)
    packed = x[..., kept] if packing == "row" else x.mT[..., kept.T]
    assert packed.shape[-1] == part.count(*size)
    options = {"part": part, "packing": packing}
    check(library, trihip.pack, [x], packed, maybe_output(data, packed.shape, dtype), **options)
    old = maybe_output(data, x.shape, dtype)
    expected = rested(x, part, rest, 0 if old is None else old).astype(dtype)
    check(library, trihip.unpack, [packed], expected, old, *size, rest=rest, **options)


@given(any_type, sides, sides, diagonals)
def test_generated(library, dtype, n, m, k):
    like = library.array(np.zeros(1, dtype))
    assert_array_equal(
        library.numpy(trihip.tri(n, m, k, like=like)), np.tri(n, m, k, dtype), strict=True
    )
    for ours, theirs in [
        (trihip.tril_indices, np.tril_indices),
        (trihip.triu_indices, np.triu_indices),
    ]:
        expected = np.stack(theirs(n, k, m))
        assert_array_equal(library.numpy(ours(n, k, m, like=like)), expected, strict=True)
        out = library.array(np.zeros(expected.shape[::-1], "int32").T)
        assert_array_equal(library.numpy(ours(n, k, m, out=out)), expected)


@given(
    st.data(),
    st.sampled_from(FACTORS),
    mutually_broadcastable_shapes(
        signature=np.matmul.signature, min_side=0, max_side=4, max_dims=2
    ),
)
def test_matmul_broadcasts_and_takes_vectors(library, data, dtype, shapes):
    a, b = (drawn(data, shape, dtype) for shape in shapes.input_shapes)
    product = "int32" if dtype == "int8" else dtype
    expected = np.asarray(a.astype(product) @ b.astype(product))
    check(library, trihip.matmul, [a, b], expected, maybe_output(data, expected.shape, product))


@given(st.data(), st.sampled_from(FACTORS), batches, sides, st.booleans())
def test_structured_matmul(library, data, dtype, batch, k, accumulates):
    (m, n), out_part, rest = structure(data)
    parts = st.none() | st.builds(
        lambda half, k, unit: half(k, unit), halves, diagonals, st.booleans()
    )
    a_part, b_part = data.draw(parts), data.draw(parts)
    a, b = drawn(data, (*batch, m, k), dtype), drawn(data, (k, n), dtype)
    product = "int32" if dtype == "int8" else dtype
    old = maybe_output(data, (*batch, m, n), product)
    beta = 3 if accumulates and old is not None else 0
    wide = "complex128" if "complex" in dtype else "float64"
    before = 0 if old is None else old.astype(wide)
    sums = -2 * factor(a.astype(wide), a_part) @ factor(b.astype(wide), b_part) + beta * before
    expected = rested(sums, out_part, rest, before).astype(product)
    options = {"a_part": a_part, "b_part": b_part, "out_part": out_part, "rest": rest}
    check(library, trihip.matmul, [a, b], expected, old, alpha=-2, beta=beta, **options)


@given(st.data(), st.sampled_from(FLOATS), batches, sides | st.integers(120, 270), sides, halves)
def test_solves(library, data, dtype, batch, side, count, half):
    left, is_vector, in_place, unit = (data.draw(st.booleans()) for _ in range(4))
    part, a = half(unit=unit), drawn(data, (*batch, side, side), dtype)
    a /= 4 * max(side, 1) ** 0.5
    a += np.eye(side)
    matrix = factor(a.astype("complex128"), part)
    a[..., ~live(part, side, side)] = np.nan
    inverse, tolerance = np.linalg.inv(matrix), 200 * np.finfo(dtype).eps
    found = trihip.inverse(library.array(a), part=part)
    assert_allclose(library.numpy(found), inverse, atol=tolerance / 10)

    b = drawn(data, (side,) if is_vector else (side, count) if left else (count, side), dtype)
    expected, sides_array = inverse @ b if left else b @ inverse, library.array(b)
    out = sides_array if in_place and not batch else None
    found = trihip.solve_triangular(library.array(a), sides_array, part=part, left=left, out=out)
    assert tuple(found.shape) == expected.shape
    assert_allclose(library.numpy(found), expected, atol=tolerance)
