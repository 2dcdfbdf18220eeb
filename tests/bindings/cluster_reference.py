"""DBSCAN and spanning trees by brute force, from a table of squared distances."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def brute_dbscan(table, eps, min_samples):
    """The labels, and which points are core points."""
    near = table <= eps**2
    is_core = near.sum(axis=1) >= min_samples
    if not is_core.any():
        return np.full(len(table), -1), is_core
    _, components = connected_components(near & is_core & is_core[:, None])
    nearest = np.where(is_core, table, np.inf).argmin(axis=1)
    clusters = np.where((near & is_core).any(axis=1), components[nearest], -1)
    _, firsts, inverse = np.unique(clusters, return_index=True, return_inverse=True)
    return np.where(clusters < 0, -1, firsts[inverse]), is_core


def brute_spanning_tree(table, min_samples=1, dtype=np.float64):
    """Prim's method, on each pair's place in the order by (square, i, j)."""
    count = len(table)
    cores = np.sort(table, axis=1)[:, min_samples - 1]
    i, j = np.triu_indices(count, 1)
    weights = np.maximum(table[i, j], np.maximum(cores[i], cores[j]))
    order = np.argsort(weights, kind="stable")
    places = np.zeros((count, count), int)
    places[i[order], j[order]] = places[j[order], i[order]] = np.arange(len(order))
    is_outside, best, taken = np.arange(count) > 0, places[0], []
    for _ in range(count - 1):
        point = np.where(is_outside, best, len(order)).argmin()
        taken.append(best[point])
        is_outside[point], best = False, np.minimum(best, places[point])
    edges = order[sorted(taken)]
    return i[edges], j[edges], np.sqrt(weights[edges].astype(dtype))
