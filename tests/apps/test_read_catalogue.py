"""kith.read_catalogue gives what the files hold, and what kith.haloes found."""

import dataclasses

import catalogues
import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

library = pytest.importorskip("kith")


def assert_is_the_file(catalogue, path):
    with h5py.File(path) as file:
        for name, values in (*file["Group"].items(), *file.get("Subhalo", {}).items()):
            assert_array_equal(catalogue[name], values[()], name)
            assert catalogue.units[name] and catalogue.descriptions[name]
        assert_array_equal(catalogue.member_ids, file["IDs/ID"][()])


def arrays_of(table):
    values = {field.name: getattr(table, field.name) for field in dataclasses.fields(table)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray | int)}


@pytest.mark.parametrize("output", ["groups.hdf5", "out/"])
def test_a_catalogue_reads_back_as_it_was_found(kith, output):
    snapshot = catalogues.merging_clumps(kith.folder / "snap_004.hdf5", 0.5)
    found = library.haloes(
        snapshot, subhaloes=True, softening=0.01, overdensities=["200m", "200c"], properties=["shape"]
    )
    path = found.write(f"{kith.folder}/{output}")
    read = library.read_catalogue(kith.folder / output)
    assert_is_the_file(read, path)
    assert found.subhaloes.total == 3
    assert_equal(arrays_of(read), arrays_of(found))
    assert_equal(arrays_of(read.subhaloes), arrays_of(found.subhaloes))
    assert (read.box, read.overdensities, read.parameters) == (found.box, found.overdensities, found.parameters)
    assert read.header["scale_factor"] == 0.5
    assert_array_equal(read.subhaloes.members(2), found.subhaloes.members(2))
    assert_array_equal(library.read(f"{path}:/Subhalo").masses, found.subhaloes.masses)
    assert_is_the_file(library.read_catalogue(read.write(kith.folder / "again.hdf5")), path)


def test_ranks_read_shares_that_join(kith):
    catalogues.merging_clumps(kith.folder / "snap.hdf5", 0.5)
    kith.run("fof", "snap.hdf5", "-o", "groups.hdf5", "--shards", ranks=2)
    path = kith.folder / "groups.hdf5"
    blocks = library.ThreadRanks(4).run(lambda comm: library.read_catalogue(path, comm))
    assert [len(block.sizes) for block in blocks] == [1, 1, 1, 0]
    whole = library.Catalogue.join(blocks)
    assert [whole.members(i).tolist() for i in range(3)] == catalogues.members_of(path)
    with pytest.raises(ValueError, match="no member list"):
        library.read_catalogue(path, members=False).members(0)
    with pytest.raises(OSError, match="not a catalogue"):
        library.read_catalogue(kith.folder / "snap.hdf5")


def test_a_column_of_the_users_may_have_a_name_that_is_not_utf_8(kith):
    catalogues.merging_clumps(kith.folder / "snap.hdf5", 0.5)
    kith.run("fof", "snap.hdf5", "-o", "groups.hdf5")
    with h5py.File(kith.folder / "groups.hdf5", "r+") as file:
        file["Group"][b"Densit\xe9"] = [1.0, 2.0, 3.0]
    assert_array_equal(library.read_catalogue(kith.folder / "groups.hdf5")["Densit\\xe9"], [1, 2, 3])


def test_a_catalogue_may_be_empty(kith):
    snapshot = catalogues.merging_clumps(kith.folder / "snap.hdf5", 0.5)
    kith.run("fof", snapshot, "--subhaloes", "--softening", 0.01, "--min-members", 999, "-o", "kith.hdf5")
    for path in (kith.folder / "kith.hdf5", catalogues.write(kith.folder / "gadget.hdf5", 0.5, [])):
        empty = library.read_catalogue(path)
        assert (empty.total_groups, empty.positions.shape, empty.box) == (0, (0, 3), (20, 20, 20))


def test_format_1_is_read_whole(kith, data):
    path = data / "format-1/groups.hdf5"
    old = library.read_catalogue(path)
    assert_is_the_file(old, path)
    assert (old.box, old.overdensities, old.subhaloes) == ((50000,) * 3, ("Crit200",), None)
    assert [old.members(i).tolist() for i in range(59)] == catalogues.members_of(path)
    assert_array_equal(old.group_indices, kith.load(path, "Particles/GroupIndex")[0])
    assert kith.json("info", old.write(kith.folder / "new.hdf5"))["format_version"] == 2


def test_the_members_of_gadgets_and_arepos_haloes_are_found(kith, data):
    path = data / "subfind/no_history/fof_subhalo_tab_007.hdf5"
    gadget = library.read_catalogue(path)
    assert_is_the_file(gadget, path)
    assert [gadget.subhaloes.members(i)[0] for i in range(148)] == gadget["SubhaloIDMostbound"].tolist()
    assert set(gadget.subhaloes.members(147)) <= set(gadget.members(gadget.subhaloes.groups[147]))
    assert_array_equal(
        library.read_catalogue(gadget.write(f"{kith.folder}/out/")).subhaloes.vmax, gadget["SubhaloVmax"]
    )

    path = data / "arepo/fof_tab_001.hdf5"
    arepo = library.Catalogue.join(library.ThreadRanks(3).run(lambda comm: library.read_catalogue(path, comm)))
    ours = catalogues.members_of(data / "format-1/groups.hdf5")
    assert {frozenset(arepo.members(i).tolist()) for i in range(59)} == set(map(frozenset, ours))
