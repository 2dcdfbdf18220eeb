"""kith trees, against Gadget-4's own trees and against their definition."""

import shutil

import catalogues
import h5py
import numpy as np
import pytest
import tree_reference
from manual import recipe
from numpy.testing import assert_allclose, assert_array_equal

TIMES = (0.5, 0.75, 1.0)


def columns(path, group="TreeHalos"):
    with h5py.File(path) as file:
        return {name: values[()] for name, values in file[group].items()}


def assert_trees(path, snapshots, ranked=True):
    found, table = columns(path), columns(path, "TreeTable")
    for name, expected in tree_reference.trees(snapshots, ranked).items():
        assert_array_equal(found[name], expected, name)
    ids, starts, lengths = np.unique(found["TreeID"], return_index=True, return_counts=True)
    assert_array_equal([table["TreeID"], table["StartOffset"], table["Length"]], [ids, starts, lengths])
    return found


def groups_in(paths):
    members = [catalogues.members_of(path) for path in paths]
    return [{"members": lists, "groups": range(len(lists))} for lists in members]


def find_groups(kith, *options, name="groups_{}.hdf5", ranks=1, **clumps):
    for number, a in enumerate(TIMES):
        catalogues.merging_clumps(kith.folder / f"snap_{number:03}.hdf5", a, **clumps)
        kith.run("fof", f"snap_{number:03}.hdf5", "-o", name.format(number), *options, ranks=ranks)
    return [kith.folder / name.format(number) for number in range(len(TIMES))]


@pytest.fixture
def gadget(kith, data):
    """Gadget-4's catalogues, with their members put in."""
    paths = []
    for number in range(8):
        name = f"fof_subhalo_tab_{number:03}.hdf5"
        paths.append(shutil.copyfile(data / "subfind" / name, kith.folder / name))
        source, ids = ("members", "IDs/ID") if number < 5 else ("snapshot", "PartType1/ParticleIDs")
        with h5py.File(data / f"subfind/{source}_{number:03}.hdf5") as members, h5py.File(paths[-1], "a") as file:
            file["IDs/ID"] = members[ids][: file["Header"].attrs["Nids_Total"]]
    return paths


def test_gadgets_members_give_gadgets_trees(kith, data, gadget):
    summary = kith.json("trees", *gadget[3:], *gadget[:3], "-o", "trees.hdf5")
    assert (summary["trees"], summary["haloes"], summary["linked"], summary["notices"]) == (148, 1097, "subhaloes", [])
    ours, theirs = kith.folder / "trees.hdf5", data / "subfind/trees.hdf5"
    found = columns(ours)
    unset = {"TreeProgenitor": 1, "TreeNextDescendant": 7}  # Gadget-4's link files have these; see below
    for group in ("TreeHalos", "TreeTable", "TreeTimes"):
        actual, expected = columns(ours, group), columns(theirs, group)
        assert actual.keys() == expected.keys()
        for name in expected:
            rows = found["SnapNum"] != unset[name] if name in unset else ...
            assert_array_equal(actual[name][rows], expected[name][rows], name)

    starts = np.arange(1097) - found["TreeIndex"]
    files = {"desc": ["Desc", "FirstDesc", "NextProg"], "prog": ["Prog", "FirstProg", "NextDesc"]}
    for number in range(8):
        rows = np.flatnonzero(found["SnapNum"] == number)
        rows = rows[np.argsort(found["SubhaloNr"][rows])]
        for name, values in columns(data / f"subfind/subhalo_treelink_{number:03}.hdf5", "Subhalo").items():
            assert_array_equal(found[name][rows], values)
        for kind in ["desc"] * (number < 7) + ["prog"] * (number > 0):
            links = columns(data / f"subfind/subhalo_{kind}_{number:03}.hdf5", "Subhalo")
            for link in files[kind]:
                to = found["Tree" + link.replace("Desc", "Descendant").replace("Prog", "Progenitor")][rows]
                assert_array_equal(
                    np.where(to < 0, -1, found["SubhaloNr"][starts[rows] + to]), links[f"{link}SubhaloNr"]
                )

    kith.run("trees", *gadget, "-o", "three.hdf5", ranks=3)
    assert (kith.folder / "three.hdf5").read_bytes() == ours.read_bytes()


