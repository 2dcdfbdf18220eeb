"""kith generate, info and check, and --dry-run."""

import os
import pty
import shutil
import sys

import h5py
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.stats import kstest


def test_generate_gives_the_same_points_on_any_ranks_and_in_either_format(kith):
    line = ["generate", "clustered", "1e4", "--box", "10,20,5", "--seed", 3, "-o"]
    kith.run(*line, "one.npy")
    kith.run(*line, "three.npy", ranks=3)
    kith.run(*line, "two.hdf5", "--shards", ranks=2)
    points = np.load(kith.folder / "one.npy")
    assert (points.shape, points.dtype) == ((10000, 3), np.float32)
    assert (points >= 0).all() and (points < [10, 20, 5]).all()
    np.testing.assert_array_equal(np.load(kith.folder / "three.npy"), points)
    coordinates, ids = kith.load("two.hdf5", "PartType1/Coordinates", "PartType1/ParticleIDs")
    np.testing.assert_array_equal(coordinates, points)
    np.testing.assert_array_equal(ids, np.arange(10000))
    understood = kith.json("info", "two.hdf5")
    assert (understood["box"], understood["counts"][:2]) == ([10, 20, 5], [0, 10000])


def test_generated_kinds_look_as_they_are_named(kith):
    def made(kind, *more):
        kith.run("generate", kind, 8000, "--precision", "double", *more, "-o", "out.npy")
        return np.load(kith.folder / "out.npy")

    def gaps(points):
        return cKDTree(points).query(points, 2)[0][:, 1]

    uniform = made("uniform")
    assert kstest(uniform.ravel(), "uniform").pvalue > 0.01
    assert not np.isin(made("uniform", "--seed", 1), uniform).any()
    assert made("uniform", "--dimensions", 5).shape == (8000, 5)
    assert 0.4 < np.mean(gaps(made("clustered")) < 0.3 * gaps(uniform).mean()) < 0.6
    assert np.median(np.linalg.norm(made("galaxy") - 0.5, axis=1)) == pytest.approx(0.499e-3 * 2.414, rel=0.1)
    assert gaps(made("surface")).mean() == pytest.approx(0.5 / 8000**0.5, rel=0.2)
    np.testing.assert_allclose(gaps(made("lattice")), 1 / 20)
    assert (made("coincident") == 0.5).all()
    assert "--seed changes nothing" in kith.run("generate", "lattice", 8, "--seed", 1, "-o", "out.npy").stderr


def test_info_shows_what_a_snapshot_holds(kith, data):
    snapshot = data / "gadget4/snapshot_004.hdf5"
    understood = kith.json("info", snapshot)
    with h5py.File(snapshot) as file:
        assert understood["counts"][:2] == list(file["Header"].attrs["NumPart_Total"])
        assert understood["box"] == 3 * [file["Header"].attrs["BoxSize"]]
        assert understood["cosmology"]["omega_matter"] == file["Parameters"].attrs["Omega0"]
    assert "50000 x 50000 x 50000" in kith.run("info", snapshot).stdout
    assert "Units       none given" in kith.run("info", data / "tipsy/dark.std").stdout


@pytest.mark.gpu
def test_info_lists_the_ranks_and_warns_of_pinned_threads(kith):
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    summary = kith.json("info", env={"OMP_NUM_THREADS": "4"}, **one_core)
    assert any("pinned to one core" in warning for warning in summary["warnings"])
    summary = kith.json("info", ranks=3)
    assert [rank["host"] for rank in summary["hardware"]] == 3 * [os.uname().nodename]
    assert summary["transport"] in (["mpi"] if kith.device == "cpu" else ["mpi", "nccl"])


@pytest.mark.gpu
def test_info_finds_the_gpu_anywhere_among_the_architectures(kith):
    summary = kith.json("info")
    built = {name.removesuffix("-real") for name in summary["build"]["gpu_architectures"].split()}
    if str(summary["hardware"][0]["compute_capability"]) not in built:
        pytest.skip("needs a GPU that this build has machine code for")
    assert [warning for warning in summary["warnings"] if "rebuild" in warning] == []


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 3])
def test_check_passes(kith, ranks):
    summary = kith.json("check", ranks=ranks)
    assert (summary["passed"], summary["device"]) == (True, kith.device)
    assert summary["points"] == ranks * (32768 if kith.device == "gpu" else 4096)
    expected = ["scattered", "compact", "bricks", "an error on one rank", "two contexts"]
    expected += ["exchange", "drop a context", "two halves", "no points"] if ranks > 1 else []
    expected += ["per-thread stream", "other than its own"] if kith.device == "gpu" else []
    expected += ["NCCL connects"] if summary["transport"] == "nccl" else []
    assert [words for words in expected if words not in "\n".join(summary["checks"])] == []
    assert ranks == 1 or summary["bytes_per_second"] > 0


