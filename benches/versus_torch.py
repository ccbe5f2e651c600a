"""Times trihip beside PyTorch and CuPy on one GPU, and prints tables of docs/performance.md.

    python benches/versus_torch.py target/release/trihip cuda:0 [masks] [shapes] [products]

Both sides are timed alike: random data, device events, a flush of the caches before each run, and
the median. trihip checks each of its results before it times it.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import torch

REPEATS = 25
FLUSH_BYTES = 512 << 20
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
    ("f32", (10000000, 10), "row"),
    ("f32", (10, 10000000), "row"),
    ("f32", (1024, 1024), "row"),
    ("f32", (32, 32), "row"),
]


@dataclass
class Bench:
    program: str
    device: str
    flush: torch.Tensor

    def theirs(self, work: Callable[[], object]) -> float:
        """Milliseconds."""
        work()
        times = []
        for _ in range(REPEATS):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            self.flush.zero_()
            start.record()
            work()
            end.record()
            end.synchronize()
            times.append(start.elapsed_time(end))
        return float(statistics.median(times))

    def report(self, operation: str, dtype: str, shape: tuple[int, ...], *options: str) -> Any:
        command = [self.program, "run", operation, "--device", self.device, "--json", *options]
        command += ["--dtype", dtype, "--shape", "x".join(map(str, shape))]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def ours(self, operation: str, dtype: str, shape: tuple[int, ...], *options: str) -> float:
        """Milliseconds."""
        return float(self.report(operation, dtype, shape, *options)["seconds"]) * 1e3

    def product(self, dtype: str, shape: tuple[int, ...], *options: str) -> float:
        """Milliseconds. A sweep checks a sample, where `run` would take minutes over it all."""
        with tempfile.TemporaryDirectory() as folder:
            command = [self.program, "sweep", "matmul", "--device", self.device, "--blas", "none"]
            command += ["--dtype", dtype, "--shape", "x".join(map(str, shape)), *options]
            subprocess.run(
                [*command, "--out", f"{folder}/s"], check=True, stdout=subprocess.DEVNULL
            )
            sweep = json.loads(Path(folder, "s.json").read_text())
        return float(sweep["points"][0]["runs"][0]["seconds"]) * 1e3

    def rates(self) -> tuple[float, float]:
        """The card's copy rate, read plus written, and its fill rate, in bytes a millisecond."""
        source = random("f32", (1 << 30,))
        target = torch.empty_like(source)
        copy = 2 * source.nbytes / self.theirs(partial(target.copy_, source))
        return copy, source.nbytes / self.theirs(partial(target.fill_, 1))


def random(dtype: str, shape: tuple[int, ...]) -> torch.Tensor:
    if dtype == "u8":
        return torch.randint(256, shape, dtype=torch.uint8, device="cuda")
    return torch.rand(shape, dtype=TYPES[dtype], device="cuda").mul_(2).sub_(1)


