"""The derivatives of queries, in operations that JAX and PyTorch both have. Who is whose neighbour is held fixed."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from .._kinds import Array
from .calls import POINTS, Call, Tables, items

Use = Literal["only", "shared", "last"]
"""Whether a call shares its tree with later ones, as a query does with its gradient, or is the last of those."""


class Search(Protocol):
    """A tree, as a framework's derivatives see it."""

    @property
    def xp(self) -> Any:
        """The framework's counterpart of NumPy."""

    @property
    def box(self) -> Sequence[float]: ...

    @property
    def has_ids(self) -> bool: ...

    @property
    def has_ranks(self) -> bool: ...

    def run(self, call: Call, inputs: Tables, use: Use = "only") -> Tables: ...

    def origins(self, points: Array) -> Array:
        """Two int32 for each point: this rank, and its row."""

    def add_rows(self, count: int, rows: Array, terms: Array) -> Array:
        """`count` rows, each the sum of the terms that `rows` assigns to it. It uses this rank alone."""


class Rule(NamedTuple):
    forward: Callable[[Search, Call, Tables], tuple[Tables, Tables]]
    """Gives the results, and what `backward` needs besides the inputs."""
    backward: Callable[[Search, Call, Tables, Tables, Tables, Collection[str]], Tables]
    """From the inputs, what was saved and the cotangents that are not zero, gives gradients of the wanted inputs."""


class Neighbourhood:
    """The geometry of the rows that `knn_forward` has found. Arrays have an axis of queries, and one of neighbours."""

    def __init__(self, search: Search, inputs: Tables, saved: Tables) -> None:
        self._search, self._inputs, self._saved = search, inputs, saved
        indices = saved["indices"]
        self.present = indices >= 0
        # A distance of zero has no direction, and an empty place no neighbour: both stay as they are.
        self.moves = self.present & (saved["distances"] > 0)
        self.rows = search.xp.where(
            self.present, self.by_neighbour(saved["origins"])[..., 1] if "origins" in saved else indices, 0
        )

    def by_neighbour(self, table: Array) -> Array:
        rows, columns = self.present.shape
        return table.reshape(rows, columns, table.shape[1] // columns)

    def directions(self) -> Array:
        """Unit vectors from each neighbour's nearest image to its query."""
        xp, points, saved = self._search.xp, self._inputs[POINTS], self._saved
        near = self.by_neighbour(saved["positions"]) if "positions" in saved else points[self.rows]
        apart = xp.where(
            self.moves[..., None], self._inputs["queries" if "queries" in self._inputs else POINTS][:, None] - near, 0
        )
        if any(box := self._search.box):
            lengths = list(box) * points.shape[1] if len(box) == 1 else box
            axes = [(apart[..., axis], length) for axis, length in enumerate(lengths)]
            apart = xp.stack([d - length * xp.round(d / length) if length else d for d, length in axes], -1)
        return apart / xp.where(self.moves, saved["distances"], 1)[..., None]

    def add_at_neighbours(self, terms: Array, use: Use) -> Array:
        """For each point, the sum of the terms of the places where it is a neighbour. Collective."""
        search, xp = self._search, self._search.xp
        terms = xp.where(self.present[..., None], terms, 0)
        rows, columns, width = terms.shape
        if not search.has_ranks:
            return search.add_rows(self._inputs[POINTS].shape[0], self.rows.reshape(-1), terms.reshape(-1, width))
        targets = xp.where(self.present[..., None], self.by_neighbour(self._saved["origins"]), -1)
        of_tree = {name: table for name, table in self._inputs.items() if "tree." in name}
        tables = {"targets": targets.reshape(rows, 2 * columns), "terms": terms.reshape(rows, columns * width)}
        return search.run(Call("add_at"), of_tree | tables, use)["sums"]


def knn_forward(search: Search, call: Call, inputs: Tables) -> tuple[Tables, Tables]:
    """What an index cannot tell, since it is an id or its point is on another rank, comes along as an attribute."""
    extras = {}
    if search.has_ids or search.has_ranks:
        extras["origins"] = search.origins(inputs[POINTS])
    if search.has_ranks:
        extras["positions"] = inputs[POINTS]
    numbers = {name: number for number, name in enumerate(extras, len(items(inputs, "attributes")))}
    attributes = {f"attributes[{numbers[name]}]": table for name, table in extras.items()}
    results = search.run(call, inputs | attributes, "shared" if search.has_ranks else "only")
    saved = {name: results.pop(f"attribute{number}") for name, number in numbers.items()}
    return results, saved | {name: results[name] for name in ("distances", "indices")}


def _knn_backward(
    search: Search, call: Call, inputs: Tables, saved: Tables, cotangents: Tables, wanted: Collection[str]
) -> Tables:
    near, gradients, terms = Neighbourhood(search, inputs, saved), {}, {}
    if "distances" in cotangents:
        # Selecting, unlike multiplying by zero, also drops the NaN that comes back from an infinite distance.
        pulls = search.xp.where(near.moves, cotangents["distances"], 0)[..., None] * near.directions()
        gradients["queries" if "queries" in inputs else POINTS] = pulls.sum(1)
        terms[POINTS] = -pulls
    for number in range(len(items(inputs, "attributes"))):
        if f"attribute{number}" in cotangents:
            terms[f"attributes[{number}]"] = near.by_neighbour(cotangents[f"attribute{number}"])
    names = [name for name in terms if name in wanted]
    for name in names:
        sums = near.add_at_neighbours(terms[name], "last" if name == names[-1] else "shared")
        gradients[name] = gradients.get(name, 0) + sums
    return gradients


def _density_forward(search: Search, call: Call, inputs: Tables) -> tuple[Tables, Tables]:
    results = search.run(call, inputs, "shared")
    return results, {"smoothing_lengths": results["smoothing_lengths"]}


def _density_backward(
    search: Search, call: Call, inputs: Tables, saved: Tables, cotangents: Tables, wanted: Collection[str]
) -> Tables:
    given = inputs | {f"d_{name}": table for name, table in cotangents.items()}
    given["found_lengths"] = saved["smoothing_lengths"]
    found = search.run(call._replace(query="density_gradient"), given, "last")
    return {name: found[f"d_{name.removeprefix('tree.')}"] for name in wanted}


RULES = {"knn": Rule(knn_forward, _knn_backward), "density": Rule(_density_forward, _density_backward)}


def rule_of(query: str, tree_order: object) -> Rule | None:
    """None for results that have no derivatives."""
    return None if tree_order else RULES.get(query)


def _refuse(
    search: Search, call: Call, inputs: Tables, saved: Tables, cotangents: Tables, wanted: Collection[str]
) -> Tables:
    if cotangents:
        results = f"{next(iter(cotangents))} of {call.query}{' in tree order' if call.option('tree_order') else ''}"
        raise TypeError(f"the {results} have no derivatives; stop the gradient at them")
    return {}


NO_RULE = Rule(lambda search, call, inputs: (search.run(call, inputs), {}), _refuse)
"""For other results that are real numbers. It is an error to need their derivatives, which are not zero."""
