"""Times Kith and the installed peers on the same arrays, checks that their answers agree, and prints the ratios.

Times are medians of whole calls: tree build included, compilation not, from arrays on the device to arrays there.

    compare.py --device gpu --box 1 --cases knn:8,knn:32,fof:0.2 uniform.npy haloes.npy

A set of points in the unit cube is FILE.npy, of shape N x 3; FILE.npy@12, which rounds it to 12 bits as compressed
snapshots do; or lattice@216, a lattice of that side. The cases are:

    knn:K, density:K        K neighbours for each point
    gather:K, scatter:K     cubic-spline densities of K neighbours, with masses, and without each point itself
    gather-radii:K, scatter-radii:K     the same, from smoothing lengths that are given
    gather+grad:K, ...      any of those four, and its gradient in the positions
    weighted:K              as gather, for a weighted number of neighbours
    own-sum:K               as gather, by CUDA source of the user's
    separate:K              half the points ask for K neighbours among the rest
    fof:B, catalogue:B      a link length of B mean spacings
    dbscan:B/K              an eps of B mean spacings, and min_samples of K
    spanning-tree:K         for min_samples of K, which is 1 for the Euclidean tree
    hdbscan:K               kith.sklearn's, for clusters of K; on the CPU and in open space
    counts:M                radius counts, in a ball that holds M points at the mean density
    lists:M, indices:M      the lists in that ball: sorted and with distances, or only indices in any order
    one-point:M             the list of one point, from a tree that is built already
    pairs:R                 ten logarithmic bins from R/20 to R
    linear-pairs:R          40 equal bins from 0 to R
    weighted-pairs:R, weighted-linear-pairs:R
    rp-pi:R, wp:R           15 logarithmic bins of r_p from R/80 to R, by 40 bins of pi to R or by one
    s-mu:R                  39 equal bins of s from R/40 to R, by 100 bins of mu
    survey-rp-pi:R, survey-s-mu:R       the same about the midpoint, seen from (-0.5, -0.5, -0.5) in an open box
    weighted-rp-pi:R, ...   any of those five, with weights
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
from cases import Case, agree, array_module, in_spatial_order, kith_call, load_points, make_case
from peers import PEERS

SHORTEST_MILLISECONDS = 100  # of repeats; a few calls of under a millisecond scatter widely


def measure(run: Callable[[], Any], wait: Callable[[], None], repeats: int) -> tuple[float, Any]:
    """The median milliseconds, and the answer. The first run warms up, unless it is too slow for that to matter."""
    times: list[float] = []
    spent = 0.0
    while (len(times) <= repeats or spent < SHORTEST_MILLISECONDS) and spent < 2000:
        answer = None  # so that its memory can be used again
        start = time.perf_counter()
        answer = run()
        wait()
        times.append(1e3 * (time.perf_counter() - start))
        if times[0] > 2000:
            return times[0], answer
        spent += times[-1] if len(times) > 1 else 0
    return statistics.median(times[1:]), answer


def compare(case: Case, options: argparse.Namespace) -> dict[str, Any]:
    wait = array_module(case.points).cuda.Device().synchronize if options.device == "gpu" else lambda: None
    kith = kith_call(case)
    if options.device == "gpu":
        kith.run()  # may compile a kernel, which `measure` would take for a slow run
    milliseconds, ours = measure(kith.run, wait, options.repeats)
    ours = kith.read(ours)
    row: dict[str, Any] = {"Kith": milliseconds, "peers": {}}
    for name, prepare in PEERS[options.device].items():
        if options.peers is not None and name not in options.peers.split(","):
            continue
        try:
            if call := prepare(case):
                spent, theirs = measure(call.run, wait, options.repeats)
                row["peers"][name] = {"ms": spent, "agrees": agree(case, ours, call.read(theirs)), "note": call.note}
        except ImportError:
            continue
        except Exception as error:  # whatever stops a peer is a result
            row["peers"][name] = {"failed": (str(error) or type(error).__name__).splitlines()[0][:80]}
    return row


def describe(row: dict[str, Any]) -> str:
    text = f"{row['file']:<12} {row['order']:<7} {row['points']:>9} {row['case']:<14} Kith {row['Kith']:9.3f} ms"
    for name, peer in row["peers"].items():
        if "failed" in peer:
            text += f" | {name} fails: {peer['failed']}"
            continue
        text += f" | {name} {peer['ms']:.3f} ms, {peer['ms'] / row['Kith']:.2f}x"
        text += ("" if peer["agrees"] else ", DIFFERS") + (f" ({peer['note']})" if peer["note"] else "")
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", help="the sets of points")
    parser.add_argument("--device", choices=list(PEERS), required=True)
    parser.add_argument("--box", type=float, help="the period; open by default")
    parser.add_argument("--cases", default="knn:8,knn:32,fof:0.2")
    parser.add_argument("--orders", nargs="+", choices=["given", "spatial"], default=["given"], help="of the points")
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
    for source, order in itertools.product(options.sets, options.orders):
        points = xp.asarray(load_points(source), dtype=options.dtype)
        points = in_spatial_order(points, context) if order == "spatial" else points
        for name in options.cases.split(","):
            row = {"file": Path(source).name.replace(".npy", ""), "order": order, "points": len(points), "case": name}
            row |= {"dtype": options.dtype, "threads": options.threads}
            row |= compare(make_case(name, points, options.box, context, options.threads), options)
            differs |= not all(peer.get("agrees", True) for peer in row["peers"].values())
            print(describe(row), flush=True)
            if options.json:
                with options.json.open("a") as out:
                    print(json.dumps(row), file=out)
    return 1 if differs else 0


if __name__ == "__main__":
    raise SystemExit(main())
