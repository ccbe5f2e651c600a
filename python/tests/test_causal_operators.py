"""Causal products as PyTorch operators, against the recurrence in plain PyTorch and float64."""

import functools
import itertools

import pytest
import trihip
from conftest import load
from torch_cases import torch, with_grad

assert_close = functools.partial(
    torch.testing.assert_close, check_dtype=False, atol=2e-5, rtol=2e-5
)

OPTIONS = [
    {},
    {"scale": -0.5, "reverse": True},
    {"scale": 0},
    {"offsets": [0, 4, 4, 9], "scale": 0.25},
    {"offsets": [2, 3, 11, 11], "reverse": True},
]


def inputs(offsets=None, tokens=11, device="cpu", **_):
    """q, k, v, the log decay and the state, which between them broadcast in every way."""
    torch.manual_seed(0)
    sequences = () if offsets is None else (len(offsets) - 1,)
    shapes = [
        (2, 1, tokens, 8),
        (tokens, 8),
        (2, 3, tokens, 16),
        (3, tokens),
        (*sequences, 3, 8, 16),
    ]
    q, k, v, g, state = (torch.randn(shape, device=device) for shape in shapes)
    return [q, k / 3, v, -g.abs() / 4, state]


def ours(q, k, v, g, state, function=trihip.causal_matmul, **options):
    shape = (*v.shape[:-2], *state.shape[-2:])
    shape = shape if options.get("offsets") is None else (state.shape[0], *shape)
    # Made from every input, so that a transform of any of them can write to it.
    last = (q.sum() + k.sum() + v.sum() + g.sum() + state.sum()).detach().float().new_zeros(shape)
    return function(q, k, v, log_decay=g, state=state, final_state=last, **options), last


def twin(q, k, v, g, state, scale=1, offsets=None, reverse=False):
    q, k, v, g, state = (x.double() for x in (q, k, v, g, state))
    outputs, lasts = [0 * v[..., 0, :]] * v.shape[-2], []
    for index, (begin, end) in enumerate(itertools.pairwise(offsets or [0, v.shape[-2]])):
        own = (state[index] if offsets else state).expand(*v.shape[:-2], -1, -1)
        for t in range(begin, end)[:: -1 if reverse else 1]:
            own = own * g[..., t, None, None].exp() + k[..., t, :, None] * v[..., t, None, :]
            outputs[t] = scale * (q[..., t, :, None] * own).sum(-2)
        lasts.append(own)
    return torch.stack(outputs, -2), torch.stack(lasts) if offsets else lasts[0]


def gradients(function, given, used=(0, 1)):
    given = with_grad(given)
    results = [function(*given)[index] for index in used]
    torch.manual_seed(1)
    weights = [torch.randn(x.shape).bfloat16().to(x) for x in results]
    return results, torch.autograd.grad(results, given, weights, materialize_grads=True)


@pytest.mark.parametrize("used", [(0,), (1,), (0, 1)], ids=str)
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_gradients(options, used):
    found, expected = (
        gradients(functools.partial(function, **options), inputs(**options), used)
        for function in (ours, twin)
    )
    assert_close(found, expected)


def test_gradients_with_no_decay_and_no_state():
    def masked(q, k, v):
        return [(q @ k.mT).tril() @ v]

    found = gradients(lambda *xs: [trihip.causal_matmul(*xs)], inputs()[:3], [0])
    assert_close(found, gradients(masked, inputs()[:3], [0]))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_gradients_of_bfloat16_over_many_tokens(device):
    given = inputs(tokens=400, device=load("torch", device).device)
    given[:3] = [x.bfloat16() for x in given[:3]]
    (_, found), (_, expected) = gradients(ours, given), gradients(twin, [x.double() for x in given])
    errors = [float((x - y).norm() / y.norm()) for x, y in zip(found, expected, strict=True)]
    assert max(errors) < 0.01 and errors[3] < 1e-4, errors


