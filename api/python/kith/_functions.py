"""The calls that build a tree for one query."""

from collections.abc import Iterable
from typing import Any

from ._context import Context, Device, context_for
from ._kinds import Array
from ._results import Densities, Neighbours
from ._staged.twin import is_tensor, needs_autograd, needs_jax, torch_graph
from ._tree import AxisName, Box, Tree, traced_twin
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
    axis_name: AxisName = None,
    **options: Any,
) -> Neighbours:
    """The k nearest of `points` (N, D) to each of `queries` (M, D), or to each point, as `distances, indices`.

    Both are (M, k) arrays of the queries' kind, with rows ascending by (distance, index). A point is its own nearest
    neighbour unless `exclude_self` is set. `Tree` describes `box`, `comm`, `ids`, `device`, `context` and `axis_name`,
    and `Tree.knn` the further options: query_ids, max_distance, kth_only, index_dtype, tree_order and attributes.

    In JAX and PyTorch, the distances and attributes have gradients.
    """
    tree = _tree(points, box, ids, comm, device, context, axis_name, queries, options.values())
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
    axis_name: AxisName = None,
) -> Array:
    """The friends-of-friends label of each of `points` (N, D): the smallest index in its group.

    Points link at a distance of `link_length` or less. `Tree` describes the other arguments, and `Tree.catalogue` gives
    the groups' properties.
    """
    return _tree(points, box, ids, comm, device, context, axis_name, None, [link_length]).fof(link_length)


@collective
def density(
    points: Array,
    k: int = 32,
    queries: Array | None = None,
    box: Box = None,
    comm: Comm | None = None,
    *,
    ids: Array | None = None,
    device: Device = "auto",
    context: Context | None = None,
    axis_name: AxisName = None,
    **options: Any,
) -> Densities:
    """Smoothing lengths, densities and means at each of `queries` (M, D), or at each of `points` (N, D).

    `Tree.density` describes `k` and the further options, such as masses and kernel, and `Tree` the other arguments.

    In JAX and PyTorch, the results have gradients with respect to the positions, masses, field and smoothing lengths.
    """
    tree = _tree(points, box, ids, comm, device, context, axis_name, queries, options.values())
    return tree.density(k, queries, **options)


def _tree(
    points: Array,
    box: Box,
    ids: Array | None,
    comm: Comm | None,
    device: Device,
    context: Context | None,
    axis_name: AxisName,
    queries: Array | None,
    options: Iterable[Any],
) -> Tree:
    arrays = (points, ids, queries, *options)
    if torch_graph.is_open:
        from ._torch.compiled import GraphTwin

        return Tree._of_twin(GraphTwin.of(points, box, ids, device, queries))
    if axis_name is not None or needs_jax(arrays):
        return Tree._of_twin(traced_twin(points, box, ids, comm, device, context, axis_name, queries, is_kept=False))
    tree = Tree._for_one_query(context_for(comm, device, context), points, box, ids, queries)
    if is_tensor(like := points if queries is None else queries) and needs_autograd(arrays):
        from ._torch.tree import TorchTwin

        tree._twin = TorchTwin.beside(tree, points, like.device, is_kept=False)
    return tree
