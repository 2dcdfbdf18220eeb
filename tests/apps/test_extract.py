"""kith extract gives a halo's particles, with all their fields, as a snapshot that other programs open."""

import shutil

import catalogues
import h5py
import numpy as np
import pytest
import runs
from numpy.testing import assert_allclose, assert_array_equal


def particles_in(path):
    with h5py.File(path) as file:
        types = {name: group for name, group in file.items() if name.startswith("PartType")}
        return {name: {field: values[()] for field, values in group.items()} for name, group in types.items()}


def assert_holds(halo, snapshot, ids):
    """The halo has every field of the particles with these ids, by type and then in their order."""
    found, count = particles_in(halo), 0
    for name, fields in particles_in(snapshot).items():
        row_of = {one: row for row, one in enumerate(fields["ParticleIDs"].tolist())}
        rows = [row_of[one] for one in ids if one in row_of]
        count += len(rows)
        for field, values in fields.items() if rows else ():
            assert found[name][field].dtype == values.dtype
            assert_array_equal(found[name][field], values[rows], field)
    assert count == len(ids) == sum(len(fields["Coordinates"]) for fields in found.values())


@pytest.fixture
def snapshot(kith):
    path = catalogues.merging_clumps(kith.folder / "snap_003.hdf5", 0.5)
    kith.run("fof", path.name, "-o", "groups.hdf5")
    return path


def test_a_group_has_all_its_fields_on_any_ranks(kith, snapshot):
    members = catalogues.members_of(kith.folder / "groups.hdf5")
    for group, ranks in ((0, 1), (2, 1), (2, 3)):
        summary = kith.json("extract", "groups.hdf5", "--group", group, "-o", f"halo{ranks}.hdf5", ranks=ranks)
        assert (summary["members"], summary["notices"]) == (len(members[group]), [])
        assert_holds(kith.folder / f"halo{ranks}.hdf5", snapshot, members[group])
    assert (kith.folder / "halo1.hdf5").read_bytes() == (kith.folder / "halo3.hdf5").read_bytes()
    assert kith.json("fof", "halo1.hdf5", "--link-length", 0.4)["largest"] == len(members[2])


def test_a_snapshot_that_has_moved_is_found_or_named(kith, snapshot):
    members = catalogues.members_of(kith.folder / "groups.hdf5")[1]
    (kith.folder / "new").mkdir()
    moved = snapshot.rename(kith.folder / "new" / snapshot.name)
    assert "name it with --snapshot" in kith.error("extract", "groups.hdf5", "--group", 1, "-o", "halo.hdf5")
    kith.run("extract", "groups.hdf5", "--group", 1, "--snapshot", moved, "-o", "halo.hdf5")
    assert_holds(kith.folder / "halo.hdf5", moved, members)
    shutil.move(kith.folder / "groups.hdf5", kith.folder / "new")
    kith.run("extract", "new/groups.hdf5", "--group", 1, "-o", "along.hdf5")
    assert_holds(kith.folder / "along.hdf5", moved, members)


@pytest.mark.parametrize("ranks", [1, 3])
def test_another_snapshot_is_refused(kith, snapshot, ranks):
    def refusal(*arguments, **options):
        catalogues.merging_clumps(snapshot, *arguments, **options)
        message = kith.error("extract", "groups.hdf5", "--group", 0, "-o", "halo.hdf5", ranks=ranks)
        assert "snap_003.hdf5: not the snapshot of groups.hdf5" in message
        return message

    assert "its time is 0.75" in refusal(0.75)
    assert "the members of group 0 are elsewhere" in refusal(0.5, seed=1)
    assert "it has 0 of the" in refusal(0.5, ids=False)


def test_wrong_requests_are_refused(kith, snapshot):
    def refusal(*words, catalogue="groups.hdf5", output="halo.hdf5", status=1):
        return kith.error("extract", catalogue, *words, "-o", output, status=status)

    assert "--group N or --subhalo N" in refusal(status=2)
    assert "numbered from 0" in refusal("--group", -1, status=2)
    assert "there is no group 3: groups.hdf5 has 3 groups" in refusal("--group", 3)
    assert "has no subhaloes" in refusal("--subhalo", 0)
    assert "also an input" in refusal("--group", 0, output=snapshot.name)
    assert "is a catalogue" in refusal("--group", 0, "--snapshot", "groups.hdf5")
    assert "not a catalogue" in refusal("--group", 0, catalogue=snapshot.name)
    kith.run("fof", snapshot, "--no-members", "-o", "bare.hdf5")
    assert "without --no-members" in refusal("--group", 0, catalogue="bare.hdf5")


