"""Causal products.

In the operators a state is always (..., sequences, Dk, Dv), so that its batch axes come first.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NoReturn, TypeAlias, TypeVar

import torch
from torch import Tensor

from .. import _core, _numbers
from .._dispatch import run
from ._arguments import Flag, Kind, Number, Operand, OptionalOperand, tensor
from ._functions import public, store
from ._operator import Operator, Returned, Shape
from ._registry import register
from .matmul import AUTOCAST_TYPES

_Call = TypeVar("_Call", bound="_Recurrence")


class _Indices(Kind):
    """A tensor, so that a compiled graph serves any offsets. But it is no operand: it may be on
    another device, and has no batch axes, shards or derivative."""

    is_tensor = False


def _offsets(name: str, value: Any, first: Tensor) -> Tensor | None:
    if value is None or isinstance(value, Tensor):
        return value
    return torch.tensor(_numbers.offsets(value), dtype=torch.int64, device="cpu")


Offsets: TypeAlias = Annotated[Tensor | None, _Indices(("Tensor? {}",), _offsets)]


class _Recurrence(Operator):
    """What the two operators share."""

    q: Tensor
    k: Tensor
    v: Tensor
    log_decay: Tensor | None
    state: Tensor | None
    offsets: Tensor | None
    has_final_state: bool

    results = ("result", "final_state")
    extras = ("beta", "log_decay", "state")
    axes: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("q", "k"), "td"),
        **dict.fromkeys(("v", "result"), "te"),
        **dict.fromkeys(("beta", "log_decay"), "t"),
        **dict.fromkeys(("state", "final_state"), "sde"),
    }

    def result_shape(self) -> Shape:
        batch = torch.broadcast_shapes(*(x.shape[:-2] for x in (self.q, self.k, self.v)))
        return (*batch, *self.v.shape[-2:])

    def other_results(self) -> Mapping[str, tuple[Shape, torch.dtype]]:
        """A final state that is not wanted has no sequence."""
        sequences = 1 if self.offsets is None else self.offsets.shape[0] - 1
        sizes = (sequences if self.has_final_state else 0, self.q.shape[-1], self.v.shape[-1])
        return {"final_state": ((*self.result_shape()[:-2], *sizes), torch.float32)}

    def with_valid_values(self: _Call) -> _Call:
        return self if self.offsets is None else self.replace(offsets=self.offsets.zero_())

    def as_given(self, state: Tensor) -> Tensor:
        """A state of the operator's, with the axes that the public functions have."""
        return state.squeeze(-3) if self.offsets is None else state.movedim(-3, 0)

    def launch(self) -> Returned:
        def call(final_state: Tensor | None) -> Tensor:
            state = None if self.state is None else self.as_given(self.state)
            arguments = [*(vars(self) | {"state": state}).values()][:-1]
            return run(getattr(_core, self.name), None, *arguments, final_state)

        if not self.has_final_state:
            return call(None), *self.new_other_results()
        # The planner refuses bad shapes and offsets more clearly than allocating the state would.
        _core.plan(lambda: call(None), None)
        (final_state,) = self.new_other_results()
        return call(self.as_given(final_state)), final_state

    def autocast(self: _Call, lower: torch.dtype) -> _Call:
        """The gates and the states keep their precision."""
        inputs = {"q": self.q, "k": self.k, "v": self.v}
        return self.replace(
            **{name: x.to(lower) for name, x in inputs.items() if x.dtype in AUTOCAST_TYPES}
        )

    def finish(self, out: Tensor | None, final_state: Any) -> Tensor:
        """Does a public function's call, whose state is still as it was given."""
        call, state = self, self.state
        if state is not None:
            if state.ndim < (2 if self.offsets is None else 3):
                axes = "..., Dk, Dv" if self.offsets is None else "sequences, ..., Dk, Dv"
                raise ValueError(f"state has shape {list(state.shape)}, but it must be [{axes}]")
            if final_state is not None and torch.is_grad_enabled():
                # The backward pass reads it, and the final state may be written over it.
                state = state.clone()
            moved = state.unsqueeze(-3) if self.offsets is None else state.movedim(0, -3)
            call = self.replace(state=moved)
        result, last = call.dispatch()
        if final_state is None:
            return store(out, result, 2)
        final_state, last = tensor("final_state", final_state), self.as_given(last)
        if final_state.dtype != last.dtype:
            raise TypeError(f"final_state has type {final_state.dtype}, but it must be float32")
        if (final_state.shape, final_state.device) != (last.shape, last.device):
            raise ValueError(
                f"final_state has shape {list(final_state.shape)} on {final_state.device}, but it"
                f" must be {list(last.shape)} on {last.device}"
            )
        result = store(out, result, 2)
        final_state.copy_(last)
        return result


