#!/usr/bin/env python3
"""Models the weak scaling of kNN and FoF on many GPUs, against one GPU. Its output is a model, not a measurement.

    kith bench --ranks 8 --take-turns --points 8e7 -k 32 --layout bricks,scattered --json > gpu.json
    kith bench --ranks 8 --take-turns --points 8e4 -k 32 --layout bricks,scattered --json >> gpu.json
    kith bench --points 1e8 -k 32 --json >> gpu.json
    benchmarks/many_ranks.py --ranks 64,1024 --points 2e3 -k 32 --layout bricks,scattered -o ranks.json
    benchmarks/scaling_model.py gpu.json --many-ranks ranks.json

The second and third lines may be left out. The thread ranks have few points, so that the work which grows with their
number stands out from the noise. A rank's time is the sum of these terms:

one GPU     The time for each point on one GPU: of the run on one rank, or else of the ranks alone.
imbalance   The share by which the slowest rank alone took longer than the mean. It is taken to stay the same.
host        Launches and host work, whatever the points: the busy time beyond a rank's own in the smallest run.
boundary    The rest of the busy time beyond a rank's own in the largest run. It grows as points^(2/3) in compact
            domains, and as the points if they are scattered. A brick has six foreign faces on 8 ranks as on 4096.
ranks       Host work that grows with the ranks, at the rate at which processor time did among the thread ranks.
latency     Collectives, messages and exchanges, with their counts continued from the thread ranks. A collective goes up
            a binary tree and down again. None of this is hidden behind other work.
transfer    Bulk data, control messages, and what a build gathers from every rank. Bulk data grows as the boundary does.
            In compact domains all of it is taken to leave the node, and kNN hides it behind its search. Scattered
            points and their results go evenly to all ranks, and nothing hides that.

The network is taken to be free of congestion, and the ranks free of jitter.
"""

import argparse
import dataclasses
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from bench_runs import Run, job_of, read_runs
from matplotlib.figure import Figure

SURFACE = 2 / 3
MOST_NARROW_INDICES = 2**31


def points_of_rank(run: Run) -> float:
    return float(run["points"] / run["ranks"])


def extra_seconds(run: Run) -> float:
    """What a rank does beyond its own work."""
    busy, alone = ("busy_seconds", "alone_seconds") if run["take_turns"] else ("cpu_seconds", "alone_cpu_seconds")
    return float(max(run[busy]["mean"] - run[alone]["mean"], 0))


@dataclasses.dataclass
class Job:
    """The measurements of one query in one layout."""

    turns: list[Run]  # of ranks that took turns on one device, by ascending points
    single: Run | None  # on one rank
    threads: list[Run]  # of many ranks, by ascending number

    def count(self, figure: Callable[[Run], float], gpus: int) -> float:
        """A figure of the thread ranks. Past the last run it goes on as a power of the ranks, from 0 to 1."""
        ranks = np.log([run["ranks"] for run in self.threads])
        values = np.log([max(figure(run), 1) for run in self.threads])
        power = np.clip((values[-1] - values[-2]) / (ranks[-1] - ranks[-2]), 0, 1)
        beyond = max(math.log(gpus) - ranks[-1], 0)
        return math.exp(np.interp(math.log(gpus), ranks, values) + power * beyond)

    def transfer_seconds(self, gpus: int, own_seconds: float, options: argparse.Namespace) -> float:
        run = self.turns[-1]
        in_node = min(options.per_node, gpus)
        link = 1e9 * (options.nvlink if gpus == in_node else options.network)
        control = self.count(lambda each: each["control_bytes_per_point"] * points_of_rank(each), gpus)
        control += options.gathered_bytes * gpus
        if run["layout"] != "scattered":
            bulk = run["bytes_sent"] / run["ranks"] * (options.points / points_of_rank(run)) ** SURFACE / link
            return float(control / link + max(bulk - own_seconds * (run["query"] == "knn"), 0))

        each_point = run["bytes_per_point"] / (1 - 1 / run["ranks"])
        if run["points"] <= MOST_NARROW_INDICES < gpus * options.points:
            each_point += 4 * run.get("k", 1)  # the indices that come back then take 8 bytes
        slower_link = max((in_node - 1) / options.nvlink, (gpus - in_node) / options.network)
        return float(control / link + each_point * options.points / gpus * slower_link * 1e-9)

    def terms(self, gpus: int, options: argparse.Namespace, boundary_power: float = SURFACE) -> dict[str, float]:
        """Seconds, by the names that this file's description gives them."""
        run = self.turns[-1]
        alone = run["alone_seconds"]
        own = (self.single or run)["alone_seconds"]["mean"] * options.points / points_of_rank(self.single or run)
        if gpus == 1:
            return {"one GPU": own}

        host = min(extra_seconds(self.turns[0]), extra_seconds(run)) if len(self.turns) > 1 else 0
        growth = (options.points / points_of_rank(run)) ** (1 if run["layout"] == "scattered" else boundary_power)
        fewest, most = self.threads[0], self.threads[-1]
        for_each_rank = max(extra_seconds(most) - extra_seconds(fewest), 0) / (most["ranks"] - fewest["ranks"])
        microseconds = (
            self.count(lambda each: each["collectives"], gpus) * 2 * math.log2(gpus) * options.latency
            + self.count(lambda each: each["messages"]["max"], gpus) * options.message_cost
            + self.count(lambda each: each["exchanges"], gpus) * options.exchange_cost
        )
        return {
            "one GPU": own,
            "imbalance": own * (alone["max"] / alone["mean"] - 1),
            "host": host,
            "boundary": (extra_seconds(run) - host) * growth,
            "ranks": for_each_rank * max(gpus - run["ranks"], 0),
            "latency": 1e-6 * microseconds,
            "transfer": self.transfer_seconds(gpus, own, options),
        }

    def efficiency(self, gpus: int, options: argparse.Namespace, boundary_power: float = SURFACE) -> float:
        terms = self.terms(gpus, options, boundary_power)
        return terms["one GPU"] / sum(terms.values())


