"""The point sets and jobs that compare.py times, Kith's way of doing each job, and what it is for answers to agree."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Array = Any

PAIR_QUERIES = ("pairs", "weighted-pairs", "linear-pairs", "weighted-linear-pairs")
SIGHT_QUERIES = ("rp-pi", "s-mu", "wp", "survey-rp-pi", "survey-s-mu")
RADIUS_QUERIES = ("counts", "lists", "indices", "one-point")
KDE_QUERIES = ("gather", "scatter", "gather-radii", "scatter-radii")

SPLINE = """
const Real u = r / i.radius, v = 1 - u, w = u < 0.5f ? 1 - 2 * u : 0;
term[0] = j.mass * (2 * v * v * v - w * w * w);
"""


@dataclasses.dataclass
class Case:
    """One job. The arrays are CuPy's on the GPU, and NumPy's on the CPU."""

    query: str  # as compare.py lists them
    points: Array
    box: float | None
    context: Any
    threads: int
    k: int = 0
    queries: Array | None = None
    radius: float = 0  # or link length
    edges: tuple[float, ...] = ()
    second_bins: dict[str, Any] = dataclasses.field(default_factory=dict)  # more options of pair counts
    weights: Array | None = None
    lengths: Array | None = None
    differentiates: bool = False

    def tree(self) -> Any:
        import kith

        return kith.Tree(self.points, self.box, context=self.context)


@dataclasses.dataclass
class Call:
    """`run` is timed. `read` is not: it turns what `run` gave into the array that `agree` compares."""

    run: Callable[[], Any]
    read: Callable[[Any], Array] = lambda answer: answer
    note: str = ""


def array_module(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else __import__("cupy")


def load_points(name: str) -> Array:
    """FILE.npy, FILE.npy@BITS or lattice@SIDE."""
    path, _, number = name.partition("@")
    if path == "lattice":
        side = int(number)
        return np.ascontiguousarray(np.indices((side,) * 3).reshape(3, -1).T + 0.5) / side
    points = np.load(Path(path))
    return np.floor(points * 2 ** int(number)) / 2 ** int(number) if number else points


def in_spatial_order(points: Array, context: Any) -> Array:
    """Along a Hilbert curve, as the particles of many snapshots are."""
    import kith

    return points[kith.Tree(points, context=context).knn(1, tree_order=True).query_indices]


def random_weights(points: Array) -> Array:
    return array_module(points).asarray(np.random.default_rng(0).uniform(0.5, 1.5, len(points)), dtype=points.dtype)


def set_sight_bins(case: Case, reach: float) -> None:
    """Corrfunc's bins of pi are 1 wide, so the points are scaled to make the last edges 40."""
    query, scale = case.query.removeprefix("weighted-"), 40 / reach
    case.weights = random_weights(case.points) if query != case.query else None
    case.query, case.points, case.box = "pairs", case.points * scale, case.box and case.box * scale
    if query.endswith("s-mu"):
        case.edges, case.second_bins = tuple(np.linspace(1, 40, 40)), {"mu_edges": np.linspace(0, 1, 101)}
    else:
        case.edges = tuple(np.geomspace(0.5, 40, 16))
        case.second_bins = {"pi_edges": np.linspace(0, 40, 2 if query == "wp" else 41)}
    if query.startswith("survey"):
        case.points, case.box = case.points + scale / 2, None
        case.second_bins["line_of_sight"] = "midpoint"


