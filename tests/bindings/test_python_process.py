"""Kith among threads, children, ranks and other packages; its memory; its files and its command."""

import importlib.util
import inspect
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kith
import numpy as np
import pytest
from bindings_support import assert_haloes_output, assert_same, brute_knn, converter, grid_points
from programs import run
from settings import DEVICE, ROOT

POINTS = grid_points(500)
NEAREST = brute_knn(POINTS, 5)
on_device = converter("cupy" if DEVICE == "gpu" else "numpy")

needs_mpi = pytest.mark.skipif(
    not (kith.build_info()["mpi"] and importlib.util.find_spec("mpi4py")), reason="needs mpi4py and a build with MPI"
)


def python(code):
    return run(sys.executable, "-c", code)


@pytest.fixture
def snapshot(tmp_path):
    h5py = pytest.importorskip("h5py")
    if not json.loads(run(sys.executable, "-m", "kith", "info", "--json", "--device", "cpu"))["build"]["hdf5"]:
        pytest.skip("needs a build with HDF5")
    with h5py.File(tmp_path / "snapshot.hdf5", "w") as file:
        counts = [100, 400, 0, 0, 0, 0]
        file.create_group("Header").attrs.update(
            BoxSize=1.0, NumPart_ThisFile=counts, NumPart_Total=counts, MassTable=[0.5, 2, 0, 0, 0, 0]
        )
        for number, rows in enumerate((slice(100), slice(100, 500))):
            file[f"PartType{number}/Coordinates"] = POINTS[rows]
            file[f"PartType{number}/ParticleIDs"] = np.arange(1, 501)[rows]
        file["PartType0/InternalEnergy"] = np.arange(100.0)
    return tmp_path / "snapshot.hdf5"


def test_read(snapshot):
    everything = kith.read(snapshot)
    types = np.repeat([0, 1], [100, 400])
    assert_same([everything.positions, everything.ids, everything.types], [POINTS, np.arange(1, 501), types])
    assert_same([everything.masses], [np.where(types, 2, 0.5)])
    assert (everything.box, everything.total, everything.first, everything.velocities) == ((1, 1, 1), 500, 0, None)
    assert everything.header["counts"][:2] == [100, 400]
    assert everything.header["units"]["stored"] is False

    gas = kith.read(str(snapshot), types=0, fields=["InternalEnergy"], dtype=np.float64)
    assert (gas.positions.dtype, gas.masses) == (np.float64, None)
    assert_same([gas.positions, gas.extras["InternalEnergy"]], [POINTS[:100], np.arange(100.0)])


def test_read_checks_the_box_and_the_units(snapshot, caplog):
    import h5py

    assert kith.read(snapshot).box == (1, 1, 1) and not caplog.messages
    with h5py.File(snapshot, "r+") as file:
        file["PartType0/Coordinates"][0] = [0, 0, 3]
        critical_mass = 27.74737  # of the box, if that is in Mpc/h
        file["Header"].attrs.update(Time=1.0, Redshift=0.0, Omega0=1.0, MassTable=[critical_mass / 500] * 2)
    assert kith.read(snapshot).header["units"]["length_cm"] == pytest.approx(3.0857e24, rel=1e-4)
    assert (
        len(caplog.messages) == 2 and "outside the file's box" in caplog.messages[0] and "Mpc/h" in caplog.messages[1]
    )

    plane = kith.read(snapshot, types=1, columns=["z", "x"])
    assert_same([plane.positions], [POINTS[100:, [2, 0]]])
    assert plane.box == (1, 1)


def test_read_tables_and_failures(tmp_path):
    (tmp_path / "table.csv").write_text("m,a,b\n1,2,3\n4,5,6\n")
    table = kith.read(tmp_path / "table.csv", columns=["b", 2])
    assert_same([table.positions], [np.array([[3, 2], [6, 5]])])
    assert table.box is None
    (tmp_path / "latin.csv").write_bytes(b"x,y,z,dens\xe9\n1,2,3,4\n4,5,6,7\n")
    latin = kith.read(tmp_path / "latin.csv", fields=kith.read(tmp_path / "latin.csv").header["fields"])
    assert latin.positions.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert latin.extras[os.fsdecode(b"dens\xe9")].tolist() == [4, 7]
    with pytest.raises(OSError, match="missing"):
        kith.read(os.fsencode(tmp_path) + b"/missing\xff")


