"""Every element type, under its library's own name, and what products do with each."""

import numpy as np
import pytest
import trihip
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from trihip import Lower, Upper

INTEGERS = ["bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
FP8 = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
SMALL = np.array([[1.0, -2, 3], [0.5, 4, -1], [2, 0.25, 6]])


@pytest.mark.parametrize("dtype", ["bfloat16", *FP8])
def test_masks_and_packing_take_the_narrow_floats(library, dtype):
    x = library.narrow(SMALL, dtype)
    for result, expected in [
        (trihip.triu(x.T, fill=1.5), np.triu(SMALL.T) + 1.5 * np.tri(3, k=-1)),
        (trihip.copy_triangle(x, part=Lower(unit=True)), np.tril(SMALL, -1) + np.eye(3)),
        (trihip.unpack(trihip.pack(x, part=Upper()), 3, part=Upper()), np.triu(SMALL)),
        (trihip.tri(3, like=x), np.tri(3)),
        (trihip.tri(3, dtype=x.dtype, like=library.array(SMALL)), np.tri(3)),
    ]:
        assert result.dtype == x.dtype
        assert_array_equal(library.widened(result), expected)


def test_bfloat16_products_and_solves(library):
    x = library.narrow(SMALL, "bfloat16")
    product = trihip.matmul(x, x, a_part=Lower(unit=True))
    assert product.dtype == x.dtype
    assert_array_equal(library.widened(product), (np.tril(SMALL, -1) + np.eye(3)) @ SMALL)
    solved = trihip.solve_triangular(x, product, part=Lower(unit=True))
    assert_array_equal(library.widened(solved), SMALL)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("float8_e4m3fn", [2, 0, np.nan]),
        ("float8_e4m3fnuz", [1, np.nan, 240]),
        ("float8_e5m2", [2, 0, np.nan]),
        ("float8_e5m2fnuz", [1, np.nan, 57344]),
    ],
)
def test_the_forms_of_fp8_are_not_mistaken_for_one_another(library, dtype, values):
    one = library.narrow(np.ones((1, 1)), dtype)
    column = library.array(np.uint8([[0x40], [0x80], [0x7F]])).view(one.dtype)
    product = library.numpy(trihip.matmul(column, one))
    assert_array_equal(product[:, 0], np.float32(values), strict=True)
    other = library.narrow(np.ones((1, 1)), FP8[FP8.index(dtype) - 2])
    with pytest.raises(TypeError, match=f"b has type float8.*{dtype}"):
        trihip.matmul(column, other)


@pytest.mark.parametrize("dtype", FP8)
@pytest.mark.parametrize("out_dtype", ["float32", "float16", "bfloat16"])
def test_fp8_products(library, dtype, out_dtype):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-2, 3, (70, 48)), rng.integers(-1, 2, (48, 33))
    named = library.narrow(SMALL, out_dtype).dtype
    factors = (library.narrow(factor, dtype) for factor in (a, b))
    product = trihip.matmul(*factors, a_part=Upper(), out_dtype=named)
    assert product.dtype == named
    assert_array_equal(library.widened(product), np.triu(a) @ b)


def test_a_fill_that_fp8_cannot_hold_is_refused(library):
    x = library.narrow(SMALL, "float8_e4m3fn")
    for fill in [-np.inf, 480]:
        with pytest.raises(ValueError, match="float8_e4m3fn"):
            trihip.tril(x, fill=fill)


@given(st.sampled_from(INTEGERS), *[st.integers(1, 70)] * 3, st.integers(-3, 3))
def test_integer_products_wrap_as_numpys_do(library, dtype, m, n, k, diagonal):
    rng, size = np.random.default_rng(m), np.dtype(dtype).itemsize
    a, b = (rng.integers(0, 256, (*s, size), "uint8") for s in [(m, k), (k, n)])
    a, b = (x[..., 0] < 40 if dtype == "bool" else x.view(dtype)[..., 0] for x in (a, b))
    left, right = library.array(a), library.array(b)
    product = trihip.matmul(left, right, b_part=Lower(diagonal), out_dtype=left.dtype)
    assert_array_equal(library.numpy(product), a @ np.tril(b, diagonal), strict=True)
    usual = "int32" if dtype == "int8" else dtype
    expected = a.astype(usual) @ b.astype(usual)
    assert_array_equal(library.numpy(trihip.matmul(left, right)), expected, strict=True)


def test_a_bool_product_does_not_wrap_to_false(library):
    ones = library.array(np.ones((2, 512), bool))
    assert library.numpy(trihip.matmul(ones, ones.T)).all()


def test_out_dtype(library):
    ones = library.array(np.ones((1, 2049), "float16"))
    single, double = (library.array(np.zeros((1, 1), name)) for name in ("float32", "float64"))
    product = trihip.matmul(ones, ones.T, out_dtype=single.dtype)
    assert_array_equal(library.numpy(product), np.float32([[2049]]), strict=True)
    assert trihip.matmul(ones, ones.T, out=single, out_dtype=single.dtype) is single
    with pytest.raises(TypeError, match="f64.*f16 or f32"):
        trihip.matmul(ones, ones.T, out_dtype=double.dtype)
    with pytest.raises(TypeError, match="out has type f32, but out_dtype is f16"):
        trihip.matmul(ones, ones.T, out=single, out_dtype=ones.dtype)
    with pytest.raises(TypeError, match="out_dtype is 'wide'"):
        trihip.matmul(ones, ones.T, out_dtype="wide")
