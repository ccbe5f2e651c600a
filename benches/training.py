"""Times the steps of training beside PyTorch's, eager and compiled, on one GPU.

    python benches/training.py [--side N] [--check]

Each result is first compared with one in float32. `--check` does only that, and needs no GPU.
"""

import argparse
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import trihip
from stopwatch import Stopwatch
from torch import Tensor

MUON = runpy.run_path(str(Path(__file__).parents[1] / "examples/muon.py"))

Function = Callable[..., Tensor]
Harness = Callable[..., list[Tensor]]


def our_product(a: Tensor, b: Tensor) -> Tensor:
    return trihip.matmul(a, b, a_part=trihip.Lower())


def their_product(a: Tensor, b: Tensor) -> Tensor:
    return a.tril() @ b


def forward_and_backward(product: Function, a: Tensor, b: Tensor, grad: Tensor) -> list[Tensor]:
    inputs = [x.detach().requires_grad_() for x in (a, b)]
    result = product(*inputs)
    return [result.detach(), *torch.autograd.grad(result, inputs, grad)]


def five_steps(step: Function, x: Tensor) -> list[Tensor]:
    for _ in range(5):
        x = step(x)
    return [x]


def row(
    label: str, harness: Harness, pair: list[Function], inputs: list[Tensor], is_timed: bool
) -> str:
    """`pair` is trihip's function and then PyTorch's."""
    ours, theirs = pair
    exact = harness(theirs, *(x.float() for x in inputs))

    def error(function: Function) -> float:
        results = zip(harness(function, *inputs), exact, strict=True)
        return max(float((x.float() - right).norm() / right.norm()) for x, right in results)

    errors = f"{error(ours):.1e} | {error(theirs):.1e}"
    if not error(ours) <= 2 * error(theirs):
        raise AssertionError(f"{label}: trihip's error and PyTorch's are {errors}")
    if not is_timed:
        return f"| {label} | {errors} | | | | | |"
    stopwatch = Stopwatch()
    own, eager, compiled = (
        stopwatch.milliseconds(partial(harness, function, *inputs))
        for function in (ours, theirs, torch.compile(theirs, fullgraph=True, dynamic=False))
    )
    ratios = f"{eager / own:.2f} | {min(eager, compiled) / own:.2f}"
    return f"| {label} | {errors} | {own:.3f} | {eager:.3f} | {compiled:.3f} | {ratios} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096, help="Muon's; the product has twice it")
    parser.add_argument(
        "--check", action="store_true", help="compare the results, and time nothing"
    )
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu" and not options.check:
        parser.error("PyTorch sees no GPU, and times need one: try --check --side 32")
    torch.manual_seed(0)
    random = partial(torch.randn, device=device, dtype=torch.bfloat16)
    side, is_timed = options.side, not options.check

    name = torch.cuda.get_device_name() if device == "cuda" else "The CPU"
    print(f"{name}, PyTorch {torch.__version__}\n")
    print(
        "| bf16 | Our error | Theirs | trihip, ms | Eager, ms | Compiled, ms | × eager | × faster |"
    )
    print("|---" * 8 + "|")
    factors = [random(2 * side, 2 * side) for _ in range(3)]
    label = f"forward and backward of tril(A)·B, {2 * side}³"
    print(row(label, forward_and_backward, [our_product, their_product], factors, is_timed))
    x, steps = random(side, side), [MUON["step_with_trihip"], MUON["step_with_pytorch"]]
    print(row(f"five Newton-Schulz steps, {side}²", five_steps, steps, [x / x.norm()], is_timed))


if __name__ == "__main__":
    main()
