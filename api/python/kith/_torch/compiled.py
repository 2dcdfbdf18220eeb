"""Kith's calls under torch.compile, as two operators: one builds a tree, and one runs any query.

torch.compile cannot read Kith's own code. So each call goes into the graph whole, and is then run on placeholders.
"""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .. import _functions, _inputs
from .._context import context_for
from .._kinds import Array
from .._results import Densities, Neighbours
from .._staged.calls import POINTS, Call, Tables
from .._staged.derivatives import Use
from .._staged.forms import forms_of
from .._staged.twin import torch_graph
from .._tree import Tree
from .handles import handle_of
from .tree import Tensors, TorchTwin, run_now

_QUERIES = ("knn", "fof", "radius_counts", "density")
_ARRAYS = ("points", "queries", "ids", "query_ids", "attributes", "masses", "field", "radius", "smoothing_lengths")

# ---- The operators


@torch.library.custom_op("kith::build", mutates_args=())  # type: ignore[untyped-decorator]
def _build(points: torch.Tensor, ids: torch.Tensor | None, box: str, device: str) -> torch.Tensor:
    return handle_of(Tree._for_one_query(context_for(None, device, None), points, json.loads(box), ids))  # type: ignore[arg-type]


@_build.register_fake  # type: ignore[untyped-decorator]
def _(points: torch.Tensor, ids: torch.Tensor | None, box: str, device: str) -> torch.Tensor:
    return torch.empty(1, dtype=torch.int64, device="cpu")


def _parsed(description: str, tables: list[torch.Tensor]) -> tuple[Call, Tables]:
    query, options, names = json.loads(description)
    return Call(query, tuple(options.items())), dict(zip(names, tables, strict=True))


@torch.library.custom_op("kith::query", mutates_args=())  # type: ignore[untyped-decorator]
def _query(handle: torch.Tensor, description: str, tables: list[torch.Tensor]) -> list[torch.Tensor]:
    call, inputs = _parsed(description, tables)
    results = run_now(handle, call, inputs)
    return [results[name] for name in forms_of(call, inputs)]


@_query.register_fake  # type: ignore[untyped-decorator]
def _(handle: torch.Tensor, description: str, tables: list[torch.Tensor]) -> list[torch.Tensor]:
    call, inputs = _parsed(description, tables)
    forms = forms_of(call, inputs).values()
    return [inputs[POINTS].new_empty(rows, columns, dtype=getattr(torch, dtype)) for rows, columns, dtype in forms]


class GraphTwin(TorchTwin):
    is_traced = True

    @staticmethod
    def of(points: Array, box: Any, ids: Array | None, device: str, queries: Array | None = None) -> "GraphTwin":
        """The tree is float64 if its points are, or if `queries` are."""
        precision = "float64" if _inputs.holds_float64(queries) else None
        table: Array = _inputs.points(points, "points", 0, precision, Tensors(points.device).adopt).exported
        handle = _build(table.detach(), ids, json.dumps(_inputs.box(box)), device)
        return GraphTwin(handle, table.clone(), box, ids is not None)

    def run(self, call: Call, inputs: Tables, use: Use = "only") -> Tables:
        description = json.dumps([call.query, dict(call.options), list(inputs)])
        results = _query(self.handle, description, [table.detach() for table in inputs.values()])
        return dict(zip(forms_of(call, inputs), results, strict=True))


# ---- The calls that go into the graph whole. They take and give only tensors and constants.


@contextlib.contextmanager
def _in_graph() -> Iterator[None]:
    torch_graph.is_open = True
    try:
        yield
    finally:
        torch_graph.is_open = False


def _constant(value: Any) -> Any:
    """A number that has changed between calls comes as a symbol. Asking its value compiles anew for each one."""
    if isinstance(value, list | tuple):
        return [_constant(item) for item in value]
    return (
        int(value) if isinstance(value, torch.SymInt) else float(value) if isinstance(value, torch.SymFloat) else value
    )


def _constants(given: dict[str, Any]) -> dict[str, Any]:
    return {name: _constant(value) for name, value in given.items()}


def _flattened(result: Any) -> list[torch.Tensor]:
    if isinstance(result, Neighbours):
        return [*result, *result.attributes]
    return [each for each in vars(result).values() if each is not None] if isinstance(result, Densities) else [result]


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_function(name: str, given: dict[str, Any]) -> list[torch.Tensor]:
    with _in_graph():
        return _flattened(getattr(_functions, name)(**_constants(given)))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_constructor(given: dict[str, Any]) -> list[torch.Tensor]:
    bound = inspect.signature(Tree).bind(**_constants(given))
    bound.apply_defaults()
    twin = GraphTwin.of(*(bound.arguments[name] for name in ("points", "box", "ids", "device")))
    return [twin.handle, twin.points]


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_method(name: str, tree: list[Any], given: dict[str, Any]) -> list[torch.Tensor]:
    with _in_graph():
        return _flattened(getattr(Tree._of_twin(GraphTwin(*_constant(tree))), name)(**_constants(given)))


# ---- What torch.compile reads


def _unflattened(name: str, tensors: list[torch.Tensor]) -> Any:
    if name == "knn":
        found = Neighbours(tensors[0], tensors[1])
        found.attributes = tuple(tensors[2:])
        return found
    return Densities(*tensors) if name == "density" else tensors[0]


def _suits_graph(name: str, value: Any) -> bool:
    if isinstance(value, list | tuple):
        return (name == "attributes" or name not in _ARRAYS) and all(_suits_graph(name, item) for item in value)
    if isinstance(value, torch.Tensor):
        return name in _ARRAYS
    if name in ("axis_name", "tree_order"):
        return not value
    return value is None or isinstance(value, bool | int | float | str | torch.dtype)


def call(function: Callable[..., Any], plainly: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Puts a call of `function` into the graph or, if it cannot go there, breaks the graph to call `plainly`."""
    name = function.__name__
    if name in _QUERIES or (name == "__init__" and isinstance(args[0], Tree)):
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        given = dict(zip(names, args), **kwargs)
        is_bound = len(given) == len(args) + len(kwargs)
        tree = given.pop("self", None)
        if is_bound and all(_suits_graph(key, value) for key, value in given.items()):
            if tree is None:
                return _unflattened(name, _call_function(name, given))
            if name == "__init__":
                handle, points = _call_constructor(given)
                tree._twin = TorchTwin(handle, points, given.get("box"), given.get("ids") is not None)
                return None
            if isinstance(twin := tree._twin, TorchTwin) and not twin.has_ranks:
                parts = [twin.handle, twin.points, twin.given_box, twin.has_ids]
                return _unflattened(name, _call_method(name, parts, given))
    return _outside_graph(plainly, args, kwargs)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_graph(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)
