"""Models weak scaling of kNN and FoF on many GPUs. Its output is a model, not a measurement.

A rank's time is its kernels, plus its bytes over the links, plus the latency of its collectives. In kNN, each batch's
exchanges run beside the next batch's search, as in Kith. The inputs are measured on one GPU and on CPU ranks:
docs/performance.md gives the commands.
"""

import argparse
import dataclasses
import math
from pathlib import Path

from matplotlib.figure import Figure

REFERENCE_POINTS = 1e7


@dataclasses.dataclass
class Stage:
    """What one rank spends on a stage of a job."""

    kernel_nanoseconds: float = 0  # for each point, as are the bytes
    moved_bytes: float = 0  # to the owner or back, if the owner is another rank
    indices: int = 0  # moved likewise, in 4 bytes while they fit and else in 8
    halo_bytes: float = 0  # at REFERENCE_POINTS a rank; a surface, so it falls with the cube root
    collectives: int = 0  # reductions and gathers, the agreements on errors included
    all_to_alls: int = 0  # counts or data that go from every rank to every other


@dataclasses.dataclass
class Job:
    name: str
    once: Stage
    partitions: bool
    search_nanoseconds: float = 0
    batched: Stage = dataclasses.field(default_factory=Stage)  # its collectives are for each batch
    batches: int = 1  # at 1e8 points


JOBS = [
    Job("kNN, k = 32, in bricks", Stage(0.11, collectives=22), False, 1.00, Stage(0.64, 0, 0, 1.5, 8, 2), 6),
    Job("kNN, k = 32, scattered", Stage(0.18, 16, 0, 0, 35, 3), True, 0.97, Stage(0.92, 132, 32, 2.2, 12, 6), 7),
    Job("FoF, in bricks", Stage(0.40, 0, 0, 0.1, 60, 14), False),
    Job("FoF, scattered", Stage(0.51, 24, 0, 0.3, 78, 21), True),
]


def waiting(stage: Stage, batches: int, gpus: int, options: argparse.Namespace) -> float:
    """Seconds on the links and in collectives, for one batch."""
    index_bytes = 4 if gpus * options.points <= 2**31 else 8
    halo_bytes = stage.halo_bytes * (REFERENCE_POINTS / options.points) ** (1 / 3)
    sent = (stage.moved_bytes + stage.indices * index_bytes + halo_bytes) * options.points / batches
    in_node = min(options.per_node, gpus)
    links = sent / gpus * max((in_node - 1) / options.nvlink, (gpus - in_node) / options.network) * 1e-9
    # A collective goes up a tree and down it. Messages to all ranks are in flight four at a time.
    messages = stage.collectives * 2 * math.log2(gpus) + stage.all_to_alls * gpus / 4
    return float(links + messages * options.latency * 1e-6)


def seconds(job: Job, gpus: int, options: argparse.Namespace) -> float:
    # The partition's two histograms, each up and down, and the published boxes with their ids and labels.
    control_bytes = job.partitions * 32 * min(1024 * gpus, 2**20) + 48 * min(256 * gpus, 2**16)
    once = options.points * job.once.kernel_nanoseconds * 1e-9 + waiting(job.once, 1, gpus, options)

    search = options.points * job.search_nanoseconds * 1e-9 / job.batches
    finish = options.points * job.batched.kernel_nanoseconds * 1e-9 / job.batches
    wait = waiting(job.batched, job.batches, gpus, options)
    # Kernels share the GPU, so only waits are hidden; and nothing hides the first search or the last wait.
    batched = search + (job.batches - 1) * (finish + max(search, wait)) + finish + wait
    return float(control_bytes / options.network * 1e-9 + once + batched)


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