def test_unused_tokens_get_no_gradient_and_may_hold_nan():
    options = {"offsets": [2, 5, 9]}
    spoilt = inputs(**options)
    for x in (*(x.mT for x in spoilt[:3]), spoilt[3]):
        x[..., :2] = x[..., 9:] = torch.nan
    found = gradients(functools.partial(ours, **options), spoilt)
    assert_close(found, gradients(functools.partial(twin, **options), inputs(**options)))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_forward_mode_and_second_derivatives(options):
    given = tuple(inputs(**options))
    tangents = tuple(torch.randn_like(x) for x in given)

    def derivatives(function):
        function = functools.partial(function, **options)

        def loss(*xs):
            return sum(x.sin().sum() for x in function(*xs))

        gradient = torch.func.grad(loss, tuple(range(5)))
        return [torch.func.jvp(own, given, tangents)[1] for own in (function, gradient)]

    assert_close(derivatives(ours), derivatives(twin), atol=2e-3, rtol=2e-4)


def test_a_state_in_place_has_its_gradient():
    def in_two_calls(q, k, v, g, state):
        state, parts = state.expand(2, 3, 8, 16).clone(), []
        for own in (slice(0, 4), slice(4, 11)):
            tokens = (x[..., own, :] for x in (q, k, v))
            options = {"log_decay": g[..., own], "state": state, "final_state": state}
            parts.append(trihip.causal_matmul(*tokens, **options))
        return torch.cat(parts, -2), state

    assert_close(gradients(in_two_calls, inputs()), gradients(twin, inputs()))


def delta_rule(q, k, v, **options):
    return trihip.delta_rule(q, k, v, k[..., 0].sigmoid(), **options)


def test_the_delta_rule_runs_but_refuses_a_derivative():
    result, _ = ours(*with_grad(inputs()), function=delta_rule)
    assert torch.equal(result, ours(*inputs(), function=delta_rule)[0])
    with pytest.raises(NotImplementedError, match="delta_rule has no derivatives"):
        result.sum().backward()
    with pytest.raises(NotImplementedError, match="delta_rule has no derivatives"):
        torch.func.jvp(delta_rule, tuple(inputs()[:3]), tuple(inputs()[:3]))


@pytest.mark.parametrize("function", [trihip.causal_matmul, delta_rule])
def test_vmap_autocast_and_meta_tensors(function):
    call = functools.partial(ours, function=function, offsets=[0, 4, 11])
    given = inputs([0, 4, 11])
    expected = call(*given)
    for index, x in enumerate(given):
        both = [*given[:index], torch.stack([x, x / 2]), *given[index + 1 :]]
        found = torch.vmap(call, tuple(0 if own == index else None for own in range(5)))(*both)
        assert_close([own[0] for own in found], expected)
        assert_close([own[1] for own in found], call(*given[:index], x / 2, *given[index + 1 :]))

    with torch.autocast("cpu"):
        assert [x.dtype for x in call(*given)] == [torch.bfloat16, torch.float32]
    meta = [x.to("meta") for x in given]
    assert [x.shape for x in call(*meta)] == [x.shape for x in expected]
    with pytest.raises(ValueError, match="v has shape"):
        call(*meta[:2], meta[2][..., 1:, :], *meta[3:])


def test_opcheck():
    q, k, v, g, state = with_grad(inputs())
    rest = (0.5, torch.tensor([0, 9]), False, True)
    state = state.detach().unsqueeze(-3)
    torch.library.opcheck(torch.ops.trihip.causal_matmul, (q, k, v, g, state, *rest))
    plain = (x.detach() for x in (q, k, v, -g, g, state))
    torch.library.opcheck(torch.ops.trihip.delta_rule, (*plain, *rest))


def test_one_compiled_graph_serves_any_tokens_and_offsets():
    torch.compiler.reset()
    compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for tokens, offsets in [(11, [0, 1, 4, 4, 9, 11]), (14, [1, 2, 3, 5, 8, 8, 13])]:
            given = inputs(offsets, tokens)
            found = gradients(functools.partial(compiled, offsets=torch.tensor(offsets)), given)
            assert_close(found, gradients(functools.partial(twin, offsets=offsets), given))
    listed = torch.compile(ours, fullgraph=True, backend="aot_eager")(*given, offsets=offsets)
    assert_close(listed, twin(*given, offsets=offsets))
