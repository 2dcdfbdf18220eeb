"""A Slurm of one node that lives in a scratch folder.

It needs Debian's slurmctld, slurmd, slurm-client, munge and libpmix-dev, and touches no Slurm that is already there.
"""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from settings import PROGRAM, command_build

CONFIGURATION = """
ClusterName=kith
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=6
PartitionName=all Nodes=ALL Default=YES
"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def wait_until(ready, what):
    deadline = time.monotonic() + 180
    while not ready():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)


def wait_for_jobs(environment):
    """sbatch --wait would do, but it looks only every few seconds."""
    wait_until(lambda: not subprocess.check_output(["squeue", "--noheader"], env=environment), "the jobs to end")


@contextlib.contextmanager
def scratch_cluster():
    """The environment in which Slurm's commands reach the scratch cluster."""
    path = os.environ["PATH"] + ":/usr/sbin"
    if not all(shutil.which(name, path=path) for name in ("munged", "slurmctld", "slurmd", "sbatch")):
        pytest.skip("needs Slurm and munge")
    build = command_build()
    if not (build["mpi"] and build["hdf5"]):
        pytest.skip("needs a build with MPI and HDF5")

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))  # sockets need short paths
        details = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser(), "ports": free_ports()}
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, **details))
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)

        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("SLURM", "SBATCH", "KITH"))}
        own = {"PATH": path, "SLURM_CONF": str(folder / "slurm.conf"), "KITH_COMMAND": str(PROGRAM)}
        environment = inherited | own

        def start(*line):
            daemon = stack.enter_context(subprocess.Popen(line, env=environment, cwd=folder))
            stack.callback(daemon.terminate)

        def ask(*line):
            return subprocess.run(line, env=environment, capture_output=True, text=True, check=False).stdout.strip()

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, "munge")
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: ask("sinfo", "--noheader", "--format=%t") == "idle", "the node")
        yield environment
        ask("scancel", "--partition=all")
        wait_for_jobs(environment)
