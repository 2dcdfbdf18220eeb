#!/usr/bin/env python3
"""Times kith trees on made-up catalogues, and checks that its memory does not grow with their number.

    benchmarks/merger_trees.py [--subhaloes 1e5] [--members 50] [--snapshots 4,40] [--ranks 1]

In each snapshot the subhaloes are in a new order, half are satellites, each has one of five most bound particles, and
one in twenty is new. Time is the user time of all ranks, and memory is the peak resident size of the largest. The
status is 1 if the longest series takes a quarter more memory than the shortest.
"""

import argparse
import multiprocessing
import sys
import tempfile

import h5py
import numpy as np
from growth import PROGRAM, cost


def write_catalogues(folder: str, snapshots: int, subhaloes: int, members: int) -> None:
    rng = np.random.default_rng(0)
    identities = np.arange(subhaloes)
    for snapshot in range(snapshots):
        replaced = rng.random(subhaloes) < 0.05
        identities[replaced] = (snapshot + 1) * subhaloes + np.flatnonzero(replaced)
        order = np.roll(np.arange(subhaloes), 2 * int(rng.integers(subhaloes)))
        places = (np.arange(members) + rng.integers(5, size=(subhaloes, 1))) % members
        ids = identities[order, None] * members + places
        with h5py.File(f"{folder}/{snapshot}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(Time=snapshot, Ngroups_ThisFile=subhaloes // 2)
            file["Group/GroupLen"] = np.full(subhaloes // 2, 2 * members)
            file["Subhalo/SubhaloLen"] = np.full(subhaloes, members)
            file["Subhalo/SubhaloOffset"] = np.arange(subhaloes) * members
            file["Subhalo/SubhaloGroupNr"] = np.arange(subhaloes) // 2
            file["Subhalo/SubhaloIDMostbound"] = ids[:, 0]
            file["Subhalo/SubhaloPos"] = rng.random((subhaloes, 3))
            file["IDs/ID"] = ids.ravel()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--subhaloes", type=float, default=1e5, help="in each snapshot; even")
    parser.add_argument("--members", type=int, default=50, help="of each subhalo")
    parser.add_argument("--snapshots", default="4,40")
    parser.add_argument("--ranks", type=int, default=1)
    arguments = parser.parse_args()
    lengths = sorted(int(word) for word in arguments.snapshots.split(","))
    start = (["mpirun", "-n", str(arguments.ranks)] if arguments.ranks > 1 else []) + [str(PROGRAM), "trees"]

    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak starts from its parent's, so this process must stay small.
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_catalogues, (folder, lengths[-1], int(arguments.subhaloes), arguments.members))
        for length in lengths:
            names = [f"{snapshot}.hdf5" for snapshot in range(length)]
            seconds, peak = cost([*start, *names, "-o", "trees.hdf5", "--quiet", "--no-sync"], folder)
            print(f"{length:4} snapshots {seconds:8.2f} s {peak:8.0f} MiB", flush=True)
            peaks.append(peak)
    return 1 if peaks[-1] > 1.25 * peaks[0] else 0


if __name__ == "__main__":
    sys.exit(main())
