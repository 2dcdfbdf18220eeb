#!/usr/bin/env python3
"""Checks that every subcommand's time and memory grow no faster than N log N, by running it at ten times the size.

    benchmarks/growth.py [--points 1e6] [--ranks 1] [--device cpu] [--kinds uniform,clustered]

Time is the processor time of all ranks in user mode. The system's share is left out, since its time to write the same
file can vary eightfold. Memory is the peak resident size of the largest rank. The status is 1 if either grows too fast.

Catalogues are also made in thin boxes and with overdensity spheres. Spheres at or below the mean density fill much of
the box, so they run on fewer points, and their time is held to the powers of N that docs/architecture.md states.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(os.environ.get("KITH_COMMAND", Path(__file__).parents[1] / "build/bin/kith")).resolve()
TIME_SLACK = 1.5  # the smaller run fits the caches better
SHORTEST_SECONDS = 0.04  # the system splits user time from its own by ticks of up to 10 ms, so less is mostly noise


class Run(NamedTuple):
    line: str
    power: float = 1  # of N, that its time may grow as


def runs_for(kind: str, count: int) -> dict[str, Run]:
    """Lengths shrink with the spacing of the points, so that each point has as many pairs and friends."""
    power = -1 / (2 if kind == "surface" else 3)
    spacing = count**power
    few = count // 20
    tiny_groups = f"--link-length {0.5 * few**power} --min-members 2"
    side = math.sqrt(count / 2)
    runs = {
        "generate": Run(f"generate {kind} {count} -o in.hdf5"),
        "info": Run("info in.hdf5"),
        "knn": Run("knn in.hdf5 -k 16 -o out.hdf5"),
        "fof": Run(f"fof in.hdf5 --link-length {0.2 * spacing} -o out.hdf5"),
        "density": Run("density in.hdf5 -o out.hdf5"),
        "pairs": Run(f"pairs in.hdf5 --bins log:{0.02 * spacing}:{0.2 * spacing}:5"),
        "bench": Run(f"bench --kind {kind} --points {count} --repeats 1"),
        "one group": Run("fof in.hdf5 --link-length 10"),
        "all alone": Run("fof in.hdf5 --link-length 0 --min-members 1"),
        "spheres 200m": Run(f"fof in.hdf5 --link-length {0.2 * spacing} --overdensity 200m"),
    }
    if kind in ("uniform", "clustered"):  # the others take no such boxes, or have no tiny groups
        runs |= {
            "generate slab": Run(f"generate {kind} {count} --box {side},{side},2 -o in.hdf5"),
            "slab": Run("fof in.hdf5 --link-length 0.7 --min-members 5"),
            "generate rod": Run(f"generate {kind} {count} --box {count / 4},2,2 --precision double -o in.hdf5"),
            "rod": Run("fof in.hdf5 --link-length 0.7 --min-members 5"),
            "generate few": Run(f"generate {kind} {few} -o in.hdf5"),
            "spheres 10m": Run(f"fof in.hdf5 {tiny_groups} --overdensity 10m"),
            "spheres 2m": Run(f"fof in.hdf5 {tiny_groups} --overdensity 2m"),
            "spheres 1m": Run(f"fof in.hdf5 {tiny_groups} --overdensity 1m", 5 / 3),
            "spheres 0.5m": Run(f"fof in.hdf5 {tiny_groups} --overdensity 0.5m", 5 / 3),
        }
    return runs


def cost(line: list[str], folder: str) -> tuple[float, float]:
    """Seconds and MiB."""
    process = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"failed: {' '.join(line)}")
    return max(usage.ru_utime, SHORTEST_SECONDS), usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--points", type=float, default=1e6, help="the smaller size")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--kinds", default="uniform,clustered,coincident")
    arguments = parser.parse_args()
    small = int(arguments.points)
    allowed = 10 * math.log(10 * small) / math.log(small)
    start = (["mpirun", "-n", str(arguments.ranks)] if arguments.ranks > 1 else []) + [str(PROGRAM)]
    common = ["--quiet", "--device", arguments.device]

    print(f"From {small} to {10 * small} points, N log N grows {allowed:.1f} times.")
    failures = 0
    for kind in arguments.kinds.split(","):
        runs = runs_for(kind, small)
        with tempfile.TemporaryDirectory() as folder:
            before, after = (
                {name: cost([*start, *run.line.split(), *common], folder) for name, run in sized.items()}
                for sized in (runs, runs_for(kind, 10 * small))
            )
        for name, run in runs.items():
            time, memory = (large / little for little, large in zip(before[name], after[name]))
            too_fast = time > TIME_SLACK * max(allowed, 10**run.power) or memory > allowed
            failures += too_fast
            print(
                f"{kind:<11}{name:<14}{after[name][0]:8.2f} s {time:5.1f}x {after[name][1]:8.0f} MiB {memory:5.1f}x",
                "GROWS TOO FAST" if too_fast else "ok",
                flush=True,
            )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
