"""Run by test_python_process.py on three ranks, the second of which holds no points."""

import importlib.util
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, converter
from mpi4py import MPI
from settings import DEVICE, ONLY_NCCL

world = MPI.COMM_WORLD
convert = converter("cupy" if DEVICE == "gpu" else "numpy")
everything = np.load(f"{sys.argv[1]}/points.npy")
mine = [slice(0, 200), slice(200, 200), slice(200, None)][world.rank]
points = convert(everything[mine])
nearest = brute_knn(everything, 5, box=1)

tree = kith.Tree(points, box=1, comm=world)
# Left to choose, ranks on a GPU take NCCL only if each has its own.
either = ["nccl", "mpi"] if DEVICE == "gpu" else ["mpi"]
assert tree.transport in (["nccl"] if ONLY_NCCL else either)
result = tree.knn(5, attributes=[points])
assert_same([*result, *result.attributes], [nearest[0][mine], nearest[1][mine], everything[nearest[1][mine]]])
labels = brute_fof(everything, 3 / 32, box=1)
assert_same([kith.fof(points, 3 / 32, box=1, comm=world)], [labels[mine]])
assert tree.catalogue(3 / 32, 5).total_groups == np.count_nonzero(np.bincount(labels) >= 5)

# What is wrong on one rank, in Python or in the library, is raised on all.
faulty = world.rank == 2
on_host = everything[mine]
twin = kith.Tree(points, box=1, comm=world)
with_cpu = "ranks disagree" + "|NCCL cannot serve the CPU" * ONLY_NCCL
for call, message in [
    (lambda: kith.knn(points[0] if faulty else points, 5, comm=world), "must have the shape"),
    (lambda: kith.knn(points, 5, box=(1, 1) if faulty else 1, comm=world), "2 lengths"),
    (lambda: tree.knn("five" if faulty else 5), "k must be an integer"),
    (lambda: tree.knn(5, **({"typo": 1} if faulty else {})), "typo"),
    (lambda: kith.knn(points, 5, comm=world, **({"typo": 1} if faulty else {})), "typo"),
    (lambda: kith.fof(points, comm=world) if faulty else kith.fof(points, 0.1, None, world), "link_length"),
    (lambda: kith.knn(points, 5, comm=world, device="CPU" if faulty else "auto"), "device must be one of"),
    (lambda: kith.knn(points, 5, comm=world, context=3 if faulty else None), "context must be"),
    (lambda: kith.Context(world, memory_limit=1e9 if faulty else 10**9), "memory_limit must be an integer"),
    (lambda: kith.Context(world, threads=2**40 if faulty else 1), "threads is out of range"),
    (lambda: kith.knn(everything[mine], 5, comm=world, device="cpu" if faulty else "auto"), with_cpu),
    (lambda: (twin if faulty else tree).knn(5), "ranks disagree"),
    (lambda: (kith.Tree(everything[mine], comm=world, device="cpu"), tree)[faulty].fof(0.1), with_cpu),
    (lambda: kith.Tree(points, comm=world) if faulty else tree.knn(5), "ranks disagree"),
    (lambda: kith.knn(points, 5, comm=world) if faulty else tree.knn(5), "ranks disagree"),
    (lambda: [kith.Tree(on_host, comm=world, device=on) for on in ("cpu", "auto")][faulty].knn(5), with_cpu),
    (lambda: tree.knn(5, attributes=[np.ones(500, "u4" if faulty else "i4")[mine]]), "dtype of attribute 0"),
    (lambda: tree.fof(-1 if faulty else 0.1), "link"),
    (lambda: kith.read(None if faulty else "points.npy", comm=world), "NoneType"),
]:
    with pytest.raises(ValueError, match=message):
        call()

if importlib.util.find_spec("unyt"):
    import unyt

    with pytest.raises(ValueError, match="ranks disagree on the unit of the points"):
        kith.Tree(everything[mine] * (unyt.kpc if faulty else unyt.Mpc), comm=world)
    with pytest.raises(ValueError, match="ranks disagree on the unit of masses"):
        tree.catalogue(0.1, masses=np.ones(500)[mine] * (unyt.g if faulty else unyt.kg))


