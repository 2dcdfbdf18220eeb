"""What Kith is timed against. Each function prepares a call, untimed, or gives None for a job that it cannot do."""

import ctypes
import dataclasses
import functools
import itertools
import math
import os
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import KDE_QUERIES, Array, Call, Case, array_module, kith_call, list_sums

MOST_LISTED_PAIRS = 3e8  # SciPy's FoF lists every pair, as does scikit-learn's DBSCAN
MOST_POINTS_FOR_PRIM = 200_000


def jz_tree(case: Case) -> Call | None:
    import jax
    import jztree

    if case.query in ("pairs", "density", "one-point", "own-sum", "weighted"):
        return None
    jax.config.update("jax_enable_x64", case.points.dtype == np.float64)
    if case.query in KDE_QUERIES:
        return jz_kde(case)
    xp = array_module(case.points)
    points, queries = (None if x is None else jax.numpy.from_dlpack(x) for x in (case.points, case.queries))

    # A ball's radius is an argument, since XLA would spend seconds on folding a constant one for each query.
    def search(config: Any, points: Array, queries: Array, radius: float) -> Any:
        if case.query == "knn":
            return jztree.knn.knn(points, case.k, case.box, part_query=queries, cfg=config)
        if case.query == "counts":  # it has no counts as such, but this density is a count over a volume
            flat = jztree.neighbour_reductions.PolynomialKDE(kernel="tophat")
            return (jztree.knn.query_ball_reduction(points, radius, flat, boxsize=case.box, cfg=config),)
        if case.query in ("lists", "indices"):
            return jztree.knn.query_ball(points, radius, case.box, cfg=config)
        if case.query == "fof":
            return jztree.fof.fof_labels(points, case.radius, case.box or 0.0, config, output_order="input")[1:]
        particles = jztree.data.ParticleData(pos=points, mass=jax.numpy.ones(len(points), points.dtype))
        ordered, groups = jztree.fof.fof_and_catalogue(particles, case.radius, case.box or 0.0, config)
        return groups.count * (jax.numpy.arange(len(groups.count)) < groups.ngroups), groups, ordered

    def read(answer: Any) -> Array:
        if case.query == "counts":
            return xp.rint(xp.asarray(answer[0]).ravel() * (4 * math.pi / 3 * case.radius**3))
        if case.query in ("lists", "indices"):
            return list_sums(xp.asarray(answer.offsets), xp.asarray(answer.indices))
        return answer[0]

    def prepare(config: Any) -> Call:
        compiled = jax.jit(functools.partial(search, config))
        note = "unsorted, no distances" if case.query == "lists" else ""
        return Call(lambda: jax.block_until_ready(compiled(points, queries, case.radius)), read, note)

    if case.query in ("counts", "lists", "indices"):  # it is told how long the lists are
        mean_length = float(case.tree().radius_counts(case.radius).mean())
        config = jztree.config.QueryBallConfig(alloc_fac_neighbours=1.01 * mean_length)
    else:
        config = jztree.config.KNNConfig() if case.query == "knn" else jztree.config.FofConfig()
    return with_enough_nodes(config, prepare)


def jz_kde(case: Case) -> Call:
    import jax
    import jztree

    arrays = [None if x is None else jax.numpy.from_dlpack(x) for x in (case.points, case.weights, case.lengths)]
    owner = "source" if "scatter" in case.query else "query"

    def densities(config: Any, points: Array, weights: Array, lengths: Array | None) -> Array:
        bandwidth = jztree.kde.KNNBandwidth(case.k) if lengths is None else lengths
        return jztree.kde.kde(points, bandwidth, weights, bandwidth_at=owner, boxsize=case.box, cfg=config)

    def gradient(config: Any, points: Array, *others: Array) -> Array:
        return jax.grad(lambda x: jax.numpy.log(densities(config, x, *others) + len(x)).sum())(points)

    def prepare(config: Any) -> Call:
        compiled = jax.jit(functools.partial(gradient if case.differentiates else densities, config))
        return Call(lambda: jax.block_until_ready(compiled(*arrays)))

    return with_enough_nodes(
        jztree.config.KNNConfig() if case.lengths is None else jztree.config.QueryBallConfig(), prepare
    )


def with_enough_nodes(config: Any, prepare: Callable[[Any], Call]) -> Call:
    """jz-tree's buffers have fixed sizes, which some sets of points outgrow."""
    import jax

    def attempt(factor: int) -> Call:
        tree = dataclasses.replace(config.tree, alloc_fac_nodes=factor * config.tree.alloc_fac_nodes)
        call = prepare(dataclasses.replace(config, tree=tree))
        call.run()
        notes = [f"{factor}x its default alloc_fac_nodes" if factor > 1 else "", call.note]
        return dataclasses.replace(call, note="; ".join(filter(None, notes)))

    for factor in (1, 3):
        try:
            return attempt(factor)
        except jax.errors.JaxRuntimeError:
            continue
    return attempt(9)