def test_ytree_walks_the_main_branch(kith, data, gadget, monkeypatch):
    ytree = pytest.importorskip("ytree")
    monkeypatch.chdir(kith.folder)
    kith.run("trees", ".", "-o", "trees.hdf5")
    ours, theirs = recipe("merger-trees.md", "ytree"), ytree.load(str(data / "subfind/trees.hdf5"))
    assert (ours.arbor.size, ours.arbor.box_size) == (148, theirs.box_size)
    assert len(ours.masses) == 8
    assert_allclose(ours.masses.d, theirs[0]["prog", "mass"].to("Msun").d)
    assert_allclose(ours.redshifts, theirs[0]["prog", "redshift"])
    assert_array_equal(ours.arbor["position"].d, theirs["position"].d)
    history = recipe("merger-trees.md", "h5py").history
    assert_allclose([mass * 1e10 / 0.678 for _, mass in history], ours.masses.d, rtol=1e-6)


def restless_haloes(rng, count, cores):
    """Haloes that trade particles, and whose most bound ones come from a pool, so that they recur after gaps."""
    pool = rng.permutation(cores)
    loose = rng.choice(np.arange(cores, cores + 60 * count), 25 * count, replace=False)
    loose = loose[np.argsort(loose + rng.normal(0, 8, len(loose)))]
    parts = np.split(loose, np.sort(rng.integers(0, len(loose), count - 1)))
    members = [[2**63 + int(one) for one in (pool[i], *rng.permutation(parts[i]))] for i in rng.permutation(count)]
    return {"members": members, "groups": np.cumsum(rng.choice([0, 1, 1, 1, 1, 1, 1, 2], count))}


@pytest.mark.parametrize(("ranks", "counts"), [(1, [0, 60, 90, 1, 70, 0, 80, 75]), (3, [90, 2, 0, 0, 70, 80, 60, 0])])
@pytest.mark.parametrize("cores", [100, 3000])
def test_tangled_haloes_follow_the_definition(kith, ranks, counts, cores):
    rng = np.random.default_rng(cores)
    snapshots = [restless_haloes(rng, count, cores) if count else {"members": [], "groups": []} for count in counts]
    for number, snapshot in enumerate(snapshots):
        catalogues.write(kith.folder / "whole.hdf5", (number + 1) / 8, **snapshot)
        catalogues.split(kith.folder / "whole.hdf5", kith.folder / f"tab_{7 - number}", 2 + number % 3)
    kith.run("trees", *kith.folder.glob("tab_*"), "--same-run", "-o", "trees.hdf5", ranks=ranks)
    found = assert_trees(kith.folder / "trees.hdf5", snapshots)
    times = (found["SnapNum"] + 1) / 8
    assert_array_equal(found["SubhaloMass"], found["SubhaloLen"] * times)
    central = found["TreeFirstHaloInFOFgroup"] == found["TreeIndex"]
    assert_array_equal(found["Group_M_Crit200"], np.where(central, found["GroupNr"] + times, 0))
    assert not list(kith.folder.glob("*.scratch"))


def test_one_tree_may_zigzag_through_all_ranks(kith):
    order = np.random.default_rng(1).permutation(500)
    earlier = {"members": [[3 * i, 3 * i + 1] for i in order], "groups": range(500)}
    later = {"members": [[3 * i + 1, 3 * i + 3] for i in range(500)], "groups": [0] * 2 + list(range(1, 499))}
    paths = [catalogues.write(kith.folder / f"{a}.hdf5", a, **one) for a, one in ((0.5, earlier), (1.0, later))]
    assert kith.json("trees", *paths, "-o", "trees.hdf5", ranks=3)["trees"] == 1
    assert_trees(kith.folder / "trees.hdf5", [earlier, later])


def test_every_member_of_a_group_votes(kith):
    """The group's first ids go one way, and most of its members another. Two equal parts tie."""
    before = [list(range(50)), list(range(100, 120))]
    after = [list(range(110, 120)), list(range(20)), list(range(20, 50)), list(range(100, 110))]
    paths = [catalogues.write(kith.folder / f"{a}.hdf5", a, one) for a, one in ((0.5, before), (1.0, after))]
    for options, descendants in (([], [1, 3]), (["--groups"], [2, 0])):
        kith.run("trees", *paths, *options, "-o", "trees.hdf5")
        found = columns(kith.folder / "trees.hdf5")
        rows = np.flatnonzero(found["SnapNum"] == 0)
        chosen = found["SubhaloNr"][rows - found["TreeIndex"][rows] + found["TreeDescendant"][rows]]
        assert chosen[np.argsort(found["SubhaloNr"][rows])].tolist() == descendants


