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

    A smaller square may have the bound as its root too, and must then be measured again. On a unit lattice, 2 is
    less than the square of the rounded root of 2, and SciPy keeps the diagonal neighbours.
    """
    at_bound = distances == bound
    if math.sqrt(math.nextafter(bound * bound, 0)) == bound and at_bound.any():
        rows, columns = np.nonzero(at_bound)
        squares = _squares(queries[rows], searched.points[indices[rows, columns]], searched.box)
        at_bound[rows, columns] = squares >= bound * bound
        at_bound = np.logical_or.accumulate(at_bound, axis=1)  # Empty places must come last in a row.
    np.putmask(distances, at_bound, math.inf)
    np.putmask(indices, at_bound, -1)


def _squares(queries: Reals, points: Reals, box: Reals | None) -> Reals:
    squares = np.zeros(len(points))
    for axis, period in enumerate(np.zeros(points.shape[1]) if box is None else box):
        apart = np.abs((queries[:, axis] % period if period else queries[:, axis]) - points[:, axis])
        squares += (np.minimum(apart, period - apart) if period else apart) ** 2
    return squares
