"""What the package accepts, and how it refuses the rest."""

import gc
import pickle
import sys
import threading

import numpy as np
import pytest
import trihip
from numpy.testing import assert_array_equal
from trihip import Lower, Upper

X = np.arange(1.0, 10.0).reshape(3, 3)
X.flags.writeable = False
UNALIGNED = np.zeros(73, "uint8")[1:].view("float64").reshape(3, 3)


def test_read_only_and_broadcast_inputs():
    assert_array_equal(trihip.tril(X), np.tril(X))
    assert_array_equal(trihip.triu(np.broadcast_to(7, (2, 2))), [[7, 7], [0, 7]])


def test_numbers_of_every_kind():
    for fill in [2, 2.0, 2 + 0j, np.float32(2), np.int8(2), np.complex64(2)]:
        assert trihip.tril(X.astype("uint8"), fill=fill)[0, 1] == 2
    assert trihip.tril(X.astype("uint64"), fill=2**64 - 1)[0, 1] == 2**64 - 1
    assert trihip.tril(X.astype("float16"), fill=-np.inf)[0, 1] == -np.inf
    assert trihip.tril(X.astype("complex64"), fill=np.complex64(1 - 2j))[0, 1] == 1 - 2j
    assert trihip.tril(X > 99, fill=np.True_)[0, 1]
    assert_array_equal(trihip.tril(X, 10**30), X)
    assert not trihip.tril(X, -(10**30)).any()


def test_arrays_with_no_input_default_to_numpys():
    assert_array_equal(trihip.tri(3), np.tri(3), strict=True)
    window = trihip.tri(2, 3, 1, lowest=1, value=0, fill=-np.inf, dtype=np.float32)
    assert_array_equal(
        window, np.float32([[-np.inf, 0, -np.inf], [-np.inf, -np.inf, 0]]), strict=True
    )
    assert_array_equal(
        trihip.triu_indices(2, dtype="int32"), np.int32([[0, 0, 1], [0, 1, 1]]), strict=True
    )


def test_half_precision_sums_into_a_float32_output():
    ones, out = np.ones((1, 2049), "float16"), np.empty((1, 1), "float32")
    assert trihip.matmul(ones, ones.T, out=out)[0, 0] == 2049


def test_parts_are_values():
    assert pickle.loads(pickle.dumps(Upper(2, True))) == Upper(k=2, unit=True) != Lower(2, True)
    assert len({Lower(), Lower(0), Upper()}) == 2
    assert repr(Lower(-1)) == "Lower(k=-1, unit=False)"


