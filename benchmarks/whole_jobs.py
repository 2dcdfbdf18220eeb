#!/usr/bin/env python3
"""Times whole jobs as a user runs them, beside the limits that the machine sets in the same run.

arrays  kith.knn and kith.fof, from NumPy arrays to NumPy arrays
files   kith fof and kith knn, from a file in the page cache to a new file, with the start and end of the process
auto    the same commands at several sizes, on the CPU, on the GPU and as --device auto chooses

The limits of a GPU need CuPy. With --device cpu they are left out.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import kith
import numpy as np

K = 32
CORES = len(os.sched_getaffinity(0))
PAGE_BYTES = 4096
BLOCK_BYTES = 64 << 20

Work = Callable[[], object]


def median_seconds(work: Work, repeats: int, prepare: Work = lambda: None) -> float:
    """Neither `prepare` nor freeing the result is timed."""
    times = []
    for _ in range(repeats):
        prepare()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times)


def touch_new_pages(size: int) -> object:
    memory = np.empty(size, np.uint8)
    with ThreadPoolExecutor(CORES) as threads:
        list(threads.map(lambda part: part[::PAGE_BYTES].fill(1), np.array_split(memory, CORES)))
    return memory


def bus_copy(size: int) -> Work:
    """Copies `size` bytes from the GPU to pinned memory."""
    cupy = importlib.import_module("cupy")
    source = cupy.ones(BLOCK_BYTES, np.uint8)
    target = importlib.import_module("cupyx").empty_pinned(BLOCK_BYTES, np.uint8)
    counts = [min(BLOCK_BYTES, size - first) for first in range(0, size, BLOCK_BYTES)]
    return lambda: [source[:count].get(out=target[:count]) for count in counts]


def read_with_h5py(path: Path) -> object:
    with h5py.File(path) as file:
        return [dataset[:] for dataset in file["PartType1"].values()]


def plain_writes(path: Path, size: int) -> tuple[float, float]:
    """The seconds to write `size` bytes, and those that it then takes for them to reach the disk."""
    block = memoryview(os.urandom(1 << 20) * (BLOCK_BYTES >> 20))
    with open(path, "wb", buffering=0) as file:
        writing = median_seconds(lambda: [file.write(block[: size - first]) for first in range(0, size, len(block))], 1)
        flushing = median_seconds(lambda: os.fsync(file.fileno()), 1)
    path.unlink()
    return writing, flushing


def show(label: str, seconds: float) -> None:
    print(f"  {label:44}{1e3 * seconds:10.1f} ms", flush=True)


class Jobs:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.command: str = arguments.command
        self.device: str = arguments.device
        self.repeats: int = arguments.repeats
        self.points = int(arguments.points)
        self.particles = int(arguments.particles)
        self.folder = folder
        self.output = folder / "out.hdf5"

    def run(self, *words: object) -> dict[str, Any]:
        return dict(json.loads(subprocess.check_output([self.command, *map(str, words), "--json", "--quiet"])))

    def generate(self, count: int, suffix: str) -> Path:
        path = self.folder / f"{count}{suffix}"
        if not path.exists():
            self.run("generate", "clustered", count, "-o", path)
        return path

    def time_command(self, words: list[object], device: str, repeats: int) -> tuple[float, dict[str, Any]]:
        """The seconds of a process that writes a new output, and its last summary."""
        summary: dict[str, Any] = {}
        seconds = median_seconds(
            lambda: summary.update(self.run(*words, "-o", self.output, "--device", device)),
            repeats,
            prepare=lambda: self.output.unlink(missing_ok=True),
        )
        return seconds, summary

    def arrays(self) -> None:
        points = np.load(self.generate(self.points, ".npy"))
        link = 0.2 / self.points ** (1 / 3)
        self.time_call(f"kNN, k = {K}", partial(kith.knn, k=K, box=1), points, 12 * K * self.points)
        self.time_call("FoF", partial(kith.fof, link_length=link, box=1), points, 8 * self.points)

    def time_call(self, name: str, call: Callable[..., object], points: Any, result_bytes: int) -> None:
        def warm(work: Work) -> float:
            work()
            return median_seconds(work, self.repeats)

        print(f"{name}, {self.points:.3g} points, NumPy in and out")
        show(f"Kith on the {self.device.upper()}", warm(partial(call, points, device=self.device)))
        if self.device == "gpu":
            show("Kith on the CPU", warm(partial(call, points, device="cpu")))
            show(
                "Kith on arrays that are on the GPU", warm(partial(call, importlib.import_module("cupy").array(points)))
            )
            show("points and results over the bus", warm(bus_copy(points.nbytes + result_bytes)))
        show(f"new pages for the results, {CORES} threads", warm(partial(touch_new_pages, result_bytes)))

    def files(self) -> None:
        self.time_job(["fof"], self.particles)
        self.time_job(["knn", "-k", K], self.points)

    def time_job(self, job: list[object], count: int) -> None:
        snapshot = self.generate(count, ".hdf5")
        seconds, summary = self.time_command([*job, snapshot], self.device, self.repeats)
        size = self.output.stat().st_size
        phases = ", ".join(f"{name} {1e3 * value:.0f}" for name, value in summary["seconds"].items())
        name = " ".join(map(str, job))
        print(
            f"kith {name} -o, {count:.3g} particles, {snapshot.stat().st_size / 1e9:.2f} GB in, {size / 1e9:.2f} GB out"
        )
        show(f"Kith on the {self.device.upper()}", seconds)
        print(f"    of which, in ms: {phases}")
        show("the same with --no-sync", self.time_command([*job, snapshot, "--no-sync"], self.device, self.repeats)[0])
        if self.device == "gpu":
            show("Kith on the CPU", self.time_command([*job, snapshot], "cpu", 1)[0])
        tiny = self.generate(1000, ".hdf5")
        show("the same job on 1000 particles", self.time_command([*job, tiny], self.device, self.repeats)[0])
        show("h5py reads the input", median_seconds(partial(read_with_h5py, snapshot), self.repeats))
        writing, flushing = plain_writes(self.folder / "plain", size)
        show("plain writes of the output's size", writing)
        show("flushing them to the disk afterwards", flushing)

    def auto(self) -> None:
        devices = sorted({"cpu", self.device})
        print(f"{'ms on':32}{''.join(f'{device:>8}' for device in devices)}{'auto':>8}  which took")
        jobs: list[list[object]] = [["fof"], ["knn", "-k", 8], ["density"]]
        for job in jobs:
            for count in (self.points // 10, self.points * 3 // 10, self.points):
                words = [*job, self.generate(count, ".hdf5")]
                runs = [self.time_command(words, device, 1) for device in (*devices, "auto")]
                times = "".join(f"{1e3 * seconds:8.0f}" for seconds, _ in runs)
                print(
                    f"  {' '.join(map(str, job)):12}{count:8.0e} points   {times}  {runs[-1][1]['device']}", flush=True
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", default="arrays,files,auto")
    parser.add_argument("--command", default="build/bin/kith")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--points", type=float, default=1e7, help="for arrays, and for kith knn")
    parser.add_argument("--particles", type=float, default=1e8, help="for kith fof")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", help="on the disk to measure; by default, that of temporary files")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        jobs = Jobs(arguments, Path(folder))
        parts = {"arrays": jobs.arrays, "files": jobs.files, "auto": jobs.auto}
        for name in arguments.parts.split(","):
            parts[name]()


if __name__ == "__main__":
    main()
