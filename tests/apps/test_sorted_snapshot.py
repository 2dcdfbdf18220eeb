"""--sorted-snapshot: the copy is whole and in order, and the real readers then give each halo's particles."""

import shutil
import sys

import galaxies
import h5py
import numpy as np
import pytest
import runs
from catalogues import members_of
from galaxies import datasets
from manual import recipe
from settings import ROOT

sys.path.append(str(ROOT / "tests/io/snapshot"))
import snapshot_writers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

PIECE = "out/groups_099/fof_subhalo_tab_099.0.hdf5"
SORTED = "out/snapdir_099/snap_099.0.hdf5"


@pytest.fixture(scope="module")
def built():
    return galaxies.universe()


@pytest.fixture(autouse=True)
def in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tables_of(catalogue):
    with h5py.File(catalogue) as file:
        return ["Group", "Subhalo"] if "SubhaloLen" in file["Subhalo"] else ["Group"]


def assert_sorted(catalogue, snapshot):
    """Each type's rows are the member list, and the offsets point at each halo's."""
    tables, particles = datasets(catalogue), datasets(snapshot)
    for kind in range(6):
        ids = particles.get(f"PartType{kind}/ParticleIDs", np.empty(0, int))
        listed = tables["IDs/ID"][np.isin(tables["IDs/ID"], ids)]
        np.testing.assert_array_equal(ids[: len(listed)], listed)
        of_type = set(ids.tolist())
        for table in tables_of(catalogue):
            starts, lengths = (tables[f"{table}/{table}{name}Type"][:, kind] for name in ("Offset", "Len"))
            for start, length, members in zip(starts, lengths, members_of(catalogue, table), strict=True):
                assert ids[start : start + length].tolist() == [each for each in members if each in of_type]


def assert_same_particles(original, copy):
    for kind in {name.split("/")[0] for name in original if name.startswith("PartType")}:
        before, after = (np.argsort(each[f"{kind}/ParticleIDs"]) for each in (original, copy))
        for name in (name for name in original if name.startswith(kind)):
            assert copy[name].dtype == original[name].dtype.newbyteorder("=")
            np.testing.assert_array_equal(copy[name][after], original[name][before], name)


def write_pieces(built, count):
    """A snapshot with odd fields, tracers, and stars that take no part. The first piece has no gas."""
    random = np.random.default_rng(0)
    types = {kind: dict(fields) for kind, fields in built.types.items()}
    types[0] |= {"Elements/Iron": random.random(300).astype(">f4"), "Tensor": random.random((300, 3, 3))}
    types[1] |= {"Flags": random.integers(0, 255, 2000, np.uint8), "Names": np.arange(2000).astype("S5")}
    types[4] = runs.matter(0.001, count=11) | {"ParticleIDs": np.arange(11) + 9000}
    whole = {}
    for piece in range(count):

        def share(kind, values, piece=piece):
            return np.array_split(values, count - 1)[piece - 1] if kind == 0 else np.array_split(values, count)[piece]

        held = {kind: {name: share(kind, values) for name, values in types[kind].items()} for kind in types}
        path = galaxies.gadget4(f"snap_099.{piece}.hdf5", {kind: held[kind] for kind in held if kind or piece})
        with h5py.File(path, "r+") as file:
            file["Header"].attrs.update(NumFilesPerSnapshot=count, NumPart_Total=[300, 2000, 0, 2 * count, 11, 0])
            file["PartType3/ParticleIDs"] = [8000 + 2 * piece, 8001 + 2 * piece]
            file["PartType1/Flags"].attrs.update(meaning="bits", units="none")
            file["PartType1/Table"] = [1, 2]
            file["Notes/Text"] = "kept"
        for name, values in datasets(path).items():
            if name.startswith("PartType") and name != "PartType1/Table":
                whole[name] = np.concatenate([whole[name], values], dtype=values.dtype) if name in whole else values
    return whole


