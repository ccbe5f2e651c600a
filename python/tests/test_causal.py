"""Causal products against the recurrence in NumPy, on every library."""

import numpy as np
import pytest
import trihip
from trihip.testing import assert_matches, compare

either = pytest.mark.parametrize("name", ["causal_matmul", "delta_rule"])


def operands(name, tokens=40, sequences=()):
    """Two heads of keys, each shared by three heads of values, stored by token."""
    rng = np.random.default_rng(0)

    def by_token(heads, *features):
        return np.moveaxis(np.float32(rng.uniform(-1, 1, (tokens, 2, heads, *features))), 0, 2)

    found = {"q": by_token(1, 16), "k": by_token(1, 16) / 3, "v": by_token(3, 8)}
    found["log_decay"] = -abs(by_token(3)) / 8
    found["state"] = np.float32(rng.uniform(-1, 1, (*sequences, 2, 3, 16, 8)))
    return found | ({"beta": abs(by_token(3))} if name == "delta_rule" else {})


def recurrence(q, k, v, log_decay, state, beta=None):
    state, out = np.float64(state), np.zeros(v.shape)
    for t in range(v.shape[-2]):
        key, value = k[..., t, :, None], v[..., t, None, :]
        state = state * np.exp(log_decay[..., t, None, None])
        if beta is not None:
            value = beta[..., t, None, None] * (value - (key * state).sum(-2, keepdims=True))
        state = state + key * value
        out[..., t, :] = (q[..., t, :, None] * state).sum(-2)
    return out, state


@either
def test_a_prompt_and_then_tokens_with_the_state_in_place(library, name):
    given = operands(name)
    expected, last = recurrence(**given)
    arrays = {key: library.array(x.copy("K")) for key, x in given.items()}
    state, parts = arrays.pop("state"), []
    for tokens in [slice(0, 37), slice(37, 37), slice(37, 38), slice(38, 40)]:
        part = {key: x[:, :, tokens] for key, x in arrays.items()}
        parts.append(getattr(trihip, name)(**part, scale=0.5, state=state, final_state=state))
    found = np.concatenate([library.numpy(part) for part in parts], 2)
    np.testing.assert_allclose(found, expected / 2, atol=1e-5)
    np.testing.assert_allclose(library.numpy(state), last, atol=1e-5)


def test_with_no_options_it_is_a_masked_product(library):
    q, k, v = np.float32(np.random.default_rng(0).integers(-3, 4, (3, 2, 70, 8)))
    arrays = [library.array(x) for x in (q, k, v)]
    for mask, reverse in [(np.tril, False), (np.triu, True)]:
        found = trihip.causal_matmul(*arrays, reverse=reverse)
        np.testing.assert_array_equal(library.numpy(found), mask(q @ k.mT) @ v)


@either
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrow_types_match_the_oracle(library, name, dtype):
    given = operands(name, 300)
    arrays = {key: library.array(x) for key, x in given.items()}
    arrays |= {key: library.narrow(given[key], dtype) for key in "qkv"}
    last = library.array(np.zeros_like(given["state"]))
    found = getattr(trihip, name)(**arrays, final_state=last)
    assert_matches(found, getattr(trihip, name), **arrays, final_state=last, strict=True)


@either
def test_offsets(library, name):
    given, offsets = operands(name, 12, [3]), [0, 5, 5, 9]
    first = given.pop("state")
    for x in given.values():
        x[:, :, 9:] = np.nan
    arrays = {key: library.array(x) for key, x in given.items()}
    for kind in [offsets, tuple(offsets), np.uint8(offsets), library.array(np.int32(offsets))]:
        state = library.array(first.copy())
        found = getattr(trihip, name)(**arrays, state=state, final_state=state, offsets=kind)
        found, state = library.numpy(found), library.numpy(state)
        assert not found[:, :, 9:].any()
        np.testing.assert_array_equal(state[1], first[1])
        for index, tokens in [(0, slice(0, 5)), (2, slice(5, 9))]:
            part = {key: x[:, :, tokens] for key, x in given.items()}
            expected, last = recurrence(**part, state=first[index])
            np.testing.assert_allclose(found[:, :, tokens], expected, atol=1e-5)
            np.testing.assert_allclose(state[index], last, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"offsets": [0, 12, 8, 16]}, ValueError, "offsets is 8 at index 2, after 12"),
        ({"offsets": [0, 17]}, ValueError, "only 16 tokens"),
        ({"offsets": [-1, 4]}, ValueError, "offsets is -1 at index 0"),
        ({"offsets": [0, 2**70]}, ValueError, "at index 1"),
        ({"offsets": []}, ValueError, "offsets is empty"),
        ({"offsets": np.float32([0, 16])}, TypeError, "offsets has 0.0 at index 0"),
        ({"offsets": np.int64([[0, 16]])}, TypeError, r"offsets has \[0, 16\] at index 0"),
        ({"offsets": 16}, TypeError, "offsets is 16"),
        ({"scale": 1j}, ValueError, "scale"),
        ({"log_decay": np.zeros(16)}, TypeError, "log_decay has type f64"),
        ({"state": np.zeros((4, 3), np.float32)}, ValueError, "state has shape"),
        ({"final_state": np.broadcast_to(np.float32(0), (4, 4))}, ValueError, "final_state is"),
    ],
)
def test_refusals_write_nothing(options, error, message):
    x, out = np.ones((16, 4), np.float32), np.full((16, 4), 7, np.float32)
    with pytest.raises(error, match=message):
        trihip.causal_matmul(x, x, x, out=out, **options)
    assert (out == 7).all()


@either
def test_testing_finds_a_wrong_output_or_final_state(name):
    given, function = operands(name), getattr(trihip, name)
    out, last = map(np.float32, recurrence(**given))
    assert_matches(out, function, **given, final_state=last, strict=True)
    out[1, 2, 30, 4] += 0.001
    last[0, 1, 15, 7] += 0.001
    comparison = compare(out, function, **given, final_state=last)
    assert comparison.checked == out.size + last.size
    assert [(example.array, example.index) for example in comparison.examples] == [
        ("result", (1, 2, 30, 4)),
        ("final_state", (0, 1, 15, 7)),
    ]
    with pytest.raises(ValueError, match="state is the final state"):
        compare(out, function, **given, final_state=given["state"])


def test_a_long_sequence_is_planned_in_segments():
    x = np.empty((2**16, 64), np.float16)
    plan = trihip.plan(trihip.causal_matmul, x, x, x, target="gfx942")
    assert "mfma" in plan.kernel and len(plan.launches) == 3 and plan.workspace_bytes > 0
