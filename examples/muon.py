"""Trains a small causal model with the Muon optimizer, on trihip's products and on plain PyTorch's.

    python examples/muon.py [--steps N] [--device cuda]

Muon replaces each update of a weight matrix by a nearly orthogonal one, with five Newton-Schulz
steps. Two of a step's three products are symmetric, so trihip computes half of each. The model mixes
its tokens with a triangular weight, whose gradient skips the dead half too.
"""

import argparse
from collections.abc import Callable, Sequence

import torch
import trihip
from torch import Tensor
from torch.nn import functional
from trihip import Lower

# The quintic that Muon applies to each singular value is A·x + B·x³ + C·x⁵.
A, B, C = 3.4445, -4.7750, 2.0315
BATCH, TOKENS, SYMBOLS, WIDTH, HIDDEN = 16, 12, 8, 16, 32
RATE, MOMENTUM = 0.1, 0.8


def step_with_trihip(x: Tensor) -> Tensor:
    """Three launches, with no pass over memory between them."""
    gram = trihip.matmul(x, x.mT, out_part=Lower(), rest="mirror")
    # The Gram matrix is its own transpose, and this way both factors are read along their rows.
    polynomial = trihip.matmul(
        gram, gram.mT, alpha=C, addend=gram, beta=B, out_part=Lower(), rest="mirror"
    )
    return trihip.matmul(polynomial, x, addend=x, beta=A)


def step_with_pytorch(x: Tensor) -> Tensor:
    gram = x @ x.mT
    polynomial = torch.addmm(gram, gram, gram, beta=B, alpha=C)
    return torch.addmm(x, polynomial, x, beta=A)


def orthogonalize(update: Tensor, step: Callable[[Tensor], Tensor]) -> Tensor:
    # The Gram matrix is taken along the shorter side, and no singular value may start above one.
    is_tall = update.shape[0] > update.shape[1]
    x = (update.mT if is_tall else update).bfloat16()
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        x = step(x)
    return x.mT if is_tall else x


def train(steps: int, device: str, with_trihip: bool) -> list[float]:
    """The model learns to repeat the symbol that came two tokens earlier."""
    generator = torch.Generator().manual_seed(0)
    shapes = [(SYMBOLS, WIDTH), (TOKENS, TOKENS), (WIDTH, HIDDEN), (HIDDEN, SYMBOLS)]
    weights = [
        (torch.randn(shape, generator=generator) / shape[0] ** 0.5).to(device).requires_grad_()
        for shape in shapes
    ]
    embedding, mixer, up, down = weights
    momenta = [torch.zeros_like(weight) for weight in weights]

    losses = []
    for _ in range(steps):
        symbols = torch.randint(SYMBOLS, (BATCH, TOKENS), generator=generator).to(device)
        x = embedding[symbols]
        x = trihip.matmul(mixer, x, a_part=Lower()) if with_trihip else mixer.tril() @ x
        logits = functional.gelu(x @ up) @ down
        loss = functional.cross_entropy(logits[:, 2:].mT, symbols[:, :-2])
        losses.append(loss.item())

        gradients = torch.autograd.grad(loss, weights)
        with torch.no_grad():
            for weight, momentum, gradient in zip(weights, momenta, gradients, strict=True):
                momentum.lerp_(gradient, 1 - MOMENTUM)
                step = step_with_trihip if with_trihip else step_with_pytorch
                weight -= RATE * orthogonalize(gradient.lerp(momentum, MOMENTUM), step)
    return losses


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Trains with Muon, on trihip and on PyTorch.")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args(arguments)
    if options.steps < 2:
        parser.error("--steps must be at least 2")

    ours, theirs = (train(options.steps, options.device, own) for own in (True, False))
    print("step  trihip  PyTorch")
    for step, (own, other) in enumerate(zip(ours, theirs, strict=True)):
        print(f"{step:4}  {own:6.4f}  {other:7.4f}")
    # The two round bf16 sums differently, so they part slowly.
    torch.testing.assert_close(ours, theirs, rtol=0.02, atol=0.02)
    assert ours[-1] < ours[0]


if __name__ == "__main__":
    main()
