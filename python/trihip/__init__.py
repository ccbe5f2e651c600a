"""Triangular matrices on AMD GPUs, for PyTorch, CuPy and NumPy arrays.

Each function runs on its arrays' device and their library's current stream, takes any scratch
memory from that library, and returns `out`, or a new array of the same kind.

With PyTorch's tensors they have gradients, and work under `torch.compile`, autocast, `torch.func`
and DTensor, as the operators `torch.ops.trihip`.

Arrays in host memory, which include all of NumPy's, run on the CPU. It runs the GPU's kernels in
order to test them, and its products are about 60 times slower than NumPy's.
"""

from . import _dispatch, _imports, testing
from ._causal import causal_matmul, delta_rule
from ._cholesky import cholesky, cholesky_inverse, cholesky_solve
from ._core import Plan, __version__
from ._linear import inverse, matmul, solve_triangular
from ._masks import band, copy_triangle, mirror, tri, tril, triu
from ._packing import pack, tril_indices, triu_indices, unpack
from ._parts import Band, Lower, Upper
from ._planning import clear_tuning, load_tuning, plan
from ._symmetric import hemm, her2k, symm, syr2k

__all__ = [
    "Band",
    "Lower",
    "Plan",
    "Upper",
    "__version__",
    "band",
    "causal_matmul",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "clear_tuning",
    "copy_triangle",
    "delta_rule",
    "hemm",
    "her2k",
    "inverse",
    "load_tuning",
    "matmul",
    "mirror",
    "pack",
    "plan",
    "solve_triangular",
    "symm",
    "syr2k",
    "testing",
    "tri",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "unpack",
]

_imports.when_imported("torch", _dispatch.define_operators)
