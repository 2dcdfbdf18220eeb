"""Models weak scaling of kNN and FoF on many GPUs. Its output is a model, not a measurement.

A rank's time is its kernels, plus its bytes over the links, plus the latency of its collectives. Nothing overlaps, as
in Kith. The inputs are measured on one GPU and on CPU ranks: docs/performance.md gives the commands.
"""

import argparse
import dataclasses
import math
from pathlib import Path

from matplotlib.figure import Figure


@dataclasses.dataclass
class Job:
    """What one rank spends on each of its points."""

    name: str
    kernel_nanoseconds: float
    moved_bytes: float  # to the owner and back, if the owner is another rank
    halo_bytes: float  # at REFERENCE_POINTS a rank; a surface, so it falls with the cube root
    exchanges: int  # at 1e8 points, where kNN takes 7 batches


REFERENCE_POINTS = 1e7
JOBS = [
    Job("kNN, k = 32, in bricks", 2.24, 0, 1.5, 32),
    Job("kNN, k = 32, scattered", 2.61, 413, 1.5, 65),
    Job("FoF, in bricks", 0.81, 0, 0.1, 24),
    Job("FoF, scattered", 0.92, 28, 0.3, 27),
]
COLLECTIVES_PER_EXCHANGE = 8  # counts, sizes of rounds, and the agreement before each


def seconds(job: Job, gpus: int, options: argparse.Namespace) -> float:
    in_node = min(options.per_node, gpus)
    halo = job.halo_bytes * (REFERENCE_POINTS / options.points) ** (1 / 3)
    beside = (job.moved_bytes + halo) * (in_node - 1) / gpus
    away = (job.moved_bytes + halo) * (gpus - in_node) / gpus
    links = options.points * max(beside / options.nvlink, away / options.network) * 1e-9
    # A tree for each collective, and a message to every rank for the counts.
    latency = job.exchanges * (COLLECTIVES_PER_EXCHANGE * 2 * math.log2(gpus) + gpus / 4) * options.latency * 1e-6
    # The decomposition's two histograms, each up and down, and the published boxes with their ids and labels.
    control = (32 * min(1024 * gpus, 2**20) + 48 * min(256 * gpus, 2**16)) / options.network * 1e-9
    return float(options.points * job.kernel_nanoseconds * 1e-9 + links + latency + control)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--points", type=float, default=1e8, help="on each GPU")
    parser.add_argument("--per-node", type=int, default=4, help="GPUs")
    parser.add_argument("--nvlink", type=float, default=300, help="GB/s from a GPU to the others of its node")
    parser.add_argument("--network", type=float, default=25, help="GB/s from a GPU to other nodes")
    parser.add_argument("--latency", type=float, default=2, help="microseconds for a message")
    parser.add_argument("-o", "--plot", type=Path)
    options = parser.parse_args()

    counts = [options.per_node * 4**step for step in range(5)]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    print("MODEL: milliseconds, and efficiency against one node\n", " " * 26, *(f"{gpus:>7} GPUs  " for gpus in counts))
    for job in JOBS:
        times = [seconds(job, gpus, options) for gpus in counts]
        print(f"{job.name:<28}", *(f"{1e3 * time:7.0f} ({times[0] / time:4.0%})" for time in times))
        axes.plot(counts, [100 * times[0] / time for time in times], "o-", label=job.name)
    if options.plot:
        axes.set_xscale("log", base=2)
        axes.set(xlabel="GPUs", ylabel="efficiency against one node, %", ylim=(0, 105))
        axes.set(title=f"Weak scaling at {options.points:.0e} points a GPU: a model, not a measurement")
        axes.set_xticks(counts, labels=map(str, counts))
        axes.legend()
        figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
