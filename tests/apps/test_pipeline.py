"""Jobs that are large enough for threads to read and write them, the failures of each stage, and --device auto."""

import os
import subprocess

import numpy as np
import pytest
from scipy.spatial import cKDTree

COUNT = 600_000
THREADS = {"OMP_NUM_THREADS": "2"}
BATCHES = {"KITH_BATCH_BYTES": str(COUNT * 48 * 2 // 3)}

# Makes one system call fail on this rank: the large read or write of that number, or any flush.
FAULTS = """
#define _GNU_SOURCE
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(const char* name, size_t bytes) {
  static atomic_int calls;
  const char* number = getenv(name);
  if (number == NULL || bytes <= 2 << 20 || ++calls != atoi(number)) return 0;
  errno = EIO;
  return 1;
}

ssize_t pread(int file, void* to, size_t bytes, off_t at) {
  return fails("FAIL_READ", bytes) ? -1 : syscall(SYS_pread64, file, to, bytes, at);
}

ssize_t pwrite(int file, const void* from, size_t bytes, off_t at) {
  return fails("FAIL_WRITE", bytes) ? -1 : syscall(SYS_pwrite64, file, from, bytes, at);
}

int fsync(int file) { return fails("FAIL_FLUSH", -1) ? -1 : syscall(SYS_fsync, file); }
"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """The words that go before a fault's setting and a program."""
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"], input=FAULTS, text=True, check=True)
    # AddressSanitizer would object to a library that is loaded before its own.
    sanitiser = f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    return ["env", f"LD_PRELOAD={library}", sanitiser]


@pytest.fixture
def snapshot(kith):
    kith.run("generate", "uniform", COUNT, "-o", "in.hdf5")
    (kith.folder / "out.hdf5").write_text("an earlier result")
    return "in.hdf5"


@pytest.mark.gpu
def test_rows_that_threads_read_and_write_are_right(kith, snapshot):
    line = ["knn", snapshot, "-k", 4, "-o"]
    kith.run(*line, "whole.hdf5", env=THREADS)
    assert kith.json(*line, "out.hdf5", "--no-sync", ranks=2, env={"KITH_BATCH_BYTES": "10e6"})["batches"] == 3
    assert (kith.folder / "whole.hdf5").read_bytes() == (kith.folder / "out.hdf5").read_bytes()

    (points,) = kith.load(snapshot, "PartType1/Coordinates")
    distances, indices = kith.load("out.hdf5", "distances", "indices")
    np.testing.assert_array_equal(indices[:, 0], np.arange(COUNT))
    expected = cKDTree(points, boxsize=1, balanced_tree=False).query(points[::97], 4)
    np.testing.assert_array_equal(np.sort(indices[::97]), np.sort(expected[1]))
    np.testing.assert_allclose(distances[::97], expected[0], atol=1e-6)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("fault", "ranks", "more"),
    [
        ("FAIL_READ=2", 1, []),
        ("FAIL_READ=1", 2, []),
        ("FAIL_WRITE=1", 1, []),
        ("FAIL_WRITE=3", 1, []),
        ("FAIL_WRITE=1", 2, []),
        ("FAIL_WRITE=1", 2, ["--shards"]),
        ("FAIL_FLUSH=1", 1, []),
    ],
)
def test_a_failure_in_any_stage_leaves_the_earlier_output(kith, snapshot, faulty, fault, ranks, more):
    program = kith.program("knn", snapshot, "-k", 4, "-o", "out.hdf5", *more)
    line = [*faulty, fault, *program]
    if ranks > 1:
        line = [*kith.launcher(1), *program, ":", *kith.launcher(1)[1:], *line]
    message = kith.error_of(line, env=THREADS | BATCHES)
    assert ("cannot read" if "READ" in fault else "cannot write") in message and "Input/output error" in message


@pytest.mark.gpu
def test_a_search_fails_while_an_earlier_batch_is_written(kith, snapshot):
    (queries,) = kith.load(snapshot, "PartType1/Coordinates")
    queries[-1, 0] = np.nan
    kith.save("queries.npy", queries)
    message = kith.error("knn", snapshot, "--queries", "queries.npy", "-k", 4, "-o", "out.hdf5", env=BATCHES)
    assert f"queries.npy: point {COUNT - 1} has" in message


def test_no_sync_does_not_flush(kith, faulty):
    kith.wait(
        kith.start([*faulty, "FAIL_FLUSH=1", *kith.program("generate", "uniform", 9, "-o", "in.npy", "--no-sync")])
    )
    assert np.load(kith.folder / "in.npy").shape == (9, 3)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("light", "heavy"),
    [("knn -k 1", "knn -k 200 --kth-only"), ("pairs --bins 0,0.001", "pairs --bins 0.25,0.2501")],
)
def test_auto_goes_by_the_work_and_not_only_by_the_points(kith, light, heavy):
    if kith.device == "cpu" and kith.json("info", "--device", "auto")["device"] == "gpu":
        pytest.skip("this machine has a GPU, but the tests are to run on the CPU")
    kith.run("generate", "uniform", 100_000, "-o", "in.hdf5")
    for job, device in ((light, "cpu"), (heavy, kith.device)):
        assert kith.json(*job.split(), "in.hdf5", "--device", "auto", env={"OMP_NUM_THREADS": "1"})["device"] == device
