"""Times trihip beside PyTorch and CuPy on one GPU, and prints tables of docs/performance.md.

    python benches/versus_torch.py [masks] [shapes] [products] [fp8] [solves] [cholesky] [calls]

It needs the Python package, built for the GPU. Both sides are timed alike: random data, device
events, a flush of the caches before each run, and the median. Each result is first compared with
the peer's.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
import torch
import trihip
from stopwatch import REPEATS, Stopwatch, Work
from trihip import Lower

TYPES = {
    "u8": torch.uint8,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "complex128": torch.complex128,
}

# Type, shape and the input's order.
MaskCase = tuple[str, tuple[int, ...], str]

MASKS: list[MaskCase] = [
    ("f32", (16384, 16384), "row"),
    ("bf16", (16384, 16384), "row"),
    ("u8", (32768, 32768), "row"),
    ("bf16", (16383, 16383), "row"),
    ("bf16", (64, 2048, 2048), "row"),
    ("f32", (16384, 16384), "column"),
    ("bf16", (65536, 64, 64), "row"),
    ("f32", (8388608, 3, 3), "row"),
]

OTHER_SHAPES: list[MaskCase] = [
    ("f32", (15001, 17003), "row"),
    ("f32", (15001, 17003), "column"),
    ("bf16", (16384, 16384), "column"),
    ("u8", (30001, 30001), "row"),
    ("u8", (16384, 16384), "column"),
    ("f64", (8192, 8192), "row"),
    ("complex128", (8000, 8000), "row"),
    ("f16", (100, 1500, 1500), "row"),
    ("bf16", (2000, 257, 257), "row"),
    ("f32", (20000, 100, 100), "column"),
    ("f32", (1000000, 8, 8), "column"),
    ("u8", (4000000, 7, 7), "row"),
    ("u8", (4000000, 7, 7), "column"),
    ("f32", (65536, 32, 32), "row"),
    ("complex128", (262144, 8, 8), "row"),
    ("u8", (1 << 30, 3), "row"),
    ("u8", (3, 1 << 28), "column"),
    ("f32", (10000000, 10), "row"),
    ("f32", (10, 10000000), "row"),
    ("f32", (1024, 1024), "row"),
    ("f32", (32, 32), "row"),
]

# The type, the batch, the side and the right-hand sides.
SOLVES = [
    ("f32", 1, 4096, 16),
    ("f32", 256, 1024, 4),
    ("f32", 1024, 256, 64),
    ("f32", 64, 512, 512),
    ("complex128", 4096, 128, 32),
]

# The batch and the side.
FACTORISATIONS = [
    (65536, 16),
    (16384, 32),
    (16384, 64),
    (4096, 128),
    (1024, 256),
    (256, 512),
    (16, 2048),
    (1, 4096),
    (1, 16384),
]


class Bench(Stopwatch):
    def compare(self, ours: Work, theirs: Work, tolerance: float = 0) -> tuple[float, float]:
        """Both times. The tolerance is a share of the largest element."""
        found, expected = (
            torch.as_tensor(work(), device="cuda").clone() for work in (ours, theirs)
        )
        if tolerance:
            largest = tolerance * expected.abs().max().item()
            torch.testing.assert_close(found, expected, rtol=0, atol=largest)
        elif not torch.equal(found, expected):
            raise AssertionError("trihip and its peer disagree")
        return self.milliseconds(ours), self.milliseconds(theirs)

    def row(self, label: str, ours: Work, theirs: Work, tolerance: float = 0) -> str:
        own, peer = self.compare(ours, theirs, tolerance)
        return f"| {label} | {own:.3f} | {peer:.3f} | {peer / own:.2f} |"

    def rates(self) -> tuple[float, float]:
        """The card's copy rate, read plus written, and its fill rate, in bytes a millisecond."""
        source = random("f32", 1 << 30)
        target = torch.empty_like(source)
        copy = 2 * source.nbytes / self.milliseconds(partial(target.copy_, source))
        return copy, source.nbytes / self.milliseconds(partial(target.fill_, 1))


def random(dtype: str, *shape: int) -> torch.Tensor:
    if dtype == "u8":
        return torch.randint(256, shape, dtype=torch.uint8, device="cuda")
    return torch.rand(shape, dtype=TYPES[dtype], device="cuda").mul_(2).sub_(1)


def sizes(batch: int, *sides: int) -> str:
    return f"{batch} × " * (batch > 1) + "×".join(map(str, sides))


