"""Results as .csv, .tsv and .txt tables, read back with NumPy and pandas."""

import galaxies
import numpy as np
import pandas as pd
import pytest
from manual import recipe
from scipy.spatial import cKDTree

SEPARATORS = {"csv": ",", "tsv": "\t", "txt": " "}
POINTS = np.random.default_rng(3).random((301, 3))


@pytest.fixture(autouse=True)
def _points(kith):
    kith.save("in.npy", POINTS)


def table(kith, name):
    """The table as NumPy reads it. pandas must find the same, though older versions lose the last digits."""
    path, separator = kith.folder / name, SEPARATORS[name.rpartition(".")[2].lower()]
    frame = pd.read_csv(path, sep=separator).rename(columns=lambda x: x.lstrip("#"))
    assert list(np.genfromtxt(path, delimiter=separator, names=True).dtype.names) == list(frame)
    values = np.loadtxt(path, ndmin=2) if separator == " " else np.loadtxt(path, delimiter=separator, skiprows=1)
    np.testing.assert_allclose(frame, values.reshape(frame.shape), rtol=1e-12)
    return pd.DataFrame(values.reshape(frame.shape), columns=list(frame))


def same_on_any_ranks(kith, *words, name="out.csv", env=None):
    """The second run must replace the table of the first."""
    kith.run(*words, "-o", name)
    alone = (kith.folder / name).read_bytes()
    kith.run(*words, "-o", name, ranks=3, env=env)
    assert (kith.folder / name).read_bytes() == alone
    return table(kith, name)


@pytest.mark.parametrize("suffix", SEPARATORS)
def test_neighbours_keep_their_order_in_batches(kith, suffix):
    words = ["knn", "in.npy", "-k", 3, "--exclude-self", "--max-distance", 0.12]
    found = same_on_any_ranks(kith, *words, name=f"out.{suffix}", env={"KITH_BATCH_BYTES": "5000"})
    distances, indices = cKDTree(POINTS).query(POINTS, [2, 3, 4], distance_upper_bound=0.12)
    assert list(found) == [f"{name}_{i}" for name in ("distances", "indices") for i in range(3)]
    assert np.isinf(distances).any()
    np.testing.assert_array_equal(found.filter(like="indices"), np.where(np.isinf(distances), -1, indices))
    np.testing.assert_allclose(found.filter(like="distances"), distances, rtol=1e-14)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_numbers_read_back_to_the_bit(kith, precision):
    kith.save("two.npy", POINTS[:2] + 0.01)
    words = ["knn", "in.npy", "-k", 5, "--kth-only", "--queries", "two.npy", "--precision", precision]
    found = same_on_any_ranks(kith, *words, env={"KITH_BATCH_BYTES": "1"})
    kith.run(*words, "-o", "out.hdf5")
    distances, indices = kith.load("out.hdf5", "distances", "indices")
    np.testing.assert_array_equal(found["distances"].astype(distances.dtype), distances)
    np.testing.assert_array_equal(found["indices"], indices)


def test_many_rows_on_several_threads(kith):
    kith.save("line.npy", np.arange(600_000.0)[:, None])
    kith.run("knn", "line.npy", "-k", 1, "-o", "out.csv", env={"OMP_NUM_THREADS": "3"})
    np.testing.assert_array_equal(pd.read_csv(kith.folder / "out.csv")["indices_0"], np.arange(600_000))


def test_the_manual_reads_neighbours(kith, monkeypatch):
    monkeypatch.chdir(kith.folder)
    for name in ("knn.csv", "knn.txt"):
        kith.run("knn", "in.npy", "-k", 4, "-o", name)
    shown = recipe("command-line.md", "Tables of text")
    distances, indices = cKDTree(POINTS).query(POINTS, 4)
    np.testing.assert_array_equal(shown.indices, indices)
    np.testing.assert_allclose(shown.distances, distances, rtol=1e-14)


def test_pairs_by_distance(kith):
    edges, tree = [0.05, 0.1, 0.2], cKDTree(POINTS)
    found = same_on_any_ranks(kith, "pairs", "in.npy", "--bins", ",".join(map(str, edges)), name="out.TXT")
    counts = tree.count_neighbors(tree, edges, cumulative=False)[1:] // 2
    assert found.to_dict("list") == {"low": edges[:-1], "high": edges[1:], "counts": list(counts)}


