"""Derivatives, against plain PyTorch's of the same function and against finite differences."""

import pytest
import trihip
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_cases import case, every_case, every_operator, torch, value_and_gradients, with_grad
from trihip import Band, Lower, Upper

assert_close = torch.testing.assert_close


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("torch_gpu")
    return request.param


def check(case, inputs):
    assert_close(value_and_gradients(case.ours, inputs), value_and_gradients(case.twin, inputs))


@every_case
def test_gradients_are_those_of_plain_pytorch(device, case):
    for dtype in (torch.float64, torch.complex128):
        check(case, case.inputs(dtype, device))


@every_case
def test_finite_differences_of_both_modes_and_of_the_second_order(case):
    inputs = with_grad(case.inputs(torch.complex128))
    torch.manual_seed(0)
    options = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(case.ours, inputs, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(case.ours, inputs, check_fwd_over_rev=True, **options)


diagonals, sides = st.integers(-9, 9), st.integers(0, 7)
halves = st.sampled_from([Lower, Upper])
bands = st.none() | st.builds(Band, diagonals, diagonals)
triangles = st.builds(lambda half, k, unit: half(k, unit), halves, diagonals, st.booleans())


@settings(max_examples=150)
@given(st.data(), sides, sides, sides, bands | triangles, bands | triangles)
def test_random_products(data, m, n, k, a_part, b_part):
    batches = st.sampled_from([(), (1,), (2,), (3, 2)])
    extras = {
        name: data.draw(st.sampled_from([None, (), (1,), shape]))
        for name, shape in [("addend", (m, n)), ("row_scale", (m,)), ("column_scale", (n,))]
    }
    product = case(
        "matmul",
        a=(*data.draw(batches), m, k),
        b=(*data.draw(batches), k, n),
        alpha=data.draw(st.sampled_from([1, 0, 2 - 1j])),
        a_part=a_part,
        b_part=b_part,
        out_part=data.draw(bands | st.builds(lambda half, k: half(k), halves, diagonals)),
        **extras,
        **({} if extras["addend"] is None else {"beta": 1j}),
    )
    check(product, product.inputs(torch.complex128))


@every_operator
def test_each_input_alone(case):
    """Only what its gradient reads is saved, and that must be enough."""
    inputs = case.inputs()
    expected = value_and_gradients(case.twin, inputs)[1]
    for index, gradient in enumerate(expected):

        def of_one(x, index=index):
            return case.ours(*inputs[:index], x, *inputs[index + 1 :])

        assert_close(value_and_gradients(of_one, [inputs[index]])[1], (gradient,))


def test_a_unit_diagonal_and_a_dead_half_get_exact_zeros():
    a = torch.tensor([[5.0, 2], [torch.nan, 7]], requires_grad=True)
    trihip.solve_triangular(a, torch.ones(2), part=Upper(unit=True)).sum().backward()
    assert a.grad.tolist() == [[0, -1], [0, 0]]


def test_nan_in_dead_elements_reaches_no_gradient():
    nan = torch.full((5, 5), torch.nan).triu(1)
    a, b, addend, scale = with_grad([nan + 1, torch.ones(5, 5), nan + 1, torch.ones(5)])
    options = {"a_part": Lower(), "out_part": Lower(), "rest": -torch.inf}
    trihip.matmul(a, b, addend=addend, row_scale=scale, **options).backward(nan + 1)
    assert all(x.grad.isfinite().all() for x in (a, b, addend, scale))
    assert not a.grad.triu(1).any() and not addend.grad.triu(1).any()


def test_the_backward_pass_skips_dead_work_and_stores_no_batch_of_a_weight():
    from torch.utils._python_dispatch import TorchDispatchMode

    calls = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
            result = operator(*arguments, **(keywords or {}))
            if operator.namespace == "trihip" or "mm" in operator.name():
                names = [argument.name for argument in operator._schema.arguments]
                ends = zip(names, arguments, strict=True)
                ends = {n: x for n, x in ends if n.endswith("est") and x is not None}
                calls.append((operator.name(), ends, result.shape))
            return result

    a, b = with_grad([torch.ones(4, 4), torch.ones(3, 4, 2)])
    loss = trihip.matmul(a, b, a_part=Lower()).sum()
    with Recorder():
        loss.backward()
    assert calls == [
        ("trihip::matmul", {"out_part_highest": 0}, (4, 4)),
        ("trihip::matmul", {"a_part_lowest": 0}, (3, 4, 2)),
    ]


def test_only_what_a_gradient_reads_is_saved():
    weights, x = torch.ones(2, 2, requires_grad=True), torch.ones(2, 2)
    hidden = weights * 2
    loss = (trihip.tril(hidden) + trihip.matmul(hidden, x)).sum()
    hidden.zero_()
    loss.backward(retain_graph=True)
    assert weights.grad.tolist() == [[6, 4], [6, 6]]
    trihip.tril(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_factors_with_a_float32_result(device, dtype):
    product = case("matmul", a=(5, 6), b=(6, 4), row_scale=(5,), a_part=Lower())
    a, b, scale = (x.mul(2).round() for x in product.inputs(torch.float32, device))
    inputs = with_grad([a.to(dtype), b.to(dtype), scale])
    result = product.ours(*inputs, out_dtype=torch.float32)
    exact = with_grad([a, b, scale])
    expected = torch.autograd.grad(product.twin(*exact).sum(), exact)
    assert result.dtype == torch.float32
    for x, ours, right in zip(
        inputs, torch.autograd.grad(result.sum(), inputs), expected, strict=True
    ):
        assert_close(ours, right.to(x.dtype), rtol=0, atol=0)


def test_fp8_has_gradients_for_its_scales_alone():
    x = torch.full((2, 3), 2.0).to(torch.float8_e4m3fn)
    scale = torch.zeros(2, requires_grad=True)
    trihip.matmul(x, x.T, row_scale=scale, out_part=Lower()).sum().backward()
    assert scale.grad.tolist() == [12, 24]
    x.requires_grad_()
    with pytest.raises(TypeError, match="a has type torch.float8_e4m3fn.*no derivative"):
        trihip.matmul(x, x.T)
    with pytest.raises(TypeError, match="mirror's gradient"):
        trihip.mirror(x[:, :2], part=Lower())


def test_what_has_no_gradient_is_refused():
    x, out = torch.ones(2, 2, requires_grad=True), torch.zeros(2, 2)
    for call in [
        lambda: trihip.tril(x, out=out),
        lambda: trihip.matmul(out.T.clone(), x, out=out),
        lambda: trihip.tril(out, out=x),
    ]:
        with pytest.raises(ValueError, match="requires grad, but a call with out="):
            call()
    with pytest.raises(ValueError, match="a number requires grad"):
        trihip.matmul(x, x, alpha=x[0, 0])
    with pytest.raises(ValueError, match="a number has a tangent"):
        torch.func.jvp(lambda fill: trihip.tril(out, fill=fill), (out[0, 0],), (out[0, 0],))
    assert not out.any() and x.all()


def test_a_bad_call_with_grad_has_the_usual_error():
    x = torch.ones(3, 3, requires_grad=True)
    for error, words, call in [
        (ValueError, "3 rows", lambda: trihip.matmul(x, x[:2])),
        (ValueError, "one axis", lambda: trihip.matmul(x[0, 0], x)),
        (ValueError, "two axes", lambda: trihip.tril(x[0])),
        (ValueError, "beta is 1", lambda: trihip.matmul(x, x, beta=1)),
        (ValueError, "out_part", lambda: trihip.matmul(x, x, rest=0)),
        (ValueError, "main diagonal", lambda: trihip.inverse(x, part=Lower(1))),
        (TypeError, "b has type f64", lambda: trihip.matmul(x, x.double())),
        (TypeError, "b is of type ndarray", lambda: trihip.matmul(x, x.detach().numpy())),
        (TypeError, "b has the layout", lambda: trihip.matmul(x, x.detach().to_sparse())),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_plans_and_the_oracle_take_tensors_that_require_grad():
    x = torch.ones(3, 3, requires_grad=True)
    assert trihip.plan(trihip.matmul, x, x, a_part=Lower()).work_share < 1
    trihip.testing.assert_matches(x.tril(), trihip.tril, x)
    assert trihip.tri(3, like=x).equal(x.tril()) and not trihip.tri(3, like=x).requires_grad


@every_operator
def test_nested_transforms(case):
    func, inputs = torch.func, case.inputs()

    def derivatives(function):
        def loss(x):
            return function(x, *inputs[1:]).sin().sum()

        pairs = [(func.jacfwd, func.jacrev), (func.jacrev, func.jacfwd), (func.jacfwd, func.jacfwd)]
        return func.grad(loss)(inputs[0]), [f(g(loss))(inputs[0]) for f, g in pairs]

    assert_close(derivatives(case.ours), derivatives(case.twin))
