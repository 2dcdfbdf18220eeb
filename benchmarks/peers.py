"""Other libraries, each behind the same two steps: prepare a call (untimed), then make it (timed)."""

import ctypes
import dataclasses
import functools
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Array = Any


@dataclasses.dataclass
class Case:
    """One job. The arrays are CuPy's on the GPU, and NumPy's on the CPU."""

    query: str  # knn, fof, catalogue or pairs
    points: Array
    box: float | None
    k: int = 0
    queries: Array | None = None
    link_length: float = 0
    edges: tuple[float, ...] = ()
    threads: int = 1


@dataclasses.dataclass
class Call:
    """`run` gives distances, labels, group sizes or pair counts, once they are complete."""

    run: Callable[[], Array]
    note: str = ""


def jz_tree(case: Case) -> Call | None:
    import jax
    import jztree

    jax.config.update("jax_enable_x64", case.points.dtype == np.float64)
    points, queries = (None if x is None else jax.numpy.from_dlpack(x) for x in (case.points, case.queries))

    def search(config: Any, points: Array, queries: Array) -> Array:
        if case.query == "knn":
            return jztree.knn.knn(points, case.k, case.box, part_query=queries, cfg=config)
        if case.query == "fof":
            return jztree.fof.fof_labels(points, case.link_length, case.box or 0.0, config, output_order="input")[1:]
        particles = jztree.data.ParticleData(pos=points, mass=jax.numpy.ones(len(points), points.dtype))
        ordered, groups = jztree.fof.fof_and_catalogue(particles, case.link_length, case.box or 0.0, config)
        return groups.count * (jax.numpy.arange(len(groups.count)) < groups.ngroups), groups, ordered

    def attempt(factor: int) -> Call:
        config = jztree.config.KNNConfig() if case.query == "knn" else jztree.config.FofConfig()
        tree = dataclasses.replace(config.tree, alloc_fac_nodes=factor * config.tree.alloc_fac_nodes)
        compiled = jax.jit(functools.partial(search, dataclasses.replace(config, tree=tree)))
        call = Call(lambda: jax.block_until_ready(compiled(points, queries))[0])
        call.note = f"{factor}x its default alloc_fac_nodes" if factor > 1 else ""
        call.run()
        return call

    if case.query == "pairs":
        return None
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

    def run() -> Array:
        tree = KDTree(case.points, boxsize=case.box, balanced_tree=False)  # which builds sooner
        if case.query == "knn":
            return tree.query(case.points if case.queries is None else case.queries, case.k, workers=case.threads)[0]
        if case.query == "pairs":
            return tree.count_neighbors(tree, case.edges, cumulative=False)[1:] // 2
        pairs = tree.query_pairs(case.link_length, output_type="ndarray")
        graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(tree.n, tree.n))
        return connected_components(graph, directed=False)[1]

    return None if case.query == "catalogue" else Call(run)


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
    "gpu": {"jz-tree": jz_tree, "CuPy": cupy_kdtree},
    "cpu": {"SciPy": scipy_kdtree, "pykdtree": pykdtree, "nanoflann": nanoflann},
}
