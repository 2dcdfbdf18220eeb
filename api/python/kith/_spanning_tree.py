"""A minimum spanning tree, and its conversion to SciPy's form."""

from typing import NamedTuple

import numpy as np

from . import _core
from ._kinds import Array, on_host


class SpanningTree(NamedTuple):
    """This rank's consecutive block of the edges, which ascend by (length, i, j). In each, i < j."""

    i: Array
    """The smaller index, or id, of each edge's two ends."""
    j: Array
    """The larger one."""
    length: Array
    """In the points' precision."""

    def linkage(self) -> np.ndarray:
        """The (N - 1, 4) float64 matrix of single linkage, for scipy.cluster.hierarchy.

        It needs all edges: on several ranks, join their blocks first. Ids, if any, are numbered in ascending order.
        """
        i, j, length = map(on_host, self)
        ends = np.concatenate([i, j]).astype(np.int64, copy=False)
        if len(length) > 0 and ends.max() != len(length):
            points, ends = np.unique(ends, return_inverse=True)
            if len(points) != len(length) + 1:
                raise ValueError(
                    f"{len(length)} edges among {len(points)} points are no whole tree; join the edges of all ranks"
                )
        matrix = np.empty((len(length), 4))
        matrix[:, 2] = length
        _core.fill_linkage(ends[: len(i)], ends[len(i) :], matrix)
        return matrix
