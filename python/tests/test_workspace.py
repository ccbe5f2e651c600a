"""Calls take their workspace from the arrays' own library."""

import numpy as np
import pytest
import trihip
from numpy.testing import assert_array_equal

# A GPU packs for the first, and the CPU for the second.
LONG, WIDE = (130, 131, 1501), (270, 2000, 100)


def strided(size, dtype="float32"):
    """Factors with no contiguous axis, of small integers whose sums are exact."""
    (m, n, k), rng = size, np.random.default_rng(1)
    shapes = [(m, 2 * k), (k, 2 * n)]
    return [rng.integers(-2, 3, shape).astype(dtype)[:, ::2] for shape in shapes]


def product(a, b):
    return a.astype("float64") @ b.astype("float64")


def test_a_plan_reports_the_workspace_that_the_call_takes():
    a, b = (np.empty(shape, "float16") for shape in [(4095, 4099), (4099, 4097)])
    plan = trihip.plan(trihip.matmul, a, b, target="sm_90")
    assert plan.workspace_bytes > a.nbytes + b.nbytes
    assert len(plan.launches) == 3 and "to pack a and b" in repr(plan)
    assert trihip.plan(trihip.matmul, a[:9], b[:, :9], alpha=0).workspace_bytes == 0
    assert trihip.plan(trihip.triu, a).workspace_bytes == 0


def test_packed_products_are_right(library):
    packed = 0
    for size, dtype in [(LONG, "int8"), (LONG, "float16"), (WIDE, "float32")]:
        factors = strided(size, dtype)
        a, b = map(library.array, factors)
        packed += trihip.plan(trihip.matmul, a, b).workspace_bytes > 0
        assert_array_equal(library.numpy(trihip.matmul(a, b)), product(*factors))
    assert packed > 0


def test_only_a_call_that_gains_allocates(monkeypatch):
    (a, b), out, small = strided(WIDE), np.empty(WIDE[:2], "float32"), np.ones((8, 8), "float16")
    sizes, empty = [], np.empty
    monkeypatch.setattr(
        np, "empty", lambda shape, dtype: sizes.extend(shape) or empty(shape, dtype)
    )
    trihip.matmul(small, small, out=small.copy())
    needed = trihip.plan(trihip.matmul, a, b, out=out).workspace_bytes
    assert sizes == []
    trihip.matmul(a, b, out=out)
    assert sizes == [needed]


def test_a_call_runs_without_a_workspace_that_cannot_be_had(monkeypatch):
    def full(shape, dtype):
        raise MemoryError("no room")

    (a, b), out = strided(WIDE), np.empty(WIDE[:2], "float32")
    with monkeypatch.context() as patch:
        patch.setattr(np, "empty", full)
        with pytest.warns(RuntimeWarning, match="workspace.*no room"):
            trihip.matmul(a, b, out=out)
    assert_array_equal(out, product(a, b))


def test_a_graph_keeps_its_workspace(torch_gpu):
    torch = torch_gpu
    a, b = (torch.zeros(2047, 4098, device="cuda", dtype=torch.float16)[:, ::2] for _ in range(2))
    needed = trihip.plan(trihip.matmul, a, b.T).workspace_bytes
    assert needed > 0
    trihip.matmul(a, b.T)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = trihip.matmul(a, b.T)
    for _ in range(3):
        a.random_(-1, 2)
        b.random_(-1, 2)
        # It would be given the workspace's memory, if the graph had let that go.
        bystander = torch.zeros(needed, device="cuda", dtype=torch.uint8)
        graph.replay()
        assert torch.equal(captured.double(), a.double() @ b.double().T)
        assert not bystander.any()


@pytest.mark.parametrize("side", [129, 1100])
def test_a_16_bit_solve_keeps_its_sums_in_float32_unasked(library, side):
    a, b = np.eye(side, dtype="float16"), np.zeros((side, 40), "float16")
    a[-1, 0], a[-1, -1], b[0] = -300, 300, 300
    x = trihip.solve_triangular(library.array(a), library.array(b), part=trihip.Lower())
    assert_array_equal(library.numpy(x)[[0, -1]], 300)
