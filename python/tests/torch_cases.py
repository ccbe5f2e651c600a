"""Calls for the tests of PyTorch's operators, each with a twin in plain PyTorch."""

from dataclasses import dataclass, field

import pytest
import trihip
from trihip import Band, Lower, Upper

torch = pytest.importorskip("torch", reason="torch is not installed")


def live(part, x):
    rows, columns = x.shape[-2:]
    above = (torch.arange(columns) - torch.arange(rows)[:, None]).to(x.device)
    if part is None:
        return torch.ones_like(above, dtype=torch.bool)
    if isinstance(part, Band):
        return (part.lowest <= above) & (above <= part.highest)
    return above <= part.k if part.is_lower else above >= part.k


def keep(x, part, fill=0):
    if getattr(part, "unit", False):
        x = torch.where(live(Band(part.k, part.k), x), 1, x)
    return torch.where(live(part, x), x, fill)


def real_diagonal(x):
    return torch.where(live(Band(0, 0), x), x.real.to(x.dtype), x)


def finish(x, part, rest):
    if not isinstance(rest, str):
        return keep(x, part, rest or 0)
    x = keep(x, part)
    x = torch.where(live(part, x), x, x.mH if rest == "hermitian" else x.mT)
    return real_diagonal(x) if rest == "hermitian" else x


def positions(part, rows, columns, packing):
    mask = live(part, torch.empty(rows, columns))
    return mask.nonzero().T if packing == "row" else mask.T.nonzero().T.flip(0)


class Twin:
    def tril(x, k=0, fill=0):
        return keep(x, Lower(k), fill)

    def triu(x, k=0, fill=0):
        return keep(x, Upper(k), fill)

    def band(x, lowest, highest, fill=0):
        return keep(x, Band(lowest, highest), fill)

    def copy_triangle(x, part, rest=None):
        return finish(x, part, rest)

    def mirror(x, part, hermitian=False):
        return finish(x, part, "hermitian" if hermitian else "mirror")

    def matmul(a, b, alpha=1, beta=1, addend=None, row_scale=None, column_scale=None, **parts):
        left = keep(a[None] if a.ndim == 1 else a, parts.get("a_part"))
        c = alpha * left @ keep(b[:, None] if b.ndim == 1 else b, parts.get("b_part"))
        if row_scale is not None:
            c = c * torch.atleast_1d(row_scale)[..., None]
        if column_scale is not None:
            c = c * torch.atleast_1d(column_scale)[..., None, :]
        if addend is not None:
            shape = c.squeeze([axis for axis, x in ((-2, a), (-1, b)) if x.ndim == 1]).shape
            c = c + beta * addend.expand(shape).reshape(c.shape)
        c = real_diagonal(c) if parts.get("real_diagonal") else c
        c = finish(c, parts.get("out_part"), parts.get("rest"))
        return c.squeeze([axis for axis, x in ((-2, a), (-1, b)) if x.ndim == 1])

    def symm(a, b, part, left=True, rest="mirror", **options):
        whole = finish(a, part, rest)
        return Twin.matmul(*((whole, b) if left else (b, whole)), **options)

    def hemm(**arguments):
        return Twin.symm(**arguments, rest="hermitian")

    def syr2k(a, b, part, alpha=1, beta=1, addend=0, rest=None):
        return finish(alpha * (a @ b.mT + b @ a.mT) + beta * addend, part, rest)

    def her2k(a, b, part, alpha=1, beta=1, addend=0, rest=None):
        half = alpha * a @ b.mH
        return finish(real_diagonal(half + half.mH + beta * addend), part, rest)

    def inverse(a, part):
        return keep(torch.linalg.inv(keep(a, part)), type(part)())

    def solve_triangular(a, b, part, left=True):
        return Twin.inverse(a, part) @ b if left else b @ Twin.inverse(a, part)

    def cholesky(a, part):
        return torch.linalg.cholesky((a + a.mH) / 2, upper=not part.is_lower)

    def cholesky_inverse(factor, part):
        root = Twin.inverse(factor, part)
        return root.mH @ root if part.is_lower else root @ root.mH

    def cholesky_solve(factor, b, part):
        return Twin.cholesky_inverse(factor, part) @ b

    def pack(x, part, packing="row"):
        rows, columns = positions(part, *x.shape[-2:], packing)
        return keep(x, part)[..., rows, columns]

    def unpack(x, n, part, m=None, packing="row", rest=None):
        m, held = m or n, part
        if x.shape[-1] != part.count(n, m):
            held = Lower(part.k - 1) if part.is_lower else Upper(part.k + 1)
        index = torch.zeros(n, m, dtype=torch.long)
        index[tuple(positions(held, n, m, packing))] = torch.arange(x.shape[-1])
        return finish(x[..., index.to(x.device)], part, rest)


@dataclass(repr=False)
class Case:
    name: str
    shapes: dict
    options: dict = field(default_factory=dict)

    def __repr__(self):
        return f"{self.name}{self.shapes}{self.options}".replace(" ", "").replace("'", "")

    def inputs(self, dtype=torch.float64, device="cpu", seed=0):
        generator = torch.Generator().manual_seed(seed)
        found = [
            torch.randn(shape, dtype=dtype, generator=generator) for shape in self.shapes.values()
        ]
        if self.name in ("inverse", "solve_triangular") or self.name.startswith("cholesky"):
            found[0] = found[0] / 4 + 2 * torch.eye(found[0].shape[-1])
        return [x.to(device) for x in found]

    def ours(self, *inputs, **more):
        tensors = {name: inputs[index] for index, name in enumerate(self.shapes)}
        if self.name == "cholesky":
            # Its derivatives are only those along Hermitian matrices.
            tensors["a"] = (tensors["a"] + tensors["a"].mH) / 2
        return getattr(trihip, self.name)(**tensors, **self.options, **more)

    def twin(self, *inputs):
        tensors = dict(zip(self.shapes, inputs, strict=True))
        return getattr(Twin, self.name)(**tensors, **self.options)


