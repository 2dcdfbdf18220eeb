#!/usr/bin/env python3
"""Compares the time in which `kith knn` reads a snapshot's positions with h5py's, both from the page cache."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np

LAYOUTS: dict[str, dict[str, Any]] = {
    "float32": {"dtype": "f4"},
    "float64": {"dtype": "f8"},
    "float32, chunked": {"dtype": "f4", "chunks": True},
    "float32, gzip": {"dtype": "f4", "compression": "gzip", "shuffle": True},
}
DATASET = "PartType1/Coordinates"


def h5py_seconds(path: Path) -> float:
    start = time.perf_counter()
    with h5py.File(path) as file:
        positions = file[DATASET][:]
    seconds = time.perf_counter() - start
    del positions  # freeing is no part of reading
    return seconds


def kith_seconds(command: str, path: Path) -> float:
    line = [command, "knn", str(path), "-k", "1", "--device", "cpu", "--json", "--quiet"]
    return float(json.loads(subprocess.check_output(line))["seconds"]["read"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="build/bin/kith")
    parser.add_argument("--points", type=float, default=1e7)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    positions = np.random.default_rng(0).random((int(arguments.points), 3))
    print(f"{'layout':18}{'h5py, s':>9}{'Kith, s':>9}{'speed':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "snapshot.hdf5")
        for name, layout in LAYOUTS.items():
            with h5py.File(path, "w") as file:
                file.create_dataset(DATASET, data=positions, **layout)
            theirs = statistics.median(h5py_seconds(path) for _ in range(arguments.repeats))
            ours = statistics.median(kith_seconds(arguments.command, path) for _ in range(arguments.repeats))
            print(f"{name:18}{theirs:9.3f}{ours:9.3f}{theirs / ours:7.0%}")


if __name__ == "__main__":
    main()
