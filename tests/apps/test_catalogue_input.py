"""Catalogues as the input of the searches, and what kith info says of Kith's own files."""

import shutil

import catalogues
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree


def assert_searched(kith, name, positions, masses, box, ranks=1):
    """knn and pairs take these points, with their box and masses."""
    tree, edges = KDTree(positions % box, boxsize=box), np.array([0.01, 0.2, 0.45]) * box
    summary = kith.json("knn", name, "-k", 3, "-o", "knn.hdf5", ranks=ranks)
    assert summary["box"] == [box] * 3
    assert_allclose(kith.load("knn.hdf5", "distances")[0], tree.query(positions, 3)[0], rtol=1e-5, atol=1e-6 * box)
    pairs = kith.json("pairs", name, "--bins", ",".join(map(str, edges)), "--weights", "masses", ranks=ranks)
    expected = np.diff(tree.count_neighbors(tree, edges, weights=masses.astype(float))) / 2
    assert_allclose(pairs["weighted_counts"], expected, rtol=1e-6)
    return summary


def test_kiths_groups_are_points_in_every_form(kith):
    catalogues.merging_clumps(kith.folder / "snap_002.hdf5", 0.5)
    kith.run("fof", "snap_002.hdf5", "--min-members", 2, "-o", "groups.hdf5")
    kith.run("fof", "snap_002.hdf5", "--min-members", 2, "-o", "out/", "--shards", ranks=2)
    positions, masses = kith.load("groups.hdf5", "Group/GroupPos", "Group/GroupMass")
    for name, ranks in (("groups.hdf5", 1), ("out", 3), ("out/groups_002/fof_subhalo_tab_002:/Group", 1)):
        notices = assert_searched(kith, name, positions, masses, 20.0, ranks)["notices"]
        assert [notice for notice in notices if "share a GPU" not in notice] == []
    assert f"{len(masses)} groups" in kith.run("density", "out/groups_002", "-k", 4, "--field", "GroupExtent").stdout
    assert kith.json("knn", "groups.hdf5", "-k", 1, "--columns", "x,z")["box"] == [20, 20]
    assert kith.json("knn", "snap_002.hdf5", "-k", 1, "--queries", "out/")["queries"] == len(masses)
    assert "is a catalogue, and no snapshot" in kith.error("fof", "groups.hdf5")
    assert kith.json("fof", "groups.hdf5:/Group")["link_length"] == pytest.approx(0.2 * 20 / len(masses) ** (1 / 3))
    assert "has no subhaloes" in kith.error("knn", "out:/Subhalo", "-k", 1)
    assert "also an input" in kith.error("knn", "groups.hdf5", "-k", 1, "-o", "groups.hdf5")
    next(kith.folder.glob("out/*/*.shards/1.hdf5")).unlink()
    assert "1.hdf5: this piece of the virtual file" in kith.error("knn", "out", "-k", 1)


def test_a_folder_with_subhaloes_is_one_catalogue(kith):
    catalogues.merging_clumps(kith.folder / "snap_002.hdf5", 0.5)
    path = kith.json("fof", "snap_002.hdf5", "--subhaloes", "--softening", 0.01, "--sorted-snapshot", "-o", "out/")[
        "output"
    ]
    assert_searched(kith, "out:/Subhalo", *kith.load(path, "Subhalo/SubhaloPos", "Subhalo/SubhaloMass"), 20.0)
    for name in ("out", "out/groups_002", *kith.folder.glob("out/groups_002/*")):
        summary = kith.json("info", name)
        assert (summary["groups"], summary["subhaloes"], len(summary["files"])) == (3, 3, 2)
    assert kith.json("info", "out/snapdir_002")["points"] == 1000


def test_the_stand_ins_of_a_folder_are_not_believed(kith):
    kith.save("points.npy", np.random.default_rng(0).uniform(0, 1, (300, 2)))
    kith.run("fof", "points.npy", "-b", 0.5, "--min-members", 2, "-o", "out/")
    summary = kith.json("info", "out")
    assert (summary["box"], summary["cosmology"]["omega_matter"], summary["cosmology"]["hubble"]) == ([0, 0], 0, 0)


def test_format_1_is_read(kith, data):
    path = data / "format-1/groups.hdf5"
    assert_searched(kith, path, *kith.load(path, "Group/GroupPos", "Group/GroupMass"), 50000.0)
    summary = kith.json("info", path)
    assert (summary["groups"], summary["members"], summary["format_version"]) == (59, 7043, 1)
    assert (summary["parameters"]["min_members"], summary["cosmology"]["hubble"]) == (32, 0.6774)
    assert summary["notices"] == []
    neighbours = kith.json("info", data / "format-1/neighbours.hdf5")
    assert (neighbours["format"], neighbours["parameters"]["k"]) == ("results of kith knn", 2)

    with h5py.File(shutil.copyfile(path, kith.folder / "future.hdf5"), "a") as file:
        file.attrs["format_version"] = 99
    assert "format version 99" in kith.error("info", "future.hdf5")


@pytest.mark.parametrize(("table", "suffix", "notices"), [("Group", "", 1), ("Subhalo", ":/Subhalo", 0)])
def test_groups_or_subhaloes_are_chosen_by_name(kith, data, table, suffix, notices):
    path = data / "subfind/fof_subhalo_tab_007.hdf5"
    catalogues.split(path, kith.folder / "tab_007", 4)
    positions, masses = kith.load(path, f"{table}/{table}Pos", f"{table}/{table}Mass")
    assert len(assert_searched(kith, f"tab_007.2.hdf5{suffix}", positions, masses, 10.0, 3)["notices"]) == notices
    summary = kith.json("info", f"{path}{suffix}")
    assert (summary["groups"], summary["subhaloes"], summary["points"]) == (135, 148, len(masses))
    assert "members" not in summary


def test_info_describes_results_and_trees(kith):
    kith.save("points.npy", np.random.default_rng(0).uniform(0, 1, (50, 3)))
    kith.run("knn", "points.npy", "-k", 4, "-o", "knn.hdf5")
    summary = kith.json("info", "knn.hdf5", ranks=3)
    assert {one["name"]: one["shape"] for one in summary["datasets"]} == {"/distances": [50, 4], "/indices": [50, 4]}
    assert summary["parameters"]["input"] == "points.npy"

    catalogues.write(kith.folder / "a.hdf5", 0.5, [[1, 2], [3, 4]])
    catalogues.write(kith.folder / "b.hdf5", 1.0, [[1, 2, 3, 4]])
    kith.run("trees", "a.hdf5", "b.hdf5", "-o", "trees.hdf5")
    assert "Trees       1, with 3 haloes in 2 snapshots" in kith.run("info", "trees.hdf5").stdout
