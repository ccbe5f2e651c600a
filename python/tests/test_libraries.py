"""What is particular to PyTorch and CuPy: their own results, autograd, streams and graphs."""

import numpy as np
import pytest
import trihip
from hypothesis import given
from hypothesis import strategies as st
from trihip import Lower, Upper

sides = st.integers(1, 300)


def test_autograd_is_not_fooled(torch):
    weights = torch.ones(2, 2, requires_grad=True)
    assert trihip.triu(weights).requires_grad
    with torch.no_grad():
        assert torch.equal(trihip.triu(weights), weights.triu())
    saved = torch.ones(2, 2)
    loss = (weights * saved).sum()
    trihip.triu(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert trihip.tril(torch.ones(2, 2)).sum() == 3


def test_lazy_views(torch):
    x = torch.tensor([[1 + 2j, 3 - 1j], [2j, 4]])
    assert torch.equal(trihip.matmul(x, x.mH), x @ x.mH)
    assert torch.equal(trihip.tril(x.conj()), x.conj().tril())
    with pytest.raises(ValueError, match="conjugated lazily"):
        trihip.tril(x, out=x.clone().conj())
    with pytest.raises(ValueError, match="negated lazily"):
        trihip.tril(x.conj().imag)


def test_tensors_that_cannot_be_shared(torch):
    x = torch.ones(2, 2)
    for tensor in [x.to_sparse(), x.to(torch.float8_e8m0fnu)]:
        with pytest.raises((TypeError, ValueError), match="^x"):
            trihip.triu(tensor)
    with pytest.raises(TypeError, match=r"^x, of type torch.bits8, cannot be shared[^\n]*\Z"):
        trihip.triu(torch.empty(2, 2, dtype=torch.bits8))
    with pytest.raises(TypeError, match="b is a NumPy array, but a is a PyTorch one"):
        trihip.matmul(x, np.ones((2, 2), "float32"))
    with pytest.raises(ValueError, match="address of its own"):
        trihip.triu(x, out=torch.ones(1, 1).expand(2, 2))


def test_mixed_devices(torch_gpu):
    x = torch_gpu.ones(2, 2)
    with pytest.raises(ValueError, match="b is on host, but a is on (cuda|rocm):0"):
        trihip.matmul(x.cuda(), x)


@given(st.sampled_from(["bfloat16", "float16", "float32"]), sides, sides, sides, st.booleans())
def test_agrees_with_pytorch(torch_gpu, dtype, m, n, k, transposed):
    torch, dtype = torch_gpu, getattr(torch_gpu, dtype)
    torch.manual_seed(m)
    with torch.cuda.stream(torch.cuda.Stream()):
        a, b = (torch.randn(2, *size, device="cuda", dtype=dtype) for size in [(m, k), (n, k)])
        b = b.mT if transposed else b.mT.contiguous()
        assert torch.equal(trihip.triu(b, 3), b.triu(3))
        assert torch.equal(
            trihip.tril_indices(m, -2, n, like=a), torch.tril_indices(m, n, -2, device="cuda")
        )
        tolerance = {"rtol": 2 * torch.finfo(dtype).eps, "atol": 1e-3}
        product = trihip.matmul(a, b, a_part=Lower(1), out_part=Upper())
        torch.testing.assert_close(
            product.double(), (a.double().tril(1) @ b.double()).triu(), **tolerance
        )
        system = torch.randn(k, k, device="cuda", dtype=dtype) / (4 * k**0.5)
        x = trihip.solve_triangular(system, b, part=Lower(unit=True))
        expected = torch.linalg.solve_triangular(
            system.double(), b.double(), upper=False, unitriangular=True
        )
        epsilon = torch.finfo(dtype).eps
        torch.testing.assert_close(x.double(), expected, rtol=10 * epsilon, atol=30 * epsilon)


@given(st.sampled_from(["int32", "float64", "complex64"]), sides, sides, sides)
def test_agrees_with_cupy(cupy, dtype, m, n, k):
    with cupy.cuda.Stream(non_blocking=True):
        rng = np.random.default_rng(m)
        a, b = (cupy.asarray(rng.integers(-9, 9, size).astype(dtype)) for size in [(m, k), (k, n)])
        a = a[::-1]
        assert cupy.array_equal(trihip.tril(a, -1), cupy.tril(a, -1))
        assert cupy.array_equal(trihip.matmul(a, b, b_part=Upper()), a @ cupy.triu(b))


def test_it_follows_the_side_stream_and_waits_for_nothing(torch_gpu):
    torch = torch_gpu
    x, stream = torch.zeros(64, 64, device="cuda"), torch.cuda.Stream()
    out = trihip.triu(x)
    x.fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(500_000_000)
        x.fill_(1)
        trihip.triu(x, out=out)
    assert not stream.query()
    stream.synchronize()
    assert out.sum() == 64 * 65 / 2


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_graphs_replay(torch_gpu, dtype):
    torch = torch_gpu
    x = torch.zeros(264, 264, device="cuda", dtype=getattr(torch, dtype))

    def step():
        gram = trihip.matmul(trihip.triu(x), x.T, out_part=Lower(), rest="mirror")
        solved = trihip.solve_triangular(gram, x, part=Upper(unit=True))
        return solved, trihip.pack(solved, part=Lower()), trihip.tril_indices(99, like=x)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    for _ in range(3):
        x.normal_(std=0.02)
        graph.replay()
        assert all(torch.equal(*pair) for pair in zip(captured, step(), strict=True))
        assert captured[0].abs().sum() > 0


def test_calls_take_no_device_memory(torch_gpu):
    torch = torch_gpu
    x, out = (torch.ones(64, 64, device="cuda", dtype=torch.bfloat16) for _ in range(2))

    def free_after(calls):
        for _ in range(calls):
            trihip.matmul(x, x, out=out)
        torch.cuda.synchronize()
        return torch.cuda.mem_get_info()[0]

    assert free_after(100) == free_after(100_000)