def interrupt(_):
    if faulty:
        raise KeyboardInterrupt


with pytest.raises(KeyboardInterrupt if faulty else RuntimeError):
    tree.knn_batches(5, interrupt)

# A signal that comes while a rank waits for a slower one is not lost, and does not strand the others.
signal.signal(signal.SIGALRM, signal.default_int_handler)
for call in (lambda: tree.knn(5), lambda: kith.knn(points, 5, comm=world)):
    world.Barrier()
    signal.setitimer(signal.ITIMER_REAL, 0.3) if faulty else time.sleep(1)
    with pytest.raises(KeyboardInterrupt if faulty else ValueError):
        call()

# The types of the second rank's empty arrays do not matter, and it still gets rows for its queries.
empty = world.rank == 1
ids = np.arange(500, dtype=np.int32)[::-1] * 2
masses = np.array([]) if empty else np.ones(500, np.float32)[mine]
own_ids = np.array([]) if empty else ids[mine]
mixed = kith.Tree(np.empty((0, 3), object) if empty else everything[mine], 1, own_ids, world)
found = mixed.knn(1, everything[:7], attributes=[own_ids])
assert_same([found.indices[:, 0], found.attributes[0][:, 0]], [ids[:7], ids[:7]])
assert sum(world.allgather(mixed.catalogue(3 / 32, 1, masses=masses).masses.sum())) == 500
for values, nothing in ((ids.astype("u4") + 2**31, "f8"), (ids, "i1"), (ids % 4 == 0, "O")):
    (got,) = mixed.knn(1, everything[:7], attributes=[np.array([], nothing) if empty else values[mine]]).attributes
    assert got.dtype == values.dtype
    assert_same([got[:, 0]], [values[:7]])
for theirs, ours in (("f4", "f8"), ("f8", "f4")):
    queries = np.empty((0, 3), ours) if faulty else everything[:7].astype(theirs)
    assert kith.knn(everything[mine], 1, queries, comm=world).distances.dtype == theirs

owned, own_indices = tree.to_owners(points, np.arange(500)[mine])
assert_same([owned, *tree.to_callers(owned)], [everything[own_indices], everything[mine]])
tree.update(convert(everything[::-1][mine]))
assert_same(tree.knn(5), [rows[mine] for rows in brute_knn(everything[::-1], 5, box=1)])

share = kith.read(f"{sys.argv[1]}/points.npy", comm=world)
assert_same([np.concatenate(world.allgather(share.positions))], [everything])

# Another thread passes the communicator while the main one uses a context of its own. The third rank starts the two
# calls in one order, and the others in the other.
if MPI.Query_thread() == MPI.THREAD_MULTIPLE and not ONLY_NCCL:
    apart = kith.Tree(everything[mine], box=1, context=kith.Context(world, device="cpu"))
    with ThreadPoolExecutor(1) as pool:
        beside = pool.submit(lambda: time.sleep(0.2 * faulty) or kith.knn(points, 5, box=1, comm=world))
        time.sleep(0.2 * (not faulty))
        assert_same([apart.fof(3 / 32), *beside.result()], [labels[mine], nearest[0][mine], nearest[1][mine]])
        # One rank makes a call from another thread than the rest do.
        for call in (lambda: apart.fof(3 / 32), lambda: kith.fof(points, 3 / 32, box=1, comm=world)):
            assert_same([pool.submit(call).result() if faulty else call()], [labels[mine]])

# Two sub-communicators at once. A freed one's handle is soon given to another, which must not inherit its context.
for colour in (world.rank // 2, min(world.rank, 1)):
    part = world.Split(colour)
    together = np.concatenate(part.allgather(everything[mine]))
    first = part.exscan(len(points)) or 0
    expected = brute_knn(together, 3)[1][first : first + len(points)]
    assert_same(kith.knn(points, 3, comm=part)[1:], [expected])
    part.Free()

print("passed")
