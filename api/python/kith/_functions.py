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

    This builds a tree for one query, and `Tree` describes the arguments that are not listed here. In JAX and PyTorch,
    the distances and attributes have gradients.

    Args:
        points: This rank's (N, D) coordinates, with D from 1 to 8.
        k: The number of neighbours. A point is its own nearest one unless `exclude_self` is set.
        queries: (M, D) positions, anywhere. By default, the points.
        box: None for open space, one period for all axes, or one for each with 0 or None where it is open.
        exclude_self: Leaves a point out of its own row.
        **options: Those of `Tree.knn`: query_ids, max_distance, kth_only, index_dtype, tree_order and attributes.

    Returns:
        Two (M, k) arrays of the same kind as the queries. Each row ascends by (distance, index).

    Example:
        >>> distances, indices = kith.knn(points, 2, box=10, exclude_self=True)
        >>> distances[0], indices[0]
        (array([1., 2.]), array([1, 3]))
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

    This builds a tree for one query, and `Tree` describes the arguments that are not listed here. `Tree.catalogue`
    gives the groups' properties.

    Args:
        points: This rank's (N, D) coordinates, with D from 1 to 8.
        link_length: Points link at this distance or less. It is in their unit, and not in mean spacings.
        box: None for open space, one period for all axes, or one for each with 0 or None where it is open.

    Returns:
        (N,) integers. Points have the same label if they are in the same group.

    Example:
        >>> kith.fof(points, 1.5)
        array([0, 0, 2, 3])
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

    This builds a tree for one query, and `Tree` describes the arguments that are not listed here. In JAX and PyTorch,
    the results have gradients with respect to the positions, masses, field and smoothing lengths.

    Args:
        points: This rank's (N, D) coordinates, with D from 1 to 8.
        k: The kernel ends at the k-th nearest point, counting the point itself.
        queries: (M, D) positions, anywhere. By default, the points.
        **options: Those of `Tree.density`, such as masses, kernel and field.

    Returns:
        Arrays with a row for each query.

    Example:
        >>> kith.density(points, 3).smoothing_lengths
        array([3., 2., 3., 7.])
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
