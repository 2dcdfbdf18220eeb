"""Tests of the readers take the fixture `reader`, and so run on 1 and on 3 ranks."""

import ast
import errno
import os
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from settings import PROGRAM

READER = PROGRAM.with_name("read_snapshots")


class Reader:
    """Talks to read_snapshots.cpp, which also checks that all ranks give the same answer."""

    def __init__(self, process, ranks, scratch):
        self.process, self.ranks, self.scratch = process, ranks, scratch

    def ask(self, name, **options):
        words = [f"name={name}"]
        for key, values in options.items():
            words += [f"{key}={value}" for value in (values if isinstance(values, list) else [values])]
        print("\t".join(words), file=self.process.stdin, flush=True)
        answer = ast.literal_eval(self.process.stdout.readline())
        if "built without HDF5" in answer.get("error", ""):
            pytest.skip("needs a build with HDF5")
        return answer

    def describe(self, name, **options):
        answer = self.ask(name, **options)
        assert "error" not in answer, answer["error"]
        return SimpleNamespace(**answer)

    def read(self, name, **options):
        """The description, with each array that was read, joined over the ranks."""
        snapshot = self.describe(name, out=self.scratch, **options)
        for field, (dtype, width) in snapshot.arrays.items():
            shares = [np.fromfile(self.scratch / f"{field}.{rank}", dtype) for rank in range(self.ranks)]
            rows = [share.size // width for share in shares]
            assert max(rows) - min(rows) <= 1
            assert snapshot.firsts == [sum(rows[:rank]) for rank in range(self.ranks)]
            whole = np.concatenate(shares)
            setattr(snapshot, field, whole.reshape(-1, width) if width > 1 or field == "positions" else whole)
        return snapshot

    def refusal(self, name, **options):
        return self.ask(name, out=self.scratch, **options).get("error", "no error")


@contextmanager
def started(ranks, scratch, *settings):
    if not READER.exists():
        pytest.skip(f"{READER} is not built")
    if ranks > 1 and "KITH_HAS_MPI 1" not in (READER.parents[1] / "include/kith/config.hpp").read_text():
        pytest.skip("needs a build with MPI")
    # With few descriptors, a reader that kept its pieces open would fail.
    line = ["env", *settings, "sh", "-c", 'ulimit -n 128 && exec "$0"', READER]
    line = ["mpirun", "-n", str(ranks), *line] if ranks > 1 else line
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, **pipes) as process:
        yield Reader(process, ranks, scratch)


@pytest.fixture(scope="module", params=[1, 3], ids="{}-ranks".format)
def reader(request, tmp_path_factory):
    with started(request.param, tmp_path_factory.mktemp("arrays")) as running:
        yield running


@pytest.fixture
def reader_with_threads(tmp_path_factory):
    with started(1, tmp_path_factory.mktemp("arrays"), "OMP_NUM_THREADS=3") as running:
        yield running


@pytest.fixture(scope="module", params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524], ids="errno-{}".format)
def failing_locks(request, tmp_path_factory):
    """Settings of the environment under which flock fails, as it does on Lustre, NFS and Cray's DVS."""
    library = tmp_path_factory.mktemp("locks") / "flock.so"
    source = f"#include <errno.h>\nint flock(int file, int operation) {{ errno = {request.param}; return -1; }}"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"], input=source, text=True, check=True)
    # AddressSanitizer would object to a library that is loaded before its own.
    return [f"LD_PRELOAD={library}", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]


@pytest.fixture
def reader_without_locks(failing_locks, tmp_path_factory):
    with started(1, tmp_path_factory.mktemp("arrays"), *failing_locks) as running:
        yield running
