"""Runs the generic job scripts on 3 tasks, under a Slurm of one node."""

import json
import subprocess

import h5py
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from settings import ROOT
from slurm import scratch_cluster, wait_for_jobs

SCRIPTS = ROOT / "jobscripts"
LINK = 0.05


@pytest.fixture(scope="module")
def cluster():
    with scratch_cluster() as environment:
        yield environment


@pytest.fixture
def submit(cluster, tmp_path):
    def run(script, *arguments, options=(), **variables):
        """The final states of the jobs, and their logs."""
        line = [SCRIPTS / "submit.sh", "--ntasks=3", *options, SCRIPTS / f"{script}.sbatch", *map(str, arguments)]
        subprocess.run(line, cwd=tmp_path, env=cluster | variables, check=True)
        wait_for_jobs(cluster)
        jobs = subprocess.check_output(
            ["squeue", "--noheader", "--states=all", "--format=%T %Z"], env=cluster, text=True
        )
        states = [job.split() for job in jobs.splitlines()]
        log = "".join(path.read_text() for path in sorted(tmp_path.glob("*.out")))
        return {state for state, folder in states if folder == str(tmp_path)}, log

    return run


def save_points(path, seed):
    """Returns the sizes of their groups, largest first."""
    points = np.random.default_rng(seed).random((3000, 3))
    np.save(path, points)
    tree = cKDTree(points)
    sizes = np.bincount(connected_components(tree.sparse_distance_matrix(tree, LINK))[1])
    return sorted(sizes[sizes >= 20], reverse=True)


def group_sizes(path):
    with h5py.File(path) as file:
        return file["Group/GroupLen"][:].tolist()


def test_check(submit):
    states, log = submit("check", "--json")
    assert states == {"COMPLETED"}, log
    assert [json.loads(line)["ranks"] for line in log.splitlines() if line.startswith("{")] == [3]


def test_snapshot(submit, tmp_path):
    expected = save_points(tmp_path / "my points.npy", 0)
    states, log = submit("snapshot", "my points.npy", "groups.hdf5", "--link-length", LINK, "--device", "cpu")
    assert states == {"COMPLETED"}, log
    assert group_sizes(tmp_path / "groups.hdf5") == expected != []


def test_array(submit, tmp_path):
    expected = {number: save_points(tmp_path / f"snap_{number:03}.npy", number) for number in (8, 10)}
    states, log = submit("array", "snap_NNN.npy", "groups_NNNN.hdf5", "--link-length", LINK, options=["--array=8,10"])
    assert states == {"COMPLETED"}, log
    assert {number: group_sizes(tmp_path / f"groups_{number:04}.hdf5") for number in expected} == expected


@pytest.mark.parametrize(("kind", "points"), [("strong", [2000] * 3), ("weak", [2000, 4000, 6000])])
def test_scaling(submit, tmp_path, kind, points):
    states, log = submit(f"{kind}-scaling", 2000, "--query", "knn", "--repeats", 1)
    assert states == {"COMPLETED"}, log
    runs = json.loads(next(tmp_path.glob("*.json")).read_text())["runs"]
    assert ([run["ranks"] for run in runs], [run["points"] for run in runs]) == ([1, 2, 3], points)


def test_a_failed_run_fails_the_job(submit):
    states, log = submit("snapshot", "absent.hdf5", "groups.hdf5")
    assert (states, log.count("kith: error: cannot open absent.hdf5")) == ({"FAILED"}, 1), log


@pytest.mark.parametrize("plugin", ["none", "pmi2"])
def test_the_wrong_mpi_is_explained_and_runs_no_copies(submit, tmp_path, plugin):
    save_points(tmp_path / "points.npy", 0)
    states, log = submit("snapshot", "points.npy", "groups.hdf5", "--link-length", LINK, SLURM_MPI_TYPE=plugin)
    assert (states, list(tmp_path.glob("groups*"))) == ({"FAILED"}, []), log
    assert "--mpi=pmix" in log


@pytest.mark.parametrize("site", sorted(path.stem for path in SCRIPTS.glob("sites/*.sh") if path.stem != "alps"))
def test_sbatch_knows_the_options_of_each_site(site, cluster):
    """Alps is left out, because its options belong to a plugin."""
    line = [SCRIPTS / "submit.sh", "--version"]
    assert subprocess.check_output(line, env=cluster | {"KITH_SITE": site}, text=True).startswith("slurm")
