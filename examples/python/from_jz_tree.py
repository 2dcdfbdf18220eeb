"""The searches that jz-tree's documentation shows, with Kith: python from_jz_tree.py NAME...

The two on shards need four devices. XLA_FLAGS=--xla_force_host_platform_device_count=4 makes them on a CPU.
"""

import importlib.resources
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import kith
import numpy as np
from jax import Array
from jax.sharding import Mesh, PartitionSpec


def uniform(seed: int | Array, count: int, low: float = 0, high: float = 1) -> Array:
    return jax.random.uniform(jax.random.key(seed), (count, 3), minval=low, maxval=high)


def on_four_shards(function: Callable[[Array], Any], count: int) -> Any:
    """Calls the function with `count` random points on each shard."""

    def on_shard(seeds: Array) -> Any:
        return function(uniform(seeds[0], count))

    mesh, rows = Mesh(jax.devices()[:4], "shards"), PartitionSpec("shards")
    return jax.jit(jax.shard_map(on_shard, mesh=mesh, in_specs=rows, out_specs=rows))(jnp.arange(4))


def first_neighbours() -> None:
    near = jax.jit(lambda points: kith.knn(points, 8))(uniform(1, 2**17, 0.1, 0.4))
    for row in near.distances[:3]:
        print("distances", row)


def first_groups() -> None:
    groups = jax.jit(lambda points: kith.Tree(points, box=1).catalogue(0.008, 100, capacity=1000))(uniform(0, 10**6))
    print("sizes", groups.sizes[:10])


def ten_million_points() -> None:
    @jax.jit  # type: ignore[untyped-decorator]
    def search(points: Array, queries: Array) -> list[kith.Neighbours]:
        tree = kith.Tree(points)
        return [tree.knn(4), tree.knn(4, queries)]

    for distances, indices in search(uniform(0, 10**7), uniform(1, 5 * 10**6)):
        print("distances", distances[0], "indices", indices[0])


def haloes_in_a_plane() -> None:
    """This reads the sample that comes with jz-tree."""
    sample = importlib.resources.files("jztree_utils") / "data/pos2d_cosmo_128_100.npy"
    with sample.open("rb") as file:
        tree = kith.Tree(jnp.asarray(np.load(file)), box=100)
    print("groups", jax.jit(lambda tree: tree.catalogue(0.2 * 100 / 128, 10, capacity=1000))(tree).total_groups)


def neighbours_on_shards() -> None:
    def spacing(points: Array) -> Array:
        return kith.knn(points, 8, exclude_self=True, axis_name="shards").distances.mean(axis=1)

    print(f"spacing {on_four_shards(spacing, 10**6)[0]:.9f}")


def groups_on_shards() -> None:
    def find(points: Array) -> kith.Catalogue:
        return kith.Tree(points, axis_name="shards").catalogue(0.007, capacity=1000)

    groups = on_four_shards(find, 250_000).trimmed()
    print("groups", groups.total_groups, "sizes", groups.sizes[:10])


for name in sys.argv[1:]:
    globals()[name]()
