"""What all estimators ask of their samples and parameters."""

from typing import Any

import joblib
import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import validate_data

from .._host_tree import MOST_DIMENSIONS, Reals


def samples(estimator: Any, given: Any, reset: bool = True, **options: Any) -> Reals:
    """The samples as a dense table. It is of float64, in which scikit-learn's trees compute whatever they are given.

    With `reset`, the estimator notes the number and names of the features, and otherwise they must match those.
    """
    table = validate_data(estimator, given, reset=reset, accept_sparse="csr", dtype=np.float64, **options)
    if table.shape[1] > MOST_DIMENSIONS:
        raise ValueError(
            f"X has {table.shape[1]} features, but Kith searches in at most {MOST_DIMENSIONS} dimensions; reduce them, "
            f"or use scikit-learn's own {type(estimator).__name__}"
        )
    return np.asarray(table.toarray() if issparse(table) else table)


def require_euclidean(metric: Any, metric_params: dict[str, Any] | None, p: float | None = None) -> None:
    """scikit-learn has several names for the one metric that Kith has."""
    further = {name: value for name, value in (metric_params or {}).items() if value is not None}
    power = further.pop("p", p)
    is_minkowski = metric in ("minkowski", "p")
    if further or not (power in (2, None) if is_minkowski else metric in ("euclidean", "l2")):
        details = (f" with p={power}" if is_minkowski else "") + (f" and {', '.join(further)}" if further else "")
        raise ValueError(f"Kith has only the Euclidean metric, not {metric!r}{details}")


def threads(n_jobs: int | None) -> int | None:
    """None, unless joblib is configured otherwise, leaves the number to Kith."""
    jobs = int(joblib.effective_n_jobs(n_jobs))
    return None if n_jobs is None and jobs == 1 else jobs