def test_kiths_groups_are_linked_from_files_shards_and_folders(kith):
    paths = find_groups(kith, "--overdensity", "200c")
    summary = kith.json("trees", *reversed(paths), "-o", "trees.hdf5")
    assert (summary["linked"], summary["trees"], summary["notices"]) == ("groups", 2, [])
    found = assert_trees(kith.folder / "trees.hdf5", groups_in(paths), ranked=False)
    for number, (path, a) in enumerate(zip(paths, TIMES, strict=True)):
        rows, groups = found["SnapNum"] == number, columns(path, "Group")
        for ours, theirs in [("SubhaloPos", "GroupPos"), ("SubhaloLen", "GroupLen"), ("Group_M_Crit200",) * 2]:
            assert_array_equal(found[ours][rows], groups[theirs][found["GroupNr"][rows]])
        assert_allclose(found["SubhaloVel"][rows], groups["GroupVel"][found["GroupNr"][rows]] / a)
    with h5py.File(kith.folder / "trees.hdf5") as file:
        labels = [column.attrs for name in ("TreeHalos", "TreeTable", "TreeTimes") for column in file[name].values()]
        assert all(label["units"] and label["description"] for label in labels)
        assert file["TreeHalos/SubhaloPos"].attrs["units"] == "cMpc/h"

    find_groups(kith, "--overdensity", "200c", "--shards", name="out/", ranks=2)
    for names in (["out"], [*kith.folder.glob("out/*/*.hdf5")], ["out/groups_002", "out/groups_000/", paths[1]]):
        kith.run("trees", *names, "-o", "again.hdf5", "--shards", ranks=3)
        np.testing.assert_equal(columns(kith.folder / "again.hdf5"), found)


def test_ytree_can_be_told_other_units(kith, monkeypatch):
    pytest.importorskip("ytree")
    monkeypatch.chdir(kith.folder)
    paths = find_groups(kith, length=1000.0)
    assert "ytree takes them to be in Mpc/h" in kith.run("trees", *paths, "-o", "trees.hdf5").stderr
    arbor = recipe("merger-trees.md", "Other units").arbor
    assert_allclose(arbor[0]["prog", "position_x"].to("Mpc/h").d, [8, 7, 6], atol=0.05)
    assert_allclose(arbor[0]["mass"].to("Msun/h").d, columns(paths[2], "Group")["GroupMass"][0] * 1e10, rtol=1e-3)
    assert arbor.box_size.to("Mpc/h").d == pytest.approx(20)


def test_format_1_is_linked_to_format_2(kith, data):
    old = shutil.copyfile(data / "format-1/groups.hdf5", kith.folder / "old.hdf5")
    kith.run("fof", data / "arepo/snap_001.hdf5", "-b", 0.15, "--redshift", 1, "-o", "new.hdf5")
    assert "different settings of b" in kith.run("trees", old, "new.hdf5", "-o", "trees.hdf5").stderr
    assert_trees(kith.folder / "trees.hdf5", groups_in([kith.folder / "new.hdf5", old]), ranked=False)


def test_catalogues_without_haloes_give_no_trees(kith):
    paths = find_groups(kith, "--min-members", 1000)
    assert kith.json("trees", *paths, "-o", "trees.hdf5", ranks=3)["trees"] == 0
    assert len(columns(kith.folder / "trees.hdf5")["TreeDescendant"]) == 0
    assert_array_equal(columns(kith.folder / "trees.hdf5", "TreeTimes")["Time"], TIMES)


def test_rows_stand_in_for_ids_only_if_the_particles_keep_them(kith):
    paths = find_groups(kith, "--ids", "none", shuffled=False)
    assert "keeps its row" in kith.run("trees", *paths, "-o", "trees.hdf5").stderr
    assert columns(kith.folder / "trees.hdf5", "TreeTable")["Length"].tolist() == [5, 3]
    find_groups(kith, "--ids", "none")
    assert "in different orders" in kith.error("trees", *paths, "-o", "trees.hdf5")
    kith.run("fof", "snap_000.hdf5", "-o", paths[0])
    assert "has only the particles' rows" in kith.error("trees", *paths, "-o", "trees.hdf5")


def test_repeated_ids_do_not_vote(kith):
    catalogues.write(kith.folder / "a.hdf5", 0.5, [[1, 2, 3], [4, 5, 6]])
    catalogues.write(kith.folder / "b.hdf5", 1.0, [[9, 1], [8, 1, 3], [7, 4, 5, 6]])
    assert "2 of its 9 members share their id" in kith.run("trees", "a.hdf5", "b.hdf5", "-o", "trees.hdf5").stderr
    assert columns(kith.folder / "trees.hdf5", "TreeTable")["Length"].tolist() == [1, 2, 2]


