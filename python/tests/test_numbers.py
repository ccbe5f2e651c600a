"""Whatever is a number is taken as one, and never as another."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import trihip
from trihip import Lower

ODD = 2**53 + 1


def filled(dtype, fill):
    return trihip.tril(np.zeros((2, 2), dtype), fill=fill)[0, 1].item()


def test_scalars_of_ml_dtypes(ml_dtypes):
    for name in ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn", "int4"]:
        three = getattr(ml_dtypes, name)(3)
        for number in [three, np.array(three)]:
            assert filled("float32", number) == filled("uint8", number) == 3
    assert filled(ml_dtypes.bfloat16, ml_dtypes.bfloat16(-np.inf)) == -np.inf


def test_an_array_with_no_axis_is_a_number(library):
    x, two = library.array(np.ones((3, 3))), library.array(np.array(2))
    assert library.numpy(trihip.tril(x, two - 3, fill=two)).sum() == 15
    assert library.numpy(trihip.matmul(x, x, alpha=two, out_part=Lower(), rest=two)).sum() == 42
    assert trihip.tri(two).shape == (2, 2)
    assert filled("complex64", library.array(np.array(1 - 2j))) == 1 - 2j
    assert filled("int64", library.array(np.array(ODD))) == ODD
    with pytest.raises(TypeError, match=r"shape \(1,\) is not a number"):
        filled("float32", library.array(np.ones(1)))


@pytest.mark.parametrize("kind", [int, Fraction, Decimal, np.int64, np.uint64, np.array])
def test_whole_numbers_stay_exact(kind):
    assert filled("int64", kind(ODD)) == filled("uint64", kind(ODD)) == ODD
    one = np.ones((1, 1), "int64")
    assert trihip.matmul(one, one, alpha=kind(ODD))[0, 0] == ODD
    assert trihip.tri(1, value=kind(ODD), dtype="int64")[0, 0] == ODD


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 60, reason="long double is double here")
def test_long_doubles_stay_exact():
    assert filled("int64", np.longdouble(ODD)) == filled("int64", np.longdouble(ODD) + 0j) == ODD
    with pytest.raises(ValueError, match="whole number"):
        filled("int64", np.longdouble(ODD) + 0.5)


@pytest.mark.parametrize(
    "number", [Fraction(2 * ODD + 1, 2), Fraction(1, 10**400), Decimal("1.00000000000000000001")]
)
def test_a_number_that_is_nearly_whole_is_no_integer(number):
    assert filled("float64", number) == float(number)
    x = np.ones((2, 2), "int64")
    for call in [
        lambda: trihip.triu(x, fill=number),
        lambda: trihip.tri(2, value=number, like=x),
        lambda: trihip.copy_triangle(x, part=Lower(), rest=number),
        lambda: trihip.matmul(x, x, alpha=number),
        lambda: trihip.matmul(x, x, beta=number, out=x.copy()),
    ]:
        with pytest.raises(ValueError, match="whole number"):
            call()


def test_numbers_out_of_range():
    assert filled("float64", 10**40) == 1e40
    for number in [10**400, Fraction(10**400), Decimal("-1e400")]:
        with pytest.raises(ValueError, match="too large"):
            filled("float64", number)
    with pytest.raises(ValueError, match="i64"):
        filled("int64", Fraction(2**63))


@pytest.mark.parametrize(
    "value",
    [None, [1], b"1", np.str_("1"), np.timedelta64(1, "ns"), np.datetime64(1, "ns"), np.ma.masked],
    ids=repr,
)
def test_what_is_no_number_is_refused(value):
    with pytest.raises(TypeError, match="number"):
        filled("int64", value)


def test_a_masked_diagonal_is_refused():
    with pytest.raises(TypeError, match="mask"):
        trihip.triu(np.ones((2, 2)), np.ma.array(1, mask=True))
