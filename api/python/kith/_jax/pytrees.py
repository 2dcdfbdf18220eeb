"""Lets trees, results and padded arrays go into and out of JAX's transformations. Importing this registers them."""

import dataclasses
from typing import Any

import jax

from .._results import (
    Catalogue,
    Densities,
    DensityGradients,
    Grid,
    Neighbours,
    Padded,
    PairCounts,
    Particles,
    Subhaloes,
    Sums,
)
from .._tree import Tree
from .tree import JaxTwin


def _flatten_neighbours(found: Neighbours) -> tuple[list[tuple[Any, Any]], None]:
    names = ("distances", "indices", "attributes", "query_indices")
    return [(jax.tree_util.GetAttrKey(name), getattr(found, name)) for name in names], None


def _unflatten_neighbours(_: None, parts: Any) -> Neighbours:
    found = Neighbours(parts[0], parts[1])
    found.attributes, found.query_indices = parts[2:]
    return found


def _flatten_tree(tree: Tree) -> tuple[tuple[Any, ...], Any]:
    """A tree that was not made of JAX arrays has none to show, and goes along as a constant."""
    twin = tree._jax_twin
    return ((twin.points, twin.ids), twin.settings) if twin else ((), tree)


def _unflatten_tree(constant: Any, arrays: tuple[Any, ...]) -> Tree:
    return constant if isinstance(constant, Tree) else Tree._of_twin(JaxTwin(arrays[0], arrays[1], constant))


jax.tree_util.register_pytree_with_keys(Neighbours, _flatten_neighbours, _unflatten_neighbours)
jax.tree_util.register_pytree_node(Tree, _flatten_tree, _unflatten_tree)
for _class in (Catalogue, Densities, DensityGradients, Padded, PairCounts, Particles, Subhaloes, Sums):
    jax.tree_util.register_dataclass(_class, [field.name for field in dataclasses.fields(_class)], [])
jax.tree_util.register_dataclass(Grid, ["densities", "means", "low", "high", "first_plane", "mass"], ["shape"])
