"""`trihip.testing` passes right results, and names the wrong elements of others."""

import numpy as np
import pytest
import trihip
from trihip import Band, Lower, Upper
from trihip.testing import assert_matches, compare

RNG = np.random.default_rng(0)
A, B, C = RNG.uniform(-1, 1, (3, 2, 20, 20)) + 1j * RNG.uniform(-1, 1, (3, 2, 20, 20))
A += 4 * np.eye(20)
VECTOR = B[0, 0]

# A function, its inputs, and its options. `out` is what the output holds before the call.
CALLS = [
    (trihip.triu, [A.mT, 2], {"fill": 7}),
    (trihip.tril, [A[:, ::-2]], {}),
    (trihip.band, [A, -1, 3], {"out": C}),
    (trihip.copy_triangle, [A], {"part": Lower(1, unit=True), "out": C}),
    (trihip.copy_triangle, [A], {"part": Upper(), "rest": 2}),
    (trihip.mirror, [A], {"part": Lower(-1), "hermitian": True}),
    (trihip.tri, [20], {"k": 1, "lowest": -2, "value": 3, "out": C}),
    (trihip.tri, [4, 5], {"like": A}),
    (trihip.pack, [A], {"part": Upper(3), "packing": "column"}),
    (trihip.pack, [A[0, :3, :3]], {"part": Upper(unit=True), "out": VECTOR[:3]}),
    (trihip.unpack, [B[..., :6], 4], {"part": Upper(1), "rest": "mirror"}),
    (trihip.unpack, [VECTOR[:3], 2], {"part": Lower(), "out": C[:, :2, :2]}),
    (trihip.matmul, [A, B[0]], {"a_part": Lower(unit=True), "b_part": Band(-2, 4)}),
    (trihip.matmul, [A, B], {"out_part": Band(-3, 0), "alpha": 0.1, "beta": -2, "out": C}),
    (trihip.matmul, [A, A.mT], {"out_part": Upper(), "rest": "mirror"}),
    (trihip.matmul, [A, B], {"row_scale": C[:, 0], "column_scale": VECTOR}),
    (trihip.matmul, [A, B], {"addend": VECTOR, "beta": -2}),
    (trihip.matmul, [A[0], B], {"addend": VECTOR}),
    (trihip.matmul, [A, VECTOR], {"addend": C[:, 0]}),
    (trihip.matmul, [A, VECTOR], {"a_part": Upper()}),
    (trihip.matmul, [VECTOR, A], {"b_part": Upper()}),
    (trihip.matmul, [VECTOR, VECTOR], {}),
    (trihip.symm, [A, B[0]], {"part": Lower(unit=True), "alpha": 0.1, "beta": -2, "out": C}),
    (trihip.hemm, [A, VECTOR], {"part": Upper(), "left": False, "addend": C[:, 0]}),
    (trihip.syr2k, [A, B[0]], {"part": Upper(-1), "addend": VECTOR}),
    (trihip.her2k, [A, B], {"part": Lower(), "rest": "hermitian"}),
    *[
        (trihip.solve_triangular, [A, b], {"part": part, "left": left})
        for b in (B[0], VECTOR)
        for part in (Lower(), Upper())
        for left in (True, False)
    ],
    (trihip.inverse, [A], {"part": Lower()}),
    (trihip.inverse, [A], {"part": Upper()}),
]


