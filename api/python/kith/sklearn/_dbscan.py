"""Clusters of one least density."""

import itertools
from typing import Any, ClassVar

import numpy as np
import sklearn.cluster
from scipy.sparse import csr_array, csr_matrix, issparse, sparray
from sklearn.utils.validation import _check_sample_weight

from .._context import Device
from .._host_tree import HostTree, Indices, Reals
from .._tree import Tree
from . import _checks

_MOST_LISTED = 1 << 22


class DBSCAN(sklearn.cluster.DBSCAN):  # type: ignore[misc]
    """scikit-learn's DBSCAN, with Kith's search, whose memory does not grow with the number of neighbours.

    Core samples, their labels and the noise are scikit-learn's. Any other sample joins its nearest core sample, where
    scikit-learn takes the first cluster to reach it.

    The metric must be Euclidean, and there may be up to 8 features. `algorithm` and `leaf_size` have no effect,
    `n_jobs=None` uses Kith's default number of threads, and `device` is as for `kith.Tree`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.cluster.DBSCAN._parameter_constraints,
        "device": [str],
    }

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        device: Device = "auto",
    ) -> None:
        super().__init__(
            eps,
            min_samples=min_samples,
            metric=metric,
            metric_params=metric_params,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            n_jobs=n_jobs,
        )
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "DBSCAN":
        """Finds the clusters of the samples `X`, each of which counts as its `sample_weight`. `y` is ignored."""
        self._validate_params()
        _checks.require_euclidean(self.metric, self.metric_params, self.p)
        table = _checks.samples(self, X)
        if sample_weight is None:
            labels, is_core = self._tree_of(table).dbscan(self.eps, self.min_samples, return_core=True)
        else:
            is_core = self._weights_in_reach(table, _check_sample_weight(sample_weight, table)) >= self.min_samples
            labels = self._labels_from(table[is_core], table)
        self.core_sample_indices_ = np.flatnonzero(is_core)
        self.labels_ = _numbered_in_order_of(self.core_sample_indices_, labels)
        self.components_ = _stored_like(X, table[self.core_sample_indices_])
        return self

    def _tree_of(self, table: Reals) -> Tree:
        return HostTree(table, None, self.device).best(_checks.threads(self.n_jobs))

    def _weights_in_reach(self, table: Reals, weights: Reals) -> Reals:
        """Lists the neighbours of a few samples at a time."""
        tree = self._tree_of(table)
        batches = np.cumsum(tree.radius_counts(self.eps)) // _MOST_LISTED
        sums = []
        for begin, end in itertools.pairwise([0, *np.flatnonzero(np.diff(batches)) + 1, len(table)]):
            offsets, _, indices = tree.radius_search(self.eps, table[begin:end], distances=False)
            sums.append(np.add.reduceat(weights[indices], offsets[:-1]))
        return np.concatenate(sums)

    def _labels_from(self, cores: Reals, table: Reals) -> Indices:
        if len(cores) == 0:
            return np.full(len(table), -1)
        tree = self._tree_of(cores)
        nearest = tree.knn(1, table, max_distance=self.eps, kth_only=True).indices
        return np.where(nearest < 0, -1, tree.fof(self.eps)[nearest])


def _numbered_in_order_of(cores: Indices, labels: Indices) -> Indices:
    """Numbers the clusters from 0, as their first core samples come. Noise reads the last entry of the tables."""
    firsts = np.full(len(labels) + 1, len(labels))
    np.minimum.at(firsts, labels[cores], cores)
    starts = cores[firsts[labels[cores]] == cores]
    numbers = np.full(len(labels) + 1, -1)
    numbers[labels[starts]] = np.arange(len(starts))
    return numbers[labels]


def _stored_like(given: Any, rows: Reals) -> Any:
    """scikit-learn gives samples back in the type that they came in."""
    dtype = (given if issparse(given) else np.asarray(given)).dtype
    if dtype.kind in "fiub":
        rows = rows.astype(dtype, copy=False)
    if not issparse(given):
        return rows
    return csr_array(rows) if isinstance(given, sparray) else csr_matrix(rows)
