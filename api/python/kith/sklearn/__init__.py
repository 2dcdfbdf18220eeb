"""scikit-learn's estimators of the same names, on Kith's search. They need scikit-learn 1.6 or later."""

try:
    from sklearn.utils.validation import validate_data as _validate_data  # noqa: F401
except ImportError as _error:
    raise ImportError(f"kith.sklearn needs scikit-learn 1.6 or later: {_error}") from _error

from ._dbscan import DBSCAN
from ._hdbscan import HDBSCAN
from ._neighbours import KNeighborsTransformer

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "KNeighborsTransformer",
]
