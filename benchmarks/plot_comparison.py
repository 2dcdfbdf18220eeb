"""Plots the lines that `compare.py --json` wrote: Kith's speed against the fastest peer, for each case and file."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--title", default="")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()

    ratios: dict[str, dict[str, float]] = {}
    for row in map(json.loads, options.results.read_text().splitlines()):
        query, value = row["case"].split(":")
        label = f"{query}, k = {value}" if query in ("knn", "separate") else query
        label += ", spatial order" if row.get("order") == "spatial" else ""
        if times := [peer["ms"] for name, peer in row["peers"].items() if "ms" in peer and "Kith" not in name]:
            ratios.setdefault(label, {})[row["file"]] = min(times) / row["Kith"]

    files = list(dict.fromkeys(file for of_case in ratios.values() for file in of_case))
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    width = 0.85 / len(ratios)
    for step, (label, of_case) in enumerate(ratios.items()):
        places = [files.index(file) + (step - (len(ratios) - 1) / 2) * width for file in of_case]
        axes.bar_label(axes.bar(places, list(of_case.values()), width, label=label), fmt="%.1f", fontsize=8)
    axes.set_xticks(range(len(files)), labels=files)
    axes.set(ylabel="peer's time / Kith's", title=options.title)
    axes.legend()
    figure.savefig(options.output, dpi=100)


if __name__ == "__main__":
    main()
