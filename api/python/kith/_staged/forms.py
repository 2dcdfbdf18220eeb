"""The shape and type of each result, which a compiler must know before the query runs.

A query that has an entry in `_FORMS` can be traced.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from .. import _inputs
from .._kinds import Array
from .._results import COUNTS
from .calls import POINTS, Call, Tables, items, particles_of, run_on_nothing

Capacity: TypeAlias = int | Mapping[str, int] | None

_INDICES = (  # Their padding is -1. That of all other results is 0.
    *("indices", "query_indices", "labels", "member_ids", "member_indices", "group_indices", "attached_group_indices"),
    *("first_subhaloes", "subhaloes.groups", "subhaloes.ranks", "subhaloes.parent_ranks", "subhaloes.most_bound_ids"),
    *("i", "j"),
)


class Form(NamedTuple):
    rows: int
    columns: int
    dtype: str


Forms: TypeAlias = dict[str, Form]


class _Query(NamedTuple):
    call: Call
    inputs: Tables
    box: Sequence[float]
    capacity: Capacity
    ranks: int

    def rows(self, like: str) -> int:
        """Those of an input of that name."""
        rows: int = self.inputs[particles_of(like, self.call.option("mode"), "queries" in self.inputs)].shape[0]
        return rows

    @property
    def queries(self) -> int:
        return self.rows("query_ids")

    @property
    def real(self) -> str:
        return _dtype(self.inputs[POINTS])

    def width(self, name: str) -> int:
        return int(self.inputs[name].shape[1]) if name in self.inputs else 1


def _dtype(table: Array) -> str:
    return _inputs.dtype_name(table.dtype)


def _room(value: object, holds: str) -> int:
    if value is None:
        raise TypeError(f"a traced result has a fixed size; pass capacity, the most {holds} that it may have")
    room = _inputs.integer(value, "capacity")
    if not 0 <= room < 2**31:
        raise ValueError(f"capacity is {room}, but it must be from 0 to 2^31 - 1")
    return room


def _knn(query: _Query) -> Forms:
    option, rows = query.call.option, query.queries
    columns = 1 if option("kth_only") else option("k")
    if columns < 1:
        raise ValueError(f"k is {columns}, but it must be at least 1")
    forms = {"distances": Form(rows, columns, query.real), "indices": Form(rows, columns, option("index_type"))}
    for number, attribute in enumerate(items(query.inputs, "attributes")):
        forms[f"attribute{number}"] = Form(rows, columns * attribute.shape[1], _dtype(attribute))
    if option("tree_order"):
        forms["query_indices"] = Form(rows, 1, "int64")
    return forms


def _add_at(query: _Query) -> Forms:
    width = 2 * query.width("terms") // query.width("targets")
    return {"sums": Form(query.rows(POINTS), width, _dtype(query.inputs["terms"]))}


def _dbscan(query: _Query) -> Forms:
    forms = {"labels": Form(query.rows(POINTS), 1, "int64")}
    if query.call.option("return_core"):
        forms["core"] = Form(query.rows(POINTS), 1, "int32")
    return forms


def _spanning_tree(query: _Query) -> Forms:
    edges = max(query.rows(POINTS) - (query.ranks == 1), 0)  # Of several ranks, the last has a row of padding.
    return {"i": Form(edges, 1, "int64"), "j": Form(edges, 1, "int64"), "length": Form(edges, 1, query.real)}


def _radius_search(query: _Query) -> Forms:
    entries = _room(query.capacity, "neighbours, of all queries together,")
    forms = {
        "offsets": Form(query.queries + 1, 1, "int64"),
        "indices": Form(entries, 1, query.call.option("index_type")),
    }
    if query.call.option("distances"):
        forms["distances"] = Form(entries, 1, query.real)
    return forms


def _density(query: _Query) -> Forms:
    forms = {
        "smoothing_lengths": Form(query.rows("lengths"), 1, query.real),
        "densities": Form(query.queries, query.width("masses"), query.real),
    }
    if "field" in query.inputs:
        forms["means"] = Form(query.queries, query.width("field"), query.real)
    return forms


def _density_gradient(query: _Query) -> Forms:
    names = [POINTS, "masses", *(name for name in ("queries", "field", "lengths") if name in query.inputs)]
    if query.call.option("length") is not None:
        names.append("lengths")
    return {f"d_{name.removeprefix('tree.')}": Form(query.rows(name), query.width(name), query.real) for name in names}


def _sum(query: _Query) -> Forms:
    terms = query.call.option("terms")
    if terms < 1:
        raise ValueError(f"terms is {terms}, but it must be at least 1")
    return {"found_radii": Form(query.rows("radii"), 1, query.real), "sums": Form(query.queries, terms, query.real)}


def _grid(query: _Query) -> Forms:
    dimensions = query.width(POINTS)
    shape = _inputs.grid_shape(query.call.option("cells"), dimensions, query.call.option("project"))
    if shape[0] % query.ranks != 0:
        raise ValueError(f"a traced grid has equal shares, but {query.ranks} ranks cannot divide {shape[0]} planes so")
    cells, corner = math.prod(shape) // query.ranks, Form(dimensions, 1, "float64")
    forms = {"densities": Form(cells, 1, "float64"), "low": corner, "high": corner}
    if "field" in query.inputs:
        forms["means"] = Form(cells, query.width("field"), "float64")
    return forms | {"first_plane": Form(1, 1, "int64"), "mass": Form(1, 1, "float64")}


def _pairs(query: _Query) -> Forms:
    found = run_on_nothing(query.call, query.inputs, query.box)
    return {name: Form(array.rows, array.columns, array.dtype) for name, array in found.items()}


def _catalogue(query: _Query) -> Forms:
    stated = dict(query.capacity) if isinstance(query.capacity, Mapping) else {"groups": query.capacity}
    if unknown := stated.keys() - {"groups", "subhaloes", "members"}:
        raise ValueError(f"a capacity is that of 'groups', 'subhaloes' or 'members', not of {unknown.pop()!r}")
    points = query.rows(POINTS)
    attached = query.rows("attached.points") if "attached.points" in query.inputs else 0
    groups = _room(stated.get("groups"), "groups")
    subhaloes = _room(stated.get("subhaloes", groups), "subhaloes")
    members = _room(stated.get("members", points + attached), "members")
    rows = dict.fromkeys(COUNTS, 1) | dict.fromkeys(("member_ids", "member_indices"), members)
    rows |= {"group_indices": points, "attached_group_indices": attached}
    forms = {}
    for name, array in run_on_nothing(query.call, query.inputs, query.box).items():
        table, _, member = name.rpartition(".")
        forms[name] = Form(rows.get(member, subhaloes if table else groups), array.columns, array.dtype)
    return forms


_FORMS: dict[str, Callable[[_Query], Forms]] = {
    "knn": _knn,
    "add_at": _add_at,
    "fof": lambda query: {"labels": Form(query.rows(POINTS), 1, "int64")},
    "dbscan": _dbscan,
    "spanning_tree": _spanning_tree,
    "catalogue": _catalogue,
    "radius_counts": lambda query: {"counts": Form(query.queries, 1, "int64")},
    "radius_search": _radius_search,
    "density": _density,
    "density_gradient": _density_gradient,
    "sum": _sum,
    "grid": _grid,
    "pairs": _pairs,
}


def has_forms(query: str) -> bool:
    return query in _FORMS


def forms_of(call: Call, inputs: Tables, box: Sequence[float] = (), capacity: Capacity = None, ranks: int = 1) -> Forms:
    return _FORMS[call.query](_Query(call, inputs, box, capacity, ranks))


def padding_of(result: str) -> int:
    return -1 if result in _INDICES else 0
