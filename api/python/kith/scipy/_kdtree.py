"""The tree, with the attributes and methods of `scipy.spatial.KDTree`."""

import functools
import math
import sys
from typing import Any, NoReturn

import numpy as np

from .. import _core, _inputs
from .._context import Device
from .._host_tree import HostTree, Indices, Reals
from . import _checks
from ._nearest import nearest

_NODE_WIDTH = 32
_ENTRY = np.dtype([("i", np.int64), ("j", np.int64), ("v", np.float64)], align=True)
_SPARSE_TYPES = ("dok_matrix", "coo_matrix", "dok_array", "coo_array")


class KDTree:
    """Answers what `scipy.spatial.KDTree` does, exactly and in float64, for Euclidean distances in 1 to 8 dimensions.

    In all methods `p` must be 2, and `eps` has no effect, since an exact answer meets any tolerance. `workers` is a
    number of threads. By default, or at -1, that is OMP_NUM_THREADS or else all cores. Distances to the points of
    `other` are measured in this tree's box.

    Args:
        data: (n, m) coordinates. They are kept as `data`, and must not change unless `copy_data` is set.
        leafsize: Has no effect, like `compact_nodes` and `balanced_tree`, since Kith has nothing to tune.
        copy_data: Keeps a copy of the data even if they are contiguous float64.
        boxsize: One period for all axes, or one for each with 0 where it is open. The data must lie in [0, boxsize).
        device: Where to compute. "auto" takes large sets of points to a GPU if there is one.

    Attributes:
        n: The number of points.
        m: The number of dimensions.
        mins: The lower corner of the points' bounding box, and `maxes` the upper.
    """

    def __init__(
        self,
        data: Any,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: Any = None,
        *,
        device: Device = "auto",
    ) -> None:
        if leafsize < 1:
            raise ValueError(f"leafsize must be at least 1, not {leafsize}")
        self.leafsize = int(leafsize)
        self.data = _checks.data(data).copy() if copy_data else _checks.data(data)
        self.n, self.m = self.data.shape
        columns = self.data.T if self.n else np.zeros((self.m, 1))  # NumPy is quicker at one long column at a time.
        self.mins, self.maxes = (np.array([extreme(column) for column in columns]) for extreme in (np.min, np.max))
        _inputs.refuse_box_matrix(boxsize, "boxsize")
        self.boxsize = None if boxsize is None else np.full(self.m, boxsize, np.float64)
        self._searched = HostTree(self.data, _checks.periods(self.boxsize, self.mins, self.maxes), device)

    @property
    def size(self) -> int:
        """The number of nodes in Kith's tree, where a leaf has 32 points and any other node 32 children."""
        levels = [max(math.ceil(self.n / _NODE_WIDTH), 1)]
        while levels[-1] > 1:
            levels.append(math.ceil(levels[-1] / _NODE_WIDTH))
        return sum(levels)

    @functools.cached_property
    def indices(self) -> Indices:
        """The rows of `data` in the order of Kith's tree, which follows a Hilbert curve."""
        order = self._searched.best().knn(1, tree_order=True).query_indices if self.n else []
        return np.asarray(order, np.int64)

    @property
    def tree(self) -> NoReturn:
        """SciPy's root node, which has no counterpart."""
        raise AttributeError("Kith's tree is not a k-d tree, so it has no nodes to walk; use scipy.spatial for those")

    def query(
        self,
        x: Any,
        k: Any = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = math.inf,
        workers: int | None = None,
    ) -> tuple[Any, Any]:
        """The distances and indices of the k nearest points to each of `x` (..., m), ascending by (distance, index).

        `k` may also list the ranks that are wanted, from 1. The results have the shape (..., k), without the last axis
        if k is the number 1. A place that no point nearer than `distance_upper_bound` fills holds infinity and n.
        """
        _checks.require_euclidean(p)
        ranks = _checks.ranks(k)
        queries, shape = _checks.queries(x, self.m)
        bound = _checks.length(distance_upper_bound, "distance_upper_bound")
        distances, indices = nearest(self._searched, queries, ranks, bound, _checks.threads(workers))
        if not (isinstance(ranks, int) and ranks == 1):
            shape += distances.shape[1:]
        return (distances.reshape(shape), indices.reshape(shape)) if shape else (distances.item(), indices[0, 0])

    def query_ball_point(
        self,
        x: Any,
        r: Any,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int | None = None,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """The points at `r` or nearer to each of `x` (..., m): a list for one query, and else an array (...) of lists.

        `r` is one radius, or broadcasts to one for each query. The lists ascend, whatever `return_sorted` is. With
        `return_length`, the result holds only their lengths.
        """
        _checks.require_euclidean(p)
        queries, shape = _checks.queries(x, self.m)
        radius: float | Reals
        if _inputs.is_scalar(r):
            radius = _checks.length(r, "r")
        else:  # Kith takes an array of radii only if they are finite.
            radius = np.minimum(np.broadcast_to(_checks.lengths(r, "r"), shape), sys.float_info.max).ravel()
        tree, asked = self._searched.best(_checks.threads(workers)), self._searched.as_queries(queries)
        if return_length:
            return tree.radius_counts(radius, asked).reshape(shape)[()]
        offsets, _, indices = tree.radius_search(radius, asked, sort=False, distances=False, index_dtype="int32")
        return np.fromiter(_core.sorted_lists(offsets, indices), object, len(queries)).reshape(shape)[()]

    def query_ball_tree(self, other: "KDTree", r: float, p: float = 2.0, eps: float = 0.0) -> list[list[int]]:
        """For each point of this tree, an ascending list of the points of `other` at `r` or nearer."""
        _checks.require_euclidean(p)
        return _core.lists_of_pairs(self._pairs_with(other, _checks.length(r, "r")), self.n)

    def query_pairs(self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set") -> Any:
        """The pairs (i, j) of points at `r` or nearer, with i < j, as a "set" or as the rows of an "ndarray"."""
        _checks.require_euclidean(p)
        _inputs.choice(output_type, ("set", "ndarray"), "output_type")
        pairs = self._searched.close_pairs(_checks.length(r, "r"))
        return pairs if output_type == "ndarray" else _core.set_of_pairs(pairs)

    def count_neighbors(
        self, other: "KDTree", r: Any, p: float = 2.0, weights: Any = None, cumulative: bool = True
    ) -> Any:
        """How many pairs of a point of this tree and one of `other` lie at `r` or nearer, for one radius or several.

        If `other` is this tree, each pair counts in both orders, and each point pairs with itself.

        Args:
            weights: A tuple of this tree's and the other's, of which either may be None, or one array if the trees are
                the same. A pair then counts as the product of its weights.
            cumulative: If false, `r` must not descend, and each count leaves out the pairs within the radius before.
        """
        _checks.require_euclidean(p)
        points, radii = self._points_of(other), _checks.lengths(r, "r")
        if radii.ndim > 1:
            raise ValueError(f"r must be one radius or a list of them, but its shape is {radii.shape}")
        if not cumulative and (radii.ravel()[1:] < radii.ravel()[:-1]).any():
            raise ValueError("r must not descend unless the counts are cumulative")
        if not isinstance(weights, tuple):
            if weights is not None and other is not self:
                raise ValueError("two different trees need a tuple of weights, (this tree's, the other's)")
            weights = (weights, weights)
        own, theirs = (_checks.weights(each, count) for each, count in zip(weights, (self.n, len(points)), strict=True))

        edges, places = np.unique(radii.ravel(), return_inverse=True)
        if self._should_search(other):
            shells = other._count_in_shells(edges, self.data, theirs, own)
        else:
            shells = self._count_in_shells(edges, points, own, theirs)
        counts = np.cumsum(shells)[places] if cumulative else np.where(np.diff(places, prepend=-1), shells[places], 0)
        if radii.ndim == 1:
            return counts
        return int(counts[0]) if own is None and theirs is None else counts[0]

    def sparse_distance_matrix(
        self, other: "KDTree", max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """The distance from each point i of this tree to each point j of `other` at `max_distance` or nearer.

        Distances of zero are stored too. `output_type` is "ndarray" for records with the fields i, j and v, "dict", or
        one of SciPy's "dok_matrix", "coo_matrix", "dok_array" and "coo_array".
        """
        _checks.require_euclidean(p)
        _inputs.choice(output_type, (*_SPARSE_TYPES, "dict", "ndarray"), "output_type")
        pairs = self._pairs_with(other, _checks.length(max_distance, "max_distance"), distances=True)
        if output_type == "dict":
            return _core.distances_by_pair(pairs)
        entries = pairs.ravel().view(_ENTRY)
        return entries if output_type == "ndarray" else _sparse(entries, (self.n, other.n), output_type)

    def _points_of(self, other: "KDTree") -> Reals:
        """`other` may also be one of SciPy's trees."""
        spatial = sys.modules.get("scipy.spatial")
        if not (isinstance(other, KDTree) or (spatial and isinstance(other, spatial.cKDTree))):
            raise TypeError(f"other must be a KDTree, not {type(other).__name__}")
        if other.m != self.m:
            raise ValueError(f"this tree has {self.m} dimensions, but the other has {other.m}")
        return other.data

    def _should_search(self, other: "KDTree") -> bool:
        """Whether to search the other's tree from this one's points, since sorting all of its own would take longer."""
        if not (isinstance(other, KDTree) and other.n > 2 * self.n):
            return False
        own, theirs = self._searched.box, other._searched.box
        return own is theirs if own is None or theirs is None else np.array_equal(own, theirs)

    def _pairs_with(self, other: "KDTree", radius: float, distances: bool = False) -> Indices:
        """As `HostTree.close_pairs`, for the points of `other`."""
        points = self._points_of(other)
        if not self._should_search(other):
            return self._searched.close_pairs(radius, points, distances)
        pairs = other._searched.close_pairs(radius, self.data, distances)
        pairs[:, 0], pairs[:, 1] = pairs[:, 1], pairs[:, 0].copy()
        return pairs

    def _count_in_shells(self, edges: Reals, points: Reals, own: Reals | None, theirs: Reals | None) -> Any:
        """The pairs out to each of the ascending `edges` from the one before, or from zero inclusive."""
        is_weighted = own is not None or theirs is not None
        if len(edges) == 0:
            return np.zeros(0, np.float64 if is_weighted else np.int64)
        tree = self._searched.best()
        if points is not self.data or own is not theirs:
            pairs = tree.pairs([0, *edges], points, weights=own, other_weights=theirs, include_zero=True)
            return pairs.weighted if is_weighted else pairs.counts
        # Within one tree Kith counts a pair once, and none of a point with itself.
        pairs = tree.pairs([0, *edges], weights=own, include_zero=True)
        shells: Any = pairs.weighted if is_weighted else pairs.counts
        shells = 2 * shells
        shells[0] += self.n if own is None else np.square(own).sum()
        return shells


class cKDTree(KDTree):
    """As `KDTree`, with the two differences of SciPy's class: the default `leafsize`, and an int for a single index."""

    def __init__(self, data: Any, leafsize: int = 16, *arguments: Any, **options: Any) -> None:
        super().__init__(data, leafsize, *arguments, **options)

    def query(self, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        distances, indices = super().query(*arguments, **options)
        return distances, int(indices) if indices.ndim == 0 else indices


def _sparse(entries: Any, shape: tuple[int, int], output_type: str) -> Any:
    import scipy.sparse

    triplets = scipy.sparse.coo_array if output_type.endswith("array") else scipy.sparse.coo_matrix
    matrix = triplets((entries["v"], (entries["i"], entries["j"])), shape)
    if output_type.startswith("coo"):
        return matrix
    matrix.has_canonical_format = True  # No entry repeats, so SciPy need not sort them to find any that do.
    return matrix.todok()
