"""A query as data: its name and options, which are constants, and its inputs and results, which are tables by name."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core, _inputs, _units
from .._arguments import Arguments
from .._context import Context
from .._kinds import Array, Kind, Shape, adopt
from .._shapes import Arrays
from .._turns import Turn

Tables: TypeAlias = dict[str, Array]
"""Arrays of two axes. The items of a list "attributes" are "attributes[0]", "attributes[1]", ..."""

Option: TypeAlias = int | float | str | tuple[float, ...]

POINTS, IDS = "tree.points", "tree.ids"

_OF_QUERIES = ("query_ids", "query_attributes", "d_densities", "d_means")
_OF_OWNERS = ("radii", "lengths", "found_lengths", "d_smoothing_lengths")  # In a gather, queries own the lengths.
_ONE_OR_EACH = {"radius": "radii", "smoothing_lengths": "lengths"}


class Call(NamedTuple):
    query: str
    options: tuple[tuple[str, Option], ...] = ()

    def option(self, name: str) -> Any:
        return dict(self.options).get(name)


def particles_of(name: str, mode: object, has_queries: bool) -> str:
    """The positions that the input of this name has a row for each of."""
    if name in ("queries", "others"):
        return name
    if name == "other_weights":
        return "others"
    if name.startswith(("attached.", "background.")):
        return name.partition(".")[0] + ".points"
    of_queries = name.partition("[")[0] in _OF_QUERIES or (name in _OF_OWNERS and mode in (None, "gather"))
    return "queries" if of_queries and has_queries else POINTS


def items(tables: Tables, name: str) -> list[Array]:
    count = sum(key.startswith(f"{name}[") for key in tables)
    return [tables[f"{name}[{number}]"] for number in range(count)]


class Table(NamedTuple):
    """A result that may be a placeholder, in the form in which `_core` gives the others."""

    values: Array
    rows: int
    columns: int
    dtype: str


class StagedKind(Kind):
    """A framework's arrays, which may be placeholders. Inputs stay as they are, and results are `Table`s."""

    def adopt(self, value: Array) -> tuple[Kind, Array]:
        raise NotImplementedError

    def is_variable(self, value: object) -> bool:
        """Whether this value cannot serve as a constant."""
        raise NotImplementedError

    def repeat(self, number: Array, count: int) -> Array:
        raise NotImplementedError

    def with_adjacent_columns(self, array: Array) -> Array:
        return array

    def export(self, array: Array, stream: int) -> Array:
        return array if array.ndim == 2 else array[:, None]

    def wrap(self, result: Any, shape: Shape, fits_int32: bool = False) -> Array:
        return result.values.reshape(shape)

    def small_column(self, result: Any) -> Array:
        return self.column(result)

    def as_results(self, tables: Tables) -> dict[str, Any]:
        return {name: Table(values, *values.shape, self.dtype(values)) for name, values in tables.items()}  # type: ignore[call-arg]


@functools.cache
def _context() -> Context:
    return Context(device="cpu", threads=1)


def _empty_tree(dimensions: int, dtype: str, box: Sequence[float] = ()) -> _core.Tree:
    points = np.empty((0, dimensions), dtype)
    return _core.Tree(_context()._core, lambda: None, points=points, box=list(box), ids=None)


class Recorder(Arguments):
    """Notes each argument as the library asks for it, so that it is checked and converted as in any other call."""

    def __init__(self, parameters: dict[str, Any], kind: StagedKind, points: Array, unit: _units.Unit | None) -> None:
        for name, each in _ONE_OR_EACH.items():
            if kind.is_variable(value := parameters.get(name)) and _inputs.is_scalar(value):
                queries = parameters.get("queries")
                of_queries = particles_of(each, parameters.get("mode"), queries is not None) == "queries"
                rows = (kind.adopt(_units.strip(queries, "queries"))[1] if of_queries else points).shape[0]
                parameters = {**parameters, name: kind.repeat(value, rows)}
        super().__init__(parameters, kind, kind.dtype(points), 0, unit, _context()._turn)
        self._adopt = kind.adopt
        self._options: dict[str, Option] = {}
        self._tables: Tables = {POINTS: points}

    def record(self, query: str) -> tuple[Call, Tables]:
        with self._turn.lock:
            _empty_tree(1, "float32").ask_for_arguments(query, self)
        return Call(query, tuple(self._options.items())), self._tables

    def plain(self, conversion: str, name: str) -> object:
        value: Any = super().plain(conversion, name)
        if value != []:
            self._options[name] = tuple(value) if isinstance(value, list) else value
        return value

    def choice(self, name: str, choices: Sequence[str]) -> int:
        chosen = super().choice(name, choices)
        self._options[name] = choices[chosen]
        return chosen

    def points(self, name: str) -> object:
        return self._note(name, super().points(name))

    def field(self, name: str) -> object:
        return self._note(name, super().field(name))

    def fields(self, name: str) -> list[object]:
        return [self._note(f"{name}[{number}]", each) for number, each in enumerate(super().fields(name))]

    def _note(self, name: str, table: Array) -> object:
        if table is None:
            return None
        self._tables[name] = table
        return np.empty((0, 1), "float32")


class Replay:
    """The arguments of a recorded call, for `_core` to ask for again."""

    def __init__(self, call: Call, inputs: Tables, stream: int, turn: Turn) -> None:
        self._call, self._inputs, self._stream, self._turn = call, inputs, stream, turn
        self.values = {*dict(call.options), *(name.partition("[")[0] for name in inputs)} - {POINTS, IDS}

    def plain(self, conversion: str, name: str) -> object:
        return self._call.option(name)

    def choice(self, name: str, choices: Sequence[str]) -> int:
        return choices.index(self._call.option(name))

    def points(self, name: str) -> object:
        return self._exported(self._inputs[name])

    field = points

    def fields(self, name: str) -> list[object]:
        return [self._exported(each) for each in items(self._inputs, name)]

    def compare_ranks(self) -> None:
        self._turn.meet()

    def _exported(self, table: Array) -> object:
        kind, array = adopt(table)
        return kind.export(kind.with_adjacent_columns(array), self._stream)


def run_on_nothing(call: Call, inputs: Tables, box: Sequence[float]) -> Arrays:
    """The results for inputs of the same forms that have no rows. They show which arrays there are, and their types."""
    empty = {name: np.empty((0, table.shape[1]), table.dtype) for name, table in inputs.items()}
    turn = _context()._turn
    with turn.lock:
        tree = _empty_tree(empty[POINTS].shape[1], empty[POINTS].dtype.name, box)
        return tree.query(call.query, Replay(call, empty, 0, turn), dict)