@pytest.mark.parametrize("options", [[], ["--ids", "none"], ["--ids", "Number"], ["--columns", "z,x", "-b", "0.05"]])
@pytest.mark.parametrize("ids", ["none", "by type"])
def test_members_are_found_whatever_stood_for_their_ids(kith, ids, options):
    """Gas comes first and takes no part. Dark matter and stars may have the same ids."""
    clumps = particles_in(catalogues.merging_clumps(kith.folder / "snap.hdf5", 0.5, ids=False))["PartType1"]
    types = {0: clumps, 1: clumps, 4: {name: values[::-1] for name, values in clumps.items()}}
    types = {kind: fields | {"Number": 1000 * kind + np.arange(1000.0)} for kind, fields in types.items()}
    if ids == "by type":
        types = {kind: fields | {"ParticleIDs": np.arange(1000)} for kind, fields in types.items()}
    runs.write(kith.folder / "snap.hdf5", types, runs.AREPO)
    kith.run("fof", "snap.hdf5", "--attach", 4, "-o", "groups.hdf5", *options)
    kith.run("extract", "groups.hdf5", "--group", 1, "-o", "halo.hdf5", ranks=3 if not options else 1)
    chosen = kith.load("groups.hdf5", "Particles/GroupIndex")[0] == 1
    numbers = np.concatenate([fields["Number"] for fields in particles_in(kith.folder / "halo.hdf5").values()])
    assert_array_equal(np.sort(numbers), np.concatenate([types[1]["Number"], types[4]["Number"]])[chosen])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gadget4/snapdir_004", ["--attach", 0]),
        ("swift/snap_0000/snap_0000.hdf5", ["--attach", 0]),
        ("gadget-bin/test_g2_snap.1", ["--link-length", 10, "--types", "0,1,4"]),
        ("tipsy/dark.std", ["--box", 1, "--redshift", 0.5]),
    ],
)
def test_pynbody_and_yt_open_a_halo_of_each_format(kith, data, name, options):
    pynbody, yt = pytest.importorskip("pynbody"), pytest.importorskip("yt")
    yt.set_log_level("error")
    path = kith.json("fof", data / name, *options, "-o", "out/")["output"]
    kith.run("extract", "out", "--group", 0, "-o", "halo.hdf5")
    ids = sorted(catalogues.members_of(kith.folder / path)[0])
    with h5py.File(kith.folder / path) as file:
        mass = file["Group/GroupMass"][0] / file["Parameters"].attrs.get("hubble", 1)

    halo = pynbody.load(str(kith.folder / "halo.hdf5"))
    assert_array_equal(np.sort(halo["iord"]), ids)
    assert_allclose(np.asarray(halo["mass"], float).sum(), mass, rtol=1e-5)
    if name.startswith("swift"):
        return  # yt does not open this sample itself, which has no /HydroScheme
    everything = yt.load(kith.folder / "halo.hdf5").all_data()
    assert_array_equal(np.sort(everything["all", "particle_index"].d), ids)
    assert_allclose(everything["all", "particle_mass"].to("code_mass").d.sum(), mass, rtol=1e-5)


def test_format_1_and_gadgets_own_catalogues_serve_too(kith, data):
    old, snapshot = data / "format-1/groups.hdf5", data / "arepo/snap_001.hdf5"
    kith.run("extract", old, "--group", 5, "-o", "halo.hdf5")  # it names the snapshot from the folder above
    assert_holds(kith.folder / "halo.hdf5", snapshot, catalogues.members_of(old)[5])

    gadget, snapshot = data / "subfind/no_history/fof_subhalo_tab_007.hdf5", data / "subfind/snapshot_007.hdf5"
    assert "does not name its snapshot" in kith.error("extract", gadget, "--subhalo", 3, "-o", "halo.hdf5")
    kith.run("extract", gadget, "--subhalo", 3, "--snapshot", snapshot, "-o", "halo.hdf5", ranks=3)
    with h5py.File(gadget) as file:
        ids = file["IDs/ID"][file["Subhalo/SubhaloOffsetType"][3, 1] :][: file["Subhalo/SubhaloLen"][3]]
    assert_holds(kith.folder / "halo.hdf5", snapshot, ids.tolist())


@pytest.mark.parametrize("options", [[], ["--no-members"], ["--ids", "none"]])
def test_a_sorted_snapshot_gives_the_same_halo_without_the_original(kith, snapshot, options):
    finding = ["fof", snapshot, "--subhaloes", "--softening", 0.01, *options]
    kith.run(*(word for word in finding if word != "--no-members"), "-o", "groups.hdf5")
    sorted_snapshot = kith.json(*finding, "--sorted-snapshot", "-o", "out/")["sorted_snapshot"]
    for halo in ("--group", "--subhalo"):
        kith.run("extract", "groups.hdf5", halo, 2, "-o", f"plain{halo}.hdf5")
    assert "also an input" in kith.error("extract", "out", "--group", 2, "--snapshot", snapshot, "-o", sorted_snapshot)
    snapshot.unlink()
    for halo, ranks in (("--group", 1), ("--subhalo", 3)):
        kith.run("extract", "out", halo, 2, "-o", "halo.hdf5", ranks=ranks)
        np.testing.assert_equal(
            particles_in(kith.folder / "halo.hdf5"), particles_in(kith.folder / f"plain{halo}.hdf5")
        )