def cupy_kdtree(case: Case) -> Call | None:
    from cupyx.scipy.spatial import KDTree

    points, queries = case.points, case.points if case.queries is None else case.queries
    if case.query != "knn":
        return None
    KDTree(points[:1000], boxsize=case.box).query(queries[:1000], case.k)  # compiles its kernels
    return Call(lambda: KDTree(points, boxsize=case.box).query(queries, case.k)[0])


def scipy_kdtree(case: Case) -> Call | None:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    if case.second_bins:
        return None
    queries = case.points if case.queries is None else case.queries

    def build() -> Any:
        return KDTree(case.points, boxsize=case.box, balanced_tree=False)  # which builds sooner

    def pairs() -> Array:
        tree = build()
        return tree.count_neighbors(tree, case.edges, weights=case.weights, cumulative=False)[1:] / 2

    def fof() -> Array:
        links = build().query_pairs(case.radius, output_type="ndarray")
        graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(len(case.points),) * 2)
        return connected_components(graph, directed=False)[1]

    def ball(**options: bool) -> Array:
        return build().query_ball_point(queries, case.radius, workers=case.threads, **options)

    def read_lists(lists: Any) -> Array:
        offsets = np.cumsum([0, *map(len, lists)])
        return list_sums(offsets, np.fromiter(itertools.chain.from_iterable(lists), np.int64))

    if case.query == "fof" and case.tree().pairs([0, case.radius]).counts[0] > MOST_LISTED_PAIRS:
        raise MemoryError("too many pairs to list")
    if case.query == "one-point":
        tree, point = build(), queries[0].astype(np.float64)
        return Call(lambda: tree.query_ball_point(point, case.radius), lambda one: read_lists([one]))
    return {
        "knn": Call(lambda: build().query(queries, case.k, workers=case.threads)[0]),
        "pairs": Call(pairs),
        "fof": Call(fof),
        "counts": Call(lambda: ball(return_length=True)),
        "lists": Call(lambda: ball(return_sorted=False), read_lists, "unsorted, no distances"),
        "indices": Call(lambda: ball(return_sorted=False), read_lists),
    }.get(case.query)


def scikit_learn(case: Case) -> Call | None:
    from sklearn.cluster import DBSCAN, HDBSCAN

    if case.box or case.query not in ("dbscan", "hdbscan"):
        return None
    if case.query == "hdbscan":
        if len(case.points) > MOST_POINTS_FOR_PRIM:
            raise TimeoutError("too many points for a quadratic method")
        return Call(lambda: HDBSCAN(case.k, n_jobs=case.threads, copy=True).fit_predict(case.points))
    if case.tree().pairs([0, case.radius]).counts[0] > MOST_LISTED_PAIRS:
        raise MemoryError("too many pairs to list")
    return Call(lambda: DBSCAN(case.radius, min_samples=case.k, n_jobs=case.threads).fit_predict(case.points))


def corrfunc_counter(case: Case, dtype: Any) -> Callable[..., Array]:
    """The function for the case's bins, with its bins and points."""
    from Corrfunc import mocks, theory

    edges, bins = np.array(case.edges), case.second_bins
    x, y, z = (np.ascontiguousarray(column, np.float64) for column in case.points.T)
    survey = "line_of_sight" in bins
    if survey:
        distances = np.sqrt(x * x + y * y + z * z)
        x, y, z = np.degrees(np.arctan2(y, x)), np.degrees(np.arcsin(z / distances)), distances
    columns = [column.astype(dtype) for column in (x, y, z)]
    weights = None if case.weights is None else case.weights.astype(dtype)
    options: dict[str, Any] = {"weight_type": None if weights is None else "pair_product"}
    if len(bins.get("pi_edges", ())) == 2:
        return functools.partial(
            theory.wp, case.box, bins["pi_edges"][-1], case.threads, edges, *columns, weights, **options
        )
    options |= {"is_comoving_dist": True} if survey else {"periodic": bool(case.box), "boxsize": case.box}
    first: tuple[Any, ...] = (1, 1, case.threads) if survey else (1, case.threads)
    if "pi_edges" in bins:
        function, first = mocks.DDrppi_mocks if survey else theory.DDrppi, (*first, bins["pi_edges"][-1], edges)
    elif "mu_edges" in bins:
        mu = (1, len(bins["mu_edges"]) - 1)
        function, first = (mocks.DDsmu_mocks, (*first, *mu, edges)) if survey else (theory.DDsmu, (*first, edges, *mu))
    else:
        function, first = theory.DD, (*first, edges)
    return functools.partial(function, *first, *columns, weights, **options)