def jobs_of(device_runs: list[Run], thread_runs: list[Run]) -> dict[str, Job]:
    runs = sorted((run for run in device_runs if run["query"] in ("knn", "fof")), key=points_of_rank)
    turns = [run for run in runs if run["take_turns"] and run["ranks"] > 1]
    if not turns:
        raise ValueError("these files hold no knn or fof from 'kith bench --ranks N --take-turns --json'")
    singles = {(run["query"], run.get("k")): run for run in runs if run["ranks"] == 1}
    jobs = {}
    for name, run in {job_of(run): run for run in turns}.items():
        alike = [other for other in thread_runs if (other["query"], other["layout"]) == (run["query"], run["layout"])]
        threads = {other["ranks"]: other for other in alike}
        if len(threads) < 2:
            raise ValueError(f"--many-ranks needs {run['query']}, {run['layout']}, on two or more numbers of ranks")
        jobs[name] = Job(
            [other for other in turns if job_of(other) == name],
            singles.get((run["query"], run.get("k"))),
            [threads[ranks] for ranks in sorted(threads)],
        )
    return jobs


def report(jobs: dict[str, Job], options: argparse.Namespace) -> None:
    devices = " and ".join(sorted({job.turns[-1]["device"] for job in jobs.values()}))
    print(f"MODEL of {options.points:.0e} points on each GPU, from times measured on the {devices}. It assumes:")
    print(f"  {options.per_node} GPUs a node, with {options.nvlink:g} GB/s from each to the others", end=" ")
    print(f"and {options.network:g} GB/s to the network;")
    print(f"  {options.latency:g} µs for each step of a collective, {options.message_cost:g} µs a message", end=" ")
    print(f"and {options.exchange_cost:g} µs an exchange.")

    counts = [gpus for gpus in (1, 8, 64, 512) if gpus < options.gpus] + [options.gpus]
    print(f"\nMilliseconds, and speed against one GPU\n{'GPUs':<24}", *(f"{gpus:>14}" for gpus in counts), " cautious*")
    for name, job in jobs.items():
        times = [1e3 * sum(job.terms(gpus, options).values()) for gpus in counts]
        cells = (f"{time:7.1f} ({times[0] / time:4.0%})" for time in times)
        print(f"{name:<24}", *cells, f"{job.efficiency(options.gpus, options, boundary_power=1):9.0%}")
    print("* On the most GPUs, if the boundary term grows as the points do.")

    terms = {name: job.terms(options.gpus, options) for name, job in jobs.items()}
    print(f"\n{f'ms on {options.gpus} GPUs':<24}", *(f"{term:>10}" for term in next(iter(terms.values()))))
    for name, seconds in terms.items():
        print(f"{name:<24}", *(f"{1e3 * term:10.2f}" for term in seconds.values()))


def plot(jobs: dict[str, Job], options: argparse.Namespace) -> None:
    counts = [2**step for step in range(options.gpus.bit_length())]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, job in jobs.items():
        expected, cautious = ([100 * job.efficiency(gpus, options, power) for gpus in counts] for power in (SURFACE, 1))
        (line,) = axes.plot(counts, expected, "o-", label=name)
        axes.fill_between(counts, cautious, expected, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set_xscale("log", base=2)
    axes.set(xlabel="GPUs", ylabel="speed of each against one GPU, %", ylim=(0, 105))
    axes.set(title=f"Weak scaling at {options.points:.0e} points a GPU: a model, not a measurement")
    axes.set_xticks(counts, labels=map(str, counts))
    axes.legend(fontsize="small")
    figure.savefig(options.plot, dpi=100)


class Formatter(argparse.ArgumentDefaultsHelpFormatter, argparse.RawDescriptionHelpFormatter):
    pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=Formatter)
    parser.add_argument("results", nargs="+", type=Path, help="JSON from kith bench on one GPU")
    parser.add_argument("--many-ranks", nargs="+", type=Path, required=True, help="JSON from many_ranks.py")
    parser.add_argument("--points", type=float, default=1e8, help="on each GPU")
    parser.add_argument("--gpus", type=int, default=4096, help="the most to model")
    parser.add_argument("--per-node", type=int, default=4, help="GPUs")
    parser.add_argument("--nvlink", type=float, default=300, help="GB/s from a GPU to the others of its node")
    parser.add_argument("--network", type=float, default=25, help="GB/s from a GPU to other nodes")
    parser.add_argument("--latency", type=float, default=2, help="microseconds for a step of a collective")
    parser.add_argument("--message-cost", type=float, default=1, help="microseconds that a message costs its sender")
    parser.add_argument("--exchange-cost", type=float, default=50, help="microseconds to start and end a bulk exchange")
    parser.add_argument("--gathered-bytes", type=float, default=500, help="that a build gathers from every rank")
    parser.add_argument("-o", "--plot", type=Path)
    options = parser.parse_args()
    try:
        jobs = jobs_of(read_runs(options.results), read_runs(options.many_ranks))
    except (OSError, ValueError) as error:
        parser.error(str(error))
    report(jobs, options)
    if options.plot:
        plot(jobs, options)


if __name__ == "__main__":
    main()