@pytest.mark.parametrize("options", [[], ["--subhaloes"]])
def test_all_fields_are_sorted_alike_on_any_ranks_and_in_any_batches(kith, built, options):
    original = write_pieces(built, 3)
    inputs = kith.files()
    line = ["fof", "snap_099", "--attach", 0, *options, "--sorted-snapshot"]
    found = kith.json(*line, "-o", "out/")
    assert (found["output"], found["sorted_snapshot"]) == (PIECE, SORTED)
    assert sum("lacks /PartType1/Table" in notice for notice in found["notices"]) == 1
    assert_sorted(PIECE, SORTED)
    copy = datasets(SORTED)
    assert_same_particles(original, copy)
    for name in ("PartType3/ParticleIDs", "PartType4/ParticleIDs"):
        np.testing.assert_array_equal(copy[name], original[name])
    outside = original["PartType1/ParticleIDs"][~np.isin(original["PartType1/ParticleIDs"], datasets(PIECE)["IDs/ID"])]
    np.testing.assert_array_equal(copy["PartType1/ParticleIDs"][-len(outside) :], outside)
    with h5py.File(SORTED) as file:
        header = file["Header"].attrs
        assert header["NumPart_ThisFile"].tolist() == header["NumPart_Total"].tolist() == [300, 2000, 0, 6, 11, 0]
        assert (header["NumFilesPerSnapshot"], file["Notes/Text"][()]) == (1, b"kept")
        assert (file["PartType1/Flags"].attrs["meaning"], file["PartType1/Flags"].attrs["units"]) == ("bits", "none")

    kith.run(*line, "-o", "few.hdf5", "--no-members", ranks=3, env={"KITH_BATCH_BYTES": "3000"})
    kith.run(*line, "-o", "many/", "--shards", ranks=5)
    for other in ("few_snapshot.hdf5", SORTED.replace("out", "many")):
        galaxies.assert_same_datasets(SORTED, other)
    galaxies.assert_same_datasets(PIECE, PIECE.replace("out", "many"))
    assert "IDs/ID" not in datasets("few.hdf5")
    assert inputs.items() <= kith.files().items()


def test_pieces_that_differ_are_named(kith, built):
    write_pieces(built, 3)
    with h5py.File("snap_099.2.hdf5", "r+") as file:
        del file["PartType1/Flags"]
    error = kith.error("fof", "snap_099", "--sorted-snapshot", "-o", "out/", ranks=3)
    assert error.startswith("snap_099.2.hdf5: it lacks /PartType1/Flags")


def test_no_snapshot_is_replaced_or_hidden_and_no_table_sorted(kith, built):
    (kith.folder / "out/snapdir_099").mkdir(parents=True)
    galaxies.gadget4("snap_099.hdf5", built.types)
    foreign = shutil.copy("snap_099.hdf5", "out/snapdir_099/snapshot_099.0.hdf5")
    for source in ("snap_099.hdf5", foreign):
        assert "another program wrote" in kith.error("fof", source, "--sorted-snapshot", "-o", "out/")
    shutil.rmtree("out")
    kith.run("fof", "snap_099.hdf5", "--sorted-snapshot", "-o", "out/")
    assert "also an input" in kith.error("fof", SORTED, "--sorted-snapshot", "-o", "out/")
    kith.save("in.npy", built.types[1]["Coordinates"])
    assert "is a table of points" in kith.error("fof", "in.npy", "--sorted-snapshot", "-o", "new/")


@pytest.mark.parametrize("labelled", [False, True])
def test_gadgets_binary_formats(kith, labelled):
    piece = snapshot_writers.particles({0: 40, 1: 300, 4: 20})
    snapshot_writers.write_gadget_binary("snap", piece, ">", labelled)
    line = ["--link-length", 11, "--min-members", 4, "--attach", "0,4", "--sorted-snapshot", "-o", "out.hdf5"]
    found = kith.json("fof", "snap", *line, ranks=3)
    assert found["groups"] > 3
    assert any("blocks that Kith does not know" in notice for notice in found["notices"]) != labelled
    assert_sorted("out.hdf5", "out_snapshot.hdf5")
    names = {"positions": "Coordinates", "velocities": "Velocities"} | ({"potentials": "Potential"} if labelled else {})
    original = {f"PartType{kind}/{names[name]}": piece[kind][name].astype("f4") for kind in piece for name in names}
    original |= {f"PartType{kind}/ParticleIDs": piece[kind]["ids"].astype("u8") for kind in piece}
    original |= {name: piece[0]["masses"].astype("f4") for name in ("PartType0/Masses", "PartType0/InternalEnergy")}
    assert_same_particles(original, datasets("out_snapshot.hdf5"))


def test_gadgets_labelled_blocks_are_copied_for_the_types_that_have_them(kith):
    piece = snapshot_writers.particles({0: 40, 1: 300, 4: 40})
    more = {"SFR ": ("potentials", [0]), "AGE ": ("potentials", [4]), "Z   ": ("masses", [0, 4])}
    snapshot_writers.write_gadget_binary("snap", piece, labelled=True, more=more | {"ACCE": ("velocities", range(6))})
    found = kith.json("fof", "snap", "--link-length", 11, "--min-members", 4, "--sorted-snapshot", "-o", "out.hdf5")
    assert not any("blocks" in notice for notice in found["notices"])
    copied = datasets("out_snapshot.hdf5")
    for name, source in {
        "PartType0/StarFormationRate": "PartType0/Potential",
        "PartType4/StellarFormationTime": "PartType4/Potential",
        "PartType0/Metallicity": "PartType0/Masses",
        "PartType4/Metallicity": "PartType4/Masses",
        "PartType1/Acceleration": "PartType1/Velocities",
    }.items():
        np.testing.assert_array_equal(copied[name], copied[source])