def test_dry_run_plans_for_more_points_than_fit(kith):
    with h5py.File(kith.folder / "huge.hdf5", "w") as file:
        file.create_dataset("points", (10**11, 3), "f4", chunks=(1000, 3))
    before = kith.files()
    plan = kith.json("knn", "huge.hdf5:/points", "-k", 32, "--dry-run", "-o", "out.hdf5")
    assert not plan["fits"] and plan["ranks_needed"] > 10**11 / 2**31
    assert plan["host_bytes_per_rank"] > 12 * 10**11 and plan["result_bytes"] == 12 * 32 * 10**11
    assert all(isinstance(value, int) for key, value in plan.items() if "bytes" in key)
    assert not plan["output_fits"] and plan["output_bytes"] == plan["result_bytes"]
    assert plan["free_disk_bytes"] == pytest.approx(shutil.disk_usage(kith.folder).free, abs=2**30)
    assert kith.files() == before
    assert kith.json("density", "huge.hdf5:/points", "--dry-run", "--device", "gpu")["gpu_bytes_per_rank"] > 12 * 10**11


@pytest.mark.parametrize("line", ["knn -k 4", "density --field positions --queries few.npy", "fof --link-length 0.5"])
def test_dry_run_foresees_the_size_of_the_output(kith, line):
    # A catalogue's size depends on its groups. The estimate is for half of the points in the smallest that are listed.
    sites = np.indices((42, 50, 40), "f4").reshape(3, -1).T
    kith.save("in.npy", np.concatenate([sites[:80000], np.repeat(sites[80000:], 20, axis=0)]))
    kith.save("few.npy", sites[:60000] + np.float32(0.25))
    command, *options = [*line.split(), "-o", "out.hdf5"]
    plan = kith.json(command, "in.npy", *options, "--dry-run")
    kith.run(command, "in.npy", *options)
    assert plan["output_fits"]
    assert 0.99 < plan["output_bytes"] / (kith.folder / "out.hdf5").stat().st_size < 1.07


def peak_resident_bytes(kith, *arguments):
    # A child's peak starts at the size of its parent, so the parent must be smaller than pytest.
    parent = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    line = [sys.executable, "-S", "-c", parent, *kith.program(*arguments, "--quiet")]
    done = kith.wait(kith.start(line, env={"OMP_NUM_THREADS": "2"}))
    assert (done.returncode, done.stderr) == (0, "")
    return 1024 * int(done.stdout)


def test_generated_satellites_are_bound(kith):
    kith.run("generate", "cluster", 50000, "--box", 20, "-o", "in.hdf5")
    kith.run("fof", "in.hdf5", "--subhaloes", "--gravitational-constant", 1, "--softening", 0.005, "-o", "out.hdf5")
    with h5py.File(kith.folder / "out.hdf5") as file:
        lengths = file["Subhalo/SubhaloLen"][:]
    # 15% of the mass is in about 40 satellites, whose outskirts the host takes.
    assert 0.8 < lengths[0] / 50000 < 0.92 and 0.07 < lengths[1:].sum() / 50000 < 0.15
    assert 25 < len(lengths) < 50


@pytest.mark.parametrize("line", ["knn -k 8", "density -k 8", "fof"])
def test_dry_run_foresees_the_memory(kith, line):
    estimated, used = [], []
    for count in (1000, 1000000):
        kith.run("generate", "clustered", count, "-o", "in.hdf5")
        words = [*line.split(), "in.hdf5", "-o", "out.hdf5", "--device", "cpu"]
        estimated.append(kith.json(*words, "--dry-run")["host_bytes_per_rank"])
        used.append(peak_resident_bytes(kith, *words))
    assert used[1] < estimated[1]
    # The difference leaves out what the process takes at any size, which depends on the libraries that it loads.
    assert 1 < (estimated[1] - estimated[0]) / (used[1] - used[0]) < 1.35


@pytest.mark.parametrize(
    ("sides", "link", "least"),
    [([400, 400, 2], 0.7, 5), ([80000, 2, 2], 0.8, 2), ([5000, *[2] * 6], 1, 20), ([70, 70, 70], 0.01, 1)],
)
def test_dry_run_foresees_the_memory_of_thin_boxes_and_tiny_groups(kith, sides, link, least):
    np.save(kith.folder / "in.npy", np.random.default_rng(0).random((320000, len(sides))) * sides)
    words = ["fof", "in.npy", "--box", ",".join(map(str, sides)), "--link-length", str(link)]
    words += ["--min-members", str(least), "--device", "cpu"]
    used = peak_resident_bytes(kith, *words)
    assert used < kith.json(*words, "--dry-run")["host_bytes_per_rank"] < 3 * used


def test_a_long_run_shows_progress_on_a_terminal_and_lines_in_a_log(kith):
    endless = kith.line("bench", "--points", 1000, "--repeats", "1e9")
    ours, theirs = pty.openpty()
    on_terminal, in_log = kith.start(endless, stderr=theirs, env={"TERM": "xterm"}), kith.start(endless)
    try:
        drawn, logged = os.read(ours, 100), in_log.stderr.readline()
    finally:
        for process in (on_terminal, in_log):
            process.terminate()
            kith.wait(process)
    assert drawn.startswith(b"\rkith:") and b"\n" not in drawn
    assert logged.startswith("kith:") and logged.endswith("measure\n") and "\033" not in logged


def test_quiet_runs_print_nothing(kith):
    kith.run("generate", "uniform", 100, "-o", "in.npy")
    done = kith.run("knn", "in.npy", "-k", 2, "--quiet")
    assert done.stdout + done.stderr == ""