def converted(library, dtype, args, options):
    def convert(value):
        if not isinstance(value, np.ndarray):
            return value
        return library.array((value if "complex" in dtype else value.real).astype(dtype))

    return [convert(value) for value in args], {k: convert(v) for k, v in options.items()}


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
@pytest.mark.parametrize(("function", "args", "options"), CALLS)
def test_our_result_passes_and_a_planted_fault_is_named(library, dtype, function, args, options):
    own_args, own_options = converted(library, dtype, args, options)
    result = function(*own_args, **own_options)
    args, options = converted(library, dtype, args, options)
    assert_matches(result, function, *args, **options)

    wrong = np.array(library.numpy(result))
    index = tuple(size // 2 for size in wrong.shape)
    wrong[index] += 8
    comparison = compare(wrong, function, *args, **options)
    assert not comparison and comparison.checked == wrong.size
    assert comparison.examples[0].index == index
    assert comparison.is_residual or comparison.mismatches == 1


def test_the_message_gives_the_first_wrong_elements():
    x = np.arange(25).reshape(5, 5)
    with pytest.raises(AssertionError) as failure:
        assert_matches(x, trihip.triu, x)
    lines = str(failure.value).splitlines()
    assert lines[:2] == [
        "not the result of triu: 10 of 25 elements differ",
        "  at (1, 0): 5, expected 0 bit for bit",
    ]
    assert len(lines) == 9


def test_a_solve_is_reported_as_its_product_with_a():
    a, b = np.diag([2.0, 4.0]), np.array([2.0, 8.0])
    (example,) = compare([1.0, 3.0], trihip.solve_triangular, a, b, part=Upper()).examples
    assert (example.index, example.actual, example.expected) == ((1,), 12, 8)


def test_numpys_own_results_pass():
    a, b = A.real.astype("float32"), B.real.astype("float32")
    assert_matches(np.tril(a) @ b, trihip.matmul, a, b, a_part=Lower(), strict=True)
    assert_matches(np.linalg.solve(np.triu(a), b), trihip.solve_triangular, a, b, part=Upper())
    assert_matches(np.triu(np.linalg.inv(np.triu(a))), trihip.inverse, a, part=Upper())
    assert_matches(np.tril_indices(5, 1, 7), trihip.tril_indices, 5, 1, 7, as_tuple=True)
    assert not compare(np.triu_indices(5), trihip.tril_indices, 5)
    for dtype in ["bool", "uint8", "int8", "int16", "uint32", "uint64"]:
        x = RNG.integers(0, 2**62, (9, 9)).astype(dtype)
        assert_matches(x @ x, trihip.matmul, x, x, out_dtype=dtype)


def test_narrow_floats(library):
    whole = RNG.integers(-2, 3, (20, 20))
    scale = library.narrow(np.full(20, 0.5), "bfloat16")
    for dtype in ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz"]:
        x = library.narrow(whole, dtype)
        assert_matches(library.narrow(np.triu(whole), dtype), trihip.triu, x)
        product = library.narrow(whole @ whole / 2, "bfloat16")
        assert_matches(product, trihip.matmul, x, x, out_dtype=product.dtype, row_scale=scale)
        assert not compare(product, trihip.matmul, x, x, out_dtype=product.dtype)


def test_strict_catches_rounded_factors():
    a, b = RNG.uniform(-1, 1, (2, 16, 4096)).astype("float32")
    rounded = (a.view("uint32") + 0x8000 & 0xFFFF0000).view("float32") @ b.T
    assert_matches(rounded, trihip.matmul, a, b.T)
    with pytest.raises(AssertionError, match="less precise"):
        assert_matches(rounded, trihip.matmul, a, b.T, strict=True)


def test_slack_loosens_exact_sums():
    ones = np.ones((1, 1000), "float32")
    nearly = np.float32([[1000.001]])
    assert not compare(nearly, trihip.matmul, ones, ones.T)
    assert compare(nearly, trihip.matmul, ones, ones.T, slack=0.01)


def test_a_call_in_place_is_judged_as_one(library):
    before, x = (library.array(A.real.copy()) for _ in range(2))
    trihip.mirror(x, part=Lower(-1), out=x)
    assert_matches(x, trihip.mirror, before, part=Lower(-1), out=before)
    assert compare(x, trihip.mirror, before, part=Lower(-1)).mismatches == 40
    assert np.array_equal(library.numpy(before), A.real)


def test_nothing_is_a_match():
    empty = np.ones((2, 0, 0))
    assert compare(empty, trihip.inverse, empty, part=Upper()).checked == 0
    assert compare(empty, trihip.matmul, empty, empty, out=empty)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "result has type f64.*complex128", lambda: compare(A.real, trihip.triu, A)),
        (ValueError, r"result has shape \[20, 20\]", lambda: compare(A[0], trihip.triu, A)),
        (ValueError, "main diagonal", lambda: compare(A, trihip.inverse, A, part=Lower(1))),
        (ValueError, "before the call", lambda: compare(C, trihip.matmul, A, B, beta=1, out=C)),
        (ValueError, "slack is -1", lambda: compare(A, trihip.triu, A, slack=-1)),
        (TypeError, "function of trihip", lambda: compare(A, np.triu, A)),
    ],
)
def test_a_question_that_has_no_answer_is_refused(error, words, call):
    with pytest.raises(error, match=words):
        call()
    assert type(trihip.triu(A)) is np.ndarray
