"""The graph of nearest neighbours."""

from typing import Any, ClassVar

import sklearn.neighbors
from sklearn.utils.validation import check_is_fitted

from .. import _inputs
from .._context import Device
from .._host_tree import HostTree, Indices, Reals
from . import _checks

_Original = sklearn.neighbors.KNeighborsTransformer


class KNeighborsTransformer(sklearn.neighbors.KNeighborsTransformer):  # type: ignore[misc]
    """scikit-learn's transformer of samples into a sparse graph of their nearest neighbours, with Kith's search.

    The metric must be Euclidean, and there may be up to 8 features. Equal distances go by index. `algorithm` and
    `leaf_size` have no effect, `n_jobs=None` uses Kith's default number of threads, and `device` is as for `kith.Tree`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {**_Original._parameter_constraints, "device": [str]}

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: Device = "auto",
    ) -> None:
        super().__init__(
            mode=mode,
            n_neighbors=n_neighbors,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device

    def fit(self, X: Any, y: Any = None) -> "KNeighborsTransformer":
        """Builds the tree of the samples `X`. `y` is ignored."""
        self._validate_params()
        _checks.require_euclidean(self.metric, self.metric_params, self.p)
        self._searched = HostTree(_checks.samples(self, X), None, self.device)
        self.n_samples_fit_ = self._n_features_out = len(self._searched.points)
        self.effective_metric_ = "euclidean"
        self.effective_metric_params_: dict[str, Any] = {}
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Reals, Indices] | Indices:
        """The nearest fitted samples to each of `X` or, by default, to each fitted sample, which is itself left out."""
        check_is_fitted(self)
        k = _inputs.integer(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        queries = self._searched.points if X is None else _checks.samples(self, X, reset=False)
        if not 0 < k <= self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"Expected 0 < n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {self.n_samples_fit_}, n_samples = {len(queries)}"
            )
        tree = self._searched.best(_checks.threads(self.n_jobs))
        distances, indices = tree.knn(k, self._searched.as_queries(queries), exclude_self=X is None)
        found: tuple[Reals, Indices] | Indices = (distances, indices) if return_distance else indices
        return found
