"""Clusters of any density. Kith finds the spanning tree, and scikit-learn chooses the clusters in it."""

from typing import Any, ClassVar

import numpy as np
import sklearn.cluster
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order
from sklearn.cluster._hdbscan._linkage import MST_edge_dtype, make_single_linkage
from sklearn.cluster._hdbscan._tree import tree_to_labels

from .._context import Device
from .._host_tree import HostTree, Reals
from .._spanning_tree import SpanningTree
from . import _checks

_INFINITE, _MISSING = -2, -3  # The labels of samples that hold an infinity, or a NaN.


class HDBSCAN(sklearn.cluster.HDBSCAN):  # type: ignore[misc]
    """scikit-learn's HDBSCAN on Kith's spanning tree, whose time is near-linear in the number of samples.

    The labels are scikit-learn's, except where equal edges of the tree come in another order.

    The metric must be Euclidean, `alpha` must be 1, and there may be up to 8 features. `algorithm`, `leaf_size` and
    `copy` have no effect, `n_jobs=None` uses Kith's default number of threads, and `device` is as for `kith.Tree`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.cluster.HDBSCAN._parameter_constraints,
        "device": [str],
    }

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        *,
        device: Device = "auto",
    ) -> None:
        super().__init__(
            min_cluster_size=min_cluster_size,
            min_samples=min_samples,
            cluster_selection_epsilon=cluster_selection_epsilon,
            max_cluster_size=max_cluster_size,
            metric=metric,
            metric_params=metric_params,
            alpha=alpha,
            algorithm=algorithm,
            leaf_size=leaf_size,
            n_jobs=n_jobs,
            cluster_selection_method=cluster_selection_method,
            allow_single_cluster=allow_single_cluster,
            store_centers=store_centers,
            copy=copy,
        )
        self.device = device

    def fit(self, X: Any, y: Any = None) -> "HDBSCAN":
        """Finds the clusters of the samples `X`. Those that are not finite get labels below -1. `y` is ignored."""
        self._validate_params()
        _checks.require_euclidean(self.metric, self.metric_params)
        if self.alpha != 1:
            raise ValueError(f"alpha is {self.alpha}, but Kith has only alpha=1")
        self._metric_params: dict[str, Any] = {}
        table = _checks.samples(self, X, ensure_all_finite=False)
        is_finite = np.isfinite(table).all(axis=1)
        finite = table[is_finite]
        edges = self._spanning_tree(finite)
        self._single_linkage_tree_ = _hierarchy(edges)
        self.labels_, self.probabilities_ = tree_to_labels(
            self._single_linkage_tree_,
            self.min_cluster_size,
            self.cluster_selection_method,
            self.allow_single_cluster,
            self.cluster_selection_epsilon,
            self.max_cluster_size,
        )
        if self.store_centers:
            self._weighted_cluster_center(finite)
        if len(finite) < len(table):
            self._add_other_samples(edges, is_finite, np.isnan(table).any(axis=1))
        return self

    def _spanning_tree(self, finite: Reals) -> SpanningTree:
        count = len(finite)
        self._min_samples = self.min_cluster_size if self.min_samples is None else self.min_samples
        if count < 2:
            raise ValueError(f"n_samples={count} while HDBSCAN requires more than one sample that is finite")
        if self._min_samples > count:
            raise ValueError(f"min_samples ({self._min_samples}) must be at most the number of samples in X ({count})")
        return HostTree(finite, None, self.device).best(_checks.threads(self.n_jobs)).spanning_tree(self._min_samples)

    def _add_other_samples(self, edges: SpanningTree, is_finite: Any, is_missing: Any) -> None:
        """The samples that are not finite join the hierarchy last, at an infinite distance."""
        rows, others = np.flatnonzero(is_finite), np.flatnonzero(~is_finite)
        labels, probabilities = np.where(is_missing, _MISSING, _INFINITE), np.where(is_missing, np.nan, 0)
        labels[rows], probabilities[rows] = self.labels_, self.probabilities_
        self.labels_, self.probabilities_ = labels, probabilities
        i = np.concatenate([rows[edges.i], np.full(len(others), rows[0])])
        j = np.concatenate([rows[edges.j], others])
        length = np.concatenate([edges.length, np.full(len(others), np.inf)])
        self._single_linkage_tree_ = _hierarchy(SpanningTree(i, j, length))


def _hierarchy(edges: SpanningTree) -> Any:
    """Each edge is made to point away from sample 0, as in scikit-learn's tree, so that clusters get its numbers."""
    i, j, length = edges
    graph = coo_array((np.ones(len(i)), (i, j)), shape=(len(i) + 1,) * 2)
    _, parents = breadth_first_order(graph.tocsr(), 0, directed=False)
    is_outward = parents[j] == i
    table = np.empty(len(i), MST_edge_dtype)
    table["current_node"], table["next_node"] = np.where(is_outward, i, j), np.where(is_outward, j, i)
    table["distance"] = length
    return make_single_linkage(table)
