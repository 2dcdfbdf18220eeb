"""Runs the kith command as a user does. Tests take the fixture `kith`."""

import json
import os
import shlex
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from settings import DEVICE, PROGRAM, command_build, mpirun


class Kith:
    """Runs the command in `folder`. With ranks=1 there is no launcher."""

    device = DEVICE

    def __init__(self, folder, has_mpi):
        self.folder = folder
        self.has_mpi = has_mpi

    def program(self, *arguments):
        """One rank's words."""
        words = [str(word) for word in arguments]
        if words and not words[0].startswith("-") and "--device" not in words:
            words += ["--device", DEVICE]
        return [str(PROGRAM), *words]

    def launcher(self, ranks):
        """The words that go before a program to start it on `ranks` ranks, or after ":" on that many more."""
        if not self.has_mpi:
            pytest.skip("needs mpirun and a build with MPI")
        return mpirun(ranks)

    def line(self, *arguments, ranks=1):
        return (self.launcher(ranks) if ranks > 1 else []) + self.program(*arguments)

    def start(self, line, env=None, **options):
        # Open MPI otherwise waits two seconds after a rank returns an error.
        prompt = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}
        environment = {**prompt, **os.environ, **(env or {})}
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(line, cwd=self.folder, env=environment, text=True, **options)

    def wait(self, process, timeout=120):
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.terminate()
            pytest.fail(f"{shlex.join(map(str, process.args))} did not end within {timeout} s")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *arguments, ranks=1, **options):
        """The finished process, which must have succeeded."""
        done = self.wait(self.start(self.line(*arguments, ranks=ranks), **options))
        assert done.returncode == 0, done.stderr
        return done

    def json(self, *arguments, **options):
        """The summary that --json prints."""
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def error(self, *arguments, ranks=1, status=1, **options):
        """The message of a run that must fail with `status`, and leave the folder as it was."""
        return self.error_of(self.line(*arguments, ranks=ranks), status=status, **options)

    def error_of(self, line, status=1, **options):
        before = self.files()
        done = self.wait(self.start(line, **options))
        errors = [text for text in done.stderr.splitlines() if text.startswith("kith: error: ")]
        assert (done.returncode, len(errors)) == (status, 1), done.stderr
        assert self.files() == before
        return errors[0].removeprefix("kith: error: ")

    def files(self):
        """Enough of each entry in the folder to tell if it was changed or replaced."""
        return {
            path: path.is_file() and (path.stat().st_ino, path.stat().st_size, path.stat().st_mtime_ns)
            for path in self.folder.rglob("*")
        }

    def save(self, name, array):
        np.save(self.folder / name, array)
        return array

    def load(self, name, *datasets):
        with h5py.File(self.folder / name) as file:
            return [file[dataset][()] for dataset in datasets]


@pytest.fixture(scope="session")
def build():
    return command_build()


@pytest.fixture
def kith(tmp_path, build):
    if not build["hdf5"]:
        pytest.skip("needs a build with HDF5")
    return Kith(tmp_path, has_mpi=bool(build["mpi"] and shutil.which("mpirun")))
