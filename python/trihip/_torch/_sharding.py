"""DTensor: each device runs the operator on its own block.

DTensor's own rules give every device the same options, but a block's diagonals are not those of the
whole matrix. So these operators have a handler, which shifts them by where the block starts.
"""

import math
from typing import Any, TypeAlias

from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from . import _fake
from ._operator import Operator, Returned, Shape
from ._registry import OPERATORS

# A letter of `Operator.axes`, or a batch axis, counted back from the last.
Axis: TypeAlias = str | int


def register() -> None:
    for overload in OPERATORS:
        DTensor._op_dispatcher._custom_op_handlers[overload] = _handle


def _handle(overload: Any, values: tuple[Any, ...], keywords: object) -> Returned:
    call = OPERATORS[overload].unflatten(values)
    tensors = call.tensors()
    mesh = _common_mesh(tensors)
    # Every device must refuse a bad call, or the others would wait for it.
    _fake.check(call)
    results = {"result": (call.result_shape(), call.result_type()), **call.other_results()}
    shapes = {name: tuple(shape) for name, (shape, _) in results.items()}
    axes, sizes = _label(call, {name: x.shape for name, x in tensors.items()} | shapes)
    cuts = [_cut(call, axes, mesh_axis) for mesh_axis in range(mesh.ndim)]

    def placements(name: str, otherwise: Any) -> list[Any]:
        own = axes[name]
        return [
            Replicate() if cut is None else Shard(own.index(cut)) if cut in own else otherwise
            for cut in cuts
        ]

    if mesh.get_coordinate() is None:
        first = next(iter(tensors.values())).to_local()
        local = {name: first.new_empty(0, dtype=dtype) for name, (_, dtype) in results.items()}
    else:
        blocks = {name: _block(x, placements(name, Replicate())) for name, x in tensors.items()}
        local = call.replace(**blocks).shard(_starts(mesh, cuts, sizes)).all_results()

    def whole(name: str) -> DTensor:
        shape = shapes[name]
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return DTensor.from_local(
            local[name], mesh, placements(name, Partial()), shape=shape, stride=strides
        )

    return call.returning({name: whole(name) for name in results})


def _common_mesh(tensors: dict[str, Tensor]) -> Any:
    first, mesh = next((n, x.device_mesh) for n, x in tensors.items() if isinstance(x, DTensor))
    for name, x in tensors.items():
        if not isinstance(x, DTensor):
            raise TypeError(f"{name} is a plain tensor, but {first} is a DTensor: distribute it")
        if x.device_mesh != mesh:
            raise ValueError(f"{name} is on {x.device_mesh}, but {first} is on {mesh}")
    return mesh


def _label(
    call: Operator, shapes: dict[str, Shape]
) -> tuple[dict[str, list[Axis | None]], dict[Axis, int]]:
    """Each tensor's axes, with None for one that is broadcast; and each axis's size."""
    axes: dict[str, list[Axis]] = {}
    sizes: dict[Axis, int] = {}
    for name, shape in shapes.items():
        own: list[Axis] = [*range(-len(shape), 0), *call.axes[name]]
        axes[name] = own[len(own) - len(shape) :]
        for axis, size in zip(axes[name], shape, strict=True):
            if sizes.get(axis, 1) == 1:
                sizes[axis] = size
    labels = {
        name: [a if size == sizes[a] else None for a, size in zip(own, shapes[name], strict=True)]
        for name, own in axes.items()
    }
    return labels, sizes


def _cut(call: Operator, axes: dict[str, list[Axis | None]], mesh_axis: int) -> Axis | None:
    """The axis along which this axis of the mesh shares the work: one that leaves the most elements
    where they are. With none, each device does it all."""
    splits = call.splits()
    staying: dict[Axis, int] = {}
    for name, x in call.tensors().items():
        placement = x.placements[mesh_axis]
        # A subclass of Shard has its blocks in another order.
        axis = axes[name][placement.dim] if type(placement) is Shard else None
        if axis is not None and (
            axis in axes["result"] if isinstance(axis, int) else axis in splits
        ):
            staying[axis] = staying.get(axis, 0) + x.numel()
    return max(staying, key=staying.__getitem__, default=None)


def _block(x: DTensor, placements: list[Any]) -> Tensor:
    if list(x.placements) == placements:
        return x.to_local()
    if x.is_complex():
        # Collectives refuse a lazy conjugate, and only the block knows that it is one.
        block = x.to_local().resolve_conj()
        x = DTensor.from_local(block, x.device_mesh, x.placements, shape=x.shape, stride=x.stride())
    # The operator has its own derivatives. PyTorch 2.11 cannot move a tensor that requires one here.
    return x.detach().redistribute(None, placements).to_local()


def _starts(mesh: Any, cuts: list[Axis | None], sizes: dict[Axis, int]) -> dict[str, int]:
    """Each axis of the mesh in turn cuts what is left as `torch.chunk` does."""
    starts, left = dict.fromkeys(sizes, 0), dict(sizes)
    for cut, devices, index in zip(cuts, mesh.shape, mesh.get_coordinate(), strict=True):
        if cut is not None:
            chunk = (left[cut] + devices - 1) // devices
            start = min(index * chunk, left[cut])
            starts[cut], left[cut] = starts[cut] + start, min(chunk, left[cut] - start)
    return {axis: start for axis, start in starts.items() if isinstance(axis, str)}