def make_case(name: str, points: Array, box: float | None, context: Any, threads: int) -> Case:
    query, value = name.split(":")
    case = Case(query, points, box, context, threads)
    if query in ("knn", "density"):
        case.k = int(value)
    elif query.removesuffix("+grad") in (*KDE_QUERIES, "own-sum", "weighted"):
        case.query, case.k, case.differentiates = query.removesuffix("+grad"), int(value), query.endswith("+grad")
        case.weights = random_weights(points)
        if "radii" in query:
            case.lengths = case.tree().knn(case.k, kth_only=True).distances
    elif query == "separate":
        half = len(points) // 2
        case.query, case.k, case.points, case.queries = "knn", int(value), points[:half], points[half:].copy()
    elif query in ("fof", "catalogue"):
        case.radius = float(value) * len(points) ** (-1 / 3)
    elif query == "dbscan":
        spacings, samples = value.split("/")
        case.radius, case.k = float(spacings) * len(points) ** (-1 / 3), int(samples)
    elif query in ("spanning-tree", "hdbscan"):
        case.k = int(value)
    elif query in RADIUS_QUERIES:
        case.radius = (float(value) / len(points) / (4 * math.pi / 3)) ** (1 / 3)
        case.queries = points[len(points) // 2 :][:1].copy() if query == "one-point" else None
    elif query.removeprefix("weighted-") in SIGHT_QUERIES:
        set_sight_bins(case, float(value))
    elif query in PAIR_QUERIES:
        last = float(value)
        case.query = "pairs"
        case.edges = tuple(np.linspace(0, last, 41) if "linear" in query else np.geomspace(last / 20, last, 11))
        case.weights = random_weights(points) if "weighted" in query else None
    else:
        raise SystemExit(f"there is no case '{query}'")
    return case


def list_sums(offsets: Array, indices: Array) -> Array:
    """A number for each list, which changes with its members but not with their order."""
    xp = array_module(offsets)
    running = xp.zeros(int(offsets[-1]) + 1, np.int64)
    running[1:] = xp.cumsum(indices[: len(running) - 1], dtype=np.int64)
    return xp.diff(running[offsets]) + xp.diff(offsets)


def kith_density(case: Case) -> Array:
    """The densities or, if the case differentiates, the gradient of sum(log(density + N)) in the positions."""
    tree = case.tree()
    options = {"masses": case.weights, "smoothing_lengths": case.lengths, "exclude_self": True}
    options |= {"mode": "scatter" if "scatter" in case.query else "gather", "weighted": case.query == "weighted"}
    found = tree.density(case.k, **options)
    if not case.differentiates:
        return found.densities
    slopes = 1 / (found.densities + len(case.points))
    return tree.density_gradient(case.k, **options, d_densities=slopes, found_lengths=found.smoothing_lengths).d_points


def kith_own_sum(case: Case) -> Call:
    return Call(
        lambda: case.tree().sum(SPLINE, k=case.k - 1, exclude_self=True, attributes={"mass": case.weights}),
        lambda found: found.sums[:, 0] * (8 / math.pi) / found.found_radii**3,
    )


def kith_hdbscan(case: Case) -> Call:
    from kith.sklearn import HDBSCAN

    return Call(lambda: HDBSCAN(case.k, device="cpu").fit_predict(case.points))


def kith_call(case: Case) -> Call:
    """Indices have 32 bits, as jz-tree's do."""

    def read_lists(lists: Any) -> Array:
        return list_sums(lists.offsets, lists.indices)

    if case.query in (*KDE_QUERIES, "weighted"):
        return Call(lambda: kith_density(case))
    if case.query == "own-sum":
        return kith_own_sum(case)
    if case.query == "hdbscan":
        return kith_hdbscan(case)
    if case.query == "one-point":
        tree = case.tree()
        return Call(lambda: tree.radius_search(case.radius, case.queries), read_lists)
    return {
        "knn": Call(lambda: case.tree().knn(case.k, case.queries, index_dtype="int32")[0]),
        "density": Call(lambda: case.tree().density(case.k).smoothing_lengths),
        "fof": Call(lambda: case.tree().fof(case.radius)),
        "dbscan": Call(lambda: case.tree().dbscan(case.radius, case.k)),
        "spanning-tree": Call(lambda: case.tree().spanning_tree(case.k).length),
        "catalogue": Call(lambda: case.tree().catalogue(case.radius).sizes),
        "counts": Call(lambda: case.tree().radius_counts(case.radius)),
        "lists": Call(lambda: case.tree().radius_search(case.radius, index_dtype="int32"), read_lists),
        "indices": Call(
            lambda: case.tree().radius_search(case.radius, sort=False, distances=False, index_dtype="int32"), read_lists
        ),
        "pairs": Call(
            lambda: case.tree().pairs(case.edges, weights=case.weights, **case.second_bins),
            lambda pairs: pairs.counts if case.weights is None else pairs.weighted,
        ),
    }[case.query]


def agree(case: Case, ours: Array, theirs: Array) -> bool:
    """Peers round differently, which moves a distance a little and a pair across a threshold now and then."""
    xp = array_module(case.points)
    ours, theirs = xp.asarray(ours), xp.asarray(theirs)
    if case.query in ("knn", "density", "spanning-tree"):
        return bool(xp.allclose(ours, theirs, rtol=1e-5, atol=2e-7 * (case.box or 0)))
    if case.query in (*KDE_QUERIES, "own-sum"):  # A near tie for the k-th place changes a few gradients.
        error = xp.abs(ours - theirs) / (xp.abs(ours) + xp.abs(ours).mean())
        return int(xp.count_nonzero(~(error < 1e-2))) <= len(ours) // 1000
    if case.query in RADIUS_QUERIES:
        return int(xp.count_nonzero(ours != theirs)) <= len(ours) // 1000
    if case.second_bins and theirs.ndim == 1:  # Counts in bins of mu add up to those by distance.
        return bool(xp.allclose(ours.sum(axis=1), theirs, rtol=1e-12))
    if case.second_bins:  # In narrow bins, more pairs are within rounding of an edge. Corrfunc puts those on it above.
        return bool(xp.abs(ours - theirs).sum() < (1e-6 if case.points.itemsize == 8 else 2e-3) * ours.sum())
    if case.query == "pairs":
        return bool(xp.allclose(ours, theirs, rtol=1e-5, atol=5))
    if case.query in ("dbscan", "hdbscan"):  # Ties, and the rule for border points, change which cluster a point is in.
        slack = len(ours) // (100 if case.query == "hdbscan" else 10_000)
        return int(xp.count_nonzero((ours < 0) != (theirs < 0))) <= slack
    if case.query == "catalogue":
        theirs = xp.sort(theirs[theirs > 0])[::-1]
        return len(ours) == len(theirs) and bool(xp.allclose(ours, theirs, rtol=1e-4, atol=2))
    joint = len(xp.unique(ours * len(ours) + theirs))
    return joint - min(len(xp.unique(ours)), len(xp.unique(theirs))) <= len(ours) // 200_000
