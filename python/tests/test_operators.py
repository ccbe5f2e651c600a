"""`torch.ops.trihip` under each of PyTorch's layers."""

import functools
import io
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import trihip
from torch_cases import (
    SAMPLES,
    every_case,
    every_operator,
    torch,
    value_and_gradients,
    with_grad,
)
from trihip import Band, Lower, Upper

assert_close = torch.testing.assert_close


class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
    """Any mode sends every call through the operators."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if operator.namespace == "trihip":
            self.calls.append((operator, arguments))
        return operator(*arguments, **(keywords or {}))


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def operator_of(call):
    with Recorder() as recorder:
        call()
    (found,) = recorder.calls
    return found


@every_operator
def test_opcheck(case):
    operator, arguments = operator_of(lambda: case.ours(*case.inputs()))
    arguments = [x.detach().requires_grad_() if torch.is_tensor(x) else x for x in arguments]
    assert set(torch.library.opcheck(operator, tuple(arguments)).values()) == {"SUCCESS"}


@pytest.mark.parametrize("function", [trihip.tri, trihip.tril_indices, trihip.triu_indices])
def test_functions_with_no_input(function):
    like = torch.ones(2, 1)
    expected = function(4, m=3, k=1, like=like)
    torch.library.opcheck(*operator_of(lambda: function(4, m=3, k=1, like=like)))
    assert_close(function(4, m=3, k=1, like=like.clone().requires_grad_()), expected)
    assert_close(function(4, m=3, k=1, like=like.to("meta")), expected.to("meta"))
    assert_close(torch.vmap(lambda x: function(4, m=3, k=1, like=x))(like)[1], expected)
    with Recorder():
        assert_close(function(4, m=3, k=1, out=torch.empty_like(expected)), expected)


def test_a_plain_call_stays_out_of_the_dispatcher():
    x = torch.ones(2, 2, dtype=torch.bfloat16)
    weights = torch.nn.Parameter(x)

    def operators(call):
        with torch.profiler.profile() as profile:
            call()
        return {event.name for event in profile.events() if event.name.startswith("trihip::")}

    assert operators(lambda: trihip.matmul(weights, x)) == {"trihip::matmul"}
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        assert not operators(lambda: (trihip.matmul(weights, x), trihip.tril(x.float())))


@every_case
def test_meta_tensors(case):
    inputs = case.inputs(torch.float32)
    meta = value_and_gradients(case.ours, [x.to("meta") for x in inputs])
    assert_close(meta[0], case.ours(*inputs).to("meta"))
    assert [x.shape for x in meta[1]] == [x.shape for x in inputs]


def test_meta_tensors_are_checked_and_typed_as_real_ones_are():
    x = torch.ones(3, 3, device="meta")
    assert trihip.matmul(x.char(), x.char()).dtype == torch.int32
    assert trihip.matmul(*[x.to(torch.float8_e5m2)] * 2).dtype == torch.float32
    for error, words, call in [
        (ValueError, "3 rows", lambda: trihip.matmul(x, x[:2])),
        (ValueError, "square", lambda: trihip.mirror(x[:2], part=Lower())),
        (ValueError, "must be 6", lambda: trihip.unpack(x, 3, part=Lower())),
        (ValueError, "b is on cpu, but a is on meta", lambda: trihip.matmul(x, torch.ones(3))),
        (ValueError, "out has shape", lambda: trihip.matmul(x, x, out=x[:, :1])),
        (ValueError, "out has shape", lambda: trihip.tril(x, out=x[None])),
        (TypeError, "out has type", lambda: trihip.tril(x, out=x.double())),
        (TypeError, "a has type i64", lambda: trihip.inverse(x.long(), part=Lower())),
        (TypeError, "^x", lambda: trihip.plan(trihip.tril, x)),
    ]:
        with pytest.raises(error, match=words):
            call()


@every_case
def test_out_is_the_same_through_the_operators(case):
    inputs = case.inputs()
    old = torch.randn_like(case.ours(*inputs))
    if case.name in ("matmul", "solve_triangular", "unpack"):
        old = torch.stack([old, -old])
    expected, out = case.ours(*inputs, out=old.clone()), old.clone()
    with Recorder() as recorder:
        assert case.ours(*inputs, out=out) is out
    assert recorder.calls
    assert_close(out, expected)


def test_calls_in_place_are_the_same_through_the_operators():
    a = torch.arange(1.0, 17).view(4, 4)
    for call in [
        lambda x: trihip.triu(x, 1, out=x),
        lambda x: trihip.mirror(x, part=Upper(2), out=x),
        lambda x: trihip.solve_triangular(a, x, part=Lower(), out=x),
        lambda x: trihip.matmul(a, a, beta=2, out_part=Band(-1, 0), out=x),
        lambda x: trihip.pack(a, part=Lower(unit=True), out=x.view(-1)[:6]),
    ]:
        expected, x = a.clone(), a.clone()
        call(expected)
        with Recorder():
            call(x)
        assert_close(x, expected)


@every_case
def test_vmap(case):
    members = [case.inputs(seed=seed) for seed in range(3)]
    count = len(case.shapes)
    for mapped in [range(count), *([index] for index in range(count))]:
        batch = [
            [own[i] if i in mapped else members[0][i] for i in range(count)] for own in members
        ]
        stacked = [
            torch.stack([own[i] for own in batch], -1) if i in mapped else members[0][i]
            for i in range(count)
        ]
        axes = tuple(-1 if i in mapped else None for i in range(count))
        expected = torch.stack([case.twin(*own) for own in batch])
        assert_close(torch.vmap(case.ours, axes)(*stacked), expected)


def test_vmap_does_not_take_its_axis_for_rows():
    with pytest.raises(ValueError, match=r"x has shape \[3\], but it needs at least two axes"):
        torch.vmap(trihip.tril)(torch.ones(3, 3))


@pytest.mark.parametrize("lower", [torch.bfloat16, torch.float16])
def test_autocast(lower):
    x = torch.eye(3) + 1
    weights = x.clone().requires_grad_()
    with torch.autocast("cpu", lower):
        assert trihip.matmul(x, x.to(lower), addend=x).dtype == lower
        assert trihip.matmul(x, x, out_dtype=torch.float32).dtype == torch.float32
        assert trihip.matmul(x.double(), x.double()).dtype == torch.float64
        assert trihip.tril(x).dtype == trihip.inverse(x, part=Lower()).dtype == torch.float32
        assert trihip.solve_triangular(x, x.to(lower), part=Lower()).dtype == torch.float32
        precise = x + 2**-14
        assert_close(
            trihip.matmul(precise, x, out=x.clone()), (precise.double() @ x.double()).float()
        )
        result = trihip.matmul(weights, x, a_part=Lower(), row_scale=x[0])
    assert_close(result, (x[0, :, None] * x.tril() @ x).to(lower))
    result.sum().backward()
    assert_close(weights.grad, (4 * x[0, :, None]).expand(3, 3).tril())


def test_autocast_leaves_the_derivatives_of_an_inverse_precise():
    def derivatives(a):
        function = functools.partial(trihip.inverse, part=Lower())
        return value_and_gradients(function, [a]), torch.func.jvp(function, (a,), (a,))

    a = torch.arange(1.0, 10).view(3, 3)
    with torch.autocast("cpu"):
        found = derivatives(a)
        compiled = torch.compile(trihip.inverse, fullgraph=True, backend="aot_eager")
        traced = value_and_gradients(functools.partial(compiled, part=Lower()), [a])
    assert_close(found, derivatives(a), rtol=0, atol=0)
    assert_close(traced, found[0], rtol=0, atol=0)


def test_every_operator_compiles():
    def everything(call, inputs):
        rest = iter(inputs)
        results = [call(case)(*[next(rest) for _ in case.shapes]) for case in SAMPLES]
        return torch.cat([x.flatten() for x in results])

    inputs = [x for case in SAMPLES for x in case.inputs(torch.complex128)]
    compiled = torch.compile(
        lambda *xs: everything(lambda case: case.ours, xs), fullgraph=True, backend="aot_eager"
    )
    assert_close(
        value_and_gradients(compiled, inputs),
        value_and_gradients(lambda *xs: everything(lambda case: case.twin, xs), inputs),
    )


def attention(q, k, w):
    """Its diagonals and sizes all come from the shapes."""
    shift, side = k.shape[-2] - q.shape[-2], w.shape[-1]
    w = trihip.unpack(trihip.pack(w, part=Lower(-1)), side, part=Lower(unit=True))
    scores = trihip.matmul(q, k.mT, alpha=0.5, out_part=Lower(shift))
    mixed = trihip.matmul(scores, k, a_part=Band(shift - 2, shift))
    window = trihip.tri(q.shape[-2], side, shift, like=q)
    mixed = trihip.matmul(mixed, w, addend=window, b_part=Lower().T)
    return trihip.triu(trihip.solve_triangular(w, mixed, part=Lower(), left=False), -shift)


def attention_inputs(batch, queries, keys, width):
    torch.manual_seed(0)
    shapes = [(batch, queries, width), (batch, keys, width), (width, width)]
    return [torch.randn(shape, dtype=torch.float64) for shape in shapes]


def test_one_compiled_graph_serves_every_shape():
    compiled = torch.compile(attention, fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for sizes in [(2, 5, 7, 4), (3, 6, 11, 5)]:
            inputs = attention_inputs(*sizes)
            assert_close(
                value_and_gradients(compiled, inputs), value_and_gradients(attention, inputs)
            )


def test_parts_and_numbers_that_change_between_compiled_calls():
    def product(x, part, alpha):
        return trihip.matmul(x, x, a_part=part, alpha=alpha)

    compiled = torch.compile(product, fullgraph=True, backend="eager")
    x = torch.arange(16.0).view(4, 4)
    for alpha, part in enumerate([Lower(), Lower(1), Lower(-2), Upper(1, True), Band(0, 2), None]):
        assert_close(compiled(x, part, alpha / 2), product(x, part, alpha / 2))


def test_out_and_transforms_compile():
    def step(x, out):
        trihip.matmul(x, x, beta=2, out_part=Lower(), out=out)
        trihip.triu(x, -1, out=x)
        return torch.func.jvp(lambda y: trihip.inverse(y, part=Upper()), (x,), (out,))

    ours, theirs = ([torch.arange(1.0, 10).view(3, 3) for _ in range(2)] for _ in range(2))
    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    assert_close((compiled(*ours), ours), (step(*theirs), theirs))


def test_a_compiled_graph_keeps_its_tangents():
    forward_ad = torch.autograd.forward_ad

    def tangent(x):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(trihip.tril(forward_ad.make_dual(x, 2 * x))).tangent

    x = torch.ones(2, 2)
    assert_close(torch.compile(tangent, fullgraph=True, backend="eager")(x), 2 * x.tril())


def test_a_tensor_made_in_inference_mode_mixes_with_others():
    with torch.inference_mode():
        constant = torch.ones(2, 2, dtype=torch.bfloat16)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(trihip.matmul(constant, torch.ones(2, 2)), 2 * constant)


def test_a_backward_pass_is_seen_by_a_mode_and_takes_a_lazily_negated_gradient():
    from torch.utils._python_dispatch import TorchDispatchMode

    class Names(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments, options=None):
            seen.append(function.name())
            return function(*arguments, **(options or {}))

    seen, x = [], torch.ones(2, 2, requires_grad=True)
    result, negated = trihip.tril(x), torch._neg_view(torch.ones(2, 2))
    assert_close(torch.autograd.grad(result, x, negated, retain_graph=True)[0], -result)
    with Names():
        torch.autograd.grad(result, x, torch.ones(2, 2))
    assert "trihip::band" in seen


def test_a_plan_inside_a_compiled_function_is_still_a_plan():
    def step(x):
        part = Lower(1)
        return trihip.plan(trihip.matmul, x, x, a_part=part), trihip.pack(x, part=part), part

    plan, packed, part = torch.compile(step, backend="eager")(torch.ones(3, 3))
    assert isinstance(plan, trihip.Plan) and packed.shape == (8,) and part == Lower(1)


class Attention(torch.nn.Module):
    def forward(self, q, k, w):
        return attention(q, k, w)


def test_an_exported_program_keeps_its_sizes_symbolic():
    free = {1: torch.export.Dim.DYNAMIC}
    program = torch.export.export(
        Attention(), tuple(attention_inputs(2, 5, 7, 4)), dynamic_shapes=(free, free, None)
    )
    inputs = attention_inputs(2, 6, 11, 4)
    assert_close(program.module()(*inputs), attention(*inputs))


@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
@every_operator
def test_jit_trace_records_the_operator(case):
    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(lambda *xs: case.ours(*xs), tuple(case.inputs())), file)
    inputs = case.inputs(seed=1)
    assert_close(torch.jit.load(io.BytesIO(file.getvalue()))(*inputs), case.twin(*inputs))


def test_checkpointing():
    inputs = attention_inputs(2, 5, 7, 4)

    def checkpointed(*xs):
        return torch.utils.checkpoint.checkpoint(attention, *xs, use_reentrant=False)

    assert_close(value_and_gradients(checkpointed, inputs), value_and_gradients(attention, inputs))


def test_a_cuda_graph_holds_forward_and_backward(torch_gpu):
    inputs = [x.cuda() for x in attention_inputs(2, 5, 7, 4)]
    graphed = torch.cuda.make_graphed_callables(attention, tuple(with_grad(inputs)))
    compiled = torch.compile(attention, fullgraph=True, mode="reduce-overhead")
    for scale in (1, 2, 3, 4):
        scaled = [x * scale for x in inputs]
        expected = value_and_gradients(attention, scaled)
        assert_close(value_and_gradients(graphed, scaled), expected)
        assert_close(value_and_gradients(compiled, scaled), expected)


@pytest.mark.parametrize(
    "imports", ["torch, trihip", "trihip, torch", "trihip, trihip._torch, torch"]
)
def test_the_operators_are_there_in_either_order_of_import(imports):
    source = f"""
