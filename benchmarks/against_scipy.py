"""Times each method of kith.scipy.KDTree against SciPy's on one thread, and fails if any is slower.

The two take turns, and each gets the least processor time of its repeats. Radii are chosen so that a point has a given
mean number of neighbours. The table is in Markdown, and gives SciPy's time over Kith's.
"""

import argparse
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

os.environ["OMP_NUM_THREADS"] = "1"

import kith.scipy
import numpy as np
import scipy.spatial

KINDS = ("uniform", "ordered", "periodic", "clustered")

Method: TypeAlias = Callable[[Any, Any], object]
"""A call on a tree and another of its class."""


def make_points(kind: str, count: int, dimensions: int, seed: int) -> Any:
    """In the unit box. Ordered points are uniform, in the order of SciPy's tree. Clustered ones have fixed centres."""
    random = np.random.default_rng(seed)
    if kind != "clustered":
        points = random.random((count, dimensions))
        return points[scipy.spatial.KDTree(points).indices] if kind == "ordered" else points
    centres = np.random.default_rng(0).uniform(0.1, 0.9, (100, dimensions))
    halo = random.integers(len(centres), size=count)
    return centres[halo] + random.normal(size=(count, dimensions)) * np.geomspace(0.005, 0.02, len(centres))[halo, None]


def radius_for(tree: Any, queries: Any, neighbours: float) -> float:
    distances = tree.query(queries[:1000], int(20 * neighbours) + 10)[0]
    return float(np.sort(distances, axis=None)[int(1000 * neighbours)])


def methods(r: float, k: int) -> Iterator[tuple[str, Method]]:
    yield "KDTree", lambda a, b: type(a)(a.data, boxsize=a.boxsize)
    yield "query, k = 1", lambda a, b: a.query(b.data)
    yield f"query, k = {k}", lambda a, b: a.query(b.data, k)
    yield "query, own points", lambda a, b: a.query(a.data, 2)
    yield "query, bounded", lambda a, b: a.query(b.data, k, distance_upper_bound=r)
    yield "query_ball_point", lambda a, b: a.query_ball_point(b.data, r)
    yield "query_ball_point, lengths", lambda a, b: a.query_ball_point(b.data, r, return_length=True)
    yield "query_ball_tree", lambda a, b: a.query_ball_tree(b, r)
    yield "query_pairs", lambda a, b: a.query_pairs(r)
    yield "query_pairs, ndarray", lambda a, b: a.query_pairs(r, output_type="ndarray")
    yield "count_neighbors", lambda a, b: a.count_neighbors(b, r)
    yield "count_neighbors, 10 bins", lambda a, b: a.count_neighbors(b, np.linspace(0, r, 10), cumulative=False)
    yield "count_neighbors, weighted", lambda a, b: a.count_neighbors(b, r, weights=(a.data[:, 0], b.data[:, 0]))
    yield "sparse_distance_matrix", lambda a, b: a.sparse_distance_matrix(b, r)
    yield "sparse_distance_matrix, dict", lambda a, b: a.sparse_distance_matrix(b, r, output_type="dict")
    yield "sparse_distance_matrix, coo_matrix", lambda a, b: a.sparse_distance_matrix(b, r, output_type="coo_matrix")
    yield "sparse_distance_matrix, ndarray", lambda a, b: a.sparse_distance_matrix(b, r, output_type="ndarray")


def seconds(method: Method, trees: list[Any]) -> float:
    start = time.process_time()
    result = method(*trees)
    taken = time.process_time() - start
    del result  # Freeing millions of Python objects is no part of the call.
    return taken


def speedups(kind: str, count: int, dimensions: int, neighbours: float, options: Any) -> Iterator[tuple[str, float]]:
    sets = [make_points(kind, count, dimensions, seed) for seed in (1, 2)]
    boxsize = 1 if kind == "periodic" else None
    theirs = [scipy.spatial.KDTree(points, boxsize=boxsize) for points in sets]
    ours = [kith.scipy.KDTree(points, boxsize=boxsize, device="cpu") for points in sets]
    for name, method in methods(radius_for(theirs[0], sets[1], neighbours), options.k):
        if options.only in name:
            times = np.min([[seconds(method, trees) for trees in (theirs, ours)] for _ in range(options.repeats)], 0)
            yield name, times[0] / times[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["uniform"])
    parser.add_argument("--points", nargs="+", type=float, default=[1e5])
    parser.add_argument("--dimensions", nargs="+", type=int, default=[3])
    parser.add_argument("--neighbours", nargs="+", type=float, default=[8])
    parser.add_argument("-k", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="times only the calls whose names hold this")
    options = parser.parse_args()

    cases = list(itertools.product(options.kinds, map(int, options.points), options.dimensions, options.neighbours))
    columns = [dict(speedups(kind, count, axes, near, options)) for kind, count, axes, near in cases]
    titles = (f"{kind}, {count:.0e}, {axes}-D, {near:g} near" for kind, count, axes, near in cases)
    print("| |", " | ".join(titles), "|\n" + "|---" * (len(cases) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.2f}" for column in columns), "|")
    if min(min(column.values()) for column in columns) < 1:
        sys.exit("Kith was slower than SciPy")


if __name__ == "__main__":
    main()
