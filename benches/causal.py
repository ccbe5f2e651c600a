"""Times causal products beside flash-linear-attention's, on one GPU.

    pip install fla-core
    python benches/causal.py

An error is the length of the difference from the recurrence in float64, over that of the result,
for the first tokens. The peer tunes itself for several minutes on its first run. On Hopper, its
backward pass needs Triton 3.7.1 or newer.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import trihip
from fla.ops.gated_delta_rule import chunk_gated_delta_rule, fused_recurrent_gated_delta_rule
from fla.ops.simple_gla import chunk_simple_gla, fused_recurrent_simple_gla
from stopwatch import Stopwatch, Work
from torch import Tensor

HEADS, WIDTH, SCALE = 16, 128, 128**-0.5
SIZES = [(4, 4096), (1, 32768), (1, 2048), (16, 4096), (3, 5000), (256, 1)]
CHECKED_TOKENS = 1024
NAMES = {False: "causal_matmul", True: "delta_rule"}

Operands = dict[str, Tensor]
Layer = Callable[[Operands], Tensor]


@dataclass(frozen=True)
class Form:
    """What may differ from the usual operands."""

    dtype: torch.dtype = torch.bfloat16
    width: int = WIDTH
    is_transposed: bool = False
    sequences: int = 0


FORMS = {
    "f32": Form(dtype=torch.float32),
    "100 features": Form(width=100),
    "q, k and v stored as [B, H, D, T]": Form(is_transposed=True),
    "512 sequences in 1 × 16384": Form(sequences=512),
}


def operands(batch: int, tokens: int, is_delta: bool, rate: float, form: Form) -> Operands:
    """Stored as [B, T, H, D], under the peer's names. The log decays are -0.8 `rate` on average."""
    torch.manual_seed(0)
    random = partial(torch.randn, batch, tokens, HEADS, device="cuda")
    found = {name: random(form.width) for name in "qkv"}
    found["k"] = torch.nn.functional.normalize(found["k"], dim=-1)
    found |= {"beta": random().sigmoid()} if is_delta else {}
    found = {name: x.to(form.dtype) for name, x in found.items()}
    for name in "qkv" if form.is_transposed else "":
        found[name] = found[name].movedim(1, -1).contiguous().movedim(-1, 1)
    if form.sequences:
        cuts = torch.randperm(tokens - 1)[: form.sequences - 1].sort().values + 1
        found["cu_seqlens"] = torch.tensor([0, *cuts.tolist(), tokens], device="cuda")
    found["g"] = rate * torch.nn.functional.logsigmoid(random())
    if tokens == 1:
        found["initial_state"] = torch.randn(batch, HEADS, WIDTH, WIDTH, device="cuda")
    return found


def ours(given: Operands) -> Callable[[], Tensor]:
    out = torch.empty_like(given["v"], memory_format=torch.contiguous_format)
    state, offsets = given.get("initial_state"), given.get("cu_seqlens")
    views = {name: x.transpose(1, 2) for name, x in given.items() if x.ndim > 1 and x is not state}
    call = partial(
        trihip.delta_rule if "beta" in given else trihip.causal_matmul,
        log_decay=views.pop("g"),
        scale=SCALE,
        state=state,
        final_state=None if state is None else torch.empty_like(state),
        offsets=None if offsets is None else offsets.tolist(),
        out=out.transpose(1, 2),
        **views,
    )
    return lambda: call().transpose(1, 2)


def theirs(given: Operands) -> Callable[[], Tensor]:
    decodes = "initial_state" in given
    if "beta" in given:
        function = fused_recurrent_gated_delta_rule if decodes else chunk_gated_delta_rule
    else:
        function = fused_recurrent_simple_gla if decodes else chunk_simple_gla
    return lambda: function(**given, scale=SCALE, output_final_state=decodes)[0]


def replayed(work: Work) -> Work:
    """As a graph, which leaves only the time on the card. The peer's Python can take longer."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return lambda: graph.replay()


def recurrence(given: Operands) -> Tensor:
    """For the batch's first member."""
    wide = {name: x[0, :CHECKED_TOKENS].double() for name, x in given.items() if x.ndim > 1}
    starts = set(given["cu_seqlens"].tolist()) if "cu_seqlens" in given else set()
    state, outputs = wide.get("initial_state", torch.zeros(())), []
    for t, (q, k, v, g) in enumerate(zip(*(wide[name] for name in "qkvg"), strict=True)):
        state = state * g.exp()[:, None, None] * (t not in starts)
        if "beta" in wide:
            v = wide["beta"][t, :, None] * (v - (k[..., None] * state).sum(1))
        state = state + k[..., None] * v[:, None]
        outputs.append(SCALE * (q[..., None] * state).sum(1))
    return torch.stack(outputs)


