"""Times Kith and the installed peers on the same arrays, checks that their answers agree, and prints the ratios.

Times are medians of whole calls: tree build included, compilation not, from arrays on the device to arrays there.

    compare.py --device gpu --box 1 --cases knn:8,knn:32,fof:0.2 uniform.npy haloes.npy

A case is knn:K, separate:K (half the points ask of the rest), fof:B or catalogue:B (B in mean spacings of the unit
cube) or pairs:R (ten logarithmic bins from R/20 to R).
"""

import argparse
import itertools
import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from peers import PEERS, Array, Case

SHORTEST_MILLISECONDS = 100  # of repeats; a few calls of under a millisecond scatter widely
MOST_LISTED_PAIRS = 3e8  # SciPy's FoF lists every pair


def make_case(name: str, points: Array, box: float | None, threads: int) -> Case:
    query, value = name.split(":")
    if query == "knn":
        return Case(query, points, box, k=int(value), threads=threads)
    if query == "separate":
        half = len(points) // 2
        return Case("knn", points[:half], box, k=int(value), queries=points[half:].copy(), threads=threads)
    if query == "pairs":
        return Case(query, points, box, edges=tuple(np.geomspace(float(value) / 20, float(value), 11)))
    return Case(query, points, box, link_length=float(value) * len(points) ** (-1 / 3))


def run_kith(case: Case, context: Any) -> Array:
    import kith

    tree = kith.Tree(case.points, case.box, context=context)
    if case.query == "knn":
        return tree.knn(case.k, case.queries, index_dtype="int32")[0]  # as jz-tree's are
    if case.query == "pairs":
        return tree.pairs(case.edges).counts
    return tree.fof(case.link_length) if case.query == "fof" else tree.catalogue(case.link_length).sizes


def measure(run: Callable[[], Array], wait: Callable[[], None], repeats: int) -> tuple[float, Array]:
    """The median milliseconds, and the answer. The first run warms up, unless it is too slow for that to matter."""
    times: list[float] = []
    while (len(times) <= repeats or sum(times[1:]) < SHORTEST_MILLISECONDS) and sum(times[1:]) < 2000:
        answer = None  # so that its memory can be used again
        start = time.perf_counter()
        answer = run()
        wait()
        times.append(1e3 * (time.perf_counter() - start))
        if times[0] > 2000:
            return times[0], answer
    return statistics.median(times[1:]), answer


def agree(case: Case, ours: Array, theirs: Array, xp: Any) -> bool:
    """Peers round differently, which moves a distance a little and a pair across a threshold now and then."""
    ours, theirs = xp.asarray(ours), xp.asarray(theirs)
    if case.query == "knn":
        return bool(xp.allclose(ours, theirs, rtol=1e-5, atol=2e-7 * (case.box or 0)))
    if case.query == "pairs":
        return bool(xp.allclose(ours, theirs, rtol=1e-5, atol=3))
    if case.query == "catalogue":
        theirs = xp.sort(theirs[theirs > 0])[::-1]
        return len(ours) == len(theirs) and bool(xp.allclose(ours, theirs, rtol=1e-4, atol=2))
    joint = len(xp.unique(ours * len(ours) + theirs))
    return joint - min(len(xp.unique(ours)), len(xp.unique(theirs))) <= len(ours) // 200_000


def lists_too_many_pairs(case: Case, context: Any) -> bool:
    import kith

    pairs = kith.Tree(case.points, case.box, context=context).pairs([0, case.link_length]).counts[0]
    return bool(pairs > MOST_LISTED_PAIRS)


def compare(case: Case, options: argparse.Namespace, context: Any, xp: Any) -> dict[str, Any]:
    wait = xp.cuda.Device().synchronize if options.device == "gpu" else lambda: None
    if options.device == "gpu":
        run_kith(case, context)  # may compile a kernel, which `measure` would take for a slow run
    milliseconds, ours = measure(lambda: run_kith(case, context), wait, options.repeats)
    row: dict[str, Any] = {"Kith": milliseconds, "peers": {}}
    for name, prepare in PEERS[options.device].items():
        if options.peers is not None and name not in options.peers.split(","):
            continue
        try:
            if name == "SciPy" and case.query == "fof" and lists_too_many_pairs(case, context):
                raise MemoryError("too many pairs to list")
            if call := prepare(case):
                spent, theirs = measure(call.run, wait, options.repeats)
                row["peers"][name] = {"ms": spent, "agrees": agree(case, ours, theirs, xp), "note": call.note}
        except ImportError:
            continue
        except Exception as error:  # whatever stops a peer is a result
            row["peers"][name] = {"failed": (str(error) or type(error).__name__).splitlines()[0][:80]}
    return row


def describe(row: dict[str, Any]) -> str:
    text = f"{row['file']:<12} {row['points']:>9} {row['case']:<14} Kith {row['Kith']:8.2f} ms"
    for name, peer in row["peers"].items():
        if "failed" in peer:
            text += f" | {name} fails: {peer['failed']}"
            continue
        text += f" | {name} {peer['ms']:.2f} ms, {peer['ms'] / row['Kith']:.1f}x"
        text += ("" if peer["agrees"] else ", DIFFERS") + (f" ({peer['note']})" if peer["note"] else "")
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="N x 3 .npy files of points in the unit cube")
    parser.add_argument("--device", choices=list(PEERS), required=True)
    parser.add_argument("--box", type=float, help="the period; open by default")
    parser.add_argument("--cases", default="knn:8,knn:32,fof:0.2")
    parser.add_argument("--peers", help="names, with commas; all that are installed by default")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--json", type=Path, help="appends a line for each row")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)  # read when OpenMP loads, so Kith is imported after this
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import kith

    xp = __import__("cupy") if options.device == "gpu" else np
    context = kith.Context(device=options.device)
    differs = False
    for file, name in itertools.product(options.files, options.cases.split(",")):
        points = xp.asarray(np.load(file), dtype=options.dtype)
        row = {
            "file": file.stem,
            "points": len(points),
            "case": name,
            "dtype": options.dtype,
            "threads": options.threads,
        }
        row |= compare(make_case(name, points, options.box, options.threads), options, context, xp)
        differs |= not all(peer.get("agrees", True) for peer in row["peers"].values())
        print(describe(row), flush=True)
        if options.json:
            with options.json.open("a") as out:
                print(json.dumps(row), file=out)
    return 1 if differs else 0


if __name__ == "__main__":
    raise SystemExit(main())
