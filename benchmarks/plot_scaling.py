#!/usr/bin/env python3
"""Plots what `kith bench --json` printed: time, efficiency and the share of each phase against the number of ranks.

    mpirun -n 8 kith bench --scaling strong --json > strong.json
    benchmarks/plot_scaling.py strong.json -o scaling.png

Several files are drawn together, so a sweep can also be one job for each number of ranks.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from bench_runs import Run, job_of, read_runs
from matplotlib.figure import Figure


def series_of(paths: list[Path]) -> dict[str, list[Run]]:
    """The runs that belong on one curve, by its title, in order of ranks."""
    series: dict[str, dict[int, Run]] = defaultdict(dict)
    for run in read_runs(paths):
        words = [job_of(run), run["input"], run["device"]]
        words += [f"{run['scaling']} scaling"] * (run["scaling"] != "none") + ["taking turns"] * run["take_turns"]
        series[", ".join(words)][run["ranks"]] = run
    return {title: [runs[ranks] for ranks in sorted(runs)] for title, runs in series.items()}


def draw(title: str, runs: list[Run], times: Any, efficiency: Any, shares: Any) -> None:
    ranks = [run["ranks"] for run in runs]
    median, least, most = ([run["seconds"]["total"][key] for run in runs] for key in ("median", "min", "max"))
    if runs[0]["take_turns"]:  # the clock then runs through the turns of all ranks
        median = least = most = [run["busy_seconds"]["max"] for run in runs]
    # With each rank's speed held at that of the first run. This serves strong and weak scaling alike.
    ideal = [median[0] * (run["points"] / run["ranks"]) / (runs[0]["points"] / ranks[0]) for run in runs]

    times.loglog(ranks, median, "o-", label="median and range")
    times.fill_between(ranks, least, most, alpha=0.25)
    times.loglog(ranks, ideal, ":", color="grey", label="ideal")
    times.set_title(title, loc="left")
    times.set(ylabel="seconds")
    times.legend()

    efficiency.plot(ranks, [100 * best / taken for best, taken in zip(ideal, median)], "o-")
    efficiency.set(ylabel="efficiency, %", ylim=(0, None))

    phases = [name for name in runs[0]["seconds"] if name != "total" and runs[-1]["seconds"][name]["max"] > 0]
    shares.stackplot(ranks, [[run["seconds"][name]["median"] for run in runs] for name in phases], labels=phases)
    shares.set(ylabel="seconds by phase, " + ("with waits for a turn" if runs[0]["take_turns"] else "slowest rank"))
    shares.legend(fontsize="small")

    for axes in (times, efficiency, shares):
        axes.set_xscale("log", base=2)
        axes.set_xticks(ranks, [str(count) for count in ranks])
        axes.set_xlabel("ranks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("-o", "--output", default="scaling.png")
    arguments = parser.parse_args()
    try:
        series = series_of(arguments.results)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not series:
        parser.error("these files hold nothing from 'kith bench --json'")

    figure = Figure(figsize=(14, 3.8 * len(series)), layout="constrained")
    for (title, runs), row in zip(series.items(), figure.subplots(len(series), 3, squeeze=False)):
        draw(title, runs, *row)
    figure.savefig(arguments.output, dpi=120)


if __name__ == "__main__":
    main()
