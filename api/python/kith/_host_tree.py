"""The tree behind `kith.scipy` and `kith.sklearn`, whose callers choose a number of threads for each query."""

import os
from typing import Any, TypeAlias

import numpy as np

from ._context import Context, Device
from ._tree import Tree

Reals: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Indices: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]

MOST_DIMENSIONS = 8


class HostTree:
    """A tree of NumPy points on one rank, which keeps the points to build further trees of.

    A `Tree` has one device and one number of threads for good. Building costs much less than searching, so a query that
    needs others gets a tree of its own, which is kept for the next.
    """

    def __init__(self, points: Reals, box: Reals | None, device: Device) -> None:
        self.points, self.box, self._device = points, box, device
        self._tree = Tree(points, box, device=device)
        self._is_on_gpu, self._process = self._tree.device == "gpu", os.getpid()
        self._on_cpu: dict[int | None, Tree] = {} if self._is_on_gpu else {None: self._tree}

    def __reduce__(self) -> tuple[Any, ...]:
        return HostTree, (self.points, self.box, self._device)

    def best(self, threads: int | None = None) -> Tree:
        """The tree on the GPU if there is one, which a forked process cannot use, and else that on the CPU."""
        return self._tree if self._is_on_gpu and os.getpid() == self._process else self.on_cpu(threads)

    def on_cpu(self, threads: int | None = None) -> Tree:
        """None stands for Kith's default number of threads."""
        if threads is not None:
            threads = min(threads, len(os.sched_getaffinity(0)))
        if threads not in self._on_cpu:
            self._on_cpu[threads] = Tree(self.points, self.box, context=Context(device="cpu", threads=threads))
        return self._on_cpu[threads]

    def close_pairs(self, radius: float, others: Reals | None = None, distances: bool = False) -> Indices:
        """A row for each pair within `radius`: of two points i < j, or of a point i and row j of `others`.

        With `distances`, a third column holds their bits. The pairs are wanted in host memory, so the CPU lists them.
        """
        tree, options = self.on_cpu(), {"radius": radius, "others": others, "distances": distances}
        with tree._turn.of("close_pairs"):
            rows: Indices = tree._query("close_pairs", options, lambda given, arrays: given.kind.table(arrays["rows"]))
        return rows

    def as_queries(self, queries: Reals) -> Reals | None:
        """None for the tree's own points, which are already in order."""
        return None if queries is self.points else queries
