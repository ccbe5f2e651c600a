"""Times trihip's products on the CPU beside NumPy's, and prints the table of docs/python.md.

    OPENBLAS_NUM_THREADS=1 python benches/versus_numpy.py

It counts the processor time of all threads, so it compares the two core for core.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy
import trihip


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1))


def main() -> None:
    print("| Product | trihip, ms | NumPy, ms | Times slower |")
    print("|---|---|---|---|")
    for dtype, side in [("float32", 256), ("float32", 1024), ("float64", 1024)]:
        a, b = numpy.random.default_rng(0).uniform(-1, 1, (2, side, side)).astype(dtype)
        numpy.testing.assert_allclose(trihip.matmul(a, b), a @ b, atol=1e-3)
        ours, theirs = (seconds(partial(matmul, a, b)) for matmul in (trihip.matmul, numpy.matmul))
        print(f"| {dtype} {side}³ | {ours * 1e3:.0f} | {theirs * 1e3:.2f} | {ours / theirs:.0f} |")


if __name__ == "__main__":
    main()