@pytest.mark.parametrize("ranks", [1, 3])
def test_catalogues_that_cannot_be_linked_are_refused(kith, ranks):
    members = np.arange(800).reshape(40, 20)
    catalogues.write(kith.folder / "a.hdf5", 0.5, members, Seed=1)

    def refusal(*names, time=1.0, ids=members, change=None, **parameters):
        catalogues.write(kith.folder / "b.hdf5", time, ids, **parameters)
        with h5py.File(kith.folder / "b.hdf5", "a") as file:
            for name, values in (change or {}).items():
                del file[name]
                file.update({} if values is None else {name: values})
        return kith.error("trees", "a.hdf5", "b.hdf5", *names, "-o", "trees.hdf5", ranks=ranks)

    assert "b.hdf5: this catalogue has no member list" in refusal(change={"IDs": None})
    assert "subhalo 39 has 20 members from row 780" in refusal(change={"IDs/ID": np.arange(790)})
    assert "claim the same rows" in refusal(change={"Subhalo/SubhaloOffsetType": np.zeros((40, 2), int)})
    assert "seem to be of different runs" in refusal(ids=np.random.default_rng(0).permutation(800).reshape(40, 20))
    if ranks > 1:
        return
    assert "a.hdf5 and b.hdf5 are of the same time" in refusal(time=0.5)
    assert "is given twice" in refusal("./a.hdf5")
    assert "different runs: their Omega_m differs" in refusal(Omega0=0.25)
    assert "different runs: their random seed differs" in refusal(Seed=2)
    assert "has its units over h" in refusal(UnitsPerLittleH=0)
    assert "b.hdf5 was made without" in refusal(change={"Subhalo": None})
    assert "need an id for each particle" in refusal(ids=0 * members)
    assert "cannot open c.hdf5" in refusal("c.hdf5")
    assert "make its catalogue with 'kith fof'" in refusal(catalogues.merging_clumps(kith.folder / "snap.hdf5", 1.0))
    assert "cannot write a scratch file in nowhere" in refusal("--scratch", "nowhere")
    assert "also an input" in kith.error("trees", "a.hdf5", "b.hdf5", "-o", "b.hdf5")
    catalogues.split(kith.folder / "b.hdf5", kith.folder / "c", 3)
    (kith.folder / "c.2.hdf5").unlink()
    assert "c.2.hdf5: this piece of the catalogue" in kith.error("trees", "a.hdf5", "c.0.hdf5", "-o", "trees.hdf5")


def test_runs_at_two_resolutions_are_refused(kith):
    members = np.arange(200).reshape(10, 20)  # too few haloes to tell by their particles
    for name, time, count in (("a", 0.5, 8000), ("b", 0.7, 7900), ("c", 1.0, 1000)):
        catalogues.write(kith.folder / f"{name}.hdf5", time, members, particle_counts=[50 * time, count])
    line = ["trees", "a.hdf5", "b.hdf5", "-o", "trees.hdf5"]
    assert kith.json(*line)["notices"] == []
    assert "different runs: they have 7900 and 1000 dark matter particles" in kith.error(*line, "c.hdf5", ranks=3)
    assert kith.json(*line, "c.hdf5", "--same-run")["trees"] == 10


def test_snapshots_become_trees_and_a_progenitor_is_extracted(kith, data):
    ytree = pytest.importorskip("ytree")
    snapshots = [data / f"subfind/snapshot_00{number}.hdf5" for number in (5, 6, 7)]
    paths = [kith.folder / kith.json("fof", one, "--subhaloes", "-o", "out/")["output"] for one in snapshots]
    assert kith.json("trees", "out", "-o", "trees.hdf5", ranks=3)["notices"] == []
    members = [catalogues.members_of(path, "Subhalo") for path in paths]
    groups = [columns(path, "Subhalo")["SubhaloGroupNr"].tolist() for path in paths]
    assert_trees(
        kith.folder / "trees.hdf5", [{"members": m, "groups": g} for m, g in zip(members, groups, strict=True)]
    )

    arbors = [ytree.load(str(path)) for path in (kith.folder / "trees.hdf5", data / "subfind/trees.hdf5")]
    ours, theirs = (arbor[0] for arbor in arbors)
    assert_allclose(ours["prog", "mass"].d, theirs["prog", "mass"].d[:3], rtol=0.01)
    row = int(ours["prog", "SubhaloNr"][2])
    kith.run("extract", "out/groups_005", "--subhalo", row, "-o", "halo.hdf5")
    assert kith.load("halo.hdf5", "PartType1/ParticleIDs")[0].tolist() == members[0][row]