def corrfunc(case: Case) -> Call | None:
    if case.query != "pairs":
        return None

    def prepare(dtype: Any, cells: int) -> Callable[[], Array]:
        return functools.partial(corrfunc_counter(case, dtype), max_cells_per_dim=cells)

    def read(bins: Array) -> Array:
        """It counts each pair twice, and from an edge at 0 it pairs each point with itself."""
        if case.weights is None:
            sums, selves = bins["npairs"].astype(np.float64), len(case.points)
        else:
            bins = prepare(np.float64, cells)()  # its sums of float32 weights can be off by over 1%
            sums, selves = bins["npairs"] * bins["weightavg"], np.sum(case.weights.astype(np.float64) ** 2)
        sums[0] -= selves if case.edges[0] == 0 else 0
        return (sums / 2).reshape(len(case.edges) - 1, -1) if case.second_bins else sums / 2

    # Its default of 100 cells is slow for small radii.
    cells = min((100, 40), key=lambda cells: timeit.timeit(prepare(case.points.dtype, cells), number=1))
    return Call(prepare(case.points.dtype, cells), read, f"max_cells_per_dim={cells}")


def kith_knn(case: Case) -> Call | None:
    """The search that a density needs, and so the least that it can cost."""
    search = kith_call(dataclasses.replace(case, query="knn"))
    return Call(search.run, lambda distances: distances[:, -1]) if case.query == "density" else None


def kith_plain_pairs(case: Case) -> Call | None:
    """Counts by distance, with the same edges. They can be compared with the sums over mu."""
    return kith_call(dataclasses.replace(case, second_bins={})) if "mu_edges" in case.second_bins else None


def kith_built_in(case: Case) -> Call | None:
    """The density that the user's sum copies."""
    return kith_call(dataclasses.replace(case, query="gather")) if case.query == "own-sum" else None


def kith_cpu(case: Case) -> Call | None:
    """Stands in where the GPU has no peer."""
    import kith

    if case.query not in ("pairs", "dbscan", "spanning-tree"):
        return None
    points, weights = (None if x is None else x.get() for x in (case.points, case.weights))
    return kith_call(dataclasses.replace(case, points=points, weights=weights, context=kith.Context(device="cpu")))


def is_plain_knn(case: Case) -> bool:
    return case.query == "knn" and not case.box and case.queries is None and case.points.dtype == np.float32


def pykdtree(case: Case) -> Call | None:
    from pykdtree.kdtree import KDTree

    return Call(lambda: KDTree(case.points).query(case.points, case.k)[0]) if is_plain_knn(case) else None


@functools.cache
def nanoflann_library() -> ctypes.CDLL:
    source = Path(__file__).with_name("nanoflann_knn.cpp")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC", "-o", f"{folder}/peer.so"]
        subprocess.run([os.environ.get("CXX", "c++"), *flags, str(source)], check=True)
        library = ctypes.CDLL(f"{folder}/peer.so")
    if not hasattr(library, "nanoflannKnn"):
        raise ImportError("nanoflann.hpp was not found")
    return library


def nanoflann(case: Case) -> Call | None:
    def run() -> Array:
        squares, indices = (np.empty((len(case.points), case.k), dtype) for dtype in (np.float32, np.uint32))
        sizes = map(ctypes.c_size_t, squares.shape)
        nanoflann_library().nanoflannKnn(case.points.ctypes, *sizes, squares.ctypes, indices.ctypes)
        return np.sqrt(squares, out=squares)

    return Call(run) if is_plain_knn(case) and nanoflann_library() else None


PEERS: dict[str, dict[str, Callable[[Case], Call | None]]] = {
    "gpu": {
        "jz-tree": jz_tree,
        "CuPy": cupy_kdtree,
        "Kith-kNN": kith_knn,
        "Kith-density": kith_built_in,
        "Kith-plain": kith_plain_pairs,
        "Kith-CPU": kith_cpu,
    },
    "cpu": {
        "SciPy": scipy_kdtree,
        "pykdtree": pykdtree,
        "nanoflann": nanoflann,
        "scikit-learn": scikit_learn,
        "Corrfunc": corrfunc,
        "Kith-plain": kith_plain_pairs,
        "Kith-kNN": kith_knn,
    },
}
