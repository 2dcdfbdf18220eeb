"""What the Python tests run on, as the environment chooses it. docs/building.md lists the variables."""

import json
import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("KITH_BUILD", ROOT / "build")).resolve()
PROGRAM = Path(os.environ.get("KITH_COMMAND", ROOT / "build/bin/kith")).resolve()
DEVICE = os.environ.get("KITH_TEST_DEVICE", "cpu")
ONLY_NCCL = os.environ.get("KITH_TRANSPORT") == "nccl"
DATA = Path(os.environ.get("KITH_TEST_DATA", ROOT.parent / "shared/data")).resolve()


def command_build():
    """What `kith info` says of the build."""
    assert PROGRAM.exists(), f"{PROGRAM} is missing: build it, or set KITH_COMMAND"
    return json.loads(subprocess.check_output([PROGRAM, "info", "--json", "--device", "cpu"]))["build"]


def mpirun(ranks):
    """The words that go before a program to start it on `ranks` ranks."""
    return ["mpirun", "-n", str(ranks), *shlex.split(os.environ.get("KITH_TEST_RANK_WRAPPER", ""))]