@pytest.mark.parametrize(
    ("second", "dataset", "columns"),
    [("pi", "projected_correlation", None), ("mu", "multipoles", ["monopole", "quadrupole", "hexadecapole"])],
)
def test_pairs_in_two_coordinates(kith, second, dataset, columns):
    kith.save("weighted.npy", np.column_stack([POINTS, 1 + POINTS[:, 0]]))
    words = ["pairs", "weighted.npy", "--columns", "1,2,3", "--weights", "column4", "--box", 1, "--bins", "0.1,0.2,0.6"]
    words += [f"--{second}-bins", "0,0.1,0.2,0.4" if second == "pi" else "0,0.1,0.2,1"]
    found = same_on_any_ranks(kith, *words)
    kith.run(*words, "-o", "out.hdf5")
    names = ["counts", "weighted_counts", "correlation"]
    edges, integrals, *values = kith.load("out.hdf5", f"{second}_edges", dataset, *names)
    assert list(found) == ["low", "high", f"{second}_low", f"{second}_high", *names, *(columns or [dataset])]
    np.testing.assert_array_equal(found["high"], np.repeat([0.2, 0.6], 3))
    np.testing.assert_array_equal(found[f"{second}_low"], np.tile(edges[:-1], 2))
    np.testing.assert_array_equal(found[names].T, np.reshape(values, (3, -1)))
    np.testing.assert_array_equal(found[columns or dataset], np.repeat(integrals, 3, axis=0))


def test_densities_and_means(kith):
    frame = pd.DataFrame(np.column_stack([POINTS, POINTS**2, POINTS[:, 0]]))
    frame.to_csv(kith.folder / "in.csv", header=["x", "y", "z", "vx", "vy", "vz", "gas heat"], index=False)
    words = ["density", "in.csv", "-k", 8, "--field", "velocities,gas heat"]
    found = same_on_any_ranks(kith, *words, name="out.txt")
    kith.run(*words, "-o", "out.hdf5")
    means = [f"means_velocities_{axis}" for axis in range(3)]
    assert list(found) == ["densities", "smoothing_lengths", *means, "means_gas_heat"]
    stored = kith.load("out.hdf5", "densities", "smoothing_lengths", "means/velocities", "means/gas heat")
    np.testing.assert_array_equal(found, np.column_stack(stored))


def test_a_density_that_is_scattered_to_queries_has_no_lengths(kith):
    kith.save("few.npy", POINTS[:7])
    found = same_on_any_ranks(kith, "density", "in.npy", "--queries", "few.npy", "--mode", "scatter")
    assert list(found) == ["densities"] and len(found) == 7


def test_groups_and_subhaloes(kith):
    snapshot = galaxies.gadget4(kith.folder / "snap.hdf5", galaxies.universe().types)
    for name in ("out.hdf5", "out.txt", "out.txt"):
        kith.run("fof", snapshot, "--subhaloes", "-o", name)
    groups, subhaloes = kith.load("out.hdf5", "Group/GroupMass", "Subhalo/SubhaloPos")
    np.testing.assert_array_equal(table(kith, "out.txt")["GroupMass"], groups)
    np.testing.assert_array_equal(table(kith, "out_subhaloes.txt").filter(like="SubhaloPos"), subhaloes)


def test_a_dry_run_allows_for_the_text(kith):
    words = ["knn", "in.npy", "-k", 5, "-o", "out.csv"]
    planned = kith.json(*words, "--dry-run")["output_bytes"]
    kith.run(*words)
    assert planned / 3 < (kith.folder / "out.csv").stat().st_size <= planned


def test_the_input_and_other_tables_are_kept(kith):
    np.savetxt(kith.folder / "mine.csv", POINTS, delimiter=",", header="low,high,weight", comments="")
    assert "a table that another program wrote" in kith.error("pairs", "in.npy", "--bins", "0,1", "-o", "mine.csv")
    assert "also an input" in kith.error("knn", "in.npy", "-k", 1, "--queries", "mine.csv", "-o", "mine.csv")
