"""A tree that JAX traces. It is no more than its points: the compiled program builds it when a query first needs it."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from .. import _inputs, _units
from .._kinds import Array, Kind, is_traced, on_host
from .._results import Padded, Particles
from .._staged.calls import IDS, POINTS, Call, Recorder, StagedKind, Tables
from .._staged.forms import has_forms
from .._staged.twin import needs_jax
from .._turns import Comm
from .ranks import Ranks
from .search import COUNT, Search, differentiable

_Result = TypeVar("_Result")


class _Traced(StagedKind):
    def __init__(self, has_shards: bool = False) -> None:
        self._has_shards = has_shards

    def adopt(self, value: Array) -> tuple[Kind, Array]:
        if isinstance(value, Padded):
            raise TypeError("only positions are given as Padded; their other arrays take the same count")
        if isinstance(value, jax.Array):
            return self, value
        array = on_host(value)
        narrowed = array.astype(jax.dtypes.canonicalize_dtype(array.dtype.newbyteorder("=")))
        if array.dtype.kind in "iu" and not np.array_equal(array, narrowed):
            raise OverflowError("an array needs 64-bit integers; call jax.config.update('jax_enable_x64', True)")
        return self, jnp.asarray(narrowed)

    def is_variable(self, value: object) -> bool:
        return is_traced(value)

    def repeat(self, number: Array, count: int) -> Array:
        return jnp.broadcast_to(number, (count,))

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(jax.dtypes.canonicalize_dtype(dtype))

    def index_dtype(self) -> str:
        return "int64" if jax.config.jax_enable_x64 else "int32"

    def number(self, result: Any) -> Array:
        return result.values.reshape((1,) if self._has_shards else ())  # shard_map can join only what has an axis.


class Settings(NamedTuple):
    """What is constant in a traced tree."""

    box: tuple[float, ...]
    dtype: str
    unit: _units.Unit | None
    ranks: Ranks
    is_kept: bool = True
    """Whether it serves more than one query."""


@dataclasses.dataclass(frozen=True, eq=False)
class JaxTwin:
    points: Array | Padded
    ids: Array | None
    settings: Settings

    is_traced = True

    @staticmethod
    def of(points: Array, box: Any, ids: Array | None, ranks: Ranks, queries: Array | None, is_kept: bool) -> "JaxTwin":
        """The tree is float64 if its points are, or if `queries` are."""
        values = _values(points)
        unit = _units.unit_of(values)
        precision = "float64" if _inputs.holds_float64(_values(queries)) else None
        table: Array = _inputs.points(_units.strip(values, "points"), "points", 0, precision, _Traced().adopt).exported
        settings = Settings(tuple(_inputs.box(box, unit)), table.dtype.name, unit, ranks, is_kept)
        return JaxTwin(_with_values(points, table), None if ids is None else _Traced().adopt(ids)[1], settings)

    @staticmethod
    def beside(points: Array, box: list[float], ids: Array | None, dtype: str, comm: Comm | None) -> "JaxTwin":
        """For a tree that has been built. It has its own copies, since the caller may donate the arrays."""
        settings = Settings(tuple(box), dtype, None, Ranks.of(None, comm))
        return JaxTwin(_copy(points), None if ids is None else _copy(ids), settings)

    def beside_update(self, points: Array) -> "JaxTwin":
        return dataclasses.replace(self, points=_copy(points))

    def updated(self, points: Array) -> "JaxTwin":
        plain = _units.convert(_values(points), "points", self.settings.unit, "the tree's points")
        table: Array = _inputs.points(plain, "points", 0, self.dtype, _Traced().adopt).exported
        if table.shape != (before := _values(self.points).shape):
            raise ValueError(f"an update has points of shape {table.shape}, but the tree has {before}")
        return dataclasses.replace(self, points=_with_values(points, table))

    @property
    def size(self) -> Any:
        ranks = self.settings.ranks
        if ranks.processes > 1 and not ranks.axes:
            raise TypeError("the size of a traced tree on the ranks of comm is not known; add up their counts")
        count = _count(self.points) if isinstance(self.points, Padded) else len(self.points)
        return jax.lax.psum(count, ranks.axes) if ranks.axes else count

    @property
    def dimensions(self) -> int:
        return int(_values(self.points).shape[1])

    @property
    def dtype(self) -> str:
        return self.settings.dtype

    def built(self) -> Any:
        raise TypeError("a traced tree has no owners or device until it runs; ask that of a tree built outside jax.jit")

    def takes(self, name: str, parameters: dict[str, Any]) -> bool:
        return parameters.get("capacity") is not None or needs_jax(parameters.values())

    def query(self, name: str, parameters: dict[str, Any], shape: Callable[[Any, Any], _Result]) -> _Result:
        if not has_forms(name):
            raise TypeError(f"{name} cannot be traced, since its results have no fixed shape")
        box, dtype, unit, ranks, is_kept = self.settings
        kind = _Traced(bool(ranks.axes))
        plain, counts = _without_padding({**parameters, POINTS: self.points})
        points: Array = _inputs.points(plain.pop(POINTS), "points", 0, dtype, kind.adopt).exported
        given = Recorder(plain, kind, points, unit)
        call, inputs = given.record(name)
        if self.ids is not None:
            inputs[IDS] = _inputs.field(self.ids, "ids", 0, "integers", kind.adopt).exported
        ranks.check(name, points, inputs.get("queries"))
        if name == "knn":
            _check_knn(call, len(points), ranks)
        search = Search(box, self.ids is not None, ranks, is_kept, parameters.get("capacity"))
        results = differentiable(search, call, inputs | counts)
        if name == "radius_search" and counts:  # Rows of padding have empty lists.
            results["offsets"] = jax.lax.cummax(results["offsets"])
        if name == "pairs" and ranks.axes:  # All shards have the same counts. This lets shard_map know it.
            results = jax.lax.psum(
                {key: jnp.where(ranks.rank() == 0, table, 0) for key, table in results.items()}, ranks.axes
            )
        return shape(given, kind.as_results(results))


def _check_knn(call: Call, points: int, ranks: Ranks) -> None:
    if ranks.are_several and call.option("tree_order"):
        raise ValueError("on several ranks, rows in tree order cannot be traced, since their number is not fixed")
    k, candidates = call.option("k"), points * max(ranks.shards, 1) - call.option("exclude_self")
    if ranks.processes == 1 and not 1 <= k <= candidates:
        raise ValueError(f"k is {k}, but it must be from 1 to the number of candidates, {candidates}")


def _copy(value: Array) -> Array:
    if isinstance(value, jax.Array):
        with jax.ensure_compile_time_eval():
            return jax.device_put(value, may_alias=False)
    return np.array(on_host(value))


def _values(points: Array | Padded) -> Array:
    return points.values if isinstance(points, Padded) else points


def _with_values(points: Array | Padded, values: Array) -> Array | Padded:
    return Padded(values, points.count) if isinstance(points, Padded) else values


def _count(padded: Padded) -> Array:
    count = _Traced().adopt(padded.count)[1]
    if count.size != 1 or not jnp.issubdtype(count.dtype, jnp.integer):
        raise TypeError(f"the count of a padded array must be one integer, not {count.dtype} of shape {count.shape}")
    if count.dtype.itemsize > 4:  # One that is out of range must stay so.
        count = jnp.clip(count, -1 if count.dtype.kind == "i" else 0, 2**31 - 1)
    return count.reshape(()).astype(jnp.int32)


def _without_padding(parameters: dict[str, Any]) -> tuple[dict[str, Any], Tables]:
    """The parameters with plain arrays for positions, and the counts of those that were padded."""
    plain, counts = dict(parameters), {}
    for name, value in parameters.items():
        if isinstance(value, Padded) and name in (POINTS, "queries", "others"):
            plain[name], counts[COUNT + name] = value.values, _count(value)
        elif isinstance(value, Particles) and isinstance(positions := value.positions, Padded):
            plain[name] = dataclasses.replace(value, positions=positions.values)
            counts[f"{COUNT}{name}.points"] = _count(positions)
    return plain, counts
