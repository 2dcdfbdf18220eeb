"""The calls that build a tree for one query. JAX can trace them."""

from typing import Any

from ._context import Context, Device, context_for
from ._kinds import Array, is_traced
from ._results import Neighbours
from ._tree import Box, Tree
from ._turns import Comm, collective


@collective
def knn(
    points: Array,
    k: int,
    queries: Array | None = None,
    box: Box = None,
    exclude_self: bool = False,
    comm: Comm | None = None,
    *,
    ids: Array | None = None,
    device: Device = "auto",
    context: Context | None = None,
    **options: Any,
) -> Neighbours:
    """The k nearest of `points` (N, D) to each of `queries` (M, D), or to each point, as `distances, indices`.

    Both are (M, k) arrays of the queries' kind, with rows ascending by (distance, index). A point is its own nearest
    neighbour unless `exclude_self` is set. `Tree` describes `box`, `comm`, `ids`, `device` and `context`, and
    `Tree.knn` the further options: query_ids, max_distance, kth_only, index_dtype, tree_order and attributes.

    It works under jax.jit, and the distances have gradients with respect to the points and the queries.
    """
    if is_traced(points) or is_traced(queries):
        from ._jax import calls

        _refuse_when_traced(comm, ids, device, context)
        return calls.knn(points, k, queries, box, exclude_self, **options)
    tree = Tree._for_one_query(context_for(comm, device, context), points, box, ids, queries)
    return tree.knn(k, queries, exclude_self, **options)


@collective
def fof(
    points: Array,
    link_length: float,
    box: Box = None,
    comm: Comm | None = None,
    *,
    ids: Array | None = None,
    device: Device = "auto",
    context: Context | None = None,
) -> Array:
    """The friends-of-friends label of each of `points` (N, D): the smallest index in its group.

    Points link at a distance of `link_length` or less. `Tree` describes the other arguments, and `Tree.catalogue` gives
    the groups' properties. It works under jax.jit.
    """
    if is_traced(points):
        from ._jax import calls

        _refuse_when_traced(comm, ids, device, context)
        return calls.fof(points, link_length, box)
    return Tree._for_one_query(context_for(comm, device, context), points, box, ids).fof(link_length)


def _refuse_when_traced(comm: Comm | None, ids: Array | None, device: Device, context: Context | None) -> None:
    if comm is not None or ids is not None or device != "auto" or context is not None:
        raise TypeError("a call that JAX traces runs where JAX puts it, and takes no comm, ids, device or context")