def test_a_search_in_two_axes_copies_all_three(kith):
    snapshot_writers.write_gadget_binary("snap", snapshot_writers.particles({1: 300}))
    kith.run(
        "fof", "snap", "--columns", "z,x", "--link-length", 4, "--min-members", 3, "--sorted-snapshot", "-o", "out.hdf5"
    )
    assert_sorted("out.hdf5", "out_snapshot.hdf5")
    assert kith.json("info", "out_snapshot.hdf5")["box"] == [snapshot_writers.BOX] * 3


def test_the_copy_of_tipsy_has_the_same_haloes(kith, built):
    options, _ = galaxies.tipsy("snap.std", built.types)
    found = kith.json("fof", "snap.std", "--attach", 0, *options, "--sorted-snapshot", "-o", "out.hdf5")
    assert_sorted("out.hdf5", "out_snapshot.hdf5")
    kith.run("fof", "out_snapshot.hdf5", "--attach", 0, "--link-length", found["link_length"], "-o", "again.hdf5")
    assert members_of("again.hdf5") == members_of("out.hdf5")
    np.testing.assert_allclose(*(datasets(each)["Group/GroupVel"] for each in ("again.hdf5", "out.hdf5")), rtol=1e-5)


def assert_right_in_the_readers(folder, number, kinds):
    pynbody, illustris, yt = map(pytest.importorskip, ("pynbody", "illustris_python", "yt"))
    piece = f"{folder}/groups_{number:03}/fof_subhalo_tab_{number:03}.0.hdf5"
    stem = f"{folder}/snapdir_{number:03}/snap_{number:03}"
    snapshot, ds, stored = pynbody.load(stem), yt.load(piece), datasets(piece)
    for table in tables_of(piece):
        haloes = snapshot.halos(subhalos=table == "Subhalo", priority=["TNGSubfindHDFCatalogue"])
        load = illustris.snapshot.loadHalo if table == "Group" else illustris.snapshot.loadSubhalo
        members = members_of(piece, table)
        assert len(haloes) == len(members)
        for row in {0, 1, len(members) - 1}:
            assert sorted(haloes[row]["iord"].tolist()) == sorted(members[row])
            assert ds.halo(table, row)[table, "member_ids"].tolist() == members[row]
            loaded = [load(folder, number, row, kind).get("ParticleIDs", []) for kind in kinds]
            assert sorted(int(each) for ids in loaded for each in ids) == sorted(members[row])
            single = illustris.groupcat.loadSingle(
                folder, number, **{"haloID" if table == "Group" else "subhaloID": row}
            )
            assert single[f"{table}Mass"] == stored[f"{table}/{table}Mass"][row]
    if "Cells/Centres" in datasets(stem + ".0.hdf5"):
        return  # SWIFT's sample has no /HydroScheme, without which yt does not open it.
    particles = yt.load(stem + ".0.hdf5").all_data()
    assert sorted(particles["PartType1", "ParticleIDs"].tolist()) == sorted(snapshot.dm["iord"].tolist())


@pytest.mark.parametrize("options", [["--shards"], ["--subhaloes", "--properties", "all"]])
def test_the_readers_give_each_halos_particles(kith, built, options):
    galaxies.arepo("snap_099.hdf5", built.types)
    kith.run("fof", "snap_099.hdf5", "--attach", 0, *options, "--sorted-snapshot", "-o", "out/", ranks=2)
    assert_right_in_the_readers("out", 99, [0, 1])
    if "--subhaloes" in options:
        groups, subhaloes = members_of(PIECE), members_of(PIECE, "Subhalo")
        loaded = recipe("catalogues.md", "With a sorted snapshot")
        assert sorted(loaded.halo["iord"].tolist()) == sorted(groups[0])
        assert sorted(loaded.satellite["iord"].tolist()) == sorted(subhaloes[1])
        assert set(loaded.particles["ParticleIDs"].tolist()) == set(subhaloes[1]) - built.cold
        assert loaded.row["SubhaloLen"] == len(subhaloes[1])


@pytest.mark.parametrize(
    ("name", "number", "options"),
    [
        ("gadget4/snapdir_004", 4, []),
        ("swift/snap_0000/snap_0000.hdf5", 0, []),
        ("gadget-bin/test_g2_snap.0", 0, ["--softening", 5, "--min-members", 8]),
    ],
)
def test_the_readers_on_the_samples(kith, data, name, number, options):
    kith.run("fof", data / name, "--attach", 0, "--subhaloes", *options, "--sorted-snapshot", "-o", "out/", ranks=3)
    assert_right_in_the_readers("out", number, [0, 1])