@register("causal_matmul")
@dataclass(eq=False)
class CausalMatmul(_Recurrence):
    q: Operand
    k: Operand
    v: Operand
    log_decay: OptionalOperand
    state: OptionalOperand
    scale: Number
    offsets: Offsets
    reverse: Flag
    has_final_state: Flag

    def splits(self) -> str:
        return "de"

    def saved(self, needs: Collection[str]) -> Collection[str]:
        return ("q", "k", "v", "log_decay", "state")

    def backward_of_all(
        self, grads: Mapping[str, Tensor], results: Mapping[str, Any], needs: Collection[str]
    ) -> dict[str, Tensor]:
        """The gradient of the state is itself a state: it takes the tokens in the other order, and
        adds `outer(q, grad)` for each."""
        grad, scale = grads.get("result"), self.scale
        last = grads.get("final_state") if self.has_final_state else None
        if grad is None or scale == 0:
            grad, scale = torch.zeros_like(self.v).expand(self.result_shape()), 1
        # Contiguous features load several times faster, and the gradient of a sum lacks them.
        grad = grad if grad.stride(-1) == 1 else grad.contiguous()
        q, k, v = self.q, self.k, self.v
        back = self.replace(
            log_decay=self._next_log_decay(),
            state=None if last is None else last / scale,
            scale=scale,
            reverse=not self.reverse,
        )

        found, of_decay = {}, "log_decay" in needs
        if "v" in needs or "state" in needs:
            product = back.replace(q=k, k=q, v=grad, has_final_state="state" in needs)
            found["v"], first = product.dispatch()
            if "state" in needs:
                found["state"] = first * (scale * self._first_decay())
        if of_decay:
            # Its gradient is a long sum of differences, which would lose every digit of 16 bits.
            q, k, v, grad = q.float(), k.float(), v.float(), grad.float()
        if "q" in needs or of_decay:
            product = self._transposed(grad, v, k).replace(
                scale=scale, has_final_state=of_decay and last is not None
            )
            found["q"], final_state = product.dispatch()
        if "k" in needs or of_decay:
            found["k"] = back._transposed(v, grad, q)()
        if of_decay:
            terms = (q * found["q"] - k * found["k"]).sum(-1)
            start = None if last is None else (final_state.mT * last).sum((-2, -1))
            found["log_decay"], _ = self._running_sum(terms, start, not self.reverse)
        return {name: found[name] for name in needs}

    def jvp_of_all(
        self, tangents: Mapping[str, Tensor], results: Mapping[str, Tensor]
    ) -> dict[str, Tensor]:
        result, last = (torch.zeros_like(results[name]) for name in self.results)
        terms = []
        if "q" in tangents:
            result = result + self.replace(q=tangents["q"], has_final_state=False)()
        if "k" in tangents:
            terms.append(self.replace(k=tangents["k"], state=None).dispatch())
        if "v" in tangents or "state" in tangents:
            v = tangents["v"] if "v" in tangents else torch.zeros_like(self.v)
            terms.append(self.replace(v=v, state=tangents.get("state")).dispatch())
        if "log_decay" in tangents:
            # Token j reaches token i with the factor exp(G[i] - G[j]), where G is the running sum.
            sums, total = self._running_sum(tangents["log_decay"].float(), None, self.reverse)
            wide = self.replace(q=self.q.float(), k=self.k.float(), v=self.v.float())
            plain = wide.dispatch()
            earlier = wide.replace(v=sums[..., None] * wide.v, state=None).dispatch()
            result = result + (sums[..., None] * plain[0] - earlier[0]).to(result.dtype)
            if self.has_final_state:
                last = last + total * plain[1] - earlier[1]
        for term, state in terms:
            result, last = result + term, last + state
        return {"result": result, "final_state": last}

    def _transposed(self, q: Tensor, k: Tensor, v: Tensor) -> "CausalMatmul":
        """With the transpose of its state, and these tokens."""
        state = None if self.state is None else self.state.mT
        return self.replace(q=q, k=k, v=v, state=state, has_final_state=False)

    def _running_sum(self, x: Tensor, start: Tensor | None, reverse: bool) -> Returned:
        """Within each sequence, and each one's total. `start` has a number for each sequence."""
        x = x[..., None]
        ones, state = torch.ones_like(x), None if start is None else start[..., None, None]
        sums, totals = CausalMatmul(
            ones, ones, x, None, state, 1, self.offsets, reverse, True
        ).dispatch()
        return sums[..., 0], totals

    def _decay_at_boundaries(self, log_decay: Tensor) -> Tensor:
        """For each of the T + 1 places between tokens, the log decay of the token taken next."""
        zero = torch.zeros_like(log_decay[..., :0].sum(-1, keepdim=True))
        return torch.cat([zero, log_decay] if self.reverse else [log_decay, zero], -1)

    def _next_log_decay(self) -> Tensor | None:
        """Each token's is that of the next one in its sequence, or zero."""
        if self.log_decay is None:
            return None
        between = self._decay_at_boundaries(self.log_decay)
        if self.offsets is not None:
            between = between.index_fill(-1, self.offsets.to(between.device, torch.int64), 0)
        return between[..., :-1] if self.reverse else between[..., 1:]

    def _first_decay(self) -> Tensor | int:
        """That of each sequence's first token, or 1 if it has none, with the axes of a state."""
        if self.log_decay is None:
            return 1
        between = self._decay_at_boundaries(self.log_decay)
        if self.offsets is None:
            first = between[..., -1:] if self.reverse else between[..., :1]
        else:
            offsets = self.offsets.to(between.device, torch.int64)
            first = between.index_select(-1, offsets[1:] if self.reverse else offsets[:-1])
            first = first.masked_fill(offsets[1:] == offsets[:-1], 0)
        return first.float().exp()[..., None, None]


@register("delta_rule")
@dataclass(eq=False)
class DeltaRule(_Recurrence):
    q: Operand
    k: Operand
    v: Operand
    beta: Operand
    log_decay: OptionalOperand
    state: OptionalOperand
    scale: Number
    offsets: Offsets
    reverse: Flag
    has_final_state: Flag

    def splits(self) -> str:
        return "e"

    def backward_of_all(self, *arguments: Any, **named: Any) -> NoReturn:
        raise NotImplementedError(
            "delta_rule has no derivatives, and serves only inference: call it under"
            " torch.no_grad(), or detach its arguments"
        )

    jvp_of_all = backward_of_all


@public
def causal_matmul(out: Tensor | None, *arguments: Any) -> Tensor:
    *given, final_state = arguments
    return CausalMatmul.of(*given, final_state is not None).finish(out, final_state)


@public
def delta_rule(out: Tensor | None, *arguments: Any) -> Tensor:
    *given, final_state = arguments
    return DeltaRule.of(*given, final_state is not None).finish(out, final_state)
