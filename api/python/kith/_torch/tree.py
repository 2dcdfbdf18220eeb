"""A tree whose queries take part in autograd."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import torch

from .. import _inputs
from .._kinds import Array, Kind, adopt, on_host
from .._staged.calls import POINTS, Call, Recorder, Replay, StagedKind, Tables
from .._staged.derivatives import RULES, Use, rule_of
from .._staged.twin import is_tensor, needs_autograd, torch_graph
from .handles import handle_of, tree_of

if TYPE_CHECKING:
    from .._tree import Tree

_Result = TypeVar("_Result")


class Tensors(StagedKind):
    def __init__(self, device: torch.device) -> None:
        self._device = device

    def adopt(self, value: Array) -> tuple[Kind, Array]:
        if not is_tensor(value):
            array = on_host(value)
            value = torch.tensor(array.astype(array.dtype.newbyteorder("="), order="C"))
        return self, value.to(self._device)

    def is_variable(self, value: object) -> bool:
        return is_tensor(value)

    def repeat(self, number: Array, count: int) -> Array:
        return number.expand(count)

    def dtype(self, array: Array) -> str:
        return _inputs.dtype_name(array.dtype)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(torch, dtype))


class TorchTwin:
    """The handle of a tree, and the tensor of points that its gradients go to."""

    xp = torch
    is_traced = False

    def __init__(
        self, handle: torch.Tensor, points: torch.Tensor, box: Any, has_ids: bool, has_ranks: bool = False
    ) -> None:
        self.handle, self.points, self.given_box, self.has_ids, self.has_ranks = handle, points, box, has_ids, has_ranks

    @staticmethod
    def beside(tree: "Tree", points: Array, device: torch.device, is_kept: bool) -> "TorchTwin":
        """One that is kept has its own copy of the points, since the caller's may change."""
        kind = Tensors(device)
        table = kind.adopt(points)[1].to(getattr(torch, tree.dtype), copy=is_kept)
        return TorchTwin(handle_of(tree), table, tree._box, tree._has_ids, tree._turn.core.ranks > 1)

    @property
    def box(self) -> Sequence[float]:
        return _inputs.box(self.given_box)

    @property
    def size(self) -> int:
        return self.built().size if self.has_ranks else self.points.shape[0]

    @property
    def dimensions(self) -> int:
        return int(self.points.shape[1])

    @property
    def dtype(self) -> str:
        return "float32" if self.points.dtype == torch.float32 else "float64"

    def built(self) -> "Tree":
        return tree_of(self.handle)

    def takes(self, name: str, parameters: dict[str, Any]) -> bool:
        if torch_graph.is_open:
            return True
        queries = parameters.get("queries")
        gives_tensors = queries is None or is_tensor(queries)
        has_derivatives = rule_of(name, parameters.get("tree_order")) is not None
        return gives_tensors and has_derivatives and needs_autograd((self.points, *parameters.values()))

    def query(self, name: str, parameters: dict[str, Any], shape: Callable[[Any, Any], _Result]) -> _Result:
        queries = parameters.get("queries")
        kind = Tensors((self.points if queries is None else queries).device)
        given = Recorder(parameters, kind, kind.adopt(self.points)[1], None)
        call, inputs = given.record(name)
        if name in RULES and needs_autograd(inputs.values()):
            names: list[str] = []
            tensors = _Query.apply(self, call, list(inputs), names, *inputs.values())
            results = dict(zip(names, tensors, strict=True))
        else:
            results = self.run(call, inputs)
        return shape(given, kind.as_results(results))

    def run(self, call: Call, inputs: Tables, use: Use = "only") -> Tables:
        return run_now(self.handle, call, inputs)

    def origins(self, points: Array) -> Array:
        rows = torch.arange(points.shape[0], dtype=torch.int32, device=points.device)
        return torch.stack([torch.full_like(rows, self.built()._turn.core.rank if self.has_ranks else 0), rows], 1)

    def add_rows(self, count: int, rows: Array, terms: Array) -> Array:
        return terms.new_zeros(count, terms.shape[1]).index_add(0, rows, terms)


def run_now(handle: torch.Tensor, call: Call, inputs: Tables) -> Tables:
    """The results are on the device of the inputs."""
    tree, (kind, points) = tree_of(handle), adopt(inputs[POINTS])
    with tree._turn.of(call.query):
        return tree._run(
            call.query,
            Replay(call, inputs, tree._stream, tree._turn),
            lambda arrays: {name: kind.table(array).to(points.device) for name, array in arrays.items()},
        )


class _Query(torch.autograd.Function):  # type: ignore[misc]
    """Takes and gives tables in the order of their names. It fills the list of the results' names."""

    @staticmethod
    def forward(
        context: Any, twin: TorchTwin, call: Call, inputs: list[str], results: list[str], *tables: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        found, saved = RULES[call.query].forward(twin, call, dict(zip(inputs, tables, strict=True)))
        results += found
        context.query = twin, call, inputs, results, list(saved)
        context.save_for_backward(*tables, *saved.values())
        context.set_materialize_grads(False)
        context.mark_non_differentiable(*(table for table in found.values() if not table.is_floating_point()))
        return tuple(found.values())

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        twin, call, input_names, result_names, saved_names = context.query
        if torch.is_grad_enabled() and (call.query != "knn" or twin.has_ranks):
            raise RuntimeError("densities, and searches over several ranks, have first derivatives only")
        tables = context.saved_tensors
        inputs = dict(zip(input_names, tables, strict=False))
        saved = dict(zip(saved_names, tables[len(inputs) :], strict=True))
        given = {name: table for name, table in zip(result_names, cotangents, strict=True) if table is not None}
        constants = len(context.needs_input_grad) - len(inputs)
        wanted = [name for name, needed in zip(inputs, context.needs_input_grad[constants:], strict=True) if needed]
        found = RULES[call.query].backward(twin, call, inputs, saved, given, wanted)
        return *[None] * constants, *(found.get(name) if name in wanted else None for name in inputs)