def test_the_command(snapshot, tmp_path):
    import h5py

    run(sys.executable, "-m", "kith", "knn", snapshot, "-k", 5, "--box", "none", "-o", tmp_path / "out.hdf5")
    with h5py.File(tmp_path / "out.hdf5") as file:
        assert_same([file["distances"][:], file["indices"][:]], NEAREST)
    assert "kith: error" in run(sys.executable, "-m", "kith", "knn", "--no-such-flag", status=2)


@pytest.mark.parametrize("package", ["h5py", "mpi4py.MPI", "torch"])
@pytest.mark.parametrize("first", [True, False])
def test_shares_a_process(snapshot, package, first):
    if not importlib.util.find_spec(package.split(".")[0]):
        pytest.skip(f"needs {package}")
    imports = f"{package}, kith" if first else f"kith, {package}"
    assert str(NEAREST[1].sum()) in python(
        f"import {imports}; print(kith.knn(kith.read('{snapshot}').positions, 5).indices.sum())"
    )


def test_importing_is_light():
    loaded = python("import sys, kith; print(*sys.modules)").split()
    assert not {"cupy", "h5py", "jax", "mpi4py", "scipy", "torch"} & set(loaded)


def test_works_after_fork():
    python("""if True:
        import multiprocessing, kith, numpy as np
        def total(_):
            points = np.random.default_rng(0).random((20000, 3))
            return kith.knn(points, 2, context=kith.Context(device="cpu", threads=2)).indices.sum()
        first = total(0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.map_async(total, [0]).get(60) == [first] == [total(0)]
    """)


@pytest.mark.gpu
def test_threads_with_their_own_trees_or_a_shared_one():
    points = on_device(POINTS)
    shared = kith.Tree(points)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda i: shared.knn(5) if i % 2 else kith.knn(points, 5), range(60)):
            assert_same(result, NEAREST)


def test_calls_release_the_gil():
    points, progress = np.random.default_rng(0).random((50000, 3)), []
    tree = kith.Tree(points, device="cpu")
    worker = threading.Thread(target=lambda: progress.extend([tree.knn(32), "worker"]))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # Threads now change only where one gives way.
    try:
        worker.start()
        progress.append("main")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert progress[0] == "main"


def gpu_mebibytes_of_this_process():
    """The GPU's free memory would also change with other processes."""
    table = run("nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits")
    used = [int(row.split(",")[1]) for row in table.splitlines() if row.startswith(f"{os.getpid()},")]
    if not used:
        pytest.skip("the driver does not list this process, as in some containers")
    return sum(used)


@pytest.mark.gpu
def test_memory_is_flat_over_1000_cycles():
    def cycle(count):
        for _ in range(count):
            tree = kith.Tree(points, box=1, context=context)
            tree.knn(8, attributes=[points])
            tree.fof(0.05)
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        on_gpu = gpu_mebibytes_of_this_process() if DEVICE == "gpu" else 0
        return np.array([resident, on_gpu, context.statistics()["peak_bytes"], sys.getallocatedblocks()])

    points, context = on_device(POINTS), kith.Context(threads=1)
    before, references = cycle(50), sys.getrefcount(points)
    assert (cycle(1000) - before <= [2 << 20, 0, 0, 900]).all()
    assert sys.getrefcount(points) == references


@pytest.mark.gpu
def test_a_context_survives_running_out_of_memory():
    context = kith.Context(memory_limit=4 << 20)
    with pytest.raises(MemoryError):
        kith.knn(on_device(np.zeros((1000000, 3), "f4")), 8, context=context)
    assert_same(kith.knn(on_device(POINTS), 5, context=context), NEAREST)


def test_everything_public_is_documented_and_typed():
    members = [
        member for owner in (kith, kith.Tree, kith.Context, kith.ThreadRanks) for member in inspect.getmembers(owner)
    ]
    assert [name for name, member in members if name[0] != "_" and not inspect.getdoc(member)] == []
    assert {"py.typed", "_core.pyi"} <= {path.name for path in Path(kith.__file__).parent.iterdir()}


@needs_mpi
@pytest.mark.gpu
def test_on_three_ranks(tmp_path):
    np.save(tmp_path / "points.npy", POINTS)
    script, modules = Path(__file__).with_name("on_ranks.py"), {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = run(sys.executable, "-m", "mpi4py", script, tmp_path, ranks=3, env=modules)
    assert output.count("passed") == 3


@needs_mpi
def test_the_example():
    assert_haloes_output(run(sys.executable, ROOT / "examples/python/haloes.py", ranks=3))
