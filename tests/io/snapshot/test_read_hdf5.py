"""Gadget-style HDF5 and single datasets, written with h5py."""

import subprocess

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from settings import PROGRAM
from snapshot_writers import BOX, TABLE_MASS, counts_of, joined, particles

NAMES = {"positions": "Coordinates", "velocities": "Velocities", "ids": "ParticleIDs", "potentials": "Potential"}
KPC = 3.085678e21


def write(path, piece, header=None, groups=None, real="f4", **storage):
    with h5py.File(path, "w") as file:
        standard = {"NumPart_ThisFile": counts_of(piece), "MassTable": [0, TABLE_MASS], "BoxSize": BOX, "Time": 0.25}
        for name, attributes in {"Header": standard | {"Redshift": 3.0} | (header or {}), **(groups or {})}.items():
            file.create_group(name).attrs.update(attributes)
        for kind, fields in piece.items():
            for field, name in (NAMES | ({} if kind == 1 else {"masses": "Masses"})).items():
                dtype = "u4" if field == "ids" else real
                file.create_dataset(f"PartType{kind}/{name}", data=fields[field].astype(dtype), **storage)
    return path


def replace(path, name, **dataset):
    with h5py.File(path, "a") as file:
        file.pop(name, None)
        if dataset:
            file.create_dataset(name, **dataset)


def write_pieces(folder, counts):
    pieces = [particles(count, seed) for seed, count in enumerate(counts)]
    for number, piece in enumerate(pieces):
        write(folder / f"snap_012.{number}.hdf5", piece, {"NumFilesPerSnapshot": len(pieces)})
    return pieces


def write_virtual(folder, count):
    pieces = write_pieces(folder, [{1: 2}] * count)
    with h5py.File(folder / "snap_012.hdf5", "w") as file:
        for name, dtype, shape in (("PartType1/Coordinates", "f4", (3,)), ("PartType1/ParticleIDs", "u4", ())):
            layout = h5py.VirtualLayout((2 * count, *shape), dtype)
            for piece in range(count):
                layout[2 * piece : 2 * piece + 2] = h5py.VirtualSource(f"snap_012.{piece}.hdf5", name, (2, *shape))
            file.create_virtual_dataset(name, layout)
    return pieces


@pytest.mark.parametrize("name", ["snap_012.0.hdf5", "snap_012.11.hdf5", "snap_012", ""])
def test_pieces_are_joined_by_type_and_in_numerical_order(reader, tmp_path, name):
    pieces = write_pieces(tmp_path, [{0: 3, 1: 5}, {}, {4: 2}, {1: 0, 0: 1}, *[{1: 4, 5: 1}] * 8])
    (tmp_path / "notes.txt").write_text("1 2 3")
    h5py.File(tmp_path / "groups.hdf5", "w").close()
    snapshot = reader.read(tmp_path / name)
    assert (snapshot.counts, snapshot.number, len(snapshot.files)) == ([4, 37, 0, 0, 2, 8], 12, 12)
    assert_array_equal(snapshot.types, np.repeat(range(6), snapshot.counts))
    for field in pieces[0][0]:
        assert_array_equal(getattr(snapshot, field), joined(pieces, field))
    assert_array_equal(reader.read(tmp_path / name, types=[5, 0, 2]).positions, joined(pieces, "positions", [0, 5]))


