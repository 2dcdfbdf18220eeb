"""Nearest neighbours with SciPy's conventions: the bound is strict, and an empty place holds infinity and n."""

import math

import numpy as np

from .._host_tree import HostTree, Indices, Reals


def nearest(
    searched: HostTree, queries: Reals, ranks: int | Indices, bound: float, threads: int | None
) -> tuple[Reals, Indices]:
    """A column for each of the `ranks`, or for each rank from 1 to that number."""
    count = len(searched.points)
    if isinstance(ranks, int):
        if ranks <= count:
            return _search(searched, queries, ranks, bound, threads, kth_only=False)
        ranks = np.arange(1, ranks + 1)
    if len(ranks) == 1 and ranks[0] <= count:
        return _search(searched, queries, int(ranks[0]), bound, threads, kth_only=True)

    distances, indices = np.full((len(queries), len(ranks)), math.inf), np.full((len(queries), len(ranks)), count)
    if (exist := ranks <= count).any():
        found = _search(searched, queries, int(ranks[exist].max()), bound, threads, kth_only=False)
        distances[:, exist], indices[:, exist] = (table[:, ranks[exist] - 1] for table in found)
    return distances, indices


def _search(
    searched: HostTree, queries: Reals, k: int, bound: float, threads: int | None, kth_only: bool
) -> tuple[Reals, Indices]:
    found = searched.best(threads).knn(k, searched.as_queries(queries), max_distance=bound, kth_only=kth_only)
    distances, indices = (found.distances[:, None], found.indices[:, None]) if kth_only else found
    if bound < math.inf:
        _drop_at_bound(searched, queries, bound, distances, indices)
        np.putmask(indices, indices < 0, len(searched.points))
    return distances, indices


def _drop_at_bound(searched: HostTree, queries: Reals, bound: float, distances: Reals, indices: Indices) -> None:
    """Kith keeps a point whose square equals the bound's, and SciPy does not.

    Several squares have the bound as their root, so the distance does not say which these are. On a unit lattice, 2 is
    less than the square of the rounded root of 2, and SciPy keeps the diagonal neighbours.
    """
    at_bound = distances == bound
    if not at_bound.any():
        return
    rows, columns = np.nonzero(at_bound)
    squares = np.zeros(len(rows))
    for axis, period in enumerate(np.zeros(queries.shape[1]) if searched.box is None else searched.box):
        asking = queries[rows, axis] % period if period else queries[rows, axis]
        apart = np.abs(asking - searched.points[indices[rows, columns], axis])
        squares += (np.minimum(apart, period - apart) if period else apart) ** 2
    at_bound[rows, columns] = squares >= bound * bound
    dropped = np.logical_or.accumulate(at_bound, axis=1)  # Empty places must come last in a row.
    distances[dropped], indices[dropped] = math.inf, -1