def test_pynbody_finds_a_single_file_of_gadgets_name(kith, built):
    pynbody = pytest.importorskip("pynbody")
    galaxies.gadget4("snap.hdf5", built.types)
    found = kith.json("fof", "snap.hdf5", "--subhaloes", "--sorted-snapshot", "-o", "fof_subhalo_tab_007.hdf5")
    snapshot = pynbody.load(found["sorted_snapshot"])
    assert snapshot.halos()[0].subhalos[1]["iord"].tolist() == members_of(found["output"], "Subhalo")[1]
    assert any("offsets hold only for sorted_snapshot_007.hdf5" in notice for notice in found["notices"])


def test_without_the_copy_subhaloes_load_but_no_reader_cuts_a_snapshot(kith, built):
    pynbody, illustris, yt = map(pytest.importorskip, ("pynbody", "illustris_python", "yt"))
    galaxies.arepo("snap_099.hdf5", built.types)
    kith.run("fof", "snap_099.hdf5", "--subhaloes", "--sorted-snapshot", "-o", "out/")
    kith.run("fof", "snap_099.hdf5", "--subhaloes", "-b", 0.02, "-o", "out/")  # The copy is now of another order.
    stored = datasets(PIECE)
    assert not any(name.endswith("OffsetType") for name in stored)
    np.testing.assert_array_equal(
        illustris.groupcat.load("out", 99)["subhalos"]["SubhaloPos"], stored["Subhalo/SubhaloPos"]
    )
    assert yt.load(PIECE).halo("Subhalo", 1)["Subhalo", "member_ids"].tolist() == members_of(PIECE, "Subhalo")[1]
    with pytest.raises(KeyError, match="FileOffsets_Snap"):
        illustris.snapshot.loadHalo("out", 99, 0, "dm")
    for where in ({}, {"filename": PIECE}):
        with pytest.raises(RuntimeError, match="No halo catalogue"):
            pynbody.load(SORTED.removesuffix(".0.hdf5")).halos(**where)

    kith.run("fof", "snap_099.hdf5", "--min-members", 500, "-o", "out/")
    assert illustris.groupcat.loadHalos("out", 99)["count"] == 1


def test_swiftsimio_gets_physical_values_at_redshift_one(kith, built):
    pytest.importorskip("swiftsimio")
    galaxies.swift("snap_099.hdf5", built.types)
    kith.run("fof", "snap_099.hdf5", "--subhaloes", "--overdensity", "200c", "-o", "out/")
    groups = recipe("catalogues.md", "swiftsimio").groups
    dark = built.types[1]
    rows = np.isin(dark["ParticleIDs"], members_of(PIECE)[0])

    def physical(values, unit):
        return values.to_physical().to(unit).value

    assert groups.sizes.value.tolist() == [750, 200]
    assert physical(groups.masses, "Msun")[0] == pytest.approx(750e10 * galaxies.DARK_MASS / runs.H, rel=1e-3)
    centre = dark["Coordinates"][rows].mean(axis=0) * runs.A / runs.H
    np.testing.assert_allclose(physical(groups.centres, "Mpc")[0], centre, rtol=1e-5)
    np.testing.assert_allclose(physical(groups.vel, "km/s")[0], dark["Velocities"][rows].mean(axis=0), rtol=1e-4)
    radii = datasets(PIECE)["Subhalo/SubhaloHalfmassRad"] / runs.H
    np.testing.assert_allclose(physical(groups.subhalo_halfmass_rad, "Mpc"), radii, rtol=1e-5)


def test_swiftsimio_opens_the_sample_and_its_copy(kith, data):
    swiftsimio = pytest.importorskip("swiftsimio")
    source = data / "swift/snap_0000/snap_0000.hdf5"
    found = kith.json("fof", source, "--attach", 0, "--sorted-snapshot", "-o", "groups.hdf5")
    assert_same_particles(datasets(source), datasets(found["sorted_snapshot"]))
    assert any("keeps the input's FOFGroupIDs" in notice for notice in found["notices"])
    groups = swiftsimio.load(found["swift_catalogue"]).fof_groups
    mask = swiftsimio.mask(found["sorted_snapshot"])
    mask.constrain_spatial([[0.4 * side, 0.6 * side] for side in mask.metadata.boxsize])
    gas = swiftsimio.load(found["sorted_snapshot"], mask=mask).gas
    start, length = int(groups.offset_type[1, 0].value), int(groups.len_type[1, 0].value)
    assert gas.particle_ids.value[start : start + length].tolist() == members_of("groups.hdf5")[1][:length]
    assert float(gas.masses[start : start + length].sum() / groups.mass_type[1, 0]) == pytest.approx(1, rel=1e-5)
