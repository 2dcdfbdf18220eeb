"""One search over many JAX devices. The checks are in on_shards.py, since JAX counts its devices when it starts."""

import sys
from pathlib import Path

import kith
import pytest
from programs import run
from settings import DEVICE, ONLY_NCCL

pytest.importorskip("jax")

PROGRAM = Path(__file__).with_name("on_shards.py")


def test_shards_of_one_process():
    devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=6", "JAX_PLATFORMS": "cpu"}
    quiet, warned = run(sys.executable, PROGRAM, "threads", env=devices).split("no warning so far")
    assert "each shard alone" not in quiet
    assert "knn searches each shard alone" in warned


@pytest.mark.gpu
@pytest.mark.parametrize(("layout", "ranks"), [("comm", 3), ("mesh", 2)])
def test_processes(layout, ranks):
    pytest.importorskip("mpi4py")
    if not kith.build_info()["mpi"]:
        pytest.skip("needs a build with MPI")
    if layout == "mesh" and DEVICE == "gpu" and not ONLY_NCCL:
        pytest.skip("a mesh of JAX needs NCCL between the ranks; set KITH_TRANSPORT=nccl")
    assert run(sys.executable, "-m", "mpi4py", PROGRAM, layout, ranks=ranks).count("all is well") == ranks