import importlib.util, sys
import {imports.split(", ")[0]}
assert importlib.util.find_spec("torch").origin.endswith("__init__.py")
import {imports}
assert torch.ops.trihip.matmul.default._schema
assert type(torch.__loader__).__name__ == type(torch.__spec__.loader).__name__ == "SourceFileLoader"
assert not {{"torch._dynamo", "torch.distributed.tensor"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", source], check=True, timeout=120)


def test_a_pytorch_that_refuses_the_operators_still_takes_plain_calls():
    source = """
import pytest, torch
del torch.library.register_vmap
import trihip
assert trihip.tril(torch.ones(2, 2)).sum() == 3
with pytest.raises(RuntimeError, match="tril needs trihip's PyTorch operators.*register_vmap"):
    trihip.tril(torch.ones(2, 2, requires_grad=True))
"""
    subprocess.run([sys.executable, "-c", source], check=True, timeout=120)


def test_saved_programs_keep_loading():
    """A saved program names these schemas, so the manual's list is a promise."""
    from trihip._torch._registry import OPERATORS

    page = (Path(__file__).parents[2] / "docs/pytorch.md").read_text("utf-8")
    for overload in OPERATORS:
        assert str(overload._schema).removeprefix("trihip::") in " ".join(page.split())


def test_the_muon_example_follows_plain_pytorch():
    runpy.run_path(Path(__file__).parents[2] / "examples/muon.py")["main"](["--steps", "8"])


def test_a_part_pickled_by_the_first_release_loads():
    saved = b"\x80\x02ctrihip\nUpper\nq\x00K\x02\x88\x86q\x01\x81q\x02."
    assert pickle.loads(saved) == Upper(2, True)
