"""What a Python call adds to the library's own time, for each kind of array, and what importing Kith takes.

Each call is timed whole. The time spent inside kith._core, which is the C++ call and little else, is taken away.
"""

import argparse
import functools
import importlib
import importlib.util
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import kith
import numpy as np

core_seconds = 0.0


def timed(function: Callable[..., Any], sign: int = 1) -> Callable[..., Any]:
    """Counts a call of the core, less its calls back into Python."""

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        global core_seconds
        given = [timed(argument, -sign) if callable(argument) else argument for argument in arguments]
        start = time.perf_counter()
        result = function(*given, **keywords)
        core_seconds += sign * (time.perf_counter() - start)
        return result

    return wrapper


def measure(call: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The medians of the whole time and of what is added, in milliseconds."""
    whole, added = [], []
    for _ in range(repeats):
        inside, start = core_seconds, time.perf_counter()
        call()
        whole.append(time.perf_counter() - start)
        added.append(whole[-1] - (core_seconds - inside))
    return 1e3 * statistics.median(whole), 1e3 * statistics.median(added)


def make_array(library: str, device: str, points: Any) -> Any:
    module = importlib.import_module(library)
    if library == "torch":
        return module.tensor(points, device="cuda" if device == "gpu" else "cpu")
    return module.device_put(points, module.devices(device)[0]) if library == "jax" else module.asarray(points)


def import_seconds() -> float:
    code = "import time; start = time.perf_counter(); import kith; print(time.perf_counter() - start)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="gpu")
    parser.add_argument("--repeats", type=int, default=500)
    arguments = parser.parse_args()

    print(f"import kith: {import_seconds():.3f} s")
    core: Any = kith._core
    core.Tree.query = timed(core.Tree.query)
    core.Tree = timed(core.Tree)

    points = np.random.default_rng(0).random((1000, 3), np.float32)
    print(f"{'arrays':8}{'call':10}{'whole, ms':>10}{'added, ms':>11}")
    for library in ("cupy" if arguments.device == "gpu" else "numpy", "torch", "jax"):
        if importlib.util.find_spec(library) is None:
            continue
        array = make_array(library, arguments.device, points)
        for name, call in {
            "kith.knn": functools.partial(kith.knn, array, 8, box=1),
            "kith.fof": functools.partial(kith.fof, array, 0.02, box=1),
            "tree.knn": functools.partial(kith.Tree(array, box=1).knn, 8),
        }.items():
            whole, added = measure(call, arguments.repeats)
            print(f"{library:8}{name:10}{whole:10.3f}{added:11.3f}")


if __name__ == "__main__":
    main()
