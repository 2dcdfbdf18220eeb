"""Run by test_python_process.py on three ranks, the second of which holds no points."""

import os
import sys

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, converter
from mpi4py import MPI
from settings import DEVICE

world = MPI.COMM_WORLD
convert = converter("cupy" if DEVICE == "gpu" else "numpy")
everything = np.load(f"{sys.argv[1]}/points.npy")
mine = [slice(0, 200), slice(200, 200), slice(200, None)][world.rank]
points = convert(everything[mine])
nearest = brute_knn(everything, 5, box=1)

tree = kith.Tree(points, box=1, comm=world)
# Left to choose, ranks on a GPU take NCCL only if each has its own.
either = ["nccl", "mpi"] if DEVICE == "gpu" else ["mpi"]
assert tree.transport in (["nccl"] if os.environ.get("KITH_TRANSPORT") == "nccl" else either)
result = tree.knn(5, attributes=[points])
assert_same([*result, *result.attributes], [nearest[0][mine], nearest[1][mine], everything[nearest[1][mine]]])
labels = brute_fof(everything, 3 / 32, box=1)
assert_same([kith.fof(points, 3 / 32, box=1, comm=world)], [labels[mine]])
assert tree.catalogue(3 / 32, 5).total_groups == np.count_nonzero(np.bincount(labels) >= 5)

# What is wrong on one rank, in Python or in the library, is raised on all.
faulty = world.rank == 2
for call, message in [
    (lambda: kith.knn(points[0] if faulty else points, 5, comm=world), "must have the shape"),
    (lambda: kith.knn(points, 5, box=(1, 1) if faulty else 1, comm=world), "2 lengths"),
    (lambda: tree.knn("five" if faulty else 5), "k must be an integer"),
    (lambda: tree.fof(-1 if faulty else 0.1), "link"),
    (lambda: kith.read(None if faulty else "points.npy", comm=world), "NoneType"),
]:
    with pytest.raises(ValueError, match=message):
        call()

share = kith.read(f"{sys.argv[1]}/points.npy", comm=world)
assert_same([np.concatenate(world.allgather(share.positions))], [everything])

# Two sub-communicators at once. A freed one's handle is soon given to another, which must not inherit its context.
for colour in (world.rank // 2, min(world.rank, 1)):
    part = world.Split(colour)
    together = np.concatenate(part.allgather(everything[mine]))
    first = part.exscan(len(points)) or 0
    expected = brute_knn(together, 3)[1][first : first + len(points)]
    assert_same(kith.knn(points, 3, comm=part)[1:], [expected])
    part.Free()

print("passed")