def test_a_plan_neither_allocates_nor_writes():
    huge = np.broadcast_to(np.float32(1), (3_000_000, 3_000_000))
    plan = trihip.plan(trihip.triu, huge, k=1, target="gfx942")
    assert plan.fold > 1 and plan.grid[0] * plan.block[0] < 2**32
    out = np.full((3, 3), 5.0)
    assert trihip.plan(trihip.matmul, X, X, out=out, a_part=Lower()).work_share < 1
    assert (out == 5).all()
    large = huge[:100_000, :100_000]
    assert len(trihip.plan(trihip.inverse, large, part=Upper()).launches) > 3
    with pytest.raises(ValueError):
        trihip.plan(trihip.matmul, X, huge)
    assert_array_equal(trihip.triu(X), np.triu(X))


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "out is read-only", lambda out: trihip.triu(out, out=X)),
        (TypeError, "x is of type list", lambda out: trihip.triu([[1]], out=out)),
        (TypeError, "float128.*DLPack", lambda out: trihip.triu(X.astype("longdouble"), out=out)),
        (TypeError, "object.*DLPack", lambda out: trihip.triu(X.astype(object), out=out)),
        (TypeError, ">f8.*DLPack", lambda out: trihip.triu(X.astype(">f8"), out=out)),
        (TypeError, "type f64.*f32", lambda out: trihip.triu(X.astype("float32"), out=out)),
        (TypeError, "b has type f32", lambda out: trihip.matmul(X, X.astype("float32"), out=out)),
        (TypeError, "of u8", lambda out: trihip.matmul(*[X.astype("uint8")] * 2, out=out)),
        (TypeError, "a has type i64", lambda out: trihip.inverse(X.astype(int), part=Lower())),
        (TypeError, "i32 or i64", lambda out: trihip.tril_indices(2, out=out[:2])),
        (ValueError, "multiple of 8", lambda out: trihip.triu(UNALIGNED, out=out)),
        (ValueError, "two axes", lambda out: trihip.triu(X[0])),
        (ValueError, "one axis", lambda out: trihip.matmul(X[0, 0, ...], X)),
        (ValueError, "3 rows", lambda out: trihip.matmul(X, X[:2])),
        (
            ValueError,
            "broadcast",
            lambda out: trihip.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1))),
        ),
        (ValueError, "overlaps", lambda out: trihip.matmul(out, X, out=out)),
        (ValueError, "overlaps", lambda out: trihip.triu(out.T, out=out)),
        (ValueError, "beta is 1", lambda out: trihip.matmul(X, X, beta=1)),
        (ValueError, "out_part", lambda out: trihip.matmul(X, X, rest=0, out=out)),
        (ValueError, "'mirror'", lambda out: trihip.matmul(X, X, out_part=Lower(), rest="keep")),
        (TypeError, "Lower or an Upper", lambda out: trihip.matmul(X, X, a_part="lower")),
        (
            ValueError,
            "alpha is 0.5.*i32",
            lambda out: trihip.matmul(*[X.astype("int8")] * 2, alpha=0.5),
        ),
        (ValueError, "256.*u8", lambda out: trihip.triu(X.astype("uint8"), fill=256)),
        (ValueError, "70000.*f16", lambda out: trihip.triu(X.astype("float16"), fill=7e4)),
        (ValueError, "f64", lambda out: trihip.triu(X, fill=1j, out=out)),
        (ValueError, "too large", lambda out: trihip.triu(X, fill=10**400, out=out)),
        (TypeError, "not a number", lambda out: trihip.triu(X, fill="1", out=out)),
        (
            TypeError,
            r"is 1\.0, but it must be an integer",
            lambda out: trihip.triu(X, 1.0, out=out),
        ),
        (TypeError, "k is '1', but", lambda out: Lower("1")),
        (TypeError, "lowest is None, but", lambda out: trihip.Band(None, 0)),
        (TypeError, "size is 2.5, but", lambda out: Lower().count(2.5, 2)),
        (ValueError, "size is -1", lambda out: trihip.tril_indices(-1)),
        (ValueError, "over the limit", lambda out: trihip.tril_indices(2**40)),
        (
            ValueError,
            "main diagonal",
            lambda out: trihip.solve_triangular(X, X, part=Lower(1), out=out),
        ),
        (
            ValueError,
            "square",
            lambda out: trihip.solve_triangular(X[:2], X, part=Lower(), out=out),
        ),
        (ValueError, "must be 6", lambda out: trihip.unpack(X[0], 3, part=Lower(), out=out)),
        (
            ValueError,
            "unit triangle",
            lambda out: trihip.mirror(X, part=Lower(-1, unit=True), out=out),
        ),
        (ValueError, r"end with \[2, 2\]", lambda out: trihip.tri(2, out=out)),
        (TypeError, "function of trihip", lambda out: trihip.plan(np.negative, X, out=out)),
        (ValueError, "gfx9000", lambda out: trihip.plan(trihip.triu, X, target="gfx9000")),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(error, words, call):
    out = np.full((3, 3), 5.0)
    with pytest.raises(error, match=words):
        call(out)
    assert (out == 5).all()


def test_calls_keep_no_reference_to_their_arrays():
    x, out = X.copy(), X.copy()
    counts = [sys.getrefcount(array) for array in (x, out)]
    for _ in range(1000):
        trihip.matmul(x, x, out=out)
        with pytest.raises(ValueError):
            trihip.matmul(x, out, out=out)
    gc.collect()
    assert [sys.getrefcount(array) for array in (x, out)] == counts


def test_threads_call_at_once():
    results = {}

    def work(k):
        results[k] = [trihip.triu(np.full((40, 40), k), k) for _ in range(50)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in range(8):
        assert (np.stack(results[k]) == np.triu(np.full((40, 40), k), k)).all()