@pytest.mark.parametrize("real", ["<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("storage", [{}, {"chunks": True, "compression": "gzip", "shuffle": True, "fletcher32": True}])
def test_precision_follows_the_datasets_unless_it_is_chosen(reader, tmp_path, real, storage):
    piece = particles({1: 5000})
    path = write(tmp_path / "snap", piece, {"Flag_DoublePrecision": 0}, real=real, **storage)
    for options, dtype in (({}, real[1:]), ({"precision": "single"}, "f4"), ({"precision": "double"}, "f8")):
        assert_array_equal(reader.read(path, **options).positions, piece[1]["positions"].astype(dtype), strict=True)


def test_threads_read_plain_datasets_behind_a_user_block_and_a_link(reader_with_threads, tmp_path):
    count = 600_001
    positions = np.random.default_rng(0).random((count, 3))
    ids = np.arange(2**32 - count, 2**32, dtype="u4")
    with h5py.File(tmp_path / "other", "w", userblock_size=1024) as file:
        file["ids"] = ids
    with h5py.File(tmp_path / "snap", "w", userblock_size=512) as file:
        file.create_group("Header").attrs.update({"MassTable": [0, TABLE_MASS], "BoxSize": 1.0})
        file["PartType1/Coordinates"] = positions
        file["PartType1/ParticleIDs"] = h5py.ExternalLink("other", "ids")
    snapshot = reader_with_threads.read(tmp_path / "snap")
    assert_array_equal(snapshot.positions, positions)
    assert_array_equal(snapshot.ids, ids)
    assert_array_equal(snapshot.masses, np.full(count, TABLE_MASS))
    table = reader_with_threads.read(f"{tmp_path}/snap:/PartType1/Coordinates", columns=[3, 1], precision="single")
    assert_array_equal(table.positions, positions[:, [2, 0]].astype("f4"))
    assert_array_equal(table.ids, np.arange(count))


COSMOLOGY = {"Omega0": 0.3, "OmegaBaryon": 0.05, "OmegaLambda": 0.7, "HubbleParam": 0.7}
UNITS = {"UnitLength_in_cm": 1e3 * KPC, "UnitMass_in_g": 2e43, "UnitVelocity_in_cm_per_s": 1e5}
GIZMO = {"Omega_Matter": 0.3, "Omega_Baryon": 0.05, "Omega_Lambda": 0.7, "HubbleParam": 0.7, "GIZMO_version": 2022}
GIZMO |= {"UnitLength_In_CGS": 1e3 * KPC / 0.7, "UnitMass_In_CGS": 2e43 / 0.7, "UnitVelocity_In_CGS": 1e5}
SWIFT = {
    "Cosmology": {"Omega_cdm": [0.25], "Omega_b": [0.05], "Omega_lambda": [0.7], "h": [0.7]},
    "Units": {
        "Unit length in cgs (U_L)": [1e3 * KPC],
        "Unit mass in cgs (U_M)": [2e43],
        "Unit time in cgs (U_t)": [KPC / 100],
    },
}


@pytest.mark.parametrize(
    ("code", "header", "groups", "per_h"),
    [
        ("AREPO", COSMOLOGY | UNITS, {}, True),
        ("GIZMO", GIZMO, {}, True),
        ("Gadget-4", {}, {"Parameters": COSMOLOGY | UNITS}, True),
        ("Gadget-4", {}, {"Parameters": COSMOLOGY | UNITS | {"HubbleParam": 1.0, "Hubble": 70.0}}, False),
        ("SWIFT", {"Code": "SWIFT", "Scale-factor": [0.25], "Time": [2.1]}, SWIFT, False),
    ],
)
def test_each_code_gives_the_same_facts(reader, tmp_path, code, header, groups, per_h):
    snapshot = reader.describe(write(tmp_path / "snap", particles({1: 2}), header, groups))
    assert (snapshot.code, snapshot.per_h, snapshot.scale_factor) == (code, per_h, 0.25)
    assert snapshot.cosmology == pytest.approx([0.3, 0.05, 0.7, 0.7])
    assert snapshot.units == pytest.approx([1e3 * KPC, 2e43, 1e5])
    assert snapshot.velocity_exponent == (0 if code == "SWIFT" else 0.5)


@pytest.mark.parametrize("header", [{"Redshift": 0.0}, {"ComovingIntegrationOn": 0}])
def test_time_is_not_always_a_scale_factor(reader, tmp_path, header):
    snapshot = reader.describe(write(tmp_path / "snap", particles({1: 2}), header))
    assert (snapshot.code, snapshot.scale_factor, snapshot.units) == ("Gadget", 1, [KPC, 1.989e43, 1e5])


@pytest.mark.parametrize(
    ("header", "groups", "box"),
    [
        ({"BoxSize": 0.0}, {}, [0, 0, 0]),
        ({"BoxSize": np.nan}, {}, [0, 0, 0]),
        ({"BoxSize": [1.0, 2, 3]}, {}, [1, 2, 3]),
        ({}, {"Config": {"LONG_X": 3.0, "LONG_Z": "0.5"}}, [300, 100, 50]),
        ({}, {"Config": {"LONG_Y_BITS": 2.0, "REFLECTIVE_Z": 1.0}}, [100, 25, 0]),
        ({}, {"Config": {"SELFGRAVITY": ""}, "Parameters": COSMOLOGY}, [0, 0, 0]),
        ({"Code": "SWIFT"}, {"Parameters": {"InitialConditions:periodic": "0"}}, [0, 0, 0]),
    ],
)
def test_box(reader, tmp_path, header, groups, box):
    assert reader.describe(write(tmp_path / "snap", particles({1: 2}), header, groups)).box == box


@pytest.mark.parametrize("bits", [32, 64])
def test_integer_coordinates(reader, tmp_path, bits):
    path = write(tmp_path / "snap", particles({1: 50}))
    values = np.random.default_rng(0).integers(0, 2**bits, (50, 3), f"u{bits // 8}")
    replace(path, "PartType1/Coordinates")
    replace(path, "PartType1/IntCoordinates", data=values)
    assert_array_equal(reader.read(path).positions, values * (BOX / 2**bits), strict=True)


def test_tracers_black_holes_links_and_missing_fields(reader, tmp_path):
    piece = particles({1: 4, 5: 3})
    path = write(tmp_path / "snap", piece, {"NumPart_ThisFile": [9, 4, 0, 7, 0, 3, 0]})
    with h5py.File(path, "a") as file:
        file["PartType3/TracerID"] = np.arange(7)
        file["DMParticles"] = h5py.SoftLink("/PartType1")
        file.move("PartType5/Masses", "PartType5/DynamicalMasses")
        file["PartType5/Spins"] = np.arange(6, dtype="u1").reshape(3, 2)
        del file["PartType5/Velocities"], file["PartType5/ParticleIDs"]
        file["PartType1/Potential"][:] = 0
    snapshot = reader.read(path)
    assert (snapshot.counts, len(snapshot.notices)) == ([0, 4, 0, 0, 0, 3], 2)
    assert_array_equal(snapshot.masses, joined([piece], "masses"))
    assert "velocities" not in snapshot.arrays
    assert {"velocities", "potentials"} & reader.read(path, types=1).arrays.keys() == {"velocities"}
    holes = reader.read(path, types=5, extras="Spins")
    assert (holes.ids.tolist(), holes.Spins.tolist()) == ([4, 5, 6], [[0, 1], [2, 3], [4, 5]])
    assert "no field 'Spins'" in reader.refusal(path, extras="Spins")


def test_a_large_piece(reader, tmp_path):
    piece = particles({1: 800_000})
    snapshot = reader.read(write(tmp_path / "snap", piece))
    for field, values in (piece[1] | {"types": 1}).items():
        assert_array_equal(getattr(snapshot, field), values)


def test_ids_keep_all_64_bits(reader, tmp_path):
    path = write(tmp_path / "snap", particles({1: 3}))
    ids = np.array([0, 2**53 + 1, 2**64 - 2], "u8")
    replace(path, "PartType1/ParticleIDs", data=ids)
    assert_array_equal(reader.read(path).ids.view("u8"), ids)


def test_high_word_of_a_count(reader, tmp_path):
    def snapshot(**high_word):
        return write(tmp_path / "snap", particles({1: 5}), {"NumPart_Total": np.uint32([0, 5])} | high_word)

    plain = reader.read(snapshot())
    assert (plain.counts[1], plain.notices) == (5, [])
    for garbage in ([0, 0, 1], [0, 228]):
        noted = reader.read(snapshot(NumPart_Total_HighWord=garbage))
        assert (noted.counts[1], len(noted.notices)) == (5, 1)

    path = snapshot(NumPart_Total_HighWord=[0, 1])
    assert "4294967301 particles of type 1, but the snapshot holds 5" in reader.refusal(path)
    with h5py.File(path, "a") as file:
        del file["PartType1"]
        file.create_dataset("PartType1/Coordinates", (2**32 + 5, 3), "f4", chunks=(1024, 3))[0] = 1
    assert reader.describe(path).counts[1] == 4294967301
    assert "promises 4294967301 positions" in reader.refusal(path)


def test_virtual_file_with_more_pieces_than_descriptors(reader, tmp_path):
    pieces = write_virtual(tmp_path, 150)
    snapshot = reader.read(tmp_path / "snap_012.hdf5")
    assert len(snapshot.files) == 151
    assert_array_equal(snapshot.positions, joined(pieces, "positions"))
    assert_array_equal(snapshot.ids, joined(pieces, "ids"))


def overwrite(path, start, data):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(data)


def zero_object(path, name):
    with h5py.File(path) as file:
        start = h5py.h5o.get_info(file[name].id).addr
    overwrite(path, start, bytes(64))


def spoil_chunk(path):
    replace(path, "PartType1/Coordinates", data=np.ones((2, 3), "f4"), compression="gzip")
    with h5py.File(path) as file:
        start = file["PartType1/Coordinates"].id.get_chunk_info(0).byte_offset
    overwrite(path, start, bytes(8))


DAMAGE = {
    "zeroed tail": lambda path: overwrite(path, 900, bytes(path.stat().st_size - 900)),
    "zeroed group": lambda path: zero_object(path, "PartType1"),
    "zeroed dataset": lambda path: zero_object(path, "PartType1/ParticleIDs"),
    "spoilt chunk": spoil_chunk,
    "lzf": lambda path: replace(path, "PartType1/Coordinates", data=np.ones((2, 3), "f4"), compression="lzf"),
    "missing": lambda path: path.unlink(),
    "cut off": lambda path: path.write_bytes(path.read_bytes()[:-10]),
    "empty": lambda path: path.write_bytes(b""),
    "short of ids": lambda path: replace(path, "PartType1/ParticleIDs", data=[1]),
}


@pytest.mark.parametrize("name", ["snap_012.hdf5", "snap_012.1.hdf5", ""])
@pytest.mark.parametrize("piece", ["snap_012.0.hdf5", "snap_012.3.hdf5"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_piece_is_named(reader, tmp_path, name, piece, damage):
    write_virtual(tmp_path, 4)
    DAMAGE[damage](tmp_path / piece)
    assert piece in reader.refusal(tmp_path / name)


def test_a_damaged_header_is_not_taken_for_a_missing_one(reader, tmp_path):
    path = write(tmp_path / "snap", particles({1: 2}))
    zero_object(path, "Header")
    assert reader.refusal(path).startswith(f"{path}: cannot read the attributes of Header: the file is damaged")


def test_a_file_from_a_later_hdf5(reader, tmp_path):
    path = write(tmp_path / "snap", particles({1: 2}))
    overwrite(path, 8, b"\x09")  # the version of the superblock
    assert "is too old for the file" in reader.refusal(path)


def test_a_file_that_is_being_written(reader, tmp_path):
    with h5py.File(write(tmp_path / "snap", particles({1: 2})), "a", locking=True):
        assert "another program has it open for writing" in reader.refusal(tmp_path / "snap")


def test_reading_and_writing_where_locks_fail(reader_without_locks, failing_locks, tmp_path):
    pieces = write_virtual(tmp_path, 70)
    for name in ("snap_012.0.hdf5", "snap_012.hdf5", "snap_012.hdf5:/PartType1/Coordinates"):
        assert_array_equal(reader_without_locks.read(tmp_path / name).positions, joined(pieces, "positions"))
    for _ in ("new", "replaced"):
        line = [PROGRAM, "knn", "snap_012.hdf5", "-k", "1", "--device", "cpu", "-q", "-o", "out.hdf5"]
        subprocess.run(["env", *failing_locks, *line], cwd=tmp_path, check=True)
    with h5py.File(tmp_path / "out.hdf5") as file:
        assert file["indices"][()].ravel().tolist() == list(range(140))


def write_views(folder):
    """Virtual datasets that stack parts of a source, and that interleave them. Returns their values."""
    points = np.arange(30.0).reshape(10, 3)
    with h5py.File(folder / "source.h5", "w") as file:
        file["points"] = points
    source = h5py.VirtualSource("source.h5", "points", points.shape)
    stacked, interleaved, strided = (h5py.VirtualLayout((4, 3), "f8") for _ in range(3))
    stacked[:2], stacked[2:] = source[7:9], source[1:3]
    interleaved[::2], interleaved[1::2] = source[7:9], source[1:3]
    strided[:2], strided[2:] = source[7:9], source[1:5:2]
    with h5py.File(folder / "views.h5", "w") as file:
        for name, layout in {"stacked": stacked, "interleaved": interleaved, "strided": strided}.items():
            file.create_virtual_dataset(name, layout)
    return {"stacked": points[[7, 8, 1, 2]], "interleaved": points[[7, 1, 8, 2]], "strided": points[[7, 8, 1, 3]]}


def test_virtual_datasets_of_any_layout(reader, tmp_path):
    for name, points in write_views(tmp_path).items():
        assert_array_equal(reader.read(f"{tmp_path}/views.h5:/{name}").positions, points)
        assert_array_equal(reader.read(f"{tmp_path}/views.h5:/{name}", columns=[3, 1]).positions, points[:, [2, 0]])


def test_a_source_that_cannot_be_locked_never_gives_zeros(reader_without_locks, tmp_path):
    for name, points in write_views(tmp_path).items():
        path = f"{tmp_path}/views.h5:/{name}"
        if name == "stacked" or "HDF5_USE_FILE_LOCKING=FALSE" not in reader_without_locks.refusal(path):
            assert_array_equal(reader_without_locks.read(path).positions, points)


def test_files_that_do_not_belong_together(reader, tmp_path):
    write_pieces(tmp_path, [{1: 2}] * 2)
    write(tmp_path / "snap_012.1.hdf5", particles({1: 2}), {"NumFilesPerSnapshot": 2, "Time": 0.5})
    assert "its time differs" in reader.refusal(tmp_path)
    (tmp_path / "snap_012.1.hdf5").rename(tmp_path / "renamed.hdf5")
    assert "one of 2 files" in reader.refusal(tmp_path / "renamed.hdf5")
    assert "several snapshots" in reader.refusal(tmp_path)


@pytest.mark.parametrize("dimensions", range(1, 9))
def test_any_dataset(reader, tmp_path, dimensions):
    path = tmp_path / "a:b.h5"
    points = np.arange(10 * dimensions, dtype=">i2").reshape(10, dimensions)
    with h5py.File(path, "w", userblock_size=1024) as file:
        file["run/points"] = points
    assert_array_equal(reader.read(f"{path}:/run/points").positions, points.astype("f4"), strict=True)


def test_columns_of_a_dataset_and_datasets_that_are_not_points(reader, tmp_path):
    path = tmp_path / "table.h5"
    table = np.arange(100.0).reshape(10, 10)
    with h5py.File(path, "w") as file:
        file.update({"table": table, "words": [b"a"], "cube": np.zeros((2, 2, 2))})
        file.create_dataset("unwritten", (10**12, 3), "f4")
        file.create_dataset("lzf", data=np.zeros((1000, 3)), compression="lzf")
    assert_array_equal(reader.read(f"{path}:/table", columns=[10, 2]).positions, table[:, [9, 1]])
    causes = {"table": "1 to 8 dimensions", "words": "floats or integers", "cube": "3 axes", "absent": "no dataset"}
    for name, cause in (causes | {"unwritten": "incomplete", "lzf": "compressed with 'lzf'"}).items():
        assert cause in reader.refusal(f"{path}:/{name}")
    assert f"name a dataset of points as {path}:/" in reader.refusal(path)


@pytest.mark.parametrize(
    "name",
    ["gadget4/snapshot_004.hdf5", "swift/snap_0000/snap_0000.hdf5", "arepo/snap_001.hdf5"],
)
def test_samples_agree_with_h5py(reader, data, name):
    snapshot = reader.read(data / name)
    with h5py.File(data / name) as file:
        groups = [group for key, group in file.items() if key.startswith("PartType")]
        for field in ("positions", "velocities", "ids"):
            assert_array_equal(getattr(snapshot, field), np.concatenate([group[NAMES[field]] for group in groups]))