def mask_table(bench: Bench, cases: list[MaskCase]) -> Iterator[str]:
    copy_rate, fill_rate = bench.rates()
    yield f"Copy {copy_rate / 1e6:.0f} GB/s, fill {fill_rate / 1e6:.0f} GB/s.\n"
    yield "| triu | Out of place, ms | Of floor | × PyTorch | In place, ms | Of floor | × PyTorch |"
    yield "|---|---|---|---|---|---|---|"
    for dtype, shape, order in cases:
        rows, columns = shape[-2:]
        x = random(dtype, *shape)
        out = torch.empty_like(x)
        if order == "column":
            x = x.mT.contiguous().mT
        side = min(rows, columns)
        kept = (side * columns - side * (side - 1) // 2) / (rows * columns)
        floors = [x.nbytes * (1 + kept) / copy_rate, x.nbytes * (1 - kept) / fill_rate]
        times = [
            bench.compare(partial(trihip.triu, x, out=out), partial(torch.triu, x, out=out)),
            bench.compare(partial(trihip.triu, x, out=x), x.clone().triu_),
        ]
        cells = [
            f"{ours:.4f} | {floor / ours:.2f} | {theirs / ours:.2f}"
            for floor, (ours, theirs) in zip(floors, times, strict=True)
        ]
        name = f"{dtype} {sizes(1, *shape)}{', transposed' * (order == 'column')}"
        yield f"| {name} | {' | '.join(cells)} |"


def product_table(bench: Bench) -> Iterator[str]:
    """What BLAS has no routine for. `trihip sweep` times the rest."""
    yield "| Product (batch × M×N×K) | trihip, ms | Peer, ms | Ratio |"
    yield "|---|---|---|---|"

    def row(name: str, a: Any, b: Any, peer: Callable[..., Any], **options: Any) -> str:
        label = f"`{name}`, bf16 {sizes(*a.shape[:2], *reversed(b.shape[1:]))}"
        a, b = a.squeeze(0), b.squeeze(0)
        return bench.row(label, partial(trihip.matmul, a, b, **options), partial(peer, a, b), 0.01)

    for batch, m, n in [(1, 4096, 4096), (1, 8192, 8192), (64, 2048, 128), (16384, 64, 128)]:
        a, b = random("bf16", batch, m, m), random("bf16", batch, m, n)
        yield row("a.tril() @ b", a, b, lambda a, b: a.tril() @ b, a_part=Lower())
    for side in (4096, 8192):
        x = random("bf16", 1, side, side)
        yield row("x @ x.T", x, x.mT, torch.matmul, out_part=Lower(), rest="mirror")
    for batch, m in [(64, 2048), (16384, 64)]:
        q, k = (random("bf16", batch, m, 128) for _ in range(2))
        yield row("(q @ k.mT).tril_()", q, k.mT, lambda a, b: (a @ b).tril_(), out_part=Lower())
    for m, n, k in [(1000, 1003, 900), (4096, 4096, 4096)]:
        a, b = (cupy.random.randint(-99, 99, shape, cupy.int32) for shape in [(m, k), (k, n)])
        label = f"CuPy's `a @ b`, i32 {sizes(1, m, n, k)}"
        yield bench.row(label, partial(trihip.matmul, a, b), partial(cupy.matmul, a, b))


def float8_table(bench: Bench) -> Iterator[str]:
    """PyTorch has no triangular product of fp8."""
    yield "| e4m3 to bf16, 8192³, B column-major | trihip, ms | `torch._scaled_mm`, ms | Ratio |"
    yield "|---|---|---|---|"
    a, b = (random("f32", 8192, 8192).to(torch.float8_e4m3fn) for _ in range(2))
    one, out = torch.ones(1, device="cuda"), random("bf16", 8192, 8192)
    rows, columns = random("f32", 8192, 1), random("f32", 1, 8192)
    ours = partial(trihip.matmul, a, b.mT, out=out)

    def peer(a: torch.Tensor, rows: torch.Tensor = one, columns: torch.Tensor = one) -> Work:
        return partial(torch._scaled_mm, a, b.mT, rows, columns, out_dtype=torch.bfloat16)

    yield bench.row("dense", ours, peer(a), 0.01)
    scaled = partial(ours, row_scale=rows[:, 0], column_scale=columns[0])
    yield bench.row("with a scale for each row and column", scaled, peer(a, rows, columns), 0.01)
    own, _ = bench.compare(partial(ours, a_part=Lower()), peer(trihip.tril(a)), 0.01)
    dense = bench.milliseconds(peer(a))
    yield f"| A lower, beside the dense product | {own:.3f} | {dense:.3f} | {dense / own:.2f} |"


def solve_table(bench: Bench) -> Iterator[str]:
    yield "| Operation (batch × side×right-hand sides) | trihip, ms | PyTorch, ms | Ratio |"
    yield "|---|---|---|---|"
    solve = partial(torch.linalg.solve_triangular, upper=False)

    def triangles(dtype: str, *shape: int) -> torch.Tensor:
        side = shape[-1]
        return random(dtype, *shape, side) / side**0.5 + 2 * torch.eye(side, device="cuda")

    for dtype, batch, side, count in SOLVES:
        a, b = triangles(dtype, batch, side), random(dtype, batch, side, count)
        ours = partial(trihip.solve_triangular, a, b, part=Lower())
        label = f"solve, {dtype} {sizes(batch, side, count)}"
        yield bench.row(label, ours, partial(solve, a, b), 1e-4)

    # PyTorch is several times faster when a batch of vectors is folded into one matrix by hand.
    a, b = triangles("f32", 1024), random("f32", 4096, 1024, 1)
    ours = partial(trihip.solve_triangular, a, b, part=Lower())
    label = "one A for 4096 × 1024×1, f32; PyTorch's folded by hand"
    yield bench.row(label, ours, lambda: solve(a, b[..., 0].T).T[..., None], 1e-4)

    for batch, side in [(16384, 64), (1, 8192)]:
        a, identity = triangles("f32", batch, side), torch.eye(side, device="cuda")
        ours = partial(trihip.inverse, a, part=Lower())
        yield bench.row(
            f"inverse, f32 {sizes(batch, side)}", ours, partial(solve, a, identity), 1e-4
        )
    ours = partial(trihip.tril_indices, 16384, like=bench.flush)
    theirs = partial(torch.tril_indices, 16384, 16384, device="cuda")
    yield bench.row("`tril_indices`, i64 16384×16384", ours, theirs)


def cholesky_table(bench: Bench) -> Iterator[str]:
    """Both sides make a new factor, with zeros in its other half, and write an info."""
    yield "| Batch × side | f32, ms | `cholesky_ex`, ms | Ratio | f64, ms | `cholesky_ex`, ms | Ratio |"
    yield "|---|---|---|---|---|---|---|"
    for batch, side in FACTORISATIONS:
        cells = []
        for dtype in ("f32", "f64"):
            # PyTorch takes another routine for a matrix with no batch axis.
            x = random(dtype, batch, side, side).squeeze(0)
            a = (x + x.mT) / (2 * side**0.5) + 2 * torch.eye(side, device="cuda")
            info = torch.empty(a.shape[:-2], dtype=torch.int32, device="cuda")
            ours, theirs = bench.compare(
                partial(trihip.cholesky, a, info=info), partial(torch_factor, a), 1e-5
            )
            cells.append(f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.2f}")
        yield f"| {sizes(batch, side)} | {' | '.join(cells)} |"


def torch_factor(a: torch.Tensor) -> torch.Tensor:
    return torch.linalg.cholesky_ex(a).L


def call_table(_: Bench) -> Iterator[str]:
    """The host's time for a call with `out=`. Batches are too short to fill the launch queue."""
    yield "| Call, on 64×64 | With PyTorch's arrays, µs | With CuPy's, µs | PyTorch's own, µs |"
    yield "|---|---|---|---|"

    def microseconds(work: Work) -> float:
        times = []
        for _ in range(10 * REPEATS):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(100):
                work()
            times.append((time.perf_counter() - start) * 1e4)
        return statistics.median(times)

    calls: list[tuple[str, str, Callable[[Any, Any], Any]]] = [
        ("triu", "f32", lambda x, out: trihip.triu(x, out=out)),
        ("matmul", "f32", lambda x, out: trihip.matmul(x, x, out=out, a_part=Lower())),
        ("matmul", "f16", lambda x, out: trihip.matmul(x, x, out=out, a_part=Lower())),
        (
            "solve_triangular",
            "f32",
            lambda x, out: trihip.solve_triangular(x, x, part=Lower(), out=out),
        ),
    ]
    own: dict[str, Callable[[Any, Any], Any]] = {
        "triu": lambda x, out: torch.triu(x, out=out),
        "matmul": lambda x, out: torch.matmul(x, x, out=out),
        "solve_triangular": lambda x, out: torch.linalg.solve_triangular(
            x, x, upper=False, out=out
        ),
    }
    for name, dtype, call in calls:
        tensors = [random(dtype, 64, 64) for _ in range(2)]
        times = [
            microseconds(partial(call, *arrays))
            for arrays in (tensors, map(cupy.from_dlpack, tensors))
        ]
        times.append(microseconds(partial(own[name], *tensors)))
        yield f"| `{name}`, {dtype} | {' | '.join(f'{each:.1f}' for each in times)} |"


def main() -> None:
    tables: dict[str, Callable[[Bench], Iterator[str]]] = {
        "masks": partial(mask_table, cases=MASKS),
        "shapes": partial(mask_table, cases=OTHER_SHAPES),
        "products": product_table,
        "fp8": float8_table,
        "solves": solve_table,
        "cholesky": cholesky_table,
        "calls": call_table,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    names, bench = parser.parse_args().tables, Bench()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    for name in names:
        print()
        for line in tables[name](bench):
            print(line, flush=True)


if __name__ == "__main__":
    main()
