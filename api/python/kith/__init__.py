"""Exact nearest neighbours and friends-of-friends groups, on CPUs and GPUs and across MPI ranks.

    distances, indices = kith.knn(points, 16, box=100.0)
    labels = kith.fof(points, 0.2, box=100.0)
    tree = kith.Tree(points, box=100.0)  # these and the other queries, on one build
    catalogue = kith.haloes("snapshot_099.hdf5", subhaloes=True)

NumPy, CuPy, PyTorch and JAX arrays go in, and the same kind comes out.
"""

import importlib as _importlib
import typing as _typing

# First, so that a conda environment's C++ runtime is loaded before the system's, which its packages may find too old.
import numpy as _numpy  # noqa: F401

try:
    from ._core import version as __version__
except ImportError as _error:
    raise ImportError(
        f"Kith could not be loaded: {_error}. It needs the libraries that it was built with, MPI and HDF5 among them "
        "if it found them. Load those, or build Kith again on this machine."
    ) from _error

from ._context import Context, build_info, release_memory
from ._find_haloes import haloes
from ._functions import density, fof, knn
from ._haloes import Haloes
from ._read import Snapshot, read
from ._read_catalogue import read_catalogue
from ._results import (
    Catalogue,
    Densities,
    DensityGradients,
    Grid,
    NeighbourLists,
    Neighbours,
    Padded,
    PairCounts,
    Particles,
    Subhaloes,
    Sums,
)
from ._spanning_tree import SpanningTree
from ._thread_ranks import ThreadRanks
from ._tree import Tree
from ._turns import ThreadRank

__all__ = [
    "Catalogue",
    "Context",
    "Densities",
    "DensityGradients",
    "Grid",
    "Haloes",
    "NeighbourLists",
    "Neighbours",
    "Padded",
    "PairCounts",
    "Particles",
    "Snapshot",
    "SpanningTree",
    "Subhaloes",
    "Sums",
    "ThreadRank",
    "ThreadRanks",
    "Tree",
    "__version__",
    "build_info",
    "density",
    "fof",
    "haloes",
    "knn",
    "read",
    "read_catalogue",
    "release_memory",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        """`kith.scipy` and `kith.sklearn` are imported when they are first used."""
        if name not in ("scipy", "sklearn"):
            raise AttributeError(f"module 'kith' has no attribute '{name}'")
        return _importlib.import_module(f".{name}", __name__)
