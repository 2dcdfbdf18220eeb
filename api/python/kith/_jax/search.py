"""Runs recorded queries under JAX, with their derivatives."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero, zero_from_primal

from .._kinds import Array
from .._staged.calls import IDS, POINTS, Call, Tables, items, particles_of
from .._staged.derivatives import NO_RULE, Neighbourhood, Rule, Use, knn_forward, rule_of
from .._staged.forms import Capacity, forms_of
from . import primitive
from .ranks import Ranks, is_mapped, vary, varying_axes

COUNT = "count of "
"""Starts the name of the live count of padded positions, which travels among the inputs."""

_OF_INTEGERS = ("fof", "dbscan", "radius_counts")
_KEEPING = {"only": "never", "shared": "for_more", "last": "last_use"}


class Search(NamedTuple):
    """A query's tree, apart from its arrays."""

    box: tuple[float, ...]
    has_ids: bool
    ranks: Ranks
    is_kept: bool
    capacity: Capacity

    @property
    def xp(self) -> Any:
        return jnp

    @property
    def has_ranks(self) -> bool:
        return self.ranks.are_several

    def run(self, call: Call, inputs: Tables, use: Use = "only") -> Tables:
        inputs = self.vary_alike(inputs)
        tables = {name: table for name, table in inputs.items() if not name.startswith(COUNT)}
        forms = forms_of(call, tables, self.box, self.capacity, max(self.ranks.shards, self.ranks.processes))
        plan = primitive.Plan(
            call,
            tuple(tables),
            tuple(forms.items()),
            self.box,
            keeping="for_more" if self.is_kept else _KEEPING[use],
            padded=len(tables) < len(inputs),
            narrow=not jax.config.jax_enable_x64,
            shards=self.ranks.shards,
            comm=self.ranks.comm,
        )
        counts = vary(_live_counts(call, inputs, tables), varying_axes(tables[POINTS]))
        results = dict(zip(forms, primitive.run(plan, counts, self.ranks.place(), *tables.values()), strict=True))
        if "distances" in results and (plan.padded or self.capacity is not None):
            results["distances"] = jnp.where(results["indices"] < 0, jnp.inf, results["distances"])
        return results

    def vary_alike(self, inputs: Tables) -> Tables:
        axes = frozenset(self.ranks.axes or ()).union(*map(varying_axes, inputs.values()))
        return {name: vary(table, axes) for name, table in inputs.items()}

    def origins(self, points: Array) -> Array:
        rows = jnp.arange(len(points), dtype=jnp.int32)
        return jnp.stack([jnp.zeros_like(rows) + self.ranks.rank(), rows], 1)

    def add_rows(self, count: int, rows: Array, terms: Array) -> Array:
        return jax.ops.segment_sum(terms, rows, count)


def _live_counts(call: Call, inputs: Tables, tables: Tables) -> Array:
    def live(name: str) -> Array:
        if call.query == "add_at" and name not in (POINTS, IDS):  # Rows of padding have no targets.
            return len(tables[name])
        positions = particles_of(name, call.option("mode"), "queries" in tables)
        if COUNT + positions not in inputs:
            return len(tables[name])
        if len(tables[name]) != len(tables[positions]):
            rows = f"{len(tables[name])} rows, but its padded positions have {len(tables[positions])}"
            raise ValueError(f"{name.removeprefix('tree.')} has {rows}")
        return inputs[COUNT + positions]

    return jnp.array([[live(name) for name in tables]], jnp.int32)


def differentiable(search: Search, call: Call, inputs: Tables) -> Tables:
    """The results, with the derivatives that the query has."""
    if call.query in _OF_INTEGERS:
        return search.run(call, jax.lax.stop_gradient(inputs))
    rule = rule_of(call.query, call.option("tree_order"))
    if call.query == "knn" and rule and not search.has_ranks:
        query = _knn_in_any_mode(search, call)
    else:
        query = _in_reverse_mode(search, call, rule or NO_RULE)
        if is_mapped():  # A shard_map that is not compiled refuses rules with symbolic zeros.
            query = jax.jit(query, inline=True)
    results: Tables = query(search.vary_alike(inputs))
    return results


def _is_zero(change: Any) -> bool:
    return isinstance(change, SymbolicZero) or change.dtype == jax.dtypes.float0


def _knn_in_any_mode(search: Search, call: Call) -> Any:
    """On one rank, a change of the results is a plain function of the points, so JAX can derive the rest from it."""

    @jax.custom_jvp  # type: ignore[untyped-decorator]
    def find(inputs: Tables) -> tuple[Tables, Tables]:
        return knn_forward(search, call, inputs)

    @jax.custom_jvp  # type: ignore[untyped-decorator]
    def knn(inputs: Tables) -> Tables:
        return search.run(call, inputs)

    def derive(primals: tuple[Tables], tangents: tuple[Tables]) -> tuple[tuple[Tables, Tables], tuple[Tables, Tables]]:
        (inputs,), (changes,) = primals, tangents
        results, saved = find(inputs)
        near = Neighbourhood(search, inputs, saved)
        changed = {name: zero_from_primal(table, symbolic_zeros=True) for name, table in (results | saved).items()}
        moved = {name: changes[name] for name in (POINTS, "queries") if name in changes and not _is_zero(changes[name])}
        if moved:
            of_queries = moved.get("queries" if "queries" in inputs else POINTS)
            apart = (0 if of_queries is None else of_queries[:, None]) - (
                moved[POINTS][near.rows] if POINTS in moved else 0
            )
            # Selecting, unlike multiplying by zero, also drops the NaN that reverse mode brings back from infinity.
            changed["distances"] = jnp.where(near.moves, (near.directions() * apart).sum(-1), 0)
        for number, change in enumerate(items(changes, "attributes")):
            if not _is_zero(change):
                at_neighbours = jnp.where(near.present[..., None], change[near.rows], 0)
                changed[f"attribute{number}"] = at_neighbours.reshape(results[f"attribute{number}"].shape)
        return (results, saved), ({name: changed[name] for name in results}, {name: changed[name] for name in saved})

    find.defjvp(derive, symbolic_zeros=True)
    knn.defjvp(lambda *both: tuple(results for results, _ in derive(*both)), symbolic_zeros=True)
    return knn


def _in_reverse_mode(search: Search, call: Call, rule: Rule) -> Any:
    def forward(marked: dict[str, Any]) -> tuple[Tables, tuple[Tables, Tables, dict[str, None]]]:
        inputs = {name: each.value for name, each in marked.items()}
        results, saved = rule.forward(search, call, inputs)
        wanted = [
            name for name, each in marked.items() if each.perturbed and jnp.issubdtype(each.value.dtype, jnp.floating)
        ]
        return results, (inputs, saved, dict.fromkeys(wanted))

    def backward(kept: tuple[Tables, Tables, dict[str, None]], cotangents: Tables) -> tuple[Tables]:
        inputs, saved, wanted = kept
        given = {name: table for name, table in cotangents.items() if not _is_zero(table)}
        found = rule.backward(search, call, inputs, saved, given, wanted)
        return ({name: found[name].astype(table.dtype) if name in found else None for name, table in inputs.items()},)

    query = jax.custom_vjp(lambda inputs: search.run(call, inputs))
    query.defvjp(forward, backward, symbolic_zeros=True)
    return query
