"""Catalogues in Gadget-4's layout with members that a test chooses, and snapshots of clumps that merge."""

import h5py
import numpy as np
import runs


def write(path, time, members, groups=None, **parameters):
    """`members` lists each subhalo's ids, most bound first, and `groups` gives each one's group."""
    groups = np.arange(len(members)) if groups is None else np.asarray(groups)
    lengths = np.array([len(ids) for ids in members], np.int32)
    count = int(groups.max(initial=-1)) + 1
    with h5py.File(path, "w") as file:
        header = {"Time": time, "Redshift": 1 / time - 1, "BoxSize": runs.SIDE, "NumFiles": 1}
        file.create_group("Header").attrs.update(header | {"Ngroups_ThisFile": count, "Ngroups_Total": count})
        cosmology = {"Omega0": runs.OMEGA_M, "OmegaLambda": 0.7, "HubbleParam": runs.H}
        file.create_group("Parameters").attrs.update(cosmology | runs.UNITS | parameters)
        if len(members) > 0:  # Gadget-4 writes no empty datasets
            file["Group/GroupLen"] = np.bincount(groups, lengths).astype(np.int32)
            file["Group/Group_M_Crit200"] = np.arange(count) + time
            file["Subhalo/SubhaloLen"] = lengths
            file["Subhalo/SubhaloMass"] = lengths * time
            file["Subhalo/SubhaloOffsetType"] = np.outer(np.cumsum(lengths) - lengths, [0, 1])
            file["Subhalo/SubhaloGroupNr"] = groups
            file["Subhalo/SubhaloIDMostbound"] = np.array([ids[0] for ids in members], np.uint64)
            file["IDs/ID"] = np.concatenate([np.array(ids, np.uint64) for ids in members])
    return path


def split(path, stem, pieces):
    """Writes a catalogue again in pieces. As in Gadget, each table is divided by itself."""
    with h5py.File(path) as whole:
        for piece in range(pieces):
            with h5py.File(f"{stem}.{piece}.hdf5", "w") as file:
                for name in ("Header", "Parameters"):
                    whole.copy(name, file)
                file["Header"].attrs["NumFiles"] = pieces
                for table in ("Group", "Subhalo", "IDs"):
                    for name, column in whole.get(table, {}).items():
                        # The first piece is empty.
                        if piece > 0 and len(rows := np.array_split(column[()], pieces - 1)[piece - 1]) > 0:
                            file[f"{table}/{name}"] = rows


def members_of(path, table="Group"):
    """The ids of each halo in a catalogue of Kith's."""
    with h5py.File(path) as file:
        ids, columns = file["IDs/ID"][()].tolist(), file[table]
        return [ids[at : at + n] for at, n in zip(columns[f"{table}Offset"], columns[f"{table}Len"], strict=True)]


def merging_clumps(path, a, *, ids=True, shuffled=True, seed=0, length=1.0):
    """Clumps of 160, 100 and 60 particles among others. The first two have merged by a = 1; the third wraps."""
    fixed = np.random.default_rng(seed)
    sizes, gap = [160, 100, 60], 4 * (1 - a)
    centres = np.repeat([[8 - gap, 5, 5], [8 + gap, 5, 5], [0, 12, 12]], sizes, axis=0) + 3 * seed
    clumps = centres + fixed.normal(0, 0.05, (sum(sizes), 3))
    particles = runs.matter(runs.OMEGA_M, count=1000, length=length)
    particles["Coordinates"][fixed.permutation(1000)[: len(clumps)]] = clumps % runs.SIDE * length
    particles["Velocities"] = fixed.normal(100, 50, (1000, 3))
    particles["Tags"] = fixed.integers(0, 100, (1000, 2), np.int16)
    if ids:
        particles["ParticleIDs"] = np.arange(1000, dtype=np.uint64) * 7 + 2**40
    order = np.random.default_rng(int(100 * a)).permutation(1000) if shuffled else np.arange(1000)
    header = runs.AREPO | {"Time": a, "Redshift": 1 / a - 1, "BoxSize": runs.SIDE * length}
    header |= {"UnitLength_in_cm": runs.MPC / length, "NumPart_Total": [0, 1000, 0, 0, 0, 0], "MassTable": [0.0] * 6}
    header |= {"NumFilesPerSnapshot": 1, "NumPart_Total_HighWord": [0] * 6}
    return runs.write(path, {1: {name: values[order] for name, values in particles.items()}}, header)
