"""Times work on a GPU: device events, a flush of the caches before each run, and the median."""

import statistics
from collections.abc import Callable
from typing import Any

import torch

REPEATS = 25
FLUSH_BYTES = 512 << 20

Work = Callable[[], Any]


class Stopwatch:
    def __init__(self) -> None:
        self.flush = torch.empty(FLUSH_BYTES // 4, device="cuda")

    def milliseconds(self, work: Work) -> float:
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
