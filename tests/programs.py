"""Builds programs against an installed Kith, and runs them."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from settings import mpirun


def run(*words, ranks=1, env=None, cwd=None, status=0, timeout=240):
    """The output of a process, which must end with `status`."""
    line = [str(word) for word in words]
    if ranks > 1:
        if not shutil.which("mpirun"):
            pytest.skip("needs mpirun")
        line = mpirun(ranks) + line
    environment = {**os.environ, **(env or {})}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(line, cwd=cwd, env=environment, **options) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.terminate()
            pytest.fail(f"{shlex.join(line)} did not end within {timeout} s")
    assert process.returncode == status, output
    return output


def ranks_of(job):
    """The process ids of a job's ranks, in the order in which mpirun started them."""
    return [int(word) for word in Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()]


def wait_for(job, folder, pattern, count=1):
    """Until the job has made that many files. It must not end before."""
    while len(list(folder.rglob(pattern))) < count:
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.01)


def require(prefix, language):
    """Skips the test unless the Kith in `prefix` can serve an MPI program in this language."""
    if "KITH_HAS_MPI 1" not in (prefix / "include/kith/config.hpp").read_text():
        pytest.skip("needs a build with MPI")
    if language == "fortran" and not (prefix / "include/kith/fortran").exists():
        pytest.skip("needs a build with Fortran")


def pkg_config(prefix, *arguments):
    folder = next(prefix.rglob("kith.pc")).parent
    return run("pkg-config", *arguments, env={"PKG_CONFIG_PATH": str(folder)}).split()


def build_with_cmake(prefix, source, folder):
    run("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)


def exported_symbols(prefix):
    library = next(prefix.rglob("libkith.so"))
    return run("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library).splitlines()
