"""DTensors, on two processes that talk through gloo. Each runs this file as a program."""

import datetime
import itertools
import subprocess
import sys

import pytest
import trihip
from torch_cases import CASES, case, torch, value_and_gradients, with_grad
from trihip import Band, Lower, Upper

assert_close = torch.testing.assert_close


def test_two_processes(tmp_path):
    commands = ([sys.executable, __file__, str(rank), tmp_path / "store"] for rank in range(2))
    workers = [subprocess.Popen(command) for command in commands]
    try:
        assert [worker.wait(600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


def main(rank, store):
    from torch import distributed
    from torch.distributed.tensor import (
        DeviceMesh,
        Partial,
        Replicate,
        Shard,
        distribute_tensor,
        init_device_mesh,
    )
    from torch.distributed.tensor.debug import CommDebugMode

    torch.set_num_threads(1)
    timeout = datetime.timedelta(seconds=120)
    distributed.init_process_group("gloo", f"file://{store}", timeout, world_size=2, rank=rank)
    mesh = init_device_mesh("cpu", (2,))

    def spread(x, axis):
        placement = Replicate() if axis is None else Shard(axis % x.ndim)
        return distribute_tensor(x.detach(), mesh, [placement], src_data_rank=None)

    def run(case, axes, dtype=torch.float64):
        """Checks a result and its gradients. Gives the result, and the collectives of both."""
        whole = case.inputs(dtype)
        expected = value_and_gradients(case.twin, whole)
        weights = torch.randn(expected[0].shape, dtype=dtype, generator=torch.manual_seed(1))
        inputs = with_grad(map(spread, whole, axes))
        with CommDebugMode() as forward:
            result = case.ours(*inputs)
        weights = spread(weights, getattr(result.placements[0], "dim", None))
        with CommDebugMode() as backward:
            gradients = torch.autograd.grad(result, inputs, weights)
        found = (result.full_tensor(), [x.full_tensor() for x in gradients])
        assert_close(found, expected, msg=lambda text: f"{case} on {axes}: {text}")
        return result, forward.get_total_counts() + backward.get_total_counts()

    # No side divides evenly, and one leaves the second device with nothing.
    scales = {"addend": (7, 3), "row_scale": (7,)}
    for silent, axes, placement in [
        (case("tril", x=(7, 5), k=-1, fill=3), [0], Shard(0)),
        (case("triu", x=(1, 5), k=2), [0], Shard(0)),
        (case("band", x=(7, 5), lowest=-2, highest=1), [1], Shard(1)),
        (case("copy_triangle", x=(7, 7), part=Upper(1, True), rest=2), [0], Shard(0)),
        (case("mirror", x=(3, 4, 4), part=Lower()), [0], Shard(0)),
        (case("matmul", a=(7, 7), b=(7, 3), a_part=Lower(unit=True)), [0, None], Shard(0)),
        (case("matmul", a=(7, 7), b=(7, 3), **scales, a_part=Upper()), [0, None, 0, 0], Shard(0)),
        (case("matmul", a=(7, 2), b=(2, 7), out_part=Band(-2, 0), rest=1), [0, None], Shard(0)),
        (case("matmul", a=(3, 7), b=(7, 7), b_part=Lower(), out_part=Upper()), [None, 1], Shard(1)),
        (case("matmul", a=(3, 4, 4), b=(4, 2), a_part=Lower()), [0, None], Shard(0)),
        (case("matmul", a=(4, 7), b=(7, 4), out_part=Lower(), rest="mirror"), [1, 0], Partial()),
        (case("syr2k", a=(4, 7), b=(4, 7), part=Lower(), rest="mirror"), [1, 1], Partial()),
        (case("solve_triangular", a=(3, 4, 4), b=(3, 4, 2), part=Lower()), [0, 0], Shard(0)),
        (case("solve_triangular", a=(4, 4), b=(4, 5), part=Upper()), [None, 1], Shard(1)),
        (
            case("solve_triangular", a=(4, 4), b=(5, 4), part=Lower(), left=False),
            [None, 0],
            Shard(0),
        ),
        (case("inverse", a=(3, 4, 4), part=Lower()), [0], Shard(0)),
        (case("cholesky", a=(3, 4, 4), part=Lower()), [0], Shard(0)),
        (case("cholesky_solve", factor=(4, 4), b=(4, 5), part=Lower()), [None, 1], Shard(1)),
        (case("pack", x=(3, 4, 4), part=Lower()), [0], Shard(0)),
        (case("unpack", x=(3, 10), n=4, part=Lower()), [0], Shard(0)),
    ]:
        result, collectives = run(silent, axes)
        assert (result.placements, collectives) == ((placement,), 0), (silent, result, collectives)

    # Halving the diagonal of A's gradient sums it over the devices.
    result, collectives = run(case("symm", a=(4, 4), b=(4, 5), part=Lower()), [None, 1])
    assert (result.placements, collectives) == ((Shard(1),), 1)

    # Any other placement is right too, with whatever it must move.
    for one in CASES:
        choices = itertools.product(*([None, *range(len(shape))] for shape in one.shapes.values()))
        choices = list(choices)[1:]
        for index in torch.randperm(len(choices), generator=torch.manual_seed(2))[:4]:
            run(one, choices[index], torch.complex128)

    # Causal products share out their heads or the features of v; and causal_matmul those of q and k.
    def attention(q, k, v, g):
        return trihip.causal_matmul(q, k, v, log_decay=g, scale=0.5)

    torch.manual_seed(0)
    whole = [*torch.randn(3, 3, 6, 5), -torch.rand(3, 6)]
    expected = value_and_gradients(attention, whole)
    for axes, placement in [
        ([0, 0, 0, 0], Shard(0)),
        ([None, None, 2, None], Shard(2)),
        ([2, 2, None, None], Partial()),
        ([1, 1, 1, 1], Replicate()),
    ]:
        inputs = with_grad(map(spread, whole, axes))
        result = attention(*inputs)
        weights = spread(torch.randn(3, 6, 5, generator=torch.manual_seed(1)), 0)
        gradients = [x.full_tensor() for x in torch.autograd.grad(result, inputs, weights)]
        assert result.placements == (placement,)
        assert_close((result.full_tensor(), gradients), expected, atol=1e-4, rtol=1e-4)
    q, k, v, g = map(spread, whole, [None, None, 2, None])
    rule = trihip.delta_rule(q, k / 3, v, -g).full_tensor()
    assert_close(rule, trihip.delta_rule(whole[0], whole[1] / 3, whole[2], -whole[3]))

    whole = torch.arange(35.0).view(7, 5)
    x = spread(whole, 0)
    assert_close(trihip.triu(x, 1, out=x.clone()).full_tensor(), whole.triu(1))
    assert_close(trihip.tri(3, like=x).full_tensor(), torch.ones(3, 3).tril())
    compiled = torch.compile(lambda x: trihip.tril(x, -1), fullgraph=True, backend="aot_eager")
    assert_close(compiled(x).full_tensor(), whole.tril(-1))
    for shape in [(2, 1), (1, 2)]:
        grid = DeviceMesh("cpu", torch.arange(2).view(shape))
        for placements in [[Shard(0), Shard(0)], [Shard(1), Shard(0)]]:
            block = distribute_tensor(whole, grid, placements, src_data_rank=None)
            assert_close(trihip.tril(block).full_tensor(), whole.tril())
    with pytest.raises(TypeError, match="b is a plain tensor, but a is a DTensor"):
        trihip.matmul(x, whole.T)
    with pytest.raises(ValueError, match="5 rows"):
        trihip.matmul(x, x)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
