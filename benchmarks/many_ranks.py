#!/usr/bin/env python3
"""Checks that a rank's time, memory and messages stay level as the ranks grow, with equal points on each.

    benchmarks/many_ranks.py [--ranks 64,256,1024] [--points 2e4] [--layout bricks] [-o ranks.json]

The ranks are threads of `kith bench` on the CPU. Time is the processor time of a rank's one thread, which does not
count its waits for other ranks or for a core, so all cores can work at once. It does count the copies and wake-ups
that stand for a network. With --take-turns it is the busy time of ranks that work one at a time, which uses only one
core. The ranks also share the machine's memory. If that is short they work in more batches, which shows as more
exchanges and messages; 2e4 points a rank fit in 23 GB.

The status is 1 if the mean or the largest of any figure grows more than 1.5 times from the first number of ranks.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from bench_runs import Run, job_of, runs_in

PROGRAM = Path(os.environ.get("KITH_COMMAND", Path(__file__).parents[1] / "build/bin/kith")).resolve()
ALLOWED_GROWTH = 1.5


def measure(ranks: int, options: argparse.Namespace) -> str:
    line = f"bench --device cpu --json --ranks {ranks} --points {int(options.points) * ranks} --kind {options.kind}"
    line += f" --layout {options.layout} --query knn,fof,catalogue -k {options.k} --repeats {options.repeats}"
    line += " --take-turns" * options.take_turns
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run([PROGRAM, *line.split()], env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"failed: kith {line}")
    return done.stdout


def figures_of(run: Run) -> dict[str, float]:
    time = run["busy_seconds" if run["take_turns"] else "cpu_seconds"]
    return {
        "mean ms": 1e3 * time["mean"],
        "slowest ms": 1e3 * time["max"],
        "mean MB": 1e-6 * run["mean_peak_bytes"],
        "largest MB": 1e-6 * run["peak_bytes"],
        "mean messages": run["messages"]["mean"],
        "most messages": run["messages"]["max"],
    }


def report(job: str, runs: list[Run]) -> bool:
    """Prints a table, and returns whether every figure stays level."""
    figures = [figures_of(run) for run in runs]
    print(f"\n{job}\n{'ranks':>7}", *(f"{name:>14}" for name in [*figures[0], "collectives", "exchanges", "alone ms"]))
    for run, row in zip(runs, figures):
        alone = 1e3 * run["alone_seconds" if run["take_turns"] else "alone_cpu_seconds"]["mean"]
        values = [*row.values(), run["collectives"], run["exchanges"], alone]
        print(f"{run['ranks']:7}", *(f"{value:14.1f}" for value in values))
    growth = [max(row[name] for row in figures) / first if first else 1 for name, first in figures[0].items()]
    level = max(growth) <= ALLOWED_GROWTH
    print(" growth", *(f"{factor:13.2f}x" for factor in growth), " ok" if level else " GROWS TOO FAST")
    return level


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ranks", default="64,256,1024")
    parser.add_argument("--points", type=float, default=2e4, help="on each rank")
    parser.add_argument("--kind", default="clustered")
    parser.add_argument("--layout", default="bricks", help="any of scattered, bricks and curve")
    parser.add_argument("-k", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--take-turns", action="store_true")
    parser.add_argument("-o", "--output", type=Path, help="keeps the JSON, for scaling_model.py")
    options = parser.parse_args()

    text = ""
    for ranks in options.ranks.split(","):
        text += measure(int(ranks), options)
        if options.output:
            options.output.write_text(text)
    jobs = defaultdict(list)
    for run in runs_in(text):
        jobs[job_of(run)].append(run)
    level = [report(job, runs) for job, runs in jobs.items()]
    return 0 if all(level) else 1


if __name__ == "__main__":
    sys.exit(main())