def error_cells(exact: Sequence[Tensor], *sides: Sequence[Tensor]) -> str:
    """The error of our worst result, and of the peer's."""
    own, peer = (
        max(float((x - right).norm() / right.norm()) for x, right in zip(side, exact, strict=True))
        for side in sides
    )
    if not own < 0.01:
        raise AssertionError(f"trihip's error is {own}, and the peer's {peer}")
    return f"{own:.2e} | {peer:.2e}"


def errors(given: Operands) -> str:
    sides = ([work(given)()[0, :CHECKED_TOKENS]] for work in (ours, theirs))
    return error_cells([recurrence(given)], *sides)


def print_head(second: str, *others: str) -> None:
    times = "trihip, ms | Peer, ms | × faster"
    columns = " | ".join((f"{second} | Our error | Peer's | {times} | As graphs: {times}", *others))
    print(f"\n| Function | {columns} |\n" + "|---" * (10 + len(others)) + "|")


def timed(stopwatch: Stopwatch, *works: Work) -> tuple[str, float]:
    """Our times and the peer's as cells of a table, and our own as a graph."""
    cells = []
    for pair in (works, map(replayed, works)):
        own, peer = map(stopwatch.milliseconds, pair)
        cells.append(f"{own:.3f} | {peer:.3f} | {peer / own:.2f}")
    return " | ".join(cells), own


def compared(stopwatch: Stopwatch, given: Operands) -> tuple[str, float]:
    """The same cells for a forward pass, after those of its errors."""
    checked = errors(given)
    times, own = timed(stopwatch, ours(given), theirs(given))
    return f"{checked} | {times}", own


def our_layer(given: Operands) -> Tensor:
    q, k, v, g = (given[name].transpose(1, 2) for name in "qkvg")
    return trihip.causal_matmul(q, k, v, log_decay=g, scale=SCALE).transpose(1, 2)


def their_layer(given: Operands) -> Tensor:
    return theirs(given)()


def gradients(layer: Layer, given: Operands, wanted: str, grad: Tensor) -> tuple[Tensor, ...]:
    leaves = {name: x.detach().requires_grad_(name in wanted) for name, x in given.items()}
    with torch.enable_grad():
        return tuple(torch.autograd.grad(layer(leaves), [leaves[name] for name in wanted], grad))


def gradient_errors(wanted: str) -> str:
    given = operands(1, CHECKED_TOKENS, False, 1 / 16, Form())
    grad = torch.randn_like(given["v"])
    wide = {name: x.double() for name, x in given.items()}
    exact = gradients(recurrence, wide, wanted, grad[0].double())
    sides = (gradients(layer, given, wanted, grad) for layer in (our_layer, their_layer))
    return error_cells(exact, *sides)


def print_training(stopwatch: Stopwatch) -> None:
    print_head("Both passes of 4 × 4096, for")
    given = operands(4, 4096, False, 1 / 16, Form())
    grad = torch.randn_like(given["v"])
    for wanted in ("qkv", "qkvg"):
        works = [partial(gradients, f, given, wanted, grad) for f in (our_layer, their_layer)]
        cells = f"{gradient_errors(wanted)} | {timed(stopwatch, *works)[0]}"
        print(f"| causal_matmul | {', '.join(wanted)} | {cells} |")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    stopwatch = Stopwatch()
    print(f"{torch.cuda.get_device_name()}: bf16, {HEADS} heads of {WIDTH}")
    print_head("B × T", "GB/s")
    for is_delta, name in NAMES.items():
        for batch, tokens in SIZES:
            given = operands(batch, tokens, is_delta, 1 / 16, Form())
            cells, own = compared(stopwatch, given)
            written = given["v"], given.get("initial_state", torch.empty(0))
            rate = sum(x.nbytes for x in (*given.values(), *written)) / own / 1e6
            print(f"| {name} | {batch} × {tokens} | {cells} | {rate:.0f} |")

    print("\n| Function | Mean log decay | Our error | Peer's |\n" + "|---" * 4 + "|")
    for is_delta, name in NAMES.items():
        for rate in (1, 1 / 256, 0):
            checked = errors(operands(1, 2048, is_delta, rate, Form()))
            print(f"| {name} | {-0.8 * rate:.2g} | {checked} |")

    print_head("4 × 4096, but")
    for is_delta, name in NAMES.items():
        for label, form in FORMS.items():
            batch, tokens = (1, 16384) if form.sequences else (4, 4096)
            cells, _ = compared(stopwatch, operands(batch, tokens, is_delta, 1 / 16, form))
            print(f"| {name} | {label} | {cells} |")

    print_training(stopwatch)


if __name__ == "__main__":
    with torch.no_grad():
        main()
