"""SciPy's KDTree on Kith's search, to import in place of `scipy.spatial.KDTree`.

SciPy itself is needed only for results that are sparse matrices.
"""

from ._kdtree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