def mask_table(bench: Bench, cases: list[MaskCase]) -> Iterator[str]:
    copy_rate, fill_rate = bench.rates()
    yield f"Copy {copy_rate / 1e6:.0f} GB/s, fill {fill_rate / 1e6:.0f} GB/s.\n"
    yield "| triu | Out of place, ms | Of floor | × PyTorch | In place, ms | Of floor | × PyTorch |"
    yield "|---|---|---|---|---|---|---|"
    for dtype, shape, order in cases:
        rows, columns = shape[-2:]
        x = random(dtype, shape)
        out = torch.empty_like(x)
        if order == "column":
            x = x.mT.contiguous().mT
        side = min(rows, columns)
        kept = (side * columns - side * (side - 1) // 2) / (rows * columns)
        floors = [x.nbytes * (1 + kept) / copy_rate, x.nbytes * (1 - kept) / fill_rate]
        theirs = [bench.theirs(partial(torch.triu, x, out=out)), bench.theirs(x.triu_)]
        cells = []
        for floor, peer, options in zip(floors, theirs, [[], ["--in-place"]], strict=True):
            ours = bench.ours("triu", dtype, shape, "--order", order, *options)
            cells += [f"{ours:.4f}", f"{floor / ours:.2f}", f"{peer / ours:.2f}"]
        name = f"{dtype} {'×'.join(map(str, shape))}{', transposed' * (order == 'column')}"
        yield f"| {name} | {' | '.join(cells)} |"


def fold_table(bench: Bench) -> Iterator[str]:
    yield "\n| triu, f32 32768×32768 | Fold 2 | Fold 4 | Fold 16 |"
    yield "|---|---|---|---|"
    for name, options in [("Out of place", []), ("In place", ["--in-place"])]:
        run = partial(bench.report, "triu", "f32", (32768, 32768), *options)
        whole = run()
        threads = math.prod(whole["plan"]["grid"] + whole["plan"]["block"])
        folded = [run("--max-threads", str(threads // fold + 256)) for fold in (2, 4, 16)]
        ratios = [f"{whole['seconds'] / report['seconds']:.2f}" for report in folded]
        yield f"| {name}, of the unfolded rate | {' | '.join(ratios)} |"


def product_table(bench: Bench) -> Iterator[str]:
    """What BLAS has no routine for. `trihip sweep` times the rest."""
    yield "| Product (batch × M×N×K) | trihip, ms | Peer, ms | Ratio |"
    yield "|---|---|---|---|"

    def row(name: str, dtype: str, size: tuple[int, ...], theirs: float, *options: str) -> str:
        batch, m, n, k = size
        ours = bench.product(dtype, (m, n, k), "--batch", str(batch), *options)
        label = f"{name}, {dtype} {f'{batch} × ' * (batch > 1)}{m}×{n}×{k}"
        return f"| {label} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.2f} |"

    def timed(peer: Callable[..., object], *shapes: tuple[int, ...]) -> float:
        operands = [random("bf16", shape).squeeze(0) for shape in shapes]
        return bench.theirs(partial(peer, *operands))

    squares = [(1, side, side, side) for side in (4096, 8192)]
    for size in [*squares, (64, 2048, 128, 2048), (16384, 64, 128, 64)]:
        batch, m, n, k = size
        theirs = timed(lambda a, b: a.tril() @ b, (batch, m, k), (batch, k, n))
        yield row("`a.tril() @ b`", "bf16", size, theirs, "--a-part", "lower")
    lower = ["--out-part", "lower", "--rest"]
    for size in squares:
        theirs = timed(lambda x: x @ x.T, size[1:3])
        yield row("`x @ x.T`", "bf16", size, theirs, "--gram", *lower, "mirror")
    for size in [(64, 2048, 2048, 128), (16384, 64, 64, 128)]:
        batch, m, n, k = size
        theirs = timed(lambda q, keys: (q @ keys.mT).tril_(), (batch, m, k), (batch, n, k))
        yield row("`(q @ k.mT).tril_()`", "bf16", size, theirs, "--b-order", "column", *lower, "0")
    for m, n, k in [(1000, 1003, 900), (4096, 4096, 4096)]:
        a, b = (cupy.random.randint(-99, 99, shape, cupy.int32) for shape in [(m, k), (k, n)])
        yield row("CuPy's `a @ b`", "i32", (1, m, n, k), bench.theirs(partial(cupy.matmul, a, b)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the trihip program")
    parser.add_argument("device", help="PyTorch's GPU as trihip names it: rocm:0 or cuda:0")
    parser.add_argument("tables", nargs="+", choices=["masks", "shapes", "products"])
    args = parser.parse_args()
    bench = Bench(args.program, args.device, random("f32", (FLUSH_BYTES // 4,)))
    tables = {
        "masks": [mask_table(bench, MASKS), fold_table(bench)],
        "shapes": [mask_table(bench, OTHER_SHAPES)],
        "products": [product_table(bench)],
    }
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    for name in args.tables:
        print()
        for table in tables[name]:
            for line in table:
                print(line, flush=True)


if __name__ == "__main__":
    main()