def case(name, **arguments):
    """A tuple is the shape of a tensor."""
    shapes = {key: value for key, value in arguments.items() if isinstance(value, tuple)}
    return Case(name, shapes, {key: x for key, x in arguments.items() if key not in shapes})


UNIT = Lower(unit=True)

# The first of each operator has all its options.
SAMPLES = [
    case("band", x=(2, 3, 5), lowest=-1, highest=2, fill=-3),
    case("copy_triangle", x=(2, 4, 4), part=Upper(), rest="hermitian"),
    case(
        "matmul",
        a=(2, 3, 4),
        b=(4, 5),
        addend=(5,),
        row_scale=(2, 3),
        column_scale=(5,),
        alpha=2,
        beta=-0.5,
        a_part=Lower(1, unit=True),
        b_part=Band(-1, 2),
        out_part=Upper(-1),
        rest=7,
    ),
    case("symm", a=(4, 4), b=(2, 4, 3), addend=(3,), alpha=2, beta=-0.5, part=Lower()),
    case("syr2k", a=(2, 4, 3), b=(4, 3), addend=(4,), alpha=2, beta=3, part=Upper(-1), rest=7),
    case("solve_triangular", a=(4, 4), b=(2, 4, 3), part=Lower()),
    case("inverse", a=(2, 4, 4), part=Upper()),
    case("cholesky", a=(2, 4, 4), part=Lower()),
    case("cholesky_solve", factor=(4, 4), b=(2, 4, 3), part=Lower()),
    case("cholesky_inverse", factor=(2, 4, 4), part=Upper()),
    case("pack", x=(2, 3, 5), part=Upper(1, unit=True), packing="column"),
    case("unpack", x=(2, 10), n=4, part=UNIT, rest="mirror"),
]

CASES = [
    *SAMPLES,
    case("tril", x=(4, 3), k=-1, fill=2.5),
    case("triu", x=(2, 3, 4), k=1),
    case("copy_triangle", x=(3, 5), part=Lower(1, unit=True), rest=4),
    case("copy_triangle", x=(3, 5), part=Upper(2)),
    case("mirror", x=(4, 4), part=Lower()),
    case("mirror", x=(4, 4), part=Upper(2)),
    case("mirror", x=(4, 4), part=Lower(-1), hermitian=True),
    case("mirror", x=(4, 4), part=UNIT, hermitian=True),
    case("matmul", a=(2, 1, 3, 4), b=(3, 4, 2)),
    case("matmul", a=(3, 3), b=(2, 3, 4), a_part=Lower(), row_scale=(3,)),
    case("matmul", a=(2, 2, 3, 4), b=(4, 4), b_part=Upper(unit=True), row_scale=(2, 1, 3)),
    case("matmul", a=(4, 3), b=(3, 4), addend=(4, 4), beta=3, out_part=Lower(), rest="mirror"),
    case("matmul", a=(3, 2), b=(2, 3), row_scale=(3,), out_part=Upper(), rest="hermitian"),
    case("matmul", a=(4, 2), b=(2, 3), addend=(), out_part=Lower(), real_diagonal=True),
    case("matmul", a=(5, 2), b=(2, 5), out_part=Band(-2, 0), row_scale=(), column_scale=(1,)),
    case("matmul", a=(2, 3, 4), b=(4,), addend=(3,), a_part=Upper()),
    case("matmul", a=(4,), b=(2, 4, 3), addend=(2, 1), column_scale=(3,), b_part=UNIT),
    case("matmul", a=(4,), b=(4,), addend=()),
    case("symm", a=(2, 3, 3), b=(3,), addend=(3,), part=UNIT, left=False),
    case("hemm", a=(2, 3, 3), b=(3, 2), part=Upper()),
    case("hemm", a=(3, 3), b=(2, 2, 3), part=Lower(), left=False),
    case("her2k", a=(3, 2), b=(2, 3, 2), addend=(3, 3), part=Lower(), rest="hermitian"),
    case("solve_triangular", a=(2, 3, 3), b=(4, 3), part=Upper(unit=True), left=False),
    case("solve_triangular", a=(3, 3), b=(2, 4, 3), part=Lower(), left=False),
    case("solve_triangular", a=(2, 3, 3), b=(3,), part=Upper()),
    case("solve_triangular", a=(3, 3), b=(3,), part=UNIT, left=False),
    case("inverse", a=(4, 4), part=UNIT),
    case("cholesky", a=(3, 3), part=Upper()),
    case("cholesky_solve", factor=(2, 3, 3), b=(3,), part=Upper()),
    case("cholesky_inverse", factor=(3, 3), part=Lower()),
    case("pack", x=(4, 3), part=Lower(-1)),
    case("unpack", x=(6,), n=4, part=UNIT, packing="column", rest="hermitian"),
    case("unpack", x=(6,), n=4, part=Upper(1), rest="mirror"),
    case("unpack", x=(9,), n=3, m=4, part=Upper(), rest=-1),
]

every_case = pytest.mark.parametrize("case", CASES, ids=repr)
every_operator = pytest.mark.parametrize("case", SAMPLES, ids=lambda case: case.name)


def with_grad(inputs):
    return [x.detach().requires_grad_() for x in inputs]


def value_and_gradients(function, inputs):
    inputs = with_grad(inputs)
    result = function(*inputs)
    weights = torch.randn(result.shape, dtype=result.dtype, generator=torch.manual_seed(1))
    return result, torch.autograd.grad(result, inputs, weights.to(result.device))
